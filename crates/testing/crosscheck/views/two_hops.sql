-- Tokens passed on within a block.
SELECT a.receiver AS middleman, count(*) AS hops, sum(b.amount) AS passed_on
FROM amounts a JOIN amounts b
  ON b.sender = a.receiver AND b.token = a.token AND b.block = a.block AND b.log_index > a.log_index
WHERE a.block < 12650000 AND b.block < 12650000
GROUP BY middleman
