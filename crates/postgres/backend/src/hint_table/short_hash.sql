  -- Sets `hash` to the lock's hash of `parts`. That is BLAKE3, which PostgreSQL lacks.
  DECLARE
    iv CONSTANT int8[] := '{1779033703,3144134277,1013904242,2773480762,1359893119,2600822924,528734635,1541459225}';
    word CONSTANT int8 := 4294967295;
    data bytea := ''; level bytea; piece bytea; block bytea; part text;
    size int := 1024; v int8[]; m int8[]; a int; b int; c int; d int; x int8; turn int;
  BEGIN
    FOREACH part IN ARRAY coalesce(parts, '{}') LOOP
      piece := convert_to(part, 'UTF8');
      data := data || (SELECT string_agg(substr(int8send(length(piece)), i, 1), '' ORDER BY i DESC)
                       FROM generate_series(1, 8) AS i) || piece;
    END LOOP;
    -- The first level hashes chunks of the data, and each later one pairs of hashes.
    LOOP
      level := '';
      FOR at IN 0 .. greatest(length(data) - 1, 0) BY size LOOP
        piece := substr(data, at + 1, size);
        IF size = 64 AND length(piece) = 32 THEN level := level || piece; CONTINUE; END IF;
        v := iv;
        FOR start IN 0 .. greatest(length(piece) - 1, 0) BY 64 LOOP
          block := substr(piece, start + 1, 64);
          x := (start + 64 >= length(piece))::int;
          v := v || iv[1:4] || ARRAY[CASE size WHEN 64 THEN 0 ELSE at / size END, 0, length(block),
            CASE size WHEN 64 THEN 4 ELSE (start = 0)::int + 2 * x END + 8 * x * (length(data) <= size)::int];
          m := ARRAY(SELECT sum(CASE WHEN i < length(block) THEN get_byte(block, i)::int8 << 8 * (i % 4) ELSE 0 END)
                     FROM generate_series(0, 63) AS i GROUP BY i / 4 ORDER BY i / 4);
          FOR round IN 1 .. 7 LOOP
            FOR i IN 0 .. 15 LOOP
              a := i / 2 % 4 + 1; b := (a - 1 + i / 8) % 4 + 5; c := (a - 1 + i / 8 * 2) % 4 + 9; d := (a - 1 + i / 8 * 3) % 4 + 13;
              v[a] := (v[a] + v[b] + m[i + 1]) & word;
              x := v[d] # v[a]; turn := 16 - i % 2 * 8; v[d] := ((x >> turn) | (x << 32 - turn)) & word;
              v[c] := (v[c] + v[d]) & word;
              x := v[b] # v[c]; turn := 12 - i % 2 * 5; v[b] := ((x >> turn) | (x << 32 - turn)) & word;
            END LOOP;
            m := ARRAY[m[3], m[7], m[4], m[11], m[8], m[1], m[5], m[14], m[2], m[12], m[13], m[6], m[10], m[15], m[16], m[9]];
          END LOOP;
          v := ARRAY(SELECT v[i] # v[i + 8] FROM generate_series(1, 8) AS i ORDER BY i);
        END LOOP;
        level := level || (SELECT string_agg(substr(int8send(v[i / 4 + 1]), 8 - i % 4, 1), '' ORDER BY i)
                           FROM generate_series(0, 31) AS i);
      END LOOP;
      EXIT WHEN length(data) <= size;
      data := level; size := 64;
    END LOOP;
    hash := left(encode(level, 'hex'), 24);
  END;
