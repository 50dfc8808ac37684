//! A rewrite's life: from `tune` to a patch, and under `check` and `gate` afterwards.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use planwright_testbed::{Database, Server};
use serde_json::json;

use crate::report::pages::{MARKUP, browse};
use crate::support::{Desk, Ended};

const PARCELS: &str = "
    CREATE TABLE parcels AS SELECT n AS id, n % 100 AS van, 'sent' AS note FROM generate_series(1, 10000) n;
    CREATE TABLE labels AS SELECT 2 * n AS parcel FROM generate_series(1, 30000) n;
    ALTER TABLE parcels ADD PRIMARY KEY (id); CREATE INDEX ON parcels (van);
    ALTER TABLE labels ALTER parcel SET NOT NULL; CREATE INDEX ON labels (parcel);
    CREATE FUNCTION fleet() RETURNS int LANGUAGE sql STABLE RETURN 100;
    ANALYZE parcels, labels;";
/// The labels are too many to hash, so they are read again for each parcel.
const UNLABELLED: &str = "SELECT id FROM parcels
WHERE van = 31 AND id < 2000 AND note <> 'ann@example.org'
  AND id NOT IN (SELECT parcel FROM labels)
ORDER BY id";
const DROP_NOT_NULL: &str = "ALTER TABLE labels ALTER parcel DROP NOT NULL";
const GONE: &str = "it no longer holds that public.labels.parcel is NOT NULL, so the rewritten \
                    text may now return wrong rows";

struct Depot {
    db: Database<'static>,
    desk: Desk,
}

fn database() -> Database<'static> {
    let db = Server::shared().database(PARCELS);
    db.sql(&format!("ALTER DATABASE {} SET work_mem = '64kB'", db.name));
    db
}

impl Depot {
    /// Only a rewrite is looked for.
    fn tuned(workload: &str) -> (Depot, Ended) {
        let depot = Depot { db: database(), desk: Desk::with(workload) };
        let ended = depot.run(&["tune", "q.sql", "--out", "run", "--fixes", "rewrite"]).exits(0);
        assert!(ended.stdout.contains("1 tuned"), "{}{}", ended.stdout, ended.stderr);
        (depot, ended)
    }

    fn run(&self, arguments: &[&str]) -> Ended {
        self.desk.run(&[arguments, &["--db", &self.db.url()]].concat())
    }

    fn check(&self, more: &[&str]) -> Ended {
        self.run(&[&["check", "--json"], more].concat())
    }

    fn export(&self, more: &[&str]) -> Ended {
        self.desk.run(&[&["export", "--as"], more].concat())
    }

    fn git_apply(&self, more: &[&str]) {
        let mut git = Command::new("git");
        git.args(["apply", "q.patch"]).args(more).current_dir(self.desk.path(""));
        assert!(git.status().unwrap().success());
    }

    fn patch(&self) {
        self.desk.write("q.patch", self.export(&["patch"]).exits(0).stdout);
        self.git_apply(&[]);
    }
}

#[test]
fn a_rewrite_is_explained_and_patched_in_but_gets_no_row() {
    let sql = UNLABELLED.replace("ann@example.org", MARKUP);
    let (depot, ended) = Depot::tuned(&format!("-- name: unlabelled\r\n{sql}; -- daily\n"));
    for part in
        ["-   AND id NOT IN", "Why valid:  Both forms", "labels.parcel is NOT NULL", "Rails:"]
    {
        assert!(ended.stdout.contains(part), "no {part} in {}", ended.stdout);
    }
    browse(&depot.desk, &[("rewrite", "run")]);

    let resumed = depot.desk.tune(&depot.db.url(), &["--fixes", "rewrite"]);
    let (query, fix) = (&resumed.queries()[0], &resumed.queries()[0]["fixes"][0]);
    assert_eq!(
        json!([fix["kinds"], fix["needs"], resumed.json()["changes"]]),
        json!([["rewrite"], [], []])
    );
    assert_eq!([&fix["sql"], &fix["speedup"]], [&query["tuned_sql"], &query["speedup"]]);
    let new = fix["sql"].as_str().unwrap();
    assert!(depot.export(&["sql"]).exits(0).stdout.ends_with(&format!("\n{new};\n")));
    let rows = depot.export(&["hint-table"]).exits(0).says("only a rewrite made it faster");
    assert!(!rows.stdout.contains("labels"), "{}", rows.stdout);

    fs::create_dir(depot.desk.path("moved")).unwrap();
    fs::rename(depot.desk.path("q.sql"), depot.desk.path("moved/q.sql")).unwrap();
    depot.export(&["patch"]).exits(2).says("it is no longer in q.sql");
    depot.desk.write("q.patch", depot.export(&["patch", "moved"]).exits(0).stdout);
    depot.git_apply(&[]);
    assert_eq!(depot.desk.read("moved/q.sql"), format!("-- name: unlabelled\r\n{new}; -- daily\n"));
    assert_eq!(depot.export(&["patch", "moved"]).exits(0).says("patched already").stdout, "");
}

