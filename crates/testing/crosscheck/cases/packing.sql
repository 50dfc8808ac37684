-- Addresses. The table has one that is short, one in upper case, and NULL.
SELECT from_address, count(*) FROM transfers GROUP BY 1 ORDER BY 1;
SELECT DISTINCT token_address, to_address FROM transfers;
SELECT count(DISTINCT from_address), count(to_address), min(from_address), max(from_address) FROM transfers;
SELECT block_number, log_index FROM transfers WHERE to_address = '0xa';
SELECT count(*) FROM transfers WHERE to_address = '0x' || upper(md5('1')) || '00000001';
SELECT count(*) FROM transfers WHERE to_address = '0x' || md5('1') || '00000001';
SELECT to_address, count(*) FROM transfers WHERE to_address IN ('0xa', '0xA', '', '0x0000000000000000000000000000000000000000', NULL) GROUP BY 1;
SELECT count(*) FROM transfers WHERE to_address NOT IN ('0xa', from_address);
SELECT count(*) FROM transfers WHERE from_address = to_address OR to_address IS NULL;
SELECT count(*) FROM transfers WHERE from_address IS DISTINCT FROM to_address AND from_address <> '0xa';
SELECT DISTINCT to_address FROM transfers WHERE to_address >= '0xa' AND to_address LIKE '0x%0%';
SELECT to_address, length(to_address), upper(to_address) FROM transfers GROUP BY 1 HAVING to_address < '0xb';
SELECT lower(to_address), count(DISTINCT to_address) FROM transfers GROUP BY 1;
SELECT a.from_address, b.to_address, count(*) FROM transfers a JOIN transfers b ON a.to_address = b.from_address GROUP BY ALL;
SELECT count(*) FROM transfers a JOIN transfers b ON a.to_address IS NOT DISTINCT FROM b.to_address AND a.from_address < b.from_address;
SELECT count(*) FROM transfers a JOIN transfers b ON lower(a.to_address) = b.from_address;
SELECT name, count(to_address) FROM (VALUES ('0xa', 'short'), ('0x' || repeat('0', 40), 'zero'), ('x', 'none')) l(address, name) LEFT JOIN transfers ON to_address = address GROUP BY 1;
SELECT address, sent, got FROM (SELECT from_address AS address, count(*) AS sent FROM transfers GROUP BY 1) FULL JOIN (SELECT to_address AS address, count(*) AS got FROM transfers GROUP BY 1) USING (address);
SELECT CASE WHEN log_index < 3 THEN from_address WHEN log_index < 6 THEN 'other' WHEN log_index < 8 THEN to_address END AS a, count(*) FROM transfers GROUP BY 1;
SELECT coalesce(to_address, 'none') AS a, nullif(from_address, '0xa') AS b, count(*) FROM transfers GROUP BY ALL;
SELECT from_address FROM transfers UNION SELECT to_address FROM transfers UNION SELECT s FROM t UNION SELECT NULL;
SELECT to_address FROM transfers EXCEPT ALL SELECT from_address FROM transfers;
SELECT to_address FROM transfers INTERSECT SELECT from_address FROM transfers;
SELECT to_address FROM transfers UNION SELECT value FROM transfers WHERE TRY_CAST(value AS INTEGER) < 500;
SELECT DISTINCT to_address FROM transfers WHERE to_address NOT IN (SELECT from_address FROM transfers WHERE from_address IS NOT NULL);
SELECT to_address, row_number() OVER w, lag(from_address) OVER w FROM transfers WINDOW w AS (PARTITION BY to_address ORDER BY block_number, log_index);
SELECT to_address, rank() OVER (PARTITION BY from_address ORDER BY to_address) FROM transfers WHERE to_address = from_address OR log_index = 1;
SELECT token_address, list(DISTINCT to_address ORDER BY to_address), arg_max(to_address, block_number * 10 + log_index), count(DISTINCT to_address) FROM transfers GROUP BY 1;
SELECT to_address, (SELECT count(*) FROM transfers b WHERE b.from_address = a.to_address AND b.block_number < a.block_number) FROM transfers a;
WITH c AS (SELECT to_address AS a, count(*) AS n FROM transfers GROUP BY 1) SELECT x.a, y.a FROM c x JOIN c y ON x.a < y.a AND x.n <> y.n;
WITH RECURSIVE r(a) AS (SELECT '0x' || repeat('0', 40) UNION SELECT to_address FROM transfers JOIN r ON from_address = a) FROM r;
WITH RECURSIVE r(a, n) AS (SELECT DISTINCT to_address, 0 FROM transfers UNION ALL SELECT upper(a), n + 1 FROM r WHERE n < 1) FROM r;

-- Sealed integers. Some pass 128 bits.
SELECT token_address, sum(value::BIGNUM) FROM transfers GROUP BY 1;
-- error
SELECT sum(value::HUGEINT) FROM transfers;
SELECT sum(TRY_CAST(value AS HUGEINT)), count(TRY_CAST(value AS INTEGER)), max(TRY_CAST(value AS DECIMAL(38, 18))), max(value::DOUBLE) FROM transfers;
SELECT sum(value::HUGEINT) FROM transfers WHERE length(value) < 30;
SELECT sum(CASE WHEN length(value) < 30 THEN value::UHUGEINT::HUGEINT END) FROM transfers;
SELECT value, TRY_CAST(value AS BIGINT) FROM transfers;
SELECT value FROM transfers ORDER BY value::BIGNUM DESC LIMIT 8;
SELECT value FROM transfers WHERE TRY_CAST(value AS BIGINT) < 100000 ORDER BY value;
SELECT count(*), sum(value::BIGNUM) FROM transfers WHERE value <> '0' AND value NOT IN ('00', '+0', '79200');
SELECT value::BIGNUM, count(*) FROM transfers GROUP BY value;
SELECT sum(v::BIGNUM) FROM (SELECT value AS v FROM transfers UNION ALL SELECT '007' UNION ALL SELECT NULL);
SELECT sum(TRY_CAST(v AS INTEGER)) FROM (SELECT value AS v FROM transfers UNION ALL VALUES ('1e2'), ('0x10'), ('1.5'), ('-0'), ('x'));
SELECT sum(coalesce(b.value, '1')::BIGNUM) FROM transfers a LEFT JOIN transfers b ON a.to_address = b.from_address AND a.block_number = b.block_number;
SELECT sum(value::BIGINT) FROM transfers JOIN (VALUES (12600040, 1), (12600020, 1)) w(block_number, log_index) USING (block_number, log_index);
SELECT a, sum(n) FROM (SELECT to_address AS a, value::BIGNUM AS n FROM transfers UNION ALL SELECT from_address, -value::BIGNUM FROM transfers) GROUP BY 1;

-- Ranges, which must keep a check that is needed.
-- error
SELECT n + 2147483640 FROM (SELECT id AS n FROM t UNION ALL SELECT 8);
-- error
SELECT coalesce(u.id, 2147483647) + 1 FROM t LEFT JOIN u ON t.id = u.id;
-- error
SELECT max(i32) + 1 FROM edges;
-- error
SELECT count(*) * 9223372036854775807 FROM t;
-- error
SELECT n * 4611686018427387904 FROM range(2, -1, -1) r(n);
-- error
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n * 2 FROM r WHERE n > 0) SELECT count(*) FROM r;
