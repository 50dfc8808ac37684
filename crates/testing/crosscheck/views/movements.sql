-- A transfer as two entries: one for each side.
SELECT token, receiver AS holder, amount AS change, block, log_index, 1 AS side FROM amounts
UNION ALL
SELECT token, sender, -amount, block, log_index, 0 FROM amounts
