//! Code that runs although no text names it, on each version of the server.

use planwright_postgres_client::Connection;
use planwright_testbed::{Database, Server};

use super::safety::verdict;
use super::{check_table_on, connect};

const WRITES: &str = "
    SELECT 1 WHERE NOT (1 <~> 2) ==> public.far()
    SELECT atomic_cast() ==> touch
    SELECT any_number(t) FROM tagged ==> public.tag_number()
    SELECT to_json(moods) FROM moods ==> public.mood_json()
    SELECT t || 'a'::text FROM tones ==> public.tone_text()
    SELECT quote_nullable(t) FROM tones ==> public.tone_text()
    SELECT greatest(r, r) FROM ranked ==> sorts.compare()
    SELECT ARRAY[r] < ARRAY[r] FROM ranked ==> sorts.compare()
    SELECT FROM oddly_indexed WHERE id = 1 ==> sorts.compare()
    SELECT FROM oddly_split WHERE id = 1 ==> sorts.compare()
    SELECT FROM spans WHERE s @> 1 ==> sorts.gap()
    SELECT FROM indexed ==> the table public.indexed, which calls public.touch()
    SELECT FROM partly_indexed ==> touch
    SELECT FROM split ==> touch
    SELECT FROM parent WHERE id = 1 ==> touch
    SELECT FROM measured ==> touch
    SELECT '{1}'::watched[] ==> the type public.watched,
    SELECT FROM lists WHERE items = '{1}' ==> touch
    SELECT FROM lists WHERE items = E'\\x7b1}' ==> touch
    SELECT '(1)'::U&\"\\0073ingle\" ==> touch
    SELECT domain_in('1', 'watched'::regtype, -1) IS NULL ==> touch
    SELECT calm_exec('a', 'b') ==> acts outside the transaction
    SELECT dblink_exec('a') ==> acts outside the transaction
    SELECT value FROM printed ==> public.remote_out()
    SELECT as_owner() ==> implicit_owner.helper()
    SELECT as_role() ==> runs with its own role";

const WRITING_BODIES: &str = "
    RETURN s LIKE p; ==> the operator ops.~~
    RETURN s NOT ILIKE p; ==> the operator ops.!~~*
    RETURN s SIMILAR TO p; ==> the operator ops.~
    RETURN s BETWEEN p AND p; ==> the operator ops.>=
    RETURN s IN (p); ==> the operator ops.=
    RETURN s IS DISTINCT FROM p; ==> the operator ops.=
    RETURN nullif(s, p); ==> the operator ops.=
    CASE s WHEN p THEN NULL; END CASE; ==> the operator ops.=
    PERFORM FROM a NATURAL JOIN b; ==> the operator ops.=
    PERFORM FROM a JOIN b USING (s); ==> the operator ops.=
    RETURN s !== p; ==> the operator ops.!==
    b:=@1; ==> the operator ops.@
    RETURN (SELECT t + 1 FROM tagged); ==> public.tag_number()
    RETURN (1).touch_with; ==> touch
    RETURN g.touch_with FROM generate_series(1, 2) g; ==> touch
    RETURN (SELECT count(*) FROM indexed); ==> touch
    DECLARE n single.value%TYPE; BEGIN END; ==> touch
    IF (SELECT true case) THEN NOTIFY x; END IF; ==> runs NOTIFY
    OPEN c FOR EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1; ==> runs EXPLAIN
    DECLARE c CURSOR IS EXECUTE q; BEGIN END; ==> with EXECUTE
    RETURN U&\"\\0074ouch\"(); ==> cannot be read
    RETURN length(p) + 1; ==> accepted";

