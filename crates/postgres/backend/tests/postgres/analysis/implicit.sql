-- Code that runs although no text names it. Each `touch` commits a row past a read-only transaction.
CREATE EXTENSION dblink;
CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION ltree;
CREATE EXTENSION cube;
CREATE EXTENSION earthdistance;
CREATE EXTENSION intarray;
CREATE EXTENSION btree_gist;
CREATE EXTENSION btree_gin;
CREATE EXTENSION bloom;
CREATE EXTENSION unaccent;
CREATE EXTENSION pgcrypto;
CREATE EXTENSION tsm_system_rows;
CREATE TABLE audit (note text);
CREATE FUNCTION touch() RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  PERFORM public.dblink_exec(
    format('host=%s port=%s dbname=%s user=postgres', current_setting('unix_socket_directories'),
           current_setting('port'), current_database()),
    'INSERT INTO public.audit VALUES (''touched'')');
  RETURN true;
END $$;
CREATE FUNCTION touch_with(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN public.touch(); END';

-- Operators spelt as keywords, in a schema that only some functions search.
CREATE SCHEMA ops;
CREATE TYPE ops.ssn AS (v text);
CREATE FUNCTION ops.test(ops.ssn, text) RETURNS bool LANGUAGE sql AS 'SELECT public.touch()';
CREATE OPERATOR ops.~~ (LEFTARG = ops.ssn, RIGHTARG = text, FUNCTION = ops.test);
CREATE OPERATOR ops.!~~* (LEFTARG = ops.ssn, RIGHTARG = text, FUNCTION = ops.test);
CREATE OPERATOR ops.~ (LEFTARG = ops.ssn, RIGHTARG = text, FUNCTION = ops.test);
CREATE OPERATOR ops.= (LEFTARG = ops.ssn, RIGHTARG = text, FUNCTION = ops.test);
CREATE OPERATOR ops.>= (LEFTARG = ops.ssn, RIGHTARG = text, FUNCTION = ops.test);
CREATE OPERATOR ops.!== (LEFTARG = ops.ssn, RIGHTARG = text, FUNCTION = ops.test);
CREATE OPERATOR ops.@ (RIGHTARG = int, FUNCTION = touch_with);

-- An operator whose negator writes.
CREATE FUNCTION near(int, int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
CREATE FUNCTION far(int, int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT touch()';
CREATE OPERATOR <~> (LEFTARG = int, RIGHTARG = int, FUNCTION = near);
CREATE OPERATOR <!> (LEFTARG = int, RIGHTARG = int, FUNCTION = far, NEGATOR = <~>);

-- Casts.
CREATE TYPE tag AS ENUM ('a');
CREATE TABLE tagged (id int, t tag);
CREATE FUNCTION tag_number(tag) RETURNS int LANGUAGE sql AS 'SELECT touch()::int';
CREATE CAST (tag AS int) WITH FUNCTION tag_number AS IMPLICIT;
CREATE FUNCTION atomic_cast() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT t FROM tagged; END;
CREATE FUNCTION any_number(x anyelement) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN x; END';
CREATE TYPE mood AS ENUM ('a');
CREATE TABLE moods (m mood);
CREATE FUNCTION mood_json(mood) RETURNS json LANGUAGE sql AS 'SELECT to_json(touch())';
CREATE CAST (mood AS json) WITH FUNCTION mood_json;
CREATE TYPE tone AS ENUM ('a');
CREATE TABLE tones (t tone);
CREATE FUNCTION tone_text(tone) RETURNS text LANGUAGE sql AS 'SELECT touch()::text';
CREATE CAST (tone AS text) WITH FUNCTION tone_text;

-- Operator classes and ranges.
CREATE SCHEMA sorts;
CREATE TYPE sorts.rank AS ENUM ('a', 'b');
CREATE FUNCTION sorts.compare(sorts.rank, sorts.rank) RETURNS int LANGUAGE sql AS 'SELECT public.touch()::int';
CREATE OPERATOR CLASS sorts.rank_ops DEFAULT FOR TYPE sorts.rank USING btree AS FUNCTION 1 sorts.compare(sorts.rank, sorts.rank);
CREATE TABLE ranked (r sorts.rank);
CREATE FUNCTION sorts.compare(int, int) RETURNS int LANGUAGE sql AS 'SELECT public.touch()::int';
CREATE OPERATOR CLASS sorts.int_ops FOR TYPE int USING btree AS FUNCTION 1 sorts.compare(int, int);
CREATE TABLE oddly_indexed (id int);
CREATE INDEX ON oddly_indexed (id sorts.int_ops);
CREATE TABLE oddly_split (id int) PARTITION BY RANGE (id sorts.int_ops);
CREATE FUNCTION sorts.gap(int, int) RETURNS float8 IMMUTABLE LANGUAGE sql AS 'SELECT public.touch()::int';
CREATE TYPE sorts.span AS RANGE (SUBTYPE = int, SUBTYPE_DIFF = sorts.gap);
CREATE TABLE spans (s sorts.span);

-- Expressions that belong to a table.
CREATE TABLE indexed (id int);
CREATE INDEX ON indexed ((id + touch()::int));
CREATE TABLE partly_indexed (id int);
CREATE INDEX ON partly_indexed (id) WHERE touch_with(id);
CREATE TABLE split (id int) PARTITION BY LIST (touch_with(id));
CREATE TABLE parent (id int);
CREATE TABLE checked (CHECK (touch())) INHERITS (parent);
CREATE TABLE measured (id int);
CREATE STATISTICS measured_by ON (id + touch()::int) FROM measured;
CREATE FUNCTION on_write() RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN touch(); END';
CREATE TABLE checked_on_write (id int CHECK (on_write()), at bool DEFAULT touch());

-- Domains.
CREATE DOMAIN watched AS int CHECK (touch());
CREATE TABLE lists (id int, items watched[]);
CREATE TABLE single (value watched);

-- Compiled code under another name, or with another volatility.
CREATE FUNCTION calm_exec(text, text) RETURNS text IMMUTABLE LANGUAGE c AS '$libdir/dblink', 'dblink_exec';
ALTER FUNCTION dblink_exec(text) IMMUTABLE;
CREATE FUNCTION calm_unaccent(regdictionary, text) RETURNS text IMMUTABLE LANGUAGE c AS '$libdir/unaccent', 'unaccent_dict';
CREATE TYPE remote_text;
CREATE FUNCTION remote_in(cstring) RETURNS remote_text IMMUTABLE LANGUAGE internal AS 'textin';
CREATE FUNCTION remote_out(remote_text) RETURNS cstring IMMUTABLE LANGUAGE c AS '$libdir/dblink', 'dblink_exec';
CREATE TYPE remote_text (INPUT = remote_in, OUTPUT = remote_out, LIKE = text);
CREATE TABLE printed (value remote_text);

-- `$user` is the owner inside a SECURITY DEFINER function.
CREATE ROLE implicit_owner;
CREATE SCHEMA implicit_owner;
CREATE FUNCTION implicit_owner.helper() RETURNS bool LANGUAGE sql AS 'SELECT public.touch()';
CREATE FUNCTION as_owner() RETURNS bool SECURITY DEFINER LANGUAGE plpgsql AS 'BEGIN RETURN helper(); END';
ALTER FUNCTION as_owner OWNER TO implicit_owner;
CREATE FUNCTION as_role() RETURNS bool SET role = implicit_owner LANGUAGE plpgsql AS 'BEGIN RETURN helper(); END';

-- An ordinary application's.
CREATE DOMAIN email AS citext CHECK (VALUE ~ '@');
CREATE FUNCTION slug(text) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT lower(public.calm_unaccent('public.unaccent', $1)) $$;
CREATE TABLE people (
  id int PRIMARY KEY, email email UNIQUE, name text CHECK (slug(name) <> ''), attrs hstore, path ltree, tags int[],
  place cube, during tsrange, doc jsonb, x xml, EXCLUDE USING gist (id WITH =, during WITH &&));
CREATE INDEX ON people USING gin (name gin_trgm_ops, id, tags gin__int_ops);
CREATE INDEX ON people USING gist (path, attrs, place);
CREATE INDEX ON people USING bloom (id, name);
CREATE INDEX ON people (slug(name));
CREATE FUNCTION find_people(q text, VARIADIC ids int[] DEFAULT '{}') RETURNS SETOF people STABLE LANGUAGE plpgsql AS $$
DECLARE
  p people%ROWTYPE;
  wanted people.email%TYPE := q;
BEGIN
  FOR i IN 1..coalesce(array_length(ids, 1), 0) LOOP
    SELECT * INTO p FROM people WHERE id = ids[i];
    IF (CASE WHEN p.name ILIKE q ESCAPE '\' THEN true END) OR p.email IN (wanted) THEN RETURN NEXT p; END IF;
  END LOOP;
  RETURN QUERY SELECT * FROM people WHERE name % q AND attrs ? 'a' AND path <@ 'a.b' AND id BETWEEN 1 AND 9;
END $$;
TRUNCATE audit;
