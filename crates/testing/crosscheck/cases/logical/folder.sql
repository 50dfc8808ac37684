-- DuckDB writes the tables that statements.sql reads. FOLDER stands for the engine's folder.
CREATE TABLE t AS
SELECT id, ts::TIMESTAMP AS us, ts::TIMESTAMP_NS AS ns, ts::TIMESTAMPTZ_NS AS tz, ts::TIME_NS AS clock,
       j::JSON AS j, j AS s, [j::JSON] AS js, [ts::TIMESTAMP_NS] AS stamps
FROM (VALUES (1, '2024-03-10 06:30:00.25', '[10, 20]'), (2, '1969-12-31 23:59:59.000001', '"a b"'),
             (3, NULL, NULL), (4, '2024-01-31 00:00:00', '5'), (5, '2024-01-31 00:00:00', 'null')) v(id, ts, j);
COPY t TO 'FOLDER/t.parquet';
COPY (SELECT '2024-01-01 00:00:00.000000001'::TIMESTAMP_NS AS ns) TO 'FOLDER/fine.parquet';
COPY (SELECT 1 AS id, 'POINT (3 8)'::GEOMETRY AS g) TO 'FOLDER/native.parquet' (GEOPARQUET_VERSION 'NONE');
COPY (SELECT 1 AS id, 'POINT (3 8)'::GEOMETRY AS g) TO 'FOLDER/geo.parquet' (GEOPARQUET_VERSION 'V1');
COPY (SELECT id, us AS v, s FROM t) TO 'FOLDER/mixed' (FORMAT parquet, PER_THREAD_OUTPUT);
COPY (SELECT id, ns AS v, j AS s FROM t) TO 'FOLDER/mixed/later.parquet';
