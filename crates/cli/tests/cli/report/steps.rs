//! A report says what to do, and `export` does as the report says.

use planwright_store::Entry;
use serde_json::{Value, json};

use super::{desk_with, holds_all, journal, markdown, write_journal};
use crate::shop::{NEWEST, Shop, TWO_SAMPLES, server};
use crate::support::Desk;

fn steps(desk: &Desk) -> String {
    let text = markdown(desk);
    let (_, steps) = text.split_once("## What to do now\n").expect(&text);
    steps.split("\n## ").next().unwrap().to_owned()
}

#[test]
fn a_step_s_command_runs_as_it_stands_and_a_refusal_is_told_beforehand() {
    let literal = NEWEST.replace("$1", "1").replace("id, total", "id");
    let workload = format!(
        "-- name: rare\n{literal};\n-- name: -it's often\n-- calls: 900\n{TWO_SAMPLES}{NEWEST}"
    );
    let shop = Shop::on(server(), &workload);
    let (desk, lock) = (&shop.desk, ["--lock", "my plans.lock"]);
    desk.steer(&shop.db.url(), &[&["--budget", "4"], &lock[..]].concat())
        .has_statuses(&["tuned"; 2]);
    let text = steps(desk);
    holds_all(
        &text,
        &["**1. Put its hint into the hint table, saves ", "**2. Add a hint to the SQL, saves "],
    );

    let line = text.lines().find_map(|line| line.strip_prefix("    planwright ")).unwrap();
    let words = shell_words::split(line).unwrap();
    let user = shop.db.sql("SELECT current_user");
    let login = [("PGUSER", user.as_str()), ("PGPASSWORD", &shop.db.server.password)];
    desk.start_with(&login, &Vec::from_iter(words.iter().map(String::as_str))).end().exits(0);
    assert!(shop.is_steered(&NEWEST.replace("$1", "1")));

    let refused =
        shop.export(&[&["--only", "rare", "--json"], &lock[..]].concat()).exits(2).queries();
    let cause = refused[0]["refusal"]["cause"].as_str().unwrap();
    let told = text.replace('\\', "");
    holds_all(&told, &["export --as hint-table will refuse: ", &cause[1..]]);
}

#[test]
fn a_migration_s_step_has_its_sql_its_cost_and_the_rewrite_that_goes_with_it() {
    let desk = desk_with("run-4");
    holds_all(
        &steps(&desk),
        &["**1. Rewrite the SQL", "--as sql --only unlabelled\n", "A change of code"],
    );
    let changes = include_str!("../../../../tuner/store/tests/fixtures/change-set-4.json");
    let mut changes: Value = serde_json::from_str(changes).unwrap();
    // The fixture's fixes were never raced, so their checksums do not fit.
    for task in changes["tasks"].as_object_mut().unwrap().values_mut() {
        let fix: Entry = serde_json::from_value(task["changed"][0].take()).unwrap();
        task["changed"][0] = json!(fix.with_checksum());
    }
    desk.write("run/change-set.json", changes.to_string());
    // The index's condition holds a captured literal.
    let shown = desk.run(&["report", "run", "--show-values"]).exits(0).stdout;
    holds_all(&shown, &["1 warning\n\n    CREATE INDEX CONCURRENTLY parcels_"]);
    holds_all(
        &steps(&desk),
        &[
            "**1. Create an index on parcels, saves ",
            "    planwright export --as migration --only unlabelled\n",
            " of disk, built in ",
            "Writes take up to ",
            "Then: Rewrite the SQL, for unlabelled.",
            "**2. Try ",
        ],
    );
}

#[test]
fn what_is_unverified_or_unfinished_is_not_offered() {
    assert!(!markdown(&desk_with("run-2")).contains("planwright export"));
    let desk = desk_with("run-4");
    let mut lines = journal(&desk);
    lines.retain(|line| line.get("outcome").is_none());
    write_journal(&desk, &lines);
    holds_all(&steps(&desk), &["**1. Finish 1 statement**", "planwright tune ... --out run\n"]);
}

#[test]
fn a_fix_that_export_refuses_in_every_form_gets_no_command() {
    let desk = desk_with("run-4");
    let mut lines = journal(&desk);
    let outcome = &mut lines.last_mut().unwrap()["outcome"];
    outcome["rewritten"]["evidence"]["row_check"] = json!("may_vary");
    write_journal(&desk, &lines);
    let text = steps(&desk);
    holds_all(
        &text,
        &["export will refuse: The rewrite may change the rows", "--allow-varying-rows"],
    );
    assert!(!text.contains("planwright export"), "{text}");
}

#[test]
fn a_bench_gate_s_reason_comes_first() {
    let desk = desk_with("bench-1");
    let mut record: Value = serde_json::from_str(&desk.read("run/bench.json")).unwrap();
    let condition = json!({"asked": "size up at most 5%", "outcome": "not_met", "found": "+9.0%"});
    record["gate"]["conditions"].as_array_mut().unwrap().push(condition);
    record["gate"]["outcome"] = json!("not_met");
    desk.write("run/bench.json", record.to_string());
    let text = markdown(&desk);
    assert_eq!(text.lines().nth(2), Some("It asks for size up at most 5%. Found: +9.0%."));
}
