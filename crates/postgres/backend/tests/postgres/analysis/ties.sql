-- Keys that hold less than they seem to, and functions whose results depend on a plan.
CREATE EXTENSION citext;
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE items (id int PRIMARY KEY, shop int NOT NULL, kind text, price int, code varchar(9) NOT NULL UNIQUE, gone date);
CREATE UNIQUE INDEX ON items (shop, price) WHERE gone IS NULL;
CREATE TABLE logins (id int PRIMARY KEY, login varchar(20));
CREATE UNIQUE INDEX ON logins (lower(login));
CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE, v int);
CREATE TABLE unfinished (id int NOT NULL, v int) PARTITION BY RANGE (id);
CREATE TABLE unfinished_part PARTITION OF unfinished DEFAULT;
CREATE UNIQUE INDEX ON ONLY unfinished (id);
CREATE TABLE names (id int PRIMARY KEY, email citext NOT NULL UNIQUE, nick citext, city text COLLATE any_case NOT NULL, exact citext NOT NULL);
CREATE UNIQUE INDEX ON names (city COLLATE "C");
CREATE UNIQUE INDEX ON names (exact text_ops);

CREATE FUNCTION glue(text, text) RETURNS text LANGUAGE sql AS 'SELECT $1 || $2';
CREATE AGGREGATE glued(text) (SFUNC = glue, STYPE = text);
CREATE AGGREGATE total(int) (SFUNC = int4pl, STYPE = int);

CREATE FUNCTION cheapest(s int) RETURNS SETOF items STABLE LANGUAGE sql AS 'SELECT * FROM items WHERE shop = s ORDER BY price LIMIT 3';
CREATE FUNCTION newest(int) RETURNS SETOF items STABLE LANGUAGE sql AS 'SELECT * FROM items WHERE shop = $1 ORDER BY id LIMIT 3';
CREATE FUNCTION any_price(s int) RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT price FROM items WHERE shop = s; END;
CREATE FUNCTION price_of(n int) RETURNS int LANGUAGE sql RETURN (SELECT price FROM items WHERE id = n);
CREATE FUNCTION stock(i items) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM items WHERE shop = i.shop';
CREATE FUNCTION some_kind(s int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE k text;
BEGIN SELECT kind INTO k FROM items WHERE shop = s; RETURN k; END $$;
CREATE FUNCTION listing(s int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE r record; out text := '';
BEGIN FOR r IN SELECT kind FROM items ORDER BY price LOOP out := out || r.kind; END LOOP; RETURN out; END $$;
CREATE FUNCTION some_price() RETURNS int LANGUAGE plpgsql AS $$
BEGIN RETURN 1 + (SELECT price FROM items LIMIT 1); END $$;
CREATE FUNCTION careful(s int, OUT n bigint) LANGUAGE plpgsql AS $$
DECLARE r record; wanted items.code%TYPE; least_price CONSTANT numeric(5, 2) := 1.5e-1;
BEGIN
  IF NOT EXISTS (SELECT * FROM items WHERE shop = s LIMIT 1) THEN RETURN; END IF;
  SELECT id INTO STRICT n FROM items WHERE shop = s;
  FOR r IN SELECT * FROM items WHERE price > least_price ORDER BY id LOOP
    SELECT id, code INTO n, wanted FROM items WHERE code = r.code OR false ORDER BY id;
    n := count(*) FROM items WHERE code = wanted AND extract(year FROM gone) = s;
  END LOOP;
END $$;
CREATE FUNCTION many_variables(anything anyelement) RETURNS int LANGUAGE plpgsql AS $$
<<main>>
DECLARE i items%ROWTYPE; r record; n items.price%TYPE; c CURSOR (k int) FOR SELECT price FROM items WHERE shop = k ORDER BY id;
BEGIN
  SELECT count(n.id) INTO r FROM items n;
  SELECT * INTO i FROM items WHERE id = n AND anything IS NOT NULL;
  SELECT INTO n, i.id max(id), min(id) FROM logins WHERE (i.kind IS NULL OR login = i.kind) AND main.n > 1 AND r.x IS NULL;
END $$;
CREATE FUNCTION some_ids() RETURNS int LANGUAGE plpgsql AS $$
DECLARE r record;
BEGIN RETURN (SELECT sum(id) FROM (SELECT id FROM items LIMIT (r.n)) s); END $$;
CREATE FUNCTION obscure() RETURNS int LANGUAGE plpgsql AS $$
DECLARE r record;
BEGIN RETURN (SELECT count(*) FROM items, unnest(r.list)); END $$;
