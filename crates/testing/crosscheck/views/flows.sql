-- What each address sent to each other, in the first fifty thousand blocks.
SELECT sender, receiver, count(*) AS transfers FROM amounts
WHERE block < 12650000 GROUP BY sender, receiver
