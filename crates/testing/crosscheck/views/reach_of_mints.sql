-- How many hops from an early mint each address is, up to three.
WITH RECURSIVE reached (address, hops) AS (
  SELECT DISTINCT receiver, 0 FROM mints WHERE block < 12600100
  UNION
  SELECT f.receiver, r.hops + 1 FROM reached r JOIN flows f ON f.sender = r.address WHERE r.hops < 3
)
SELECT address, min(hops) AS hops FROM reached GROUP BY address
