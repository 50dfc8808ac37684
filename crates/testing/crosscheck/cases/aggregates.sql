-- Sums and averages
SELECT count(*), count(i8), sum(b), sum(i8), sum(i64), sum(u64), sum(d9), sum(d18), sum(f32), sum(NULL) FROM edges;
SELECT avg(i8), avg(i16), avg(i32), avg(i64), avg(u8), avg(u64), avg(d9), avg(d18), avg(d38), avg(f64) FROM edges GROUP BY id > 0;
SELECT id % 9000, avg(id * 982451653 * id), avg(price), avg(price::DECIMAL(38, 25)), avg(v::DECIMAL(4, 2)), avg(id::HUGEINT * 9007199254740993 * id) FROM many GROUP BY 1;
SELECT avg(d9), avg(d9) FILTER (WHERE id > 0), avg(d9 ORDER BY id), avg(d18), avg(i64), avg(u64), count(DISTINCT b) FROM edges;
SELECT id % 999, avg(price), sum(price), avg(v * 1.1), count(v * 1.1), avg(id * 0.01) FROM many GROUP BY 1;
-- error
SELECT sum(abs(d38)) FROM edges WHERE id IN (2, 4);
-- error
SELECT sum(digits::HUGEINT) FROM edges WHERE id IN (2, 4);
SELECT sum(x) FROM (VALUES (-170141183460469231731687303715884105727), (-1)) t(x);
SELECT sum(u64::UHUGEINT), avg(u64::UHUGEINT), avg(digits::BIGNUM) FROM edges;
SELECT b, sum(digits::BIGNUM), sum(-(digits::BIGNUM)), min(digits::BIGNUM), max(digits::BIGNUM) FROM edges GROUP BY b;
SELECT sum(x::BIGNUM) FROM (VALUES (repeat('9', 100)), ('-' || repeat('9', 77)), ('-' || repeat('9', 77)), ('5')) t(x);
SELECT sum(('-' || repeat('9', 77))::BIGNUM), sum((id - 15000)::BIGNUM) FROM many;
SELECT avg(ts), avg(tz), avg(ts::TIME), avg(ts - TIMESTAMP '2000-01-01'), avg(to_months(id) + to_days(i8)) FROM edges;
-- refused
SELECT avg(day) FROM edges WHERE id < 4;
-- error
SELECT sum(s) FROM t;
SELECT count(*), count(k), sum(k), avg(k), min(k), list(k), median(k), count_if(k > 0), count(DISTINCT k), string_agg(k, '') FROM nothing;
SELECT k, count(*), count(DISTINCT id) FROM nothing GROUP BY k;
SELECT count_if(k > 1), count_if(k > 100), bool_and(k > 0), bool_or(k > 8), product(k) FROM t;
SELECT bit_and(i8), bit_or(i64), bit_xor(u64), bit_or(u64::UHUGEINT * 18446744073709551615::UHUGEINT), bit_xor(i64::HUGEINT) FROM edges WHERE id > 1;
SELECT sum(x ORDER BY x), sum(x ORDER BY x DESC), sum(x) FROM (VALUES (1e16), (1e0), (-1e16), (1e0), (3e0)) t(x);

-- Extremes, and values from one row
SELECT min(COLUMNS(*)), max(COLUMNS(*)) FROM edges;
SELECT b, first(COLUMNS(* EXCLUDE (b))), last(COLUMNS(* EXCLUDE (b))), any_value(COLUMNS(* EXCLUDE (b))) FROM edges GROUP BY b;
SELECT min(x), max(x) FROM (VALUES ([1, NULL]), ([1, 2]), ([1]), ([NULL]), (NULL)) t(x);
SELECT min(x), max(x), count(DISTINCT x), mode(x) FROM (VALUES (INTERVAL 30 DAY), (INTERVAL 1 MONTH), (INTERVAL 721 HOUR)) t(x);
SELECT arg_max(s, f64), arg_min(s, f64), max_by(id, s), min_by(f32, day), arg_max(b, u8), arg_max_null(b, digits::BIGNUM) FROM edges;
SELECT first(s ORDER BY k DESC), last(s ORDER BY k), first(id ORDER BY k NULLS FIRST), last(id ORDER BY s DESC), any_value(s ORDER BY k = 2 DESC, id), arg_min(id, k ORDER BY id DESC) FROM t;
SELECT max(k, 3), min(s, 2), arg_max(s, id, 5), min_by(id, -id, 100) FROM t;
SELECT k, first(s), last(v), arg_max(s, id), min(s), max(day) FROM many GROUP BY k;

