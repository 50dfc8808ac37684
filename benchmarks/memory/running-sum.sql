SELECT to_address, sum(value::BIGNUM) OVER (PARTITION BY to_address ORDER BY block_number, log_index)
FROM transfers;
