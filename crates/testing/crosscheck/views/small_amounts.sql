-- The transfers whose amounts leave room for 128-bit arithmetic.
SELECT token_address AS token, from_address AS sender, to_address AS receiver,
       TRY_CAST(value AS HUGEINT) AS amount, block_number AS block, log_index
FROM transfers
WHERE TRY_CAST(value AS HUGEINT) < 1000000000000000000000000000000
