-- name: fines-by-member
SELECT m.name, sum(f.amount) AS owed
FROM members m JOIN fines f ON f.card = m.card
WHERE m.branch = 'branch 7' AND m.city = 'city 7' AND m.postcode = 'P7' AND m.region = 'region 7'
  AND f.desk = 2 AND f.kind = 'kind 2' AND f.clerk = 'clerk 2' AND f.till = 'till 2'
GROUP BY m.name ORDER BY m.name;

-- name: latest-loans
SELECT l.id, l.title, l.lent_at FROM loans l
WHERE l.branch_id = 99 ORDER BY l.lent_at DESC, l.id DESC LIMIT 10;

-- name: loans-in-all
SELECT count(DISTINCT l.id) FROM loans l;

-- name: one-loan
SELECT l.title, m.name FROM loans l JOIN members m ON m.id = l.member_id WHERE l.id = 4711;

-- name: waive-fines
WITH waived AS (DELETE FROM fines WHERE amount < 1 RETURNING id) SELECT count(*) FROM waived;
