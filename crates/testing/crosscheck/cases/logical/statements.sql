FROM t;
FROM mixed;
SELECT typeof(COLUMNS(*)) FROM t;
SELECT COLUMNS(*)::VARCHAR FROM t;
SELECT min(COLUMNS(*)), max(COLUMNS(*)), count(DISTINCT COLUMNS(*)), list(COLUMNS(*) ORDER BY id) FROM t;
SELECT max(j) OVER (), mode(j) OVER (ORDER BY id) IS NULL FROM t;
SELECT ns, tz, clock, j, count(*) FROM t GROUP BY ALL ORDER BY ALL DESC;
SELECT lag(COLUMNS(*)) OVER (ORDER BY id) FROM t;
SELECT a.id, b.id FROM t a JOIN t b USING (ns, tz, clock, j);
SELECT id, (SELECT count(*) FROM t b WHERE b.ns < a.ns OR b.j = a.j), ns IN (SELECT us FROM t) FROM t a;
SELECT a.id, b.ns FROM t a ASOF JOIN (SELECT DISTINCT ns FROM t) b ON a.ns > b.ns;

-- Nanoseconds.
SELECT id FROM t WHERE ns > '2024-02-01' OR ns = '1969-12-31 23:59:59.000001000';
SELECT ns BETWEEN DATE '2024-01-01' AND TIMESTAMP '2024-02-01', ns IN ('2024-01-31', us), tz < '2024-01-31 01:00', clock > '06:00' FROM t;
SELECT ns::DATE, ns::TIME, ns::TIMESTAMP, ns::TIMESTAMPTZ, tz::DATE, tz::TIMESTAMP, tz::TIMESTAMPTZ, clock::TIME FROM t;
SELECT year(ns), hour(tz), minute(clock), date_trunc('day', ns), date_trunc('day', tz), strftime(ns, '%Y %f'), epoch_ns(ns), ns || '' FROM t;
SELECT ns + INTERVAL 1 MONTH, tz - INTERVAL 1 DAY, ns - ns, ns - us, ns AT TIME ZONE 'Asia/Tokyo', tz AT TIME ZONE 'Asia/Tokyo' FROM t;
SELECT coalesce(ns, us), greatest(ns, DATE '2024-02-01'), CASE WHEN id > 1 THEN tz ELSE TIMESTAMPTZ '2000-01-01' END, [ns], stamps[1], list_contains(stamps, ns) FROM t;
SELECT us FROM t UNION SELECT ns FROM t;
SELECT id, count(*) OVER (ORDER BY ns RANGE INTERVAL 50 DAY PRECEDING) FROM t;
SELECT median(ns::TIMESTAMP), quantile_disc(ns, 0.5) FROM t;
-- refused
SELECT ns < '2024-01-31 00:00:00.000000400' FROM t;
-- refused
SELECT clock < '00:00:00.000000400' FROM t;
-- refused
SELECT median(ns) FROM t;
-- refused
SELECT avg(tz) FROM t;
-- refused
FROM fine;
-- error
SELECT ns < DATE '9999-01-01' FROM t;
-- error
SELECT ns + INTERVAL 300 YEAR FROM t;
-- error
SELECT ns < now() FROM t;

-- JSON.
SELECT [j], js[1], length(j), upper(j), j LIKE '%0%', j || 'x', j = '5', j = s, coalesce(j, '{}'), (j::VARCHAR)[:2] FROM t;
-- refused
SELECT j[1] FROM t;
-- refused: DuckDB reads the JSON value, so "null" is NULL.
SELECT j::INT FROM t WHERE id > 3;
-- refused
SELECT TRY_CAST(j AS BOOLEAN) FROM t;
-- refused
SELECT js::INT[] FROM t WHERE id > 3;
-- refused
SELECT j FROM t UNION ALL SELECT DATE '2024-01-01';
-- error
SELECT j = 'text' FROM t;

-- Geometry, by Parquet's own type and by GeoParquet's item in the footer.
SELECT id FROM native UNION ALL SELECT id FROM geo;
-- refused
SELECT g::VARCHAR FROM native;
-- refused
SELECT g::VARCHAR FROM geo;
