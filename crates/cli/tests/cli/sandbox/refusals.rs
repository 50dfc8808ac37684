//! The databases that must never be changed.

use std::io::Write;
use std::process::{Command, Stdio};

use planwright_testbed::wait_until;

use super::*;
use crate::servers::{Pooler, start_standby};

/// A run that went ahead would drop this index.
const LEFTOVER: &str = "CREATE INDEX trial ON t (x); COMMENT ON INDEX trial IS 'planwright trial';";

#[track_caller]
fn is_refused_and_unchanged(db: &str, sandbox: &str, why: &str) {
    let before = dump(sandbox);
    let desk = Desk::with("SELECT id FROM t WHERE x = 3");
    desk.tune(db, &["--sandbox", sandbox]).exits(2).says(why);
    assert_eq!(dump(sandbox), before);
}

#[test]
fn an_unmarked_database_and_db_under_another_address_are_refused() {
    let server = Server::start(&[]);
    let [db, other] = [(); 2].map(|()| server.database(&format!("{TABLE} {LEFTOVER}")));
    is_refused_and_unchanged(&db.url(), &other.url(), "it lacks the mark");

    adopt(&db.url());
    let (folder, port) = (server.folder.display(), server.port);
    let by_socket = format!("host={folder} port={port} user=postgres dbname={}", db.name);
    is_refused_and_unchanged(&db.url(), &by_socket, "the same database");
    let pooler = Pooler::start(&server, &db.name);
    is_refused_and_unchanged(&pooler.url, &db.url(), "the same database");
    assert!(refusal(&other.url(), &pooler.url).contains("through a pooler"));

    db.sql(
        "CREATE ROLE app LOGIN PASSWORD 'pw'; REVOKE ALL ON FUNCTION pg_control_system FROM PUBLIC",
    );
    assert!(refusal(&db.url_as("app", "pw"), &db.url()).contains("cannot tell which server"));
}

#[test]
fn a_primary_that_db_follows_is_refused_but_its_restored_backup_can_be_adopted() {
    let primary = Server::start(&[]);
    let [db, beside] = [(); 2].map(|()| primary.database(TABLE));
    let at = |port: u16| db.url().replace(&format!(":{}/", primary.port), &format!(":{port}/"));
    let near = start_standby(&primary, primary.port, "near");
    let (near, far) = (at(near), at(start_standby(&primary, near, "far")));
    let replays = |url: &str| {
        let position = db.sql("SELECT pg_current_wal_lsn()");
        let has_it = format!("SELECT pg_last_wal_replay_lsn() >= '{position}'");
        wait_until("the standby has caught up", || psql(url, &has_it) == "t");
    };

    psql(&far, "SELECT pg_wal_replay_pause()");
    db.sql(LEFTOVER);
    adopt(&db.url()).says("looks live");
    is_refused_and_unchanged(&far, &db.url(), "may be a standby");
    adopt(&beside.url());
    psql(&far, "SELECT pg_wal_replay_resume()");
    replays(&far);
    for (standby, marked) in [(&near, &db), (&far, &db), (&far, &beside)] {
        is_refused_and_unchanged(standby, &marked.url(), "--db is a standby of");
    }
    is_refused_and_unchanged(&db.url(), &near, "is a standby");

    psql(&far, "DO $$ BEGIN PERFORM pg_promote(); END $$");
    is_refused_and_unchanged(&near, &far, "made for another database");
    adopt(&far);
    db.sql("DROP INDEX trial; SELECT pg_switch_wal(); INSERT INTO t VALUES (0, 0)");
    db.sql("SELECT pg_switch_wal(); INSERT INTO t VALUES (0, 0)");
    replays(&near);
    claim(&near, &far).unwrap();
}

