-- Of the first ten thousand blocks.
SELECT token, holder, block, log_index,
       sum(change) OVER (PARTITION BY token, holder ORDER BY block, log_index, side) AS balance
FROM movements
WHERE block < 12610000
