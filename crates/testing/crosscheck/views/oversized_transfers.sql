-- Amounts that 128 bits cannot hold.
SELECT block_number, log_index, CAST(value AS BIGNUM) AS amount FROM transfers
WHERE TRY_CAST(value AS UHUGEINT) IS NULL
