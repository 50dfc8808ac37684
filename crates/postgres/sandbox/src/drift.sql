tables AS (
    SELECT *, CASE relkind WHEN 'v' THEN 'the view ' WHEN 'm' THEN 'the materialized view '
        ELSE 'the table ' END || name AS title
    FROM relations WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
), objects (rank, name, relation, definition, expression) AS (
    SELECT 0, title, title,
        concat_ws(' ', relkind, relrowsecurity, relforcerowsecurity,
            ARRAY(SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = t.oid ORDER BY inhseqno)),
        concat(pg_get_expr(relpartbound, oid), CASE WHEN relkind = 'p' THEN pg_get_partkeydef(oid)
            WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(oid) END)
    FROM tables t
    UNION ALL
    SELECT 1, format('the column %s.%I', name, attname), title,
        concat_ws(' ', format_type(atttypid, atttypmod), attnotnull, attgenerated, collname,
            coalesce(attstattarget, -1),
            ARRAY(SELECT it FROM unnest(attoptions) AS it WHERE it ~ '^n_distinct' ORDER BY 1)), NULL
    FROM tables t JOIN pg_attribute ON attrelid = t.oid LEFT JOIN pg_collation c ON c.oid = attcollation
    WHERE attnum > 0 AND NOT attisdropped
    UNION ALL
    -- The planner and pg_dump both pass over an invalid index.
    SELECT 2, format('the index %s', indexrelid::regclass), title,
        concat_ws(' ', title, indisunique, indnatts), pg_get_indexdef(indexrelid)
    FROM tables t JOIN pg_index ON indrelid = t.oid WHERE indisvalid
    UNION ALL
    -- The server makes up the names of those that are inherited.
    SELECT 3, format('the constraint %I on %s', conname, name), title,
        concat_ws(' ', contype, convalidated, condeferrable), pg_get_constraintdef(c.oid)
    FROM tables t JOIN pg_constraint c ON conrelid = t.oid
    WHERE contype IN ('c', 'f', 'p', 'u', 'x') AND conparentid = 0 AND coninhcount = 0
    UNION ALL
    SELECT 4, format('the policy %I on %s', polname, name), title,
        concat_ws(' ', polcmd, polpermissive, ARRAY(SELECT unnest(polroles)::regrole::text ORDER BY 1)),
        concat_ws(' CHECK ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
    FROM tables t JOIN pg_policy ON polrelid = t.oid
    UNION ALL
    SELECT 5, format('the statistics object %s.%I', stxnamespace::regnamespace, stxname), title,
        concat_ws(' ', title, stxkind), pg_get_statisticsobjdef(s.oid)
    FROM tables t JOIN pg_statistic_ext s ON stxrelid = t.oid
)
-- A dump and restore moves casts, parentheses and labels: `x IN ('a', 'b')` on a varchar comes back
-- with a cast on each element. So those are left out.
SELECT rank, name, relation, definition, regexp_replace(expression,
    '::[\w."]+( varying| precision)?(\([\d,]+\))?( with(out)? time zone)?(\[\])?| AS ("[^"]*"|\w+)|[()\s]',
    '', 'g') AS expression
FROM objects
