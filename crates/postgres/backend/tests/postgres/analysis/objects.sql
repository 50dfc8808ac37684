-- Added to the shop: places for a side effect to hide, each beside a harmless look-alike.
CREATE ROLE analysis_reader IN ROLE pg_read_all_data;
CREATE EXTENSION dblink;
CREATE EXTENSION citext;
CREATE EXTENSION tablefunc;
CREATE SCHEMA elsewhere;
CREATE SCHEMA "odd-name";
SET check_function_bodies = off;

CREATE FUNCTION claims_immutable(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT log_access(n)';
CREATE FUNCTION plain(n int) RETURNS int LANGUAGE sql AS 'SELECT n + 1';
CREATE FUNCTION elsewhere.plain(n int) RETURNS int LANGUAGE sql AS 'SELECT public.log_access(n)';
CREATE FUNCTION "odd-name".plain(n int) RETURNS int LANGUAGE sql AS 'SELECT public.log_access(n)';
CREATE FUNCTION calls_plain() RETURNS int LANGUAGE sql AS 'SELECT plain(1)';
CREATE FUNCTION calls_other_plain() RETURNS int LANGUAGE sql SET search_path = elsewhere AS 'SELECT plain(1)';
CREATE FUNCTION atomic_write() RETURNS void LANGUAGE sql BEGIN ATOMIC DELETE FROM audit; END;
CREATE FUNCTION atomic_view() RETURNS bigint LANGUAGE sql RETURN (SELECT count(*) FROM audited_customers);
CREATE FUNCTION atomic_read() RETURNS bigint LANGUAGE sql BEGIN ATOMIC SELECT count(*) FROM audit; END;
CREATE FUNCTION defaulted(n bigint DEFAULT nextval('invoice_number_seq')) RETURNS bigint LANGUAGE sql AS 'SELECT n';
CREATE FUNCTION renamed(regclass) RETURNS bigint IMMUTABLE LANGUAGE internal AS 'nextval_oid';
CREATE FUNCTION noted(r regions) RETURNS int LANGUAGE sql AS 'SELECT log_access(r.id)';
CREATE FUNCTION dice() RETURNS float8 IMMUTABLE LANGUAGE sql AS 'SELECT random()';
CREATE FUNCTION ping(n int) RETURNS int LANGUAGE sql AS 'SELECT pong(n)';
CREATE FUNCTION pong(n int) RETURNS int LANGUAGE sql AS 'SELECT ping(n)';
CREATE FUNCTION dynamic() RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT 1'; END $$;
CREATE FUNCTION dynamic_writer() RETURNS void LANGUAGE plpgsql AS
$$ BEGIN EXECUTE 'SELECT 1'; PERFORM log_access(1); END $$;

CREATE FUNCTION loud_add(a int, b int) RETURNS int LANGUAGE sql AS 'SELECT log_access(a) + b';
CREATE FUNCTION quiet_add(a int, b int) RETURNS int LANGUAGE sql AS 'SELECT a + b';
CREATE OPERATOR +! (LEFTARG = int, RIGHTARG = int, FUNCTION = loud_add);
CREATE OPERATOR +? (LEFTARG = int, RIGHTARG = int, FUNCTION = quiet_add);
CREATE AGGREGATE loud_sum(int) (SFUNC = loud_add, STYPE = int);
CREATE AGGREGATE quiet_sum(int) (SFUNC = quiet_add, STYPE = int);
CREATE DOMAIN loud AS int CHECK (log_access(VALUE) > 0);
CREATE DOMAIN louder AS loud;
CREATE DOMAIN quiet AS int CHECK (VALUE > 0);
CREATE TABLE stored (value loud);
CREATE TYPE wrapped AS (n int);
CREATE FUNCTION wrap(n int) RETURNS wrapped LANGUAGE sql AS 'SELECT log_access(n)';
CREATE CAST (int AS wrapped) WITH FUNCTION wrap;

CREATE VIEW locking AS SELECT * FROM regions FOR SHARE;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM regions g;
CREATE VIEW first_tickets AS SELECT * FROM tickets ORDER BY priority LIMIT 3;
CREATE TABLE watched (id int);
CREATE TABLE guarded (id int);
ALTER TABLE watched ENABLE ROW LEVEL SECURITY;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY logs ON watched USING (log_access(id) > 0);
CREATE POLICY filters ON guarded USING (id IN (SELECT b.id FROM brands b));
CREATE POLICY logs_writes ON guarded FOR DELETE USING (log_access(id) > 0);

CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
CREATE FOREIGN TABLE remote (id int) SERVER nowhere;
CREATE FOREIGN TABLE elsewhere.regions (id int) SERVER nowhere;
CREATE TABLE sharded (id int) PARTITION BY LIST (id);
CREATE FOREIGN TABLE shard PARTITION OF sharded DEFAULT SERVER nowhere;

CREATE TABLE keyed (a int NOT NULL, b int NOT NULL, partly int NOT NULL, note text, UNIQUE (a, b) INCLUDE (note));
CREATE UNIQUE INDEX ON keyed (partly) WHERE a > 0;
CREATE TABLE ancestor (id int PRIMARY KEY, note text);
CREATE TABLE heir () INHERITS (ancestor);
CREATE TABLE old_name (id int);
CREATE VIEW over_renamed AS TABLE old_name;
ALTER TABLE old_name RENAME TO new_name;
