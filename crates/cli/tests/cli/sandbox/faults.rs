//! Missing rights and programs, a full disk, Ctrl-C and kills.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::atomic::{AtomicBool, Ordering};

use planwright_testbed::wait_until;

use super::*;

/// A table whose rows run `action` as they are restored into a copy.
fn checked_by(action: &str) -> String {
    format!(
        "CREATE FUNCTION is_fine() RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
             IF current_database() ~ 'sandbox' THEN {action}; END IF; RETURN true; END $$;
         CREATE TABLE t (id int CHECK (is_fine())); INSERT INTO t VALUES (1);"
    )
}

#[test]
fn without_the_right_or_the_programs_nothing_is_made() {
    let db = Server::shared().database(TABLE);
    let (desk, user) = (Desk::with(""), format!("{}_user", db.name));
    db.sql(&format!("CREATE ROLE {user} LOGIN PASSWORD 'pw'"));
    let fails =
        |path: &str, from: &str| start_creating(&desk, path, &["--from", from]).end().exits(3);
    let own = programs(db.server);
    let ended = fails(&own, &db.url_as(&user, "pw")).says("CREATEDB");
    assert!(ended.json()["url"].is_null() && ended.json()["error"].is_object());
    db.sql(&format!("ALTER ROLE {user} CREATEDB"));
    fails(&own, &db.url_as(&user, "pw")).says("permission denied").says("pg_read_all_data");

    let _session = connect(&db.url());
    let bin = desk.path("");
    fails(bin.to_str().unwrap(), &db.url()).says("pg_dump, which is not on the PATH");
    desk.write("pg_dump", "#!/bin/sh\necho 'pg_dump (PostgreSQL) 13.4 (Debian 13.4-1)'");
    fs::set_permissions(desk.path("pg_dump"), Permissions::from_mode(0o755)).unwrap();
    symlink(format!("{own}/pg_restore"), desk.path("pg_restore")).unwrap();
    fails(bin.to_str().unwrap(), &db.url()).says("pg_dump is version 13, and the source is 17");
    assert_eq!(copies_of(&db), "0");
    desk.run(&["sandbox", "create", "--from", "./data"]).exits(2).says("a folder");
}

#[test]
fn a_full_disk_leaves_nothing_behind() {
    let full = "RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'";
    let db = Server::shared().database(&checked_by(full));
    let (desk, _session) = (Desk::with(""), connect(&db.url()));
    let ended = start_creating(&desk, &programs(db.server), &["--from", &db.url()]).end();
    ended.exits(3).says("No space left").says("free some room");
    assert_eq!(copies_of(&db), "0");
}

#[test]
fn ctrl_c_leaves_nothing_and_a_killed_copy_can_be_dropped() {
    let db = Server::shared().database(&checked_by("PERFORM pg_sleep(600)"));
    let (desk, _session) = (Desk::with(""), connect(&db.url()));
    let name = format!("{}_sandbox", db.name);
    let (copy, server) = (url(db.server, &name), url(db.server, "postgres"));
    let start = || {
        let running = start_creating(&desk, &programs(db.server), &["--from", &db.url()]);
        let asleep = format!(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = '{name}' AND wait_event = 'PgSleep'"
        );
        wait_until("the rows are being restored", || psql(&server, &asleep) == "1");
        running
    };
    let running = start();
    assert_eq!(
        db.sql(&format!("SELECT has_database_privilege('public', '{name}', 'CONNECT')")),
        "f"
    );
    running.press_ctrl_c();
    running.end().exits(130);
    assert_eq!(copies_of(&db), "0");

    let mut running = start();
    running.0.kill().unwrap();
    running.end();
    assert!(refusal(&db.url(), &copy).contains("has not finished"));
    desk.run(&["sandbox", "drop", &copy]).exits(0);
    // As if killed before the mark was written.
    db.sql(&format!("CREATE DATABASE {name} ALLOW_CONNECTIONS false CONNECTION LIMIT 1886156658"));
    desk.run(&["sandbox", "drop", &copy]).exits(0);
    assert_eq!(copies_of(&db), "0");
}

