use std::time::Duration;

use planwright_model::backend::BackendError;
use planwright_model::change::{Change, Index};
use planwright_model::sandbox::WriteCost;
use planwright_model::workload::split;
use planwright_testbed::{Database, Server};

use super::{btree, build, connect};
use crate::Config;
use crate::trials::writes::Writes;

const LIMIT: Duration = Duration::from_secs(60);
const SHOP: &str = r#"
    CREATE SCHEMA "My Shop"; SET search_path = "My Shop";
    CREATE TABLE customers (id int PRIMARY KEY);
    CREATE TABLE "Orders" (
        id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, code text UNIQUE,
        customer int NOT NULL REFERENCES customers, "the state" varchar(9) CHECK ("the state" <> ''),
        tags int[], twice int GENERATED ALWAYS AS (2 * customer) STORED);
    ALTER TABLE "Orders" DROP gone;
    CREATE TABLE lines (order_id int REFERENCES "Orders" ON DELETE RESTRICT, note text);
    INSERT INTO customers SELECT generate_series(0, 9);
    INSERT INTO "Orders" (code, customer, "the state", tags)
    SELECT 'c, "' || n, n % 10, 's' || n / 500, ARRAY[n] FROM generate_series(1, 2000) n;
    INSERT INTO lines SELECT generate_series(1, 1000);
    CREATE VIEW shown AS SELECT id, "the state" AS state FROM "Orders";
    CREATE TABLE audit (id serial, what text);
    CREATE FUNCTION audited() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
        INSERT INTO audit (what) VALUES (TG_OP); PERFORM pg_notify('orders', ''); RETURN NEW; END$$;
    CREATE TRIGGER audited AFTER UPDATE ON "Orders" FOR EACH ROW EXECUTE FUNCTION audited();
    ANALYZE;"#;
