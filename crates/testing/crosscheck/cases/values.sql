-- Literals.
SELECT typeof(2147483647), typeof(-2147483648), typeof(9223372036854775808), typeof(170141183460469231731687303715884105728),
       typeof(340282366920938463463374607431768211456), typeof(1.50), typeof(.5), typeof(1e3), 1_000, .5::VARCHAR;
SELECT typeof(i8 + 1), typeof(i8 + 300), typeof(u8 + i8), typeof(u64 - i64), typeof(u8 + -1), typeof(f32 * 1.5), typeof(i64 + '1') FROM edges LIMIT 1;
SELECT typeof(d9 + d18), typeof(d9 * d18), typeof(d18 * d38), typeof(d9 % 7), typeof(d9 / d9), typeof(d9 // 2), typeof(d9 + NULL) FROM edges LIMIT 1;
SELECT typeof(coalesce(i8, 1)), typeof(coalesce(u32, i16)), typeof(coalesce(d38, d18)), typeof(coalesce(b, i8)), typeof(coalesce(day, tz)) FROM edges LIMIT 1;
-- error
SELECT 1 + '1';
-- error
SELECT coalesce(s, i32) FROM edges;
SELECT typeof(v), v FROM (SELECT 1 AS v UNION ALL SELECT 'a');

-- Arithmetic.
SELECT id, i8::BIGINT * i16, i64::HUGEINT * i64, u64::UHUGEINT * u64, d9 + d18, d9 * d9, -d38, i32 / i8, f32 + f64, f64 % 2 FROM edges;
SELECT id, TRY(i8 + i8), TRY(i16 * i16), TRY(i32 * i32), TRY(i64 - 1), TRY(u8 - 2), TRY(u32 + u32), TRY(u64 * 2), TRY(-i64), TRY(-u8) FROM edges;
SELECT id, TRY(i64 // -1), i64 % -1, TRY(7 // i8), TRY(7 % u64), TRY(d18 % d9), TRY(f64 // f64), TRY(d38 + d38), TRY(d18 * d18), TRY(d38 * i64) FROM edges;
SELECT id, digits::BIGNUM + i64, digits::BIGNUM - digits::BIGNUM, -digits::BIGNUM, digits::BIGNUM * 2, digits::BIGNUM > 1e18 FROM edges;
SELECT repeat('9', 90)::BIGNUM + 1, (-repeat('9', 77)::BIGNUM) - repeat('9', 77)::BIGNUM;
-- error
SELECT i8 + i8 FROM edges;
-- error
SELECT d38 + 1 FROM edges;
-- error
SELECT 1 // (id - 1) FROM t;
SELECT -(-2147483647 - 1), typeof(-('-128'::TINYINT));
SELECT (1 / 0)::VARCHAR, (0 / 0)::VARCHAR, (1e0 % 0)::VARCHAR, 1e308 * 10, 7.5 // 2;

-- Comparisons.
SELECT id, i64 < u64, i8 = u8, d9 = d18, d18 < i64, f32 = f64, f64 >= 'inf', f64 = 0, day < ts, ts = tz, b = i8, f64 IS DISTINCT FROM f32 FROM edges;
-- error
SELECT id FROM edges WHERE digits > 5;
SELECT id FROM edges WHERE id < 4 AND digits = 1;
SELECT id, i32 IN (0, 1, 7, 8, 9, NULL), f64 IN (0, 1, 2, 3, 'nan'::DOUBLE), s IN ('', 'a', 'b', 'c', 'Zoë'), i8 NOT IN (i16, 2, 3, 4, 5, 6), d9 IN (1.5, 1), b IN (true, NULL) FROM edges;
SELECT INTERVAL '1 month' = INTERVAL '30 days', INTERVAL '1 day -1 hour' < INTERVAL '23:30', INTERVAL '24 hours' IN ('1 day', '2 days', '3 days', '4 days', '5 days');
SELECT [1, NULL] = [1, NULL], [1, NULL] > [1, 2], [1] < [1, 0], [0e0] = [-0e0], NULL::INTEGER[] = [1], [[1]] IS DISTINCT FROM NULL;
SELECT count(*) FROM many WHERE random() BETWEEN 0 AND 1;
SELECT count(DISTINCT v) FROM (VALUES (0e0), (-0e0), ('nan'::DOUBLE), ('-nan'::DOUBLE)) t(v);

-- Branches.
SELECT sum(CASE WHEN k = 0 THEN -1 WHEN v IS NULL THEN k ELSE id // k END), sum(coalesce(v, nullif(k, 0), 1 // (k + 1))) FROM many;
SELECT count(*) FROM many WHERE k <> 0 AND (id % k = 3 OR s LIKE 'w1%' OR v > 11) AND price BETWEEN 1 AND 40.5;
SELECT id, CASE WHEN id > 99 THEN 'x'::INTEGER WHEN b THEN 1 END, CASE WHEN b THEN [s] ELSE [] END, CASE WHEN i8 THEN b END, b AND i8 > 0, b OR i8 > 0, NOT b FROM edges;

-- Casts among numbers.
SELECT id, TRY_CAST(f64 AS BIGINT), TRY_CAST(f32 AS UTINYINT), TRY_CAST(f64 AS DECIMAL(4, 0)), TRY_CAST(f64 AS FLOAT), TRY_CAST(f32 AS HUGEINT), TRY_CAST(f64 AS BIGNUM), f64::BOOLEAN FROM edges;
SELECT id, d9::INTEGER, d18::DECIMAL(18, 0), TRY_CAST(d9 AS DECIMAL(8, 1)), TRY_CAST(d38 AS DECIMAL(38, 2)), d18::DOUBLE, d38::DOUBLE, d18::FLOAT, TRY_CAST(i64 AS UINTEGER), b::DECIMAL FROM edges;
SELECT id, digits::DOUBLE, digits::BIGNUM::DOUBLE, TRY_CAST(digits AS HUGEINT)::DOUBLE, TRY_CAST(digits::BIGNUM AS UHUGEINT), TRY_CAST(digits AS DECIMAL(38, 18)) FROM edges;
SELECT (-69267558612709605)::HUGEINT::DOUBLE, 1e23::DECIMAL(38, 0), 0.285e0::DECIMAL(5, 2);
-- error
SELECT 1.5::BIGNUM;
SELECT TRY_CAST(day AS INTEGER) FROM edges;

-- From text.
SELECT v, TRY_CAST(v AS INTEGER), TRY_CAST(v AS UBIGINT), TRY_CAST(v AS HUGEINT), TRY_CAST(v AS DECIMAL(4, 1)), TRY_CAST(v AS DOUBLE), TRY_CAST(v AS BIGNUM), TRY_CAST(v AS BOOLEAN)
FROM (VALUES ('1'), (''), ('-'), ('-0'), ('-0.4'), ('+5'), (' 12.75 '), ('.5'), ('5.'), ('1e3'), ('15e-1'), ('1.23456e2'), ('0.01e4'), ('0x1f'), ('0b11'), ('1_000'), ('1__0'),
             ('2147483647.5'), ('999.95'), ('1e'), ('inf'), ('nan(1)'), ('Yes'), ('f'), ('1 2')) t(v);
SELECT v, TRY_CAST(v AS DATE)::VARCHAR, TRY_CAST(v AS TIME)::VARCHAR, TRY_CAST(v AS TIMESTAMP)::VARCHAR, TRY_CAST(v AS TIMESTAMPTZ)::VARCHAR
FROM (VALUES ('2024-02-29'), ('2023-02-29'), ('2024/1/2 3:4'), ('2024-01-02T03:04:05.1234567Z'), ('2024-01-02 23:00:00-05:30'), ('2024-01-02 24:00'), ('2024-01-02 '), ('20240102'),
             ('2024-03-10 02:30:00 America/New_York'), ('2024-11-03 01:30:00 america/new_york'), ('2150-07-01 12:00:00 Europe/Berlin'), ('0044-03-15 (BC)'),
             ('-infinity'), ('epoch'), ('10:20'), ('10:20:30+02'), ('25:00')) t(v);
-- refused
SELECT TRY_CAST('2024-01-02 03:04:05 PST' AS TIMESTAMPTZ);
SELECT v, TRY_CAST(v AS INTERVAL)::VARCHAR
FROM (VALUES ('14 months -3 days -1.5 seconds'), ('1.5 years'), ('0.37 weeks'), ('2h 3m ago'), ('1 day -100:00'), ('90'), ('0 s'), ('P1D'), ('')) t(v);
SELECT '[1, 2,NULL]'::INTEGER[], '[a, ''b, c'', "null"]'::VARCHAR[], '[[1], []]'::INTEGER[][], TRY_CAST('[1, x]' AS INTEGER[]), TRY_CAST('1' AS INTEGER[]);
-- refused
SELECT '[a\,b]'::VARCHAR[];
SELECT '\x5c\x27 ~\x00'::BLOB::VARCHAR, TRY_CAST('é' AS BLOB);

-- To text.
SELECT id, b::VARCHAR, i64::VARCHAR, u64::VARCHAR, f32::VARCHAR, f64::VARCHAR, d18::VARCHAR, d38::VARCHAR, day::VARCHAR, ts::VARCHAR, tz::VARCHAR, ts::DATE, ts::TIME FROM edges;
SELECT v::VARCHAR, v::FLOAT::VARCHAR FROM (VALUES (1e15), (1e16), (1e-4), (5e-5), (1e21), (123456789e0), (376565216e0), (364703.625e0), (44672928e0)) t(v);
SELECT ['a b', ' a', '', 'null', NULL, 'a,b', 'it''s', 'a\b']::VARCHAR, [[ts], NULL]::VARCHAR FROM edges;
