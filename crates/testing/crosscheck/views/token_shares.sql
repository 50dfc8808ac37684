WITH totals AS (SELECT token, sum(amount) AS volume FROM small_amounts GROUP BY token)
SELECT token, volume, volume / (SELECT sum(volume) FROM totals) AS share FROM totals
