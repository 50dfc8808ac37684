-- Filters that statistics decide for some row groups, or seem to.

SELECT count(*), sum(id) FROM many WHERE id BETWEEN 10239 AND 10240;
SELECT count(*), sum(id) FROM many WHERE id NOT BETWEEN 0 AND 20479;
SELECT count(*), sum(id) FROM many WHERE id IN (0, 29999, NULL);
SELECT count(*), sum(id) FROM many WHERE id NOT IN (0, NULL);
SELECT count(*), sum(id) FROM many WHERE id // 10240 = 1 OR -id < -29990;
SELECT count(*), sum(id) FROM many WHERE id % 100 < 100 AND v >= 1;
SELECT count(*), sum(id) FROM many WHERE v IS DISTINCT FROM 99;
SELECT count(*), sum(id) FROM many WHERE coalesce(v, id) > 25000;
SELECT count(*), sum(id) FROM many WHERE CASE WHEN id < 100 THEN v ELSE 0 END > 5;
SELECT count(*), sum(id) FROM many WHERE TRY_CAST(id AS SMALLINT) IS NULL OR TRY_CAST(id AS TINYINT) > 120;
SELECT count(*), sum(id) FROM many WHERE id::VARCHAR > '9';
SELECT count(*), sum(id) FROM many WHERE price * price > 2400 AND price::INTEGER = 50;
SELECT count(*), sum(id) FROM many WHERE year(day) = 2025;
SELECT count(*), sum(id) FROM many WHERE date_trunc('month', day) = DATE '2024-06-01';
SELECT count(*), sum(id) FROM many WHERE day < TIMESTAMP '2024-06-19 00:00:01';
SELECT count(*), sum(id) FROM many WHERE s LIKE 'w%' AND s NOT LIKE 'w9_';
-- error
SELECT count(*) FROM many WHERE id::TINYINT < 0;

SELECT id FROM edges WHERE f64 > 1e308 ORDER BY id;
SELECT id FROM edges WHERE f32 = 'nan' ORDER BY id;
SELECT id FROM edges WHERE u64 > 9223372036854775807 OR u32 > 2147483647 ORDER BY id;
SELECT id FROM edges WHERE d38 < 0 AND d9 < 0 ORDER BY id;
SELECT id FROM edges WHERE year(day) IS NULL ORDER BY id;
SELECT id FROM edges WHERE TRY_CAST(digits AS HUGEINT) > 9 ORDER BY id;
SELECT i8::SMALLINT * i8, i32::BIGINT * i32, u8::INTEGER - 256 FROM edges ORDER BY id;
-- error
SELECT i8 * i8 FROM edges;
-- error
SELECT -i64 FROM edges;
