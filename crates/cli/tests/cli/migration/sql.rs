use std::io::Write;
use std::process::Stdio;

use planwright_testbed::{Server, psql, wait_until};

use super::*;

fn runs_twice_and_is_undone(server: &Server) {
    let db = server.database(&tables());
    let (before, desk) = (dump(&db), desk_with("SELECT 1", &every_change(&db)));
    let undo = export(&desk, &["--undo"]).exits(0).stdout;
    let buckets = "SELECT array_length(histogram_bounds, 1) FROM pg_stats WHERE attname = 'id' AND schemaname = tablename";
    let mut dumps = Vec::new();
    for more in [&[][..], &["--db", &db.url()]] {
        let script = export(&desk, more).exits(0).stdout;
        assert_eq!(script.contains("\n\\gexec"), more.is_empty());
        assert!(script.contains("-- It makes public.an_older_index redundant"), "{script}");
        db.sql(&script);
        let indexes = "SELECT array_agg(indexrelid ORDER BY indexrelid) FROM pg_index";
        let (built, made) = (db.sql(indexes), dump(&db));
        db.sql(&script);
        assert_eq!((db.sql(indexes), &dump(&db), db.sql(buckets)), (built, &made, "11".into()));
        assert_all_made(&desk, &db);
        dumps.push(made);
        db.sql(&undo);
        db.sql(&undo);
        assert_eq!((&dump(&db), db.sql(buckets)), (&before, "101".into()));
    }
    assert_eq!(dumps[0], dumps[1]);
}

#[test]
fn it_runs_twice_and_is_undone() {
    runs_twice_and_is_undone(Server::shared());
}

#[test]
fn it_runs_twice_and_is_undone_on_an_older_server() {
    runs_twice_and_is_undone(&Server::start_older());
}

/// Cancels the script's first concurrent build on the table, which waits for a writer.
fn cancel_a_build(db: &Database, table: &str, script: &str) {
    let start = |input: &str| {
        let mut psql = program("psql");
        psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", &db.url()]);
        let mut psql =
            psql.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        psql.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
        psql
    };
    let sessions = "FROM pg_stat_activity WHERE datname = current_database()";
    let mut writer = start(&format!("BEGIN; LOCK {table} IN ROW EXCLUSIVE MODE;\n"));
    let holds =
        format!("SELECT count(*) {sessions} AND state = 'idle in transaction' AND query ~ 'LOCK'");
    wait_until("the writer has its lock", || db.sql(&holds) == "1");
    let mut migration = start(script);
    let cancel = format!("SELECT pg_cancel_backend(pid) {sessions} AND wait_event = 'virtualxid'");
    wait_until("the build waits", || db.sql(&cancel) == "t");
    assert!(!migration.wait().unwrap().success() && writer.wait().unwrap().success());
}

#[test]
fn a_cancelled_build_is_finished_by_the_next_run_or_cleared_by_the_undo() {
    let db = Server::shared().database(&tables());
    let (before, url) = (dump(&db), db.url());
    for (name, more) in [("old_a", &[][..]), ("events", &[]), ("events", &["--db", &url])] {
        let desk = desk_with("SELECT 1", &[named(btree(table("public", name), "id"))]);
        let [script, undo] = [more, &["--undo"]].map(|more| export(&desk, more).exits(0).stdout);
        cancel_a_build(&db, "old_a", &script);
        assert_eq!(statuses(&check(&desk, &db).exits(1)), ["invalid"]);
        db.sql(&undo);
        assert_eq!(dump(&db), before);

        cancel_a_build(&db, "old_a", &script);
        // The server gives this one its index.
        db.sql("CREATE TABLE new PARTITION OF events FOR VALUES FROM (20) TO (30)");
        db.sql(&script);
        assert_all_made(&desk, &db);
        db.sql(&format!("{undo} DROP TABLE new"));
        assert_eq!(dump(&db), before);
    }
}

#[test]
fn the_undo_leaves_an_extension_that_was_there_or_that_others_use() {
    let db = Server::shared().database(&tables());
    let desk = desk_with("SELECT 1", &every_change(&db)[..2]);
    let [script, undo] = [&[][..], &["--undo"]].map(|more| export(&desk, more).exits(0).stdout);
    let count = "SELECT count(*) FROM pg_extension WHERE extname = 'pg_trgm'";
    let theirs = "CREATE INDEX theirs ON old_a USING gin (note gin_trgm_ops);";
    assert_eq!(db.sql(&format!("{script} {theirs} {undo} {count}")), "1");
    assert_eq!(db.sql(&format!("DROP INDEX theirs; {undo} {count}")), "0");
    assert_eq!(db.sql(&format!("CREATE EXTENSION pg_trgm; {script} {undo} {count}")), "1");
}

#[test]
fn it_is_never_applied_and_never_comes_from_an_edited_lock() {
    let desk = desk_with("SELECT 1", &[named(btree(table("public", "t"), "id"))]);
    export(&desk, &["--apply"]).exits(2).says("planwright does not run a migration");
    export(&desk, &["--for", "django"]).exits(2).says("--after shop.0007");
    export(&desk, &["--for", "alembic"]).exits(2).says("alembic heads");
    export(&desk, &["--for", "rails", "--undo"]).exits(2).says("holds its own undo");
    desk.write("planwright.lock", desk.read("planwright.lock").replace("[\"id\"]", "[\"day\"]"));
    assert_eq!(
        export(&desk, &[]).exits(2).says("was edited or removed after its proof").stdout,
        ""
    );
}

#[test]
fn a_plain_owner_can_run_it_and_a_foreign_partition_is_passed_over() {
    let db = Server::shared().database(
        "CREATE ROLE migrator LOGIN PASSWORD 'migrator';
         CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
         GRANT ALL ON SCHEMA public TO migrator; GRANT USAGE ON FOREIGN SERVER nowhere TO migrator;
         SET ROLE migrator;
         CREATE TABLE events (id int, day int) PARTITION BY LIST (day);
         CREATE TABLE near PARTITION OF events FOR VALUES IN (1);
         CREATE FOREIGN TABLE far PARTITION OF events FOR VALUES IN (2) SERVER nowhere;",
    );
    let desk = desk_with("SELECT 1", &[named(btree(table("public", "events"), "id"))]);
    let (before, url) = (dump(&db), db.url_as("migrator", "migrator"));
    psql(&url, &export(&desk, &[]).exits(0).stdout);
    assert_eq!(statuses(&desk.run(&["check", "--json", "--db", &url])), ["unused"]);
    psql(&url, &export(&desk, &["--undo"]).exits(0).stdout);
    assert_eq!(dump(&db), before);
}