#[test]
fn a_publisher_that_db_subscribes_to_is_refused() {
    let server = Server::start(&["wal_level=logical"]);
    let publisher =
        server.database(&format!("{TABLE} {LEFTOVER} CREATE PUBLICATION feed FOR TABLE t"));
    let link =
        format!("host={} port={} dbname={}", server.folder.display(), server.port, publisher.name);
    let db = server.database(&format!(
        "{TABLE} CREATE SUBSCRIPTION feed CONNECTION '{link}' PUBLICATION feed WITH (connect = false)"
    ));
    publisher.sql("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')");
    adopt(&publisher.url());
    is_refused_and_unchanged(&db.url(), &publisher.url(), "--db subscribes to \"feed\"");
    // As when --db follows it through another subscriber.
    let further = server.database(TABLE);
    is_refused_and_unchanged(&further.url(), &publisher.url(), "the replication slot feed");
}

#[test]
fn a_dump_or_a_copy_of_a_sandbox_is_not_one() {
    let server = Server::shared();
    let [db, sandbox] = [(); 2].map(|()| server.database(TABLE));
    let desk = Desk::with("");
    adopt(&sandbox.url());
    let copy = Database { server, name: format!("{}_copy", sandbox.name) };
    db.sql(&format!("CREATE DATABASE {} TEMPLATE {}", copy.name, sandbox.name));
    is_refused_and_unchanged(&db.url(), &copy.url(), "it lacks the mark");
    desk.run(&["sandbox", "drop", &copy.url()]).exits(2).says("is not a sandbox");

    let script = dump(&sandbox.url());
    db.sql(&format!("DROP DATABASE {}; {script}", sandbox.name));
    is_refused_and_unchanged(&db.url(), &sandbox.url(), "made for another database");
    desk.run(&["sandbox", "drop", &sandbox.url()]).exits(2).says("is not a sandbox");
    assert_eq!(copy.sql("SELECT count(*) FROM t"), sandbox.sql("SELECT count(*) FROM t"));
}

#[test]
fn adopting_asks_for_the_name_and_dropping_only_unmarks() {
    let db = Server::shared().database(TABLE);
    db.sql(&format!("COMMENT ON DATABASE {} IS E'Monday''s\\nbackup'", db.name));
    let before = dump(&db.url());
    let answer = |typed: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_planwright"));
        command.args(["sandbox", "adopt", &db.url()]).stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        write!(child.stdin.take().unwrap(), "{typed}").unwrap();
        Running(child).end()
    };
    answer("").exits(2).says("--yes");
    answer("yes\n").exits(2);
    assert_eq!(dump(&db.url()), before);
    answer(&format!("{}\n", db.name)).exits(0).says("is now a sandbox");
    db.sql(LEFTOVER);
    Desk::with("").run(&["sandbox", "drop", &db.url()]).exits(0).says("so it stays");
    assert_eq!(dump(&db.url()), before);
}

#[test]
fn a_sandbox_that_has_drifted_or_is_read_only_is_refused() {
    let server = Server::shared();
    let schema = format!("{TABLE} CREATE VIEW v AS SELECT id FROM t WHERE x = 1;");
    let [db, sandbox] = [(); 2].map(|()| server.database(&schema));
    adopt(&sandbox.url());
    for (change, difference) in [
        ("CREATE TABLE u (id int PRIMARY KEY)", "it lacks the table public.u;"),
        ("ALTER TABLE t ALTER id SET NOT NULL", "the column public.t.id differs"),
        ("CREATE INDEX i ON t (x)", "it lacks the index public.i"),
        ("CREATE OR REPLACE VIEW v AS SELECT id FROM t WHERE x = 2", "the view public.v differs"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (x >= 0)", "the constraint c on public.t"),
        ("CREATE POLICY p ON t USING (true)", "the policy p on public.t"),
        ("CREATE STATISTICS s ON id, x FROM t", "the statistics object public.s"),
    ] {
        connect(&db.url()).batch(change).unwrap();
        let said = refusal(&db.url(), &sandbox.url());
        assert!(said.contains(difference), "{said}");
        connect(&sandbox.url()).batch(change).unwrap();
    }
    claim(&db.url(), &sandbox.url()).unwrap();
    db.sql(&format!("ALTER DATABASE {} SET default_transaction_read_only = on", sandbox.name));
    assert!(refusal(&db.url(), &sandbox.url()).contains("read-only"));
}
