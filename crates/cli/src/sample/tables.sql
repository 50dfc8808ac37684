-- A lending library. Nearly every loan is of one kind, from one desk and by one channel, and most
-- members belong to the central branch. Minimums, maximums and distinct counts show none of that.

-- name: members
SELECT n AS id, 'Member ' || n AS name, CASE WHEN n % 4 = 0 THEN n % 2000 ELSE 0 END AS branch,
       n % 20 AS city, n % 20 AS postcode, n % 20 AS region
FROM range(60000) t(n);

-- name: books
SELECT n AS id, 'Title ' || n AS title, n % 30 AS genre FROM range(50000) t(n);

-- name: notices
SELECT n AS id, CASE WHEN n % 4 = 0 THEN n % 2000 ELSE 0 END AS branch, n * 7 % 50000 AS book_id
FROM range(8000) t(n);

-- name: loans
SELECT n AS id, n * 7919 % 60000 AS member_id, n * 31 % 50000 AS book_id, n % 28 AS days,
       CASE WHEN n % 50 = 0 THEN n // 50 % 40 ELSE 0 END AS kind,
       CASE WHEN n % 50 = 0 THEN n // 50 % 40 ELSE 0 END AS desk,
       CASE WHEN n % 50 = 0 THEN n // 50 % 40 ELSE 0 END AS channel
FROM range(2000000) t(n);
