-- Each kind of join, with and without a condition beside its keys.
SELECT count(*), sum(a.id), sum(b.id), max(a.s || b.s) FROM facts a JOIN others b ON a.k = b.k;
SELECT count(*), sum(a.id), count(b.id) FROM facts a LEFT JOIN others b ON a.s = b.s AND a.id > b.id;
SELECT count(*), count(a.id), sum(b.id) FROM facts a FULL JOIN others b ON a.k = b.k AND (a.id + b.id) % 3 > 0;
SELECT count(*), sum(id) FROM facts a SEMI JOIN others b ON a.k = b.k;
SELECT count(*), sum(id) FROM others a SEMI JOIN facts b ON a.s = b.s AND a.id % 5 = b.id % 4 + 0 * a.id;
SELECT count(*), sum(id) FROM facts a ANTI JOIN others b ON a.k = b.k AND a.id < b.id;
SELECT k IN (SELECT k FROM others WHERE k IS NOT NULL) AS known, count(*) FROM facts GROUP BY ALL;
SELECT count(*), sum(b.id) FROM facts a JOIN others b ON a.k IS NOT DISTINCT FROM b.k AND a.id // 9 = b.id // 9;

-- One key has most of the rows, so dividing cannot make them fit.
SELECT count(*), sum(a.id), max(a.s), count(b.id) FROM facts a FULL JOIN others b ON a.hot = b.hot AND a.id % 2 < b.id;
SELECT count(*), sum(id) FROM others a SEMI JOIN facts b ON a.hot = b.hot AND b.id + a.id = 249992;
SELECT count(*), sum(id) FROM others a ANTI JOIN facts b ON a.hot = b.hot AND b.id + a.id = 11;

-- No keys.
SELECT count(*), sum(a.id), count(b.id), max(a.s)
FROM facts a FULL JOIN (SELECT DISTINCT id FROM others WHERE id < 6) b ON a.id < b.id * b.id AND b.id > 1;

-- Runtime filters, through what they may pass and up to what they may not.
SELECT count(*), sum(d) FROM facts WHERE k IN (SELECT k FROM others WHERE id % 100 = 0);
SELECT count(*), sum(id) FROM others WHERE far IN (SELECT far FROM others WHERE id % 999 = 5);
SELECT count(*), sum(d) FROM facts WHERE s IN (SELECT s FROM others WHERE id < 50);
SELECT count(*), sum(d) FROM facts WHERE day IN (SELECT DATE '2020-06-01' + id::INTEGER FROM others WHERE id < 3);
SELECT count(*) FROM facts WHERE id IN (SELECT id FROM others WHERE s = 'nothing');
SELECT count(*), sum(n) FROM (SELECT k, count(*) AS n FROM facts GROUP BY k) JOIN (FROM others WHERE id < 900) USING (k);
SELECT sum(100 // (n - 1)) FROM (SELECT id % 125000 AS k, count(*) AS n FROM facts GROUP BY ALL) WHERE k IN (SELECT k FROM others);
SELECT count(*) FROM (SELECT id FROM facts UNION ALL SELECT k FROM others) WHERE id IN (SELECT id * 3 FROM others WHERE id < 99);
SELECT count(*) FROM (FROM facts LIMIT 100000) WHERE id IN (SELECT id * 3 FROM others WHERE id % 50 = 0);
SELECT sum(place) FROM (SELECT id, row_number() OVER (ORDER BY id) AS place FROM facts) WHERE id IN (SELECT k FROM others WHERE id < 9);
SELECT count(*), count(o.id) FROM facts f LEFT JOIN others o USING (id) WHERE coalesce(o.k, 3) IN (SELECT k FROM others WHERE id < 9);

-- Groups.
SELECT count(*), sum(n * n), sum(total), min(latest)
FROM (SELECT s, k, count(*) AS n, sum(d) AS total, max(day::VARCHAR) AS latest FROM facts GROUP BY ALL);
SELECT count(*), sum(n) FROM (SELECT id // 2, id::HUGEINT // 2, count(*) AS n FROM facts GROUP BY ALL);
SELECT list, count(*), avg(k) FROM facts GROUP BY ALL;
SELECT count(DISTINCT s), count(DISTINCT k), count(*) FROM facts;
SELECT count(*), sum(first * last % 1000), max(joined)
FROM (SELECT first(id) AS first, last(id) AS last, string_agg(id::VARCHAR) AS joined FROM facts WHERE s IS NOT NULL GROUP BY s);
SELECT count(*), sum(d) FROM facts WHERE id < 0;

-- The order of a scan holds, however many threads read it.
SELECT id, s FROM facts WHERE id % 3 = 0 LIMIT 4 OFFSET 70000;
SELECT string_agg(id::VARCHAR) FROM (SELECT id FROM facts WHERE id % 9999 = 0 UNION ALL SELECT -id FROM others WHERE id % 9999 = 0);

-- Beside one DISTINCT, the other calls are put together from their parts.
SELECT day, count(DISTINCT s), count(*), count(k) FILTER (id % 2 = 0), sum(d), sum(k::BIGNUM), min(s), max(list) FROM facts GROUP BY ALL;
SELECT count(DISTINCT k), count(*), sum(id) FROM facts WHERE id % 2 = 2;

-- In a small budget, these windows cannot hold their partition.
SELECT sum(a * id), sum(b), sum(c * id) FROM (
  SELECT id, sum(d) OVER w AS a, count(s) OVER w AS b, rank() OVER w AS c
  FROM facts WINDOW w AS (ORDER BY k DESC RANGE BETWEEN 700 PRECEDING AND 30 FOLLOWING));
SELECT sum(x * id) FROM (
  SELECT id, sum(k) OVER (PARTITION BY hot = 0 ORDER BY day RANGE BETWEEN INTERVAL 9 DAY PRECEDING AND INTERVAL 2 DAY PRECEDING) AS x FROM facts);
SELECT sum(x * id) FROM (SELECT id, sum(d) OVER (ORDER BY k RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS x FROM facts);
SELECT sum(x * id), sum(y) FROM (
  SELECT id, count(DISTINCT s) OVER w AS x, sum(DISTINCT k) FILTER (id % 3 > 0) OVER w AS y FROM facts WINDOW w AS (PARTITION BY hot = 0));
SELECT id, count(DISTINCT s) OVER () FROM facts LIMIT 3;

-- A series keeps its order when workers share it.
SELECT * FROM range(1000000) LIMIT 3 OFFSET 499998;
SELECT first(n), last(n), sum(n * place) FROM (SELECT n, row_number() OVER () AS place FROM range(200000) t(n));
