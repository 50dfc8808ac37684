use planwright_model::rewrite::{Constraint, Rewrite};
use planwright_testbed::Server;

use super::*;
use crate::shop::{NEWEST, Shop, TWO_SAMPLES};

const LOOKUP: &str = "SELECT note FROM events WHERE id = 77";

fn by_id() -> Change {
    named(btree(table("public", "events"), "id"))
}

#[test]
fn an_index_is_not_made_then_used_then_unused() {
    let (db, desk) = (Server::shared().database(&tables()), desk_with(LOOKUP, &[by_id()]));
    let missing = check(&desk, &db).exits(1).says("the database does not have it");
    assert_eq!(statuses(&missing), ["not_made"]);
    assert!(missing.json()["changes"][0]["statements"][0]["now_ms"].is_null());

    db.sql(&export(&desk, &[]).exits(0).stdout);
    db.sql(&format!("{LOOKUP}; SELECT pg_stat_force_next_flush()"));
    let made = check(&desk, &db).exits(0).json()["changes"][0].clone();
    let (served, bytes) = (&made["statements"][0], made["bytes"].as_u64().unwrap());
    assert!(made["scans"].as_u64() >= Some(2) && bytes > 20000 * 16, "{made}");
    let [now, saved] = ["now_ms", "saved_ms"].map(|it| served[it].as_f64().unwrap());
    assert!(served["is_used"] == true && (now + saved - 10_000.0).abs() < 1e-6, "{made}");
    let text = desk.run(&["check", "--db", &db.url()]).exits(0).stdout;
    assert!(text.contains("holds") && text.contains("this is no race"), "{text}");

    let without = ["--set", "enable_indexscan=off", "--set", "enable_bitmapscan=off"];
    desk.run(&[&["check", "--db", &db.url()], &without[..]].concat()).exits(1).says("unused: ");
}

#[test]
fn an_index_is_known_by_its_definition_and_not_by_its_name_alone() {
    let (db, desk) = (Server::shared().database(&tables()), desk_with(LOOKUP, &[by_id()]));
    let name = by_id().name;
    db.sql(&format!("CREATE INDEX {name} ON events (day)"));
    check(&desk, &db).exits(1).says("an index has its name, and another definition");

    db.sql(&format!("DROP INDEX {name}; CREATE INDEX \"Theirs\" ON events (id)"));
    assert_eq!(check(&desk, &db).exits(0).json()["changes"][0]["found_as"], "Theirs");
    assert_eq!(export(&desk, &["--db", &db.url()]).exits(0).says("Theirs is the same").stdout, "");

    db.sql("DROP INDEX \"Theirs\"");
    desk.run(&["check", "--db", &db.url(), "--retire"]).exits(1);
    desk.run(&["check", "--db", &db.url(), "--retire", "--only", &name]).exits(1);
    assert_eq!(statuses(&check(&desk, &db).exits(0)), [""; 0]);
}

#[test]
fn statistics_count_once_their_table_is_analyzed() {
    let db = Server::shared().database(&tables());
    let changes = &every_change(&db)[3..];
    let desk = desk_with("SELECT 1", changes);
    assert_eq!(statuses(&check(&desk, &db).exits(1)), ["not_made"; 4]);
    changes.iter().for_each(|change| drop(db.sql(&change.sql())));
    assert_eq!(statuses(&check(&desk, &db).exits(1)), ["invalid", "invalid", "invalid", "holds"]);
    db.sql("ANALYZE");
    check(&desk, &db).exits(0);
}

#[test]
fn a_rewrite_that_needs_an_index_says_so_and_is_watched() {
    let db = Server::shared()
        .database(&format!("{} ALTER TABLE events ALTER note SET NOT NULL", tables()));
    let old = format!("{LOOKUP} AND note IS NOT NULL");
    let (desk, mut fix) = (Desk::with(&format!("{old};\n")), fix(&old, &[by_id()]));
    let rests_on =
        vec![Constraint::NotNull { table: "public.events".into(), column: "note".into() }];
    fix.rewrite = Some(Rewrite { sql: LOOKUP.to_owned(), steps: Vec::new(), rests_on });
    fix.files.insert("q.sql".to_owned());
    recommend(&desk, &fix.with_checksum());
    let first = format!("make these first: {}", by_id().name);
    for form in ["patch", "sql"] {
        let text = desk.run(&["export", "--as", form]).exits(0).stdout;
        assert!(text.contains(&first) && text.contains(&format!("{LOOKUP};")), "{text}");
    }
    let patch = || desk.run(&["export", "--as", "patch", "--db", &db.url()]);
    assert_eq!(patch().exits(2).says("which this database lacks").stdout, "");

    db.sql(&export(&desk, &[]).exits(0).says("see export --as patch").stdout);
    desk.write("q.patch", patch().exits(0).stdout);
    let mut git = std::process::Command::new("git");
    assert!(git.args(["apply", "q.patch"]).current_dir(desk.path("")).status().unwrap().success());
    assert_eq!(desk.read("q.sql"), format!("{LOOKUP};\n"));
    check(&desk, &db).exits(0).has_statuses(&["holds"]);
    db.sql("ALTER TABLE events ALTER note DROP NOT NULL");
    check(&desk, &db).exits(1).has_statuses(&["stale"]).says("may now return wrong rows");
}

#[test]
fn a_recommended_index_makes_only_the_plan_that_it_replaces_stale() {
    let shop = Shop::deployed();
    let (desk, orders) = (&shop.desk, || table("public", "orders"));
    let by_total = named(btree(orders(), "total"));
    recommend(desk, &fix("-- name: other\nSELECT id FROM orders WHERE total = 500", &[by_total]));
    shop.db.sql(&export(desk, &[]).exits(0).stdout);
    shop.check(&[]).exits(0);
    shop.export(&["--apply"]).exits(0);

    let mut newest =
        LockFile::at(&desk.path("planwright.lock")).require().unwrap().entries.remove(0);
    assert_eq!(newest.sql, split("", "", &format!("{TWO_SAMPLES}{NEWEST}"))[0].sql);
    (newest.hint, newest.action) = Default::default();
    newest.needs = vec![named(btree(orders(), "warehouse_id, id DESC"))];
    newest.evidence.default_ms = 10_000.0;
    recommend(desk, &newest.with_checksum());
    shop.db.sql(&export(desk, &[]).exits(0).says("not proven together").stdout);
    shop.check(&[]).exits(1).has_statuses(&["stale"]).says("its rows hold the statement to a plan");
    shop.export(&["--undo", "--apply"]).exits(0);
    shop.check(&[]).exits(0).says("has taken its place");
}
