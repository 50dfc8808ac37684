SELECT token, max(block) AS block, arg_max(receiver, block * 10000 + log_index) AS receiver
FROM amounts GROUP BY token