-- Lists and strings
SELECT list(s), array_agg(k ORDER BY s DESC, id), list([k] ORDER BY id DESC), list(id) FILTER (WHERE k > 99) FROM t;
SELECT list(x ORDER BY x DESC), list(x ORDER BY x NULLS FIRST), last(x ORDER BY x) FROM (VALUES ([1, NULL]), ([1, 2]), (NULL), ([NULL])) t(x);
SELECT string_agg(s), string_agg(s, NULL), string_agg(id, ' - ' ORDER BY k DESC, id), string_agg(DISTINCT s, '' ORDER BY s), string_agg(DISTINCT k, ';' ORDER BY k DESC) FROM t;
SELECT k, md5(string_agg(s, ',')), list(DISTINCT v ORDER BY v) FROM many GROUP BY k;
-- error
SELECT string_agg(s, s) FROM t;
-- error
SELECT list(DISTINCT s ORDER BY k) FROM t;

-- Quantiles and statistics
SELECT median(COLUMNS(* EXCLUDE (d38))) FROM edges WHERE id <> 7;
SELECT quantile_disc(COLUMNS(* EXCLUDE (f64)), 0.3), quantile_cont(i32, 0.33), quantile_cont(d18, [0.1, 0.9]), quantile_cont(f32, 0.3), quantile_cont(day, 0.45) FROM edges;
SELECT k, median(price), quantile_cont(id * 1.1e0, 0.37), quantile_disc(id, 0.07), quantile_disc(id, 0.07e0), quantile_disc(s, [0, 0.5, 1]), quantile_cont(price::DECIMAL(30, 4), -0.13) FROM many GROUP BY k;
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY k DESC), percentile_disc(0.6) WITHIN GROUP (ORDER BY s), mode() WITHIN GROUP (ORDER BY k DESC), mode(k), mode(s) FROM t;
SELECT median(to_months(k) + to_seconds(id)) FROM t;
-- error
SELECT quantile_cont(k, 1.5) FROM t;
SELECT k, stddev(id / 7), corr(id, v), covar_samp(v, price), regr_intercept(v, id) FROM many WHERE id < 8000 GROUP BY k;
SELECT var_pop(v), variance(v), stddev(v), stddev_pop(v), sem(v), covar_pop(v, id), covar_samp(v, id), corr(v, id), regr_slope(v, id), regr_intercept(v, id), regr_r2(v, id) FROM u;
SELECT k, var_pop(v), stddev(v), covar_samp(v, id), corr(v, id), regr_slope(v, k), regr_intercept(v, k), regr_r2(v, id) FROM u GROUP BY k;
-- refused
SELECT approx_count_distinct(k) FROM t;

-- DISTINCT, FILTER and keys
SELECT count(DISTINCT k), count(DISTINCT s), sum(DISTINCT k), count(*), max(s), count(DISTINCT 1) FROM t;
SELECT k, count(DISTINCT s), count(DISTINCT s) FILTER (WHERE v > 9), avg(DISTINCT v), median(DISTINCT v), sum(price), count(*) FILTER (WHERE v < 3), count(DISTINCT k) FROM many GROUP BY k;
SELECT count(DISTINCT f64 * 0), count(DISTINCT f32), count(DISTINCT [b]) FROM edges;
SELECT x, count(*) FROM (VALUES (INTERVAL 30 DAY), (INTERVAL 1 MONTH), (INTERVAL 48 HOUR), (NULL)) t(x) GROUP BY x;
SELECT x::DOUBLE AS key, count(*) FROM (VALUES ('-0.0'), ('0'), ('nan'), ('-nan')) t(x) GROUP BY key;
SELECT from_address, count(DISTINCT to_address), first(to_address ORDER BY block_number, log_index), sum(value::BIGNUM) FROM transfers GROUP BY ALL;
