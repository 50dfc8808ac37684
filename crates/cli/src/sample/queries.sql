-- name: days-by-genre
SELECT b.genre, sum(l.days) AS days
FROM loans l JOIN books b ON b.id = l.book_id
WHERE l.kind = 0 AND l.desk = 0 AND l.channel = 0
GROUP BY b.genre ORDER BY b.genre;

-- name: who-to-notify
SELECT b.title, count(*) AS members
FROM members m JOIN notices n ON n.branch = m.branch JOIN books b ON b.id = n.book_id
WHERE m.city = 7 AND m.postcode = 7 AND m.region = 7 AND b.title LIKE '%777%'
GROUP BY b.title ORDER BY b.title;

-- name: one-member
SELECT count(*) AS loans FROM loans WHERE member_id = 4711;

-- name: forget-loans
DELETE FROM loans WHERE days = 0;