const ORDERS: &str = r#""My Shop"."Orders""#;
const GENERATED: [&str; 2] = ["inserting 25 rows", r#"updating "the state" in 25 rows"#];

fn in_shop() -> Config {
    Config { settings: vec![("search_path".into(), r#""My Shop""#.into())], ..Config::default() }
}

/// Every row, index, constraint and trigger.
fn contents(db: &Database) -> String {
    db.sql(
        "SELECT md5(query_to_xml(format('SELECT t::text FROM %s t ORDER BY 1', oid::regclass), true, false, '')::text)
         FROM pg_class WHERE relkind = 'r' AND oid >= 16384 ORDER BY oid;
         SELECT relname, reloptions FROM pg_class WHERE oid >= 16384 ORDER BY oid;
         SELECT tgname, tgenabled FROM pg_trigger ORDER BY oid; SELECT count(*) FROM pg_constraint",
    )
}

/// Of the last index.
fn costs(
    db: &Database,
    config: Config,
    built: &[Change],
    writes: &str,
) -> Result<Vec<WriteCost>, BackendError> {
    let (before, mut postgres) = (contents(db), connect(&db.url(), config));
    let (index, writes) = (built.last().unwrap(), split("w.sql", "w", writes));
    let costs = Writes::default().costs(&mut postgres.link, built, index, &writes, LIMIT);
    assert_eq!(contents(db), before);
    costs
}

fn measured(db: &Database, config: Config, built: &[Change], writes: &str) -> Vec<String> {
    let describe = |it: WriteCost| {
        assert!(it.before_ms > 0.0 && it.after_ms > 0.0, "{it:?}");
        it.calls.map_or(it.write.clone(), |calls| format!("{} x{calls}", it.write))
    };
    costs(db, config, built, writes).unwrap().into_iter().map(describe).collect()
}

fn replays_what_touches_the_table(server: &Server) {
    let db = server.database(SHOP);
    let built = [build(&db, btree(ORDERS, &[r#""the state""#]))];
    let writes = r#"
        -- name: there_already
        -- calls: 900
        -- params: ["c, \"7", 1]
        -- params: ["new", 2]
        -- params: ["no such customer", 99]
        INSERT INTO "Orders" (code, customer, tags) VALUES ($1, $2, DEFAULT) RETURNING id;
        -- name: upsert
        -- calls: 80
        INSERT INTO "Orders" (code, customer) VALUES ('c, "8', 1)
        ON CONFLICT (code) DO UPDATE SET tags[1] = excluded.customer;
        -- name: merge
        -- calls: 7
        MERGE INTO "Orders" o USING (VALUES (3)) v (id) ON o.id = v.id
        WHEN MATCHED THEN UPDATE SET "the state" = 'x';
        -- name: delete
        WITH gone AS (DELETE FROM "Orders" WHERE "the state" = 'none' RETURNING id) TABLE gone;
        -- name: view
        -- calls: 5
        UPDATE shown SET state = 'paid' WHERE id = 5;
        -- name: only_reads
        INSERT INTO lines SELECT id FROM "Orders" WHERE "the state" = 's4' FOR SHARE;
        -- name: same_plan
        DELETE FROM "Orders" WHERE id = 2000;
        -- name: elsewhere
        INSERT INTO customers VALUES (77);"#;
    assert_eq!(
        measured(&db, in_shop(), &built, writes),
        ["there_already x900", "upsert x80", "merge x7", "delete x1", "view x5", "only_reads x1"]
    );
    let existing = r#"INSERT INTO "Orders" (code, customer) VALUES ('c, "7', 1)"#;
    assert_eq!(measured(&db, in_shop(), &built, existing), ["w x1"]);
    assert_eq!(measured(&db, in_shop(), &built, ""), GENERATED);
    let on_audit = [build(&db, btree(r#""My Shop".audit"#, &["what"]))];
    assert_eq!(measured(&db, in_shop(), &on_audit, writes), ["upsert x80", "merge x7", "view x5"]);
}

#[test]
fn the_writes_that_touch_the_table_are_replayed() {
    replays_what_touches_the_table(Server::shared());
}

#[test]
fn so_they_are_on_other_versions() {
    replays_what_touches_the_table(&Server::start_older());
    replays_what_touches_the_table(&Server::start_newer(&[]));
}

#[test]
fn generated_writes_stand_in_for_one_that_cannot_be_replayed() {
    let db = Server::shared().database(SHOP);
    let built = [build(&db, btree(ORDERS, &[r#""the state""#]))];
    for write in [
        r#"UPDATE "Orders" SET customer = 1 WHERE id = -1"#,
        r#"UPDATE "Orders" SET customer = 1 WHERE id = $1"#,
        r#"UPDATE "Orders" SET customer = 1"#,
        r#"INSERT INTO "Orders" (customer) VALUES (99)"#,
        r#"INSERT INTO "Orders" (code, customer) VALUES ('c, "1', 1) ON CONFLICT DO NOTHING"#,
    ] {
        let writes = format!("UPDATE shown SET state = 'a' WHERE id = 1; {write}");
        let expected = [&["w:1 x1"][..], &GENERATED].concat();
        assert_eq!(measured(&db, in_shop(), &built, &writes), expected, "{write}");
    }
}

#[test]
fn writes_are_generated_for_any_kind_of_index() {
    let db = Server::shared().database(&format!(
        "{SHOP} RESET search_path;
         CREATE TABLE p (id int PRIMARY KEY, tags int[]) PARTITION BY RANGE (id);
         CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (1);
         CREATE TABLE p2 (tags int[], id int NOT NULL); ALTER TABLE p ATTACH PARTITION p2 DEFAULT;
         INSERT INTO p SELECT n, ARRAY[n / 90] FROM generate_series(1, 900) n;
         CREATE TABLE child (id int REFERENCES p); INSERT INTO child SELECT id FROM p;
         CREATE MATERIALIZED VIEW m AS TABLE child"
    ));
    let generated = |index| measured(&db, Config::default(), &[build(&db, index)], "");
    let partial = Index { predicate: Some("id > 1990".into()), ..btree(ORDERS, &["twice"]) };
    assert_eq!(generated(partial), ["inserting 10 rows", "updating customer in 10 rows"]);
    assert_eq!(generated(btree(ORDERS, &["id DESC"])), ["inserting 25 rows"]);
    assert_eq!(generated(btree("m", &["id"])), [""; 0]);
    let gin = Index { method: "gin".into(), is_partitioned: true, ..btree("p", &["tags"]) };
    let built = [build(&db, gin)];
    let measured = |writes| measured(&db, Config::default(), &built, writes);
    assert_eq!(measured(""), ["inserting 25 rows", "updating tags in 25 rows"]);
    assert_eq!(
        measured("INSERT INTO p VALUES (5); INSERT INTO p1 VALUES (0)"),
        ["w:1 x1", "w:2 x1"]
    );
}

#[test]
fn an_arm_has_this_index_or_none_and_the_application_s_role() {
    // Each kind of run advances a sequence, which outlives the rollback.
    let db = Server::shared().database(
        "CREATE ROLE writing_app; CREATE TABLE t (a int, b int);
         CREATE SEQUENCE writing_app_0; CREATE SEQUENCE writing_app_1;
         GRANT ALL ON t, writing_app_0, writing_app_1 TO writing_app",
    );
    let built = [build(&db, btree("t", &["a"])), build(&db, btree("t", &["b"]))];
    let write = "INSERT INTO t SELECT nextval(current_user || '_' || count(*)) \
                 FROM pg_index WHERE indrelid = 't'::regclass";
    let config = Config { role: Some("writing_app".into()), ..Config::default() };
    assert_eq!(measured(&db, config, &built, write), ["w x1"]);
    let both =
        "SELECT a.last_value >= 3 AND b.last_value >= 3 FROM writing_app_0 a, writing_app_1 b";
    assert_eq!(db.sql(both), "t");
}

#[test]
fn a_write_that_the_index_breaks_is_an_error_without_its_values() {
    let db = Server::shared().database("CREATE TABLE t (a text)");
    let built = [build(&db, btree("t", &["(a::int)"]))];
    let error = costs(&db, Config::default(), &built, "INSERT INTO t VALUES ('private')");
    let Err(BackendError::Rejected { problem, .. }) = error else { panic!("{error:?}") };
    assert_eq!(problem.cause, "the index makes the write w fail, with SQLSTATE 22P02");
}

#[test]
fn a_write_with_an_effect_that_no_rollback_undoes_never_runs() {
    let db = Server::shared().database(
        "SET check_function_bodies = off;
         CREATE SEQUENCE witness; CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2);
         CREATE FUNCTION acts() RETURNS int LANGUAGE sql AS $$SELECT setval('witness', 7)::int$$;
         CREATE FUNCTION fires() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM acts(); RETURN NEW; END$$;
         CREATE FUNCTION relays() RETURNS int LANGUAGE sql AS $$INSERT INTO triggered (a) VALUES (1) RETURNING a$$;
         CREATE FUNCTION builds() RETURNS int LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT acts()'; RETURN 1; END$$;
         CREATE TABLE parent (a int PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
         CREATE TABLE triggered (a int REFERENCES parent ON DELETE CASCADE); INSERT INTO triggered VALUES (1), (2);
         CREATE TRIGGER fires BEFORE INSERT OR DELETE ON triggered FOR EACH ROW EXECUTE FUNCTION fires();
         CREATE VIEW above AS TABLE triggered;
         CREATE TABLE defaulted (a int, b int DEFAULT acts());
         CREATE TABLE checked (a int CHECK (acts() > a));
         CREATE DOMAIN loud AS int CHECK (acts() > 0); CREATE TABLE typed (a int, b loud);
         CREATE TABLE ruled (a int); CREATE RULE also AS ON INSERT TO ruled DO ALSO SELECT acts();
         CREATE TABLE whole (a int) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF whole DEFAULT;
         CREATE TRIGGER fires BEFORE INSERT ON part FOR EACH ROW EXECUTE FUNCTION fires();
         CREATE TABLE plain (a int);",
    );
    let through =
        |table| format!("WITH w AS (INSERT INTO {table} (a) VALUES (1)) INSERT INTO t VALUES (1);");
    let tables = ["plain", "triggered", "above", "defaulted", "checked", "typed", "ruled", "whole"];
    let writes = tables.map(through).concat()
        + "INSERT INTO t VALUES (acts()); INSERT INTO t VALUES (relays()); INSERT INTO t VALUES (builds());
           WITH w AS (DELETE FROM parent) INSERT INTO t VALUES (1);
           INSERT INTO t SELECT pg_try_advisory_lock(1)::int; SELECT acts() FROM t; TRUNCATE t";
    let built = [build(&db, btree("t", &["a"]))];
    let found = measured(&db, Config::default(), &built, &writes);
    assert_eq!(found, ["w:1 x1", "inserting 2 rows", "updating a in 1 row"]);
    let built = [build(&db, btree("triggered", &["a"]))];
    assert_eq!(measured(&db, Config::default(), &built, "").len(), 2);
    assert_eq!(db.sql("SELECT is_called FROM witness"), "f");
}

#[test]
fn a_slow_write_is_given_up_at_the_limit() {
    let db = Server::shared().database("CREATE TABLE t (a int)");
    let built = [build(&db, btree("t", &["a"]))];
    let writes = split("w.sql", "w", "INSERT INTO t SELECT 1 FROM pg_sleep(3600)");
    let link = &mut connect(&db.url(), Config::default()).link;
    let costs = Writes::default().costs(link, &built, &built[0], &writes, Duration::from_secs(1));
    assert_eq!(costs, Ok(Vec::new()));
}
