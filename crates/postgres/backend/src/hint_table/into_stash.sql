  SET LOCAL search_path = pg_catalog, pg_temp;
  IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_stash_advice') THEN
    RAISE USING MESSAGE = 'this database lacks the extension', HINT = 'Run CREATE EXTENSION pg_stash_advice.';
  END IF;
  PERFORM set_config('search_path', format('pg_catalog, %s, pg_temp', extnamespace::regnamespace), true)
  FROM pg_extension WHERE extname = 'pg_stash_advice';
  IF current_setting('pg_stash_advice.stash_name') NOT IN ('', stash) OR EXISTS (
    SELECT FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) AS setting
    WHERE lower(setting) LIKE 'pg\_stash\_advice.stash\_name=%' AND CASE split_part(setting, '=', 2)
      WHEN stash THEN datname IS DISTINCT FROM current_database()
      ELSE coalesce(datname = current_database(), true) AND (setrole = 0 OR pg_get_userbyid(setrole) = ANY (roles))
    END)
  THEN
    RAISE USING MESSAGE = 'the role reads another stash, or another database reads this one', HINT = next;
  END IF;
  IF EXISTS (SELECT FROM pg_get_advice_stash_contents(NULL::text)
             WHERE stash_name = stash AND advice_string <> gathered ->> query_id::text) THEN
    RAISE USING MESSAGE = 'the stash has other advice for one of the statements', HINT = next;
  END IF;
  FOREACH role_name IN ARRAY roles LOOP
    EXECUTE format('ALTER ROLE %I IN DATABASE %I SET pg_stash_advice.stash_name = %L',
                   role_name, current_database(), stash);
  END LOOP;
  PERFORM pg_create_advice_stash(stash) WHERE NOT EXISTS (SELECT FROM pg_get_advice_stashes() WHERE stash_name = stash);
  PERFORM pg_set_stashed_advice(stash, key::int8, value) FROM jsonb_each_text(gathered);
