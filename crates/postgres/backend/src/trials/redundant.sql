-- The indexes whose work the index $1 does. The indexes $2 are trials, and do not count.
WITH RECURSIVE ours (oid) AS (
  SELECT $1::regclass::oid
  UNION
  SELECT inhrelid FROM pg_inherits JOIN ours ON inhparent = oid
), shape AS MATERIALIZED (
  SELECT indexrelid, indrelid, indnkeyatts, relam, relispartition, indisvalid, amname = 'btree' AS is_btree,
         format('%I.%I', nspname, relname) AS name,
         pg_get_expr(indpred, indrelid) AS predicate,
         -- BRIN's pages_per_range, say, changes what an index is good for.
         CASE WHEN amname NOT IN ('btree', 'hash', 'gin') THEN reloptions END AS options,
         keys, directions, reversed, indkey::int2[] AS columns,
         (indkey::int2[])[indnkeyatts:] AS included
  FROM pg_index
  JOIN pg_class c ON c.oid = indexrelid
  JOIN pg_namespace n ON n.oid = relnamespace
  JOIN pg_am a ON a.oid = relam
  CROSS JOIN LATERAL (
    SELECT array_agg(ROW(pg_get_indexdef(indexrelid, attnum, false), indclass[attnum - 1],
                         indcollation[attnum - 1], attoptions)::text ORDER BY attnum) AS keys,
           array_agg(indoption[attnum - 1]::int ORDER BY attnum) AS directions,
           -- The two bits are DESC and NULLS FIRST. A backward scan flips both.
           array_agg(indoption[attnum - 1]::int # 3 ORDER BY attnum) AS reversed
    FROM pg_attribute WHERE attrelid = indexrelid AND attnum BETWEEN 1 AND indnkeyatts
  ) AS key
  WHERE indrelid IN (SELECT indrelid FROM pg_index JOIN ours ON indexrelid = oid)
)
SELECT old.name AS value
FROM shape new
JOIN shape old USING (indrelid, relam)
WHERE new.indexrelid IN (TABLE ours) AND old.indexrelid NOT IN (TABLE ours)
  AND NOT EXISTS (SELECT FROM json_array_elements_text($2::json) AS trial WHERE to_regclass(trial) = old.indexrelid)
  -- A partition of an index cannot be dropped alone.
  AND old.indisvalid AND NOT old.relispartition
  AND old.predicate IS NOT DISTINCT FROM new.predicate
  AND old.options IS NOT DISTINCT FROM new.options
  AND old.keys = new.keys[:old.indnkeyatts]
  AND old.directions IN (new.directions[:old.indnkeyatts], new.reversed[:old.indnkeyatts])
  -- Other methods cannot always give a key's value back.
  AND old.included <@ CASE WHEN new.is_btree THEN new.columns ELSE new.included END
  AND NOT EXISTS (
    SELECT FROM pg_index i
    WHERE (i.indexrelid = old.indexrelid OR i.indexrelid IN (SELECT relid FROM pg_partition_tree(old.indexrelid)))
      AND (indisunique OR indisreplident OR indisclustered
           OR EXISTS (SELECT FROM pg_constraint WHERE conindid = i.indexrelid)))
ORDER BY 1