#[test]
fn after_the_patch_a_dropped_constraint_is_named_by_every_command() {
    let (depot, _) = Depot::tuned(UNLABELLED);
    let candidate = database();
    let sides = ["--baseline", &depot.db.url(), "--candidate", &candidate.url()];
    let gate =
        || depot.desk.run(&[&["gate", "q.sql", "--lock", "planwright.lock"], &sides[..]].concat());
    gate().exits(0).says("the locked rewrite is");
    depot.patch();
    depot.check(&["--race"]).exits(0).has_statuses(&["holds"]);
    gate().exits(0).says("what its rewrite rests on holds");
    candidate.sql(DROP_NOT_NULL);
    gate().exits(1).says(GONE);

    depot.db.sql(DROP_NOT_NULL);
    // The rows are still the same, so a race would be won.
    depot.check(&["--race"]).exits(1).has_statuses(&["stale"]).says(GONE);
    depot.run(&["tune", "q.sql", "--dry-run"]).exits(0).says(GONE);
    depot.run(&["export", "--as", "patch"]).exits(2).says(GONE);
    depot.check(&["--retire"]).exits(1).says("q.sql holds its text");
    depot.git_apply(&["-R"]);
    assert_eq!(depot.check(&["--retire"]).exits(1).queries()[0]["retired"], true);
    assert!(!depot.desk.read("planwright.lock").contains("[["));
}

#[test]
fn tuning_again_keeps_watch_on_a_rewrite_that_may_be_in_use() {
    let (depot, _) = Depot::tuned(UNLABELLED);
    depot.db.sql(DROP_NOT_NULL);
    let again = depot.run(&["tune", "q.sql", "--fixes", "rewrite"]).exits(0);
    again.says("keeps its earlier rewrite, which is valid only while public.labels");
    depot.check(&[]).exits(1).says(GONE);
}

#[test]
fn a_rewrite_that_spells_out_a_star_is_stale_once_a_column_is_added() {
    let (depot, _) = Depot::tuned(
        "SELECT * FROM parcels a JOIN parcels b ON b.van = a.van WHERE a.id = 7 OR b.id = 9",
    );
    depot.db.sql("ALTER TABLE parcels ADD weight int");
    depot.check(&[]).exits(1).says("no longer have the same columns");
}

#[test]
fn the_samples_of_a_captured_copy_are_not_exported() {
    let sql = UNLABELLED.replace("'ann@example.org'", "$1");
    let (depot, file) = (Depot { db: database(), desk: Desk::with("") }, "q.sql");
    let [captured, own] =
        ["ann@example.org", "x"].map(|it| format!("-- params: [\"{it}\"]\n{sql};\n"));
    depot.desk.write(file, format!("-- name: a\n-- query_id: 7\n{captured}\n-- name: z\n{own}"));
    depot.run(&["tune", file, "--fixes", "rewrite"]).exits(0);
    let exported = depot.export(&["sql"]).exits(0).stdout;
    assert!(exported.contains("NOT EXISTS") && !exported.contains("ann@"), "{exported}");
}

#[test]
fn a_race_renews_a_rewrite_only_while_it_is_valid_and_unedited() {
    let (depot, _) = Depot::tuned(&UNLABELLED.replace("SELECT id", "SELECT id, fleet()"));
    depot.db.sql("ALTER TABLE parcels ADD weight int");
    depot.check(&[]).exits(1).says("the definition of public.parcels has changed");
    assert_eq!(depot.check(&["--race"]).exits(0).queries()[0]["renewed"], true);
    assert!(depot.export(&["patch"]).exits(0).stdout.starts_with("--- a/q.sql\n"));

    let lock = depot.desk.read("planwright.lock");
    depot.desk.write("planwright.lock", lock.replace("NOT EXISTS", "note = 'sent' AND NOT EXISTS"));
    depot.check(&["--race"]).exits(1).has_statuses(&["refused"]);
    depot.export(&["patch"]).exits(2).says("edited after its proof");
    depot.desk.write("planwright.lock", lock);

    depot.db.sql("ALTER TABLE labels ALTER parcel TYPE float4");
    depot.db.sql("CREATE OR REPLACE FUNCTION fleet() RETURNS int RETURN 100 + random()");
    let ended = depot.check(&["--race"]).exits(1).has_statuses(&["stale"]);
    ended
        .says("public.labels.parcel is real, and was integer")
        .says("now calls a volatile function");
}

#[test]
fn a_captured_literal_is_in_the_patch_and_in_nothing_that_is_passed_around() {
    let (depot, tuned) = Depot::tuned(&format!("-- query_id: 7\n{UNLABELLED}"));
    let desk = &depot.desk;
    desk.run(&["report", "run", "--html", "r.html"]).exits(0);
    let candidate = database();
    candidate.sql(DROP_NOT_NULL);
    let sides = ["--baseline", &depot.db.url(), "--candidate", &candidate.url()];
    let files = ["--lock", "planwright.lock", "--markdown", "g.md", "--junit", "g.xml"];
    let gate = desk.run(&[&["gate", "q.sql"], &sides[..], &files].concat()).exits(1).says(GONE);
    let report = desk.run(&["report", "run"]).exits(0).stdout;
    let rewritten = [tuned.stdout, report, desk.read("r.html"), desk.read("planwright.lock")];
    assert!(rewritten.iter().all(|text| text.contains("NOT EXISTS")));
    let others = [tuned.stderr, gate.stdout, gate.stderr, desk.read("g.md"), desk.read("g.xml")];
    for text in rewritten.iter().chain(&others) {
        assert!(!text.contains("ann@") && !text.contains("example.org"), "{text}");
    }

    let redirected = format!("'{}' export --as patch > q.patch", env!("CARGO_BIN_EXE_planwright"));
    Command::new("sh").args(["-c", &redirected]).current_dir(desk.path("")).output().unwrap();
    assert!(desk.read("q.patch").contains("ann@example.org"));
    assert_eq!(fs::metadata(desk.path("q.patch")).unwrap().permissions().mode() & 0o077, 0);

    fs::remove_file(desk.path("planwright.lock.private")).unwrap();
    depot.export(&["patch"]).exits(2).says("its text lacks its literals");
    depot.db.sql(DROP_NOT_NULL);
    depot.check(&[]).exits(1).has_statuses(&["stale"]).says(GONE);
}
