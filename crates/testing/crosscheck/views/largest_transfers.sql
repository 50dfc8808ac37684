SELECT * FROM amounts ORDER BY amount DESC, block, log_index LIMIT 100
