-- Ranks
SELECT id, row_number() OVER w, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, ntile(3) OVER w, ntile(99) OVER w, ntile(k) OVER w FROM t WINDOW w AS (ORDER BY k DESC);
SELECT id, row_number() OVER (), rank() OVER (), count(*) OVER (), row_number() OVER (PARTITION BY s), sum(id) OVER (PARTITION BY s) FROM t;
SELECT id, rank() OVER w, dense_rank() OVER w, cume_dist() OVER w FROM many WINDOW w AS (PARTITION BY k % 2 ORDER BY v NULLS FIRST, day);
SELECT id, dense_rank() OVER (ORDER BY f64 * 0), count(*) OVER (PARTITION BY [b]) FROM edges;
-- error
SELECT ntile(0) OVER () FROM t;
SELECT row_number() OVER (), sum(k) OVER (ORDER BY id) FROM nothing;

-- Other rows' values
SELECT id, lag(s) OVER w, lead(s, 2, 'none') OVER w, lag(id, k) OVER w, lead(id, -1, k) OVER w, lag(id, NULL, 0) OVER w, lag(s, 0) OVER w FROM t WINDOW w AS (ORDER BY id);
SELECT id, lag(v IGNORE NULLS) OVER w, lead(v, 2, -1 IGNORE NULLS) OVER w, first_value(v IGNORE NULLS) OVER w, last_value(v IGNORE NULLS) OVER w, nth_value(v, 2 IGNORE NULLS) OVER w FROM many WINDOW w AS (PARTITION BY k ORDER BY id);
SELECT id, lag(s, 9000) OVER w, lead(s, 3) OVER w, last_value(v IGNORE NULLS) OVER w FROM many WINDOW w AS (ORDER BY id);
SELECT id, first_value(s) OVER w, last_value(s) OVER w, nth_value(s, k) OVER w, nth_value(s, 0) OVER w FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW);

-- Frames
SELECT id, sum(v) OVER (ORDER BY day), avg(price) OVER (ORDER BY id ROWS 300 PRECEDING), min(s) OVER (ORDER BY id ROWS BETWEEN 5 FOLLOWING AND 700 FOLLOWING), sum(price) OVER () FROM many;
SELECT id, sum(v) OVER (PARTITION BY id // 3), count(v) OVER (PARTITION BY id // 3 ORDER BY id DESC), median(id) OVER (PARTITION BY v) FROM many;
SELECT id, sum(id) OVER w, list(id) OVER w FROM t WINDOW w AS (ORDER BY k RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING);
SELECT id, sum(id) OVER (ORDER BY k DESC NULLS FIRST RANGE BETWEEN 0.5 PRECEDING AND 1.5 FOLLOWING EXCLUDE TIES) FROM t;
SELECT id, sum(id) OVER (ORDER BY k GROUPS BETWEEN 2 PRECEDING AND 1 PRECEDING), count(*) OVER (ORDER BY k GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING EXCLUDE GROUP) FROM t;
SELECT id, sum(v) OVER (PARTITION BY k ORDER BY day RANGE INTERVAL 1 MONTH PRECEDING), count(*) OVER (ORDER BY day RANGE BETWEEN 7 PRECEDING AND 1 PRECEDING) FROM many;
SELECT id, count(*) OVER (ORDER BY f64 DESC RANGE BETWEEN 1 PRECEDING AND 5 FOLLOWING), sum(id) OVER (ORDER BY id ROWS BETWEEN id % 3 PRECEDING AND 9223372036854775807 FOLLOWING) FROM edges;
-- error
SELECT count(*) OVER (ORDER BY u32 RANGE 5 PRECEDING) FROM edges;
-- error
SELECT count(*) OVER (ORDER BY id RANGE -1 PRECEDING) FROM t;
-- error
SELECT count(*) OVER (ORDER BY id ROWS k PRECEDING) FROM t;
-- error
SELECT count(*) OVER (ORDER BY id, k RANGE 1 PRECEDING) FROM t;

-- Aggregates
SELECT id, count(DISTINCT s) OVER w, sum(DISTINCT v) FILTER (WHERE k > 20) OVER w, median(price) OVER w, quantile_disc(s, [0.1, 0.9]) OVER w, arg_max(s, id * 7 % 30011) OVER w FROM many WINDOW w AS (ORDER BY id ROWS BETWEEN 40 PRECEDING AND 3 FOLLOWING);
SELECT id, count(DISTINCT v) OVER (PARTITION BY s), count(DISTINCT k) OVER (PARTITION BY s ORDER BY day) FROM many;
SELECT id, string_agg(s, '/') OVER w, list(id ORDER BY id DESC) OVER w, mode(k) OVER w, stddev(k) OVER w, bool_and(k < 3) OVER w, sum(k / 10) OVER w FROM t WINDOW w AS (ORDER BY id ROWS 2 PRECEDING);
SELECT block_number, log_index, sum(value::BIGNUM) OVER (PARTITION BY to_address ORDER BY block_number, log_index), lag(from_address) OVER (ORDER BY block_number, log_index) FROM transfers;
-- error
SELECT sum(abs(d38)) OVER (ORDER BY id) FROM edges;

-- Floats are added in DuckDB's order.
SELECT id, sum(id / 7) OVER (ORDER BY id), avg(v / 3) OVER (ORDER BY day) FROM (FROM many ORDER BY id LIMIT 9000);
SELECT id, sum(id / 7) OVER (ORDER BY id ROWS 700 PRECEDING), avg(v / 3) OVER (ORDER BY id ROWS BETWEEN 29 PRECEDING AND 2 FOLLOWING) FROM many;
SELECT id, stddev(v) OVER (ORDER BY id), var_pop(k) OVER (ORDER BY id ROWS 29 PRECEDING) FROM many;
SELECT id, sum(id / 7) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING), sum(id / 7) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM many;
SELECT id, sum(id / 7) OVER (ROWS UNBOUNDED PRECEDING) FROM many WHERE id < 1000;
