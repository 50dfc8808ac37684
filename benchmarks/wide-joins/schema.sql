-- Twenty tables of 50,000 rows. x and y agree, so each filter on both is underestimated tenfold.
SELECT format(
  'CREATE TABLE t%1$s AS SELECT n AS id, 1 + n * (2 * %1$s + 1) %% 50000 AS next, n %% 10 AS x, n %% 10 AS y
     FROM generate_series(1, 50000) n;
   ALTER TABLE t%1$s ADD PRIMARY KEY (id); CREATE INDEX ON t%1$s (next)', i)
FROM generate_series(1, 20) i \gexec
SELECT format('CREATE TABLE hub AS SELECT %s FROM generate_series(1, 50000) n',
  string_agg(format('1 + n * %s %% 50000 AS k%s', 10 * i + 1, i), ', '))
FROM generate_series(1, 19) i \gexec
VACUUM ANALYZE;
