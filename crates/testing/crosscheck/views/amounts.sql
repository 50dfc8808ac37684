-- Each transfer with its amount as a number of any size.
SELECT token_address AS token, from_address AS sender, to_address AS receiver,
       CAST(value AS BIGNUM) AS amount, block_number AS block, log_index
FROM transfers
