SELECT coalesce(most_common_vals::pg_catalog.text::pg_catalog.text[], '{}') AS common,
       coalesce(histogram_bounds::pg_catalog.text::pg_catalog.text[], '{}') AS bounds,
       ARRAY(SELECT element
             FROM ROWS FROM (pg_catalog.unnest(most_common_elems::pg_catalog.text::pg_catalog.text[]),
                             pg_catalog.unnest(most_common_elem_freqs)) AS e (element, frequency)
             WHERE element IS NOT NULL ORDER BY frequency DESC) AS elements
FROM pg_catalog.pg_stats
WHERE (schemaname, tablename, attname) = ($1, $2, $3)
ORDER BY inherited DESC