#[test]
fn a_template_gives_way_to_someone_who_connects() {
    let server = Server::start(&[]);
    let (db, desk) = (server.database(TABLE), Desk::with(""));
    // This stalls CREATE DATABASE after it has locked the source.
    let mut stall = connect(&url(&server, "postgres"));
    stall.batch("BEGIN; LOCK pg_shdepend IN SHARE MODE").unwrap();
    let running = start_creating(&desk, &programs(&server), &["--from", &db.url()]);
    let stalled = "SELECT count(*) FROM pg_stat_activity WHERE query ~ '^CREATE DATABASE' AND wait_event_type = 'Lock'";
    wait_until("the copying stalls", || psql(&url(&server, "postgres"), stalled) == "1");
    let _session = connect(&db.url());
    drop(stall);
    assert_eq!(running.end().exits(0).says("Others use").json()["method"], "dump");
}

#[test]
fn one_run_holds_a_sandbox_and_it_is_put_back_after_a_kill_or_ctrl_c() {
    let db = Server::shared().database(
        "CREATE TABLE t (name text) PARTITION BY LIST (name);
         CREATE TABLE t1 PARTITION OF t DEFAULT; INSERT INTO t VALUES ('a');",
    );
    let made = create(&programs(db.server), &["--from", &db.url()]);
    let trials = "CREATE EXTENSION pg_trgm; COMMENT ON EXTENSION pg_trgm IS 'planwright trial';
        CREATE INDEX i ON t USING gin (name gin_trgm_ops); COMMENT ON INDEX i IS 'planwright trial'";
    let state = "SELECT relname, reltuples, (SELECT count(*) FROM pg_extension) FROM pg_class
        WHERE relnamespace = 'public'::regnamespace ORDER BY 1";
    connect(&made.url).batch(trials).unwrap();

    let interrupt = Arc::<AtomicBool>::default();
    let sandbox = Connection::open(&Target::parse(&made.url).unwrap(), interrupt.clone()).unwrap();
    let mut held = planwright_sandbox::claim(&mut connect(&db.url()), sandbox).unwrap();
    assert_eq!(made.sql(state), db.sql(state));
    held.connection().batch(trials).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| made.remove().exits(3).says("another run"));
        assert!(refusal(&db.url(), &made.url).contains("another run"));
    });
    assert_ne!(made.sql(state), db.sql(state));

    held.connection().batch("BEGIN").unwrap();
    interrupt.store(true, Ordering::Relaxed);
    drop(held);
    assert_eq!(made.sql(state), db.sql(state));
    made.remove().exits(0);
}

#[test]
fn ctrl_c_or_a_kill_ends_a_build_and_leaves_the_sandbox_as_it_was() {
    let db = Server::shared().database(
        "CREATE TABLE t AS SELECT n AS id, md5(n::text) AS name FROM generate_series(1, 60000) n;
         ANALYZE t",
    );
    let made = create(&programs(db.server), &["--from", &db.url()]);
    let name = made.json["database"].as_str().unwrap();
    let copy = url(db.server, name);
    let before = dump(&copy);
    let builds = format!(
        "SELECT count(*) FROM pg_stat_activity
         WHERE datname = '{name}' AND query ~ 'CREATE INDEX' AND wait_event_type = 'Lock'"
    );
    let mut watcher = connect(&db.url());
    let mut is_building = || watcher.query(&builds, &[]).unwrap() != [[Some("0".to_owned())]];
    for is_killed in [false, true] {
        // A writer's lock lets queries through, and holds up a build.
        let mut writer = connect(&copy);
        writer.batch("BEGIN; LOCK t IN ROW EXCLUSIVE MODE").unwrap();
        let desk = Desk::with("SELECT name FROM t WHERE id = 77");
        let mut running =
            desk.start_tuning(&db.url(), &["--sandbox", &made.url, "--fixes", "index"]);
        wait_until("an index is being built", &mut is_building);
        if is_killed {
            running.0.kill().unwrap();
            running.end();
        } else {
            running.press_ctrl_c();
            running.end().exits(130);
        }
        wait_until("the build has ended", || !is_building());
        drop(writer);
        claim(&db.url(), &made.url).unwrap();
        assert_eq!(dump(&copy), before);
    }
    made.remove().exits(0);
}