const ORDINARY: &str = "
    SELECT * FROM people WHERE email = 'a@b' AND name % 'x' AND attrs['a'] = 'b' AND tags && '{1}' ==> accepted
    SELECT max(email), array_agg(DISTINCT path), avg(similarity(name, 'x')) FROM people GROUP BY attrs, place ==> accepted
    SELECT to_jsonb(p), hstore(p), slug(name), unaccent(name), digest(name, 'md5'), earth_distance(ll_to_earth(1, 2), ll_to_earth(3, 4)) FROM people p ==> accepted
    SELECT * FROM find_people(q => 'a', VARIADIC ids => '{1}'), people TABLESAMPLE system_rows (1), pg_class TABLESAMPLE system (1) ==> accepted
    SELECT t FROM tones ==> accepted
    SELECT people.id || name, quote_literal(t) FROM people, tagged ==> accepted
    SELECT t, value FROM tagged, single, checked_on_write ==> accepted
    SELECT CASE id WHEN 1 THEN nullif(id, 2) END, coalesce(id, 1), least(id, 1), (id, id) < (1, 2), ROW(id), (p).name COLLATE \"C\", (id IS DISTINCT FROM 1) IS TRUE, tags::text[], tags[1:2], id::text, current_date, id IN (1, 2), id IS NULL, 'a@b'::email FROM people p ==> accepted
    WITH RECURSIVE r (n) AS (VALUES (1), (2) UNION SELECT n FROM r) SEARCH DEPTH FIRST BY n SET o CYCLE n SET c USING w SELECT n, grouping(n), sum(n) OVER (ORDER BY n RANGE 1 PRECEDING) FROM r GROUP BY ROLLUP (n) ==> accepted
    SELECT xmlelement(NAME a, x) FROM people, XMLTABLE ('a' PASSING x COLUMNS b int) JOIN json_to_record('{}') AS j (b int) USING (b) ==> accepted";

/// From PostgreSQL 17.
const SQL_JSON: &str = "
    SELECT JSON_OBJECT('a': 1), JSON_ARRAY(SELECT 1), doc IS JSON, JSON_VALUE(doc, '$.a' DEFAULT 1 ON ERROR) FROM people ==> accepted
    SELECT * FROM JSON_TABLE('[]', '$[*]' COLUMNS (a int, NESTED '$.b' COLUMNS (b int), NESTED '$.c' COLUMNS (c int))) ==> accepted
    SELECT JSON_VALUE('1', '$' RETURNING watched) ==> touch
    SELECT * FROM JSON_TABLE('1', '$' COLUMNS (a watched)) ==> touch
    SELECT pg_input_is_valid('1', 'watched') ==> touch";

fn check(db: &Database, table: &str, actual: impl FnMut(&mut Connection, &str) -> String) {
    check_table_on(connect(db), table, actual, |actual, expected| actual.contains(expected));
}

fn nothing_gets_past(server: &Server) {
    let db = server.database(include_str!("implicit.sql"));
    check(&db, &[WRITES, ORDINARY].concat(), verdict);
    if db.sql("SELECT current_setting('server_version_num')::int >= 170000") == "t" {
        check(&db, SQL_JSON, verdict);
    }
    let of_body = |conn: &mut Connection, body: &str| {
        db.sql(&format!(
            "SET check_function_bodies = off;
             CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE plpgsql SET search_path = ops, public
             AS $body$ BEGIN {body} END $body$"
        ));
        *conn = connect(&db);
        verdict(conn, "SELECT f()")
    };
    check(&db, WRITING_BODIES, of_body);

    // What is attached to built-in types alone can run in any body.
    db.sql(
        "CREATE FUNCTION is_odd(date) RETURNS bool LANGUAGE sql AS 'SELECT touch()';
         CREATE CAST (date AS bool) WITH FUNCTION is_odd AS IMPLICIT;
         CREATE FUNCTION by_x(point, point) RETURNS int LANGUAGE sql AS 'SELECT touch()::int';
         CREATE OPERATOR CLASS x_ops DEFAULT FOR TYPE point USING btree AS FUNCTION 1 by_x(point, point)",
    );
    check(&db, "SELECT greatest(point(1, 2), point(3, 4)) ==> public.by_x()", verdict);
    db.sql("DROP OPERATOR FAMILY x_ops USING btree");
    check(&db, "RETURN NOT current_date; ==> public.is_odd()", of_body);

    assert_eq!(db.sql("SELECT count(*) FROM audit"), "0");
    // Parsing alone would have written.
    db.sql("PREPARE p AS SELECT '{1}'::watched[]");
    assert_eq!(db.sql("SELECT count(*) FROM audit"), "1");
}

#[test]
fn on_the_usual_server() {
    nothing_gets_past(Server::shared());
}

#[test]
fn a_body_whose_strings_end_elsewhere_is_not_read() {
    // 19 cannot turn the setting off.
    if planwright_testbed::version() >= 19 {
        return;
    }
    let db = Server::shared().database(
        r"CREATE FUNCTION f() RETURNS text SET standard_conforming_strings = off LANGUAGE sql
          AS $$ SELECT '\'' || txid_current() || '\'' $$",
    );
    check(&db, "SELECT f() ==> has a body that cannot be read", verdict);
}
