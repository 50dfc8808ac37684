-- Received in the first 25 blocks, and sent nothing after.
SELECT DISTINCT receiver FROM amounts a
WHERE block < 12600025
  AND NOT EXISTS (SELECT 1 FROM amounts b WHERE b.sender = a.receiver AND b.block >= 12600025)
