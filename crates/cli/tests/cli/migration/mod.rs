//! `export --as migration`, run for real, and what `check` then says.

mod check;
mod frameworks;
mod sql;

use std::path::Path;

use planwright_model::change::{Change, Definition, Index, Setting, TableName};
use planwright_model::workload::split;
use planwright_store::{Entry, LockFile, ProvenChange};
use planwright_testbed::{Database, program};

use crate::support::{Desk, Ended};

/// It holds what ends a string, or starts code or a parameter, in SQL, psql, Python and Ruby.
const ODD: &str = "\"Odd %s :a #{b} $$ '\\ \"\"\"\"\"\" %(c)s\n注文\"";
const LITERAL: &str = "'100% :sure #{x} $$ \\ '''";

fn tables() -> String {
    format!(
        "CREATE SCHEMA {ODD};
         CREATE TABLE {ODD}.{ODD} AS SELECT n AS id, n % 7 AS {ODD}, 'n' || n AS note FROM generate_series(1, 500) n;
         CREATE TABLE events (id int, day int, note text) PARTITION BY RANGE (day);
         CREATE TABLE old PARTITION OF events FOR VALUES FROM (0) TO (10) PARTITION BY HASH (id);
         CREATE TABLE old_a PARTITION OF old FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE {ODD}.old_a PARTITION OF old FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         CREATE TABLE {ODD} PARTITION OF events FOR VALUES FROM (10) TO (20);
         INSERT INTO events SELECT n, n % 20, 'n' || n FROM generate_series(1, 20000) n;
         ANALYZE events;"
    )
}

fn table(schema: &str, name: &str) -> TableName {
    TableName { schema: schema.into(), name: name.into() }
}

fn btree(table: TableName, key: &str) -> Index {
    let is_partitioned = table.name == "events";
    Index {
        table,
        method: "btree".into(),
        keys: vec![key.into()],
        include: Vec::new(),
        predicate: None,
        is_partitioned,
    }
}

fn named(index: Index) -> Change {
    Change::named(Definition::Index(index))
}

/// One of each kind, on [`tables`].
fn every_change(db: &Database) -> Vec<Change> {
    let (odd, events, predicate) =
        (|| table(ODD, ODD), table("public", "events"), Some(format!("note <> {LITERAL}")));
    let trigrams = Index {
        method: "gin".into(),
        predicate: predicate.clone(),
        ..btree(odd(), "note public.gin_trgm_ops")
    };
    let (option, value) = ("n_distinct".to_owned(), "-0.5".to_owned());
    let setting = Setting {
        takes_memory: false,
        role: Some("postgres".into()),
        database: db.name.clone(),
        value: "1.1".into(),
        before: None,
    };
    vec![
        Change {
            name: "pg_trgm".into(),
            definition: Definition::Extension { schema: "public".into() },
        },
        named(trigrams),
        named(Index { predicate, ..btree(events, "id DESC") }),
        Change::named(Definition::Target {
            table: odd(),
            column: "id".into(),
            target: 10,
            before: -1,
        }),
        Change::named(Definition::Distinct {
            table: odd(),
            column: ODD.into(),
            option,
            value,
            before: None,
        }),
        Change::named(Definition::Extended { table: odd(), on: vec!["id".into(), ODD.into()] }),
        Change { name: "random_page_cost".into(), definition: Definition::Setting(setting) },
    ]
}

/// The statement as it is written. It took 10 s without its changes.
fn fix(workload: &str, needs: &[Change]) -> Entry {
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../tuner/store/tests/fixtures/lock-3.toml");
    let mut fix = LockFile::at(&fixture).require().unwrap().entries.remove(0);
    let statement = split("q.sql", "q", workload).remove(0);
    (fix.key, fix.needs, fix.evidence.default_ms) = (statement.key(), needs.to_vec(), 10_000.0);
    (fix.name, fix.sql, fix.samples, fix.traffic) =
        (statement.name, statement.sql, statement.samples, statement.traffic);
    (fix.hint, fix.change, fix.action, fix.parameter_types, fix.warnings, fix.tables) =
        Default::default();
    fix.evidence.proven_at = "2020-01-01T00:00:00Z".to_owned();
    fix.with_checksum()
}

fn recommend(desk: &Desk, fix: &Entry) {
    let proven = |change: &Change| ProvenChange {
        change: change.clone(),
        why: format!("the scan of {ODD} discards 99% of its rows"),
        statements: vec![fix.name.clone()],
        bytes: change.index().map(|_| 3 << 20),
        build_ms: change.index().map(|_| 40.0),
        writes: Vec::new(),
        makes_redundant: Vec::from_iter(change.index().map(|_| "public.an_older_index".to_owned())),
        caveats: Vec::new(),
        proven_at: fix.evidence.proven_at.clone(),
        environment: fix.environment.clone(),
    };
    let changes = Vec::from_iter(fix.needs.iter().map(proven));
    LockFile::at(&desk.path("planwright.lock")).merge_changes(&changes, &[fix]).unwrap();
}

fn desk_with(sql: &str, changes: &[Change]) -> Desk {
    let desk = Desk::with(sql);
    recommend(&desk, &fix(sql, changes));
    desk
}

fn export(desk: &Desk, more: &[&str]) -> Ended {
    desk.run(&[&["export", "--as", "migration"], more].concat())
}

fn check(desk: &Desk, db: &Database) -> Ended {
    desk.run(&["check", "--json", "--db", &db.url()])
}

fn statuses(checked: &Ended) -> Vec<String> {
    let changes = checked.json()["changes"].as_array().unwrap().clone();
    changes.iter().map(|it| it["status"].as_str().unwrap().to_owned()).collect()
}

/// Whether each change is there and valid. The statement reads no table, so it can use none.
#[track_caller]
fn assert_all_made(desk: &Desk, db: &Database) {
    let checked = check(desk, db);
    let is_made = |it: &String| it == "holds" || it == "unused";
    assert!(statuses(&checked).iter().all(is_made), "{}", checked.stderr);
    assert_eq!(db.sql("SELECT count(*) FROM pg_index WHERE NOT indisvalid"), "0");
}

/// The schema, the database's settings, and the invalid indexes that a dump leaves out.
fn dump(db: &Database) -> String {
    let output =
        program("pg_dump").args(["--schema-only", "--create", &db.url()]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let lines =
        text.lines().filter(|it| !it.starts_with("\\restrict") && !it.starts_with("\\unrestrict"));
    Vec::from_iter(lines).join("\n")
        + &db.sql("SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid")
}
