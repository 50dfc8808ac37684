//! A report agrees with the run, and claims no more than it proved.

use planwright_testbed::Server;
use serde_json::{Value, json};

use super::{desk_with, holds_all, journal, markdown, write_journal};
use crate::support::{Desk, MISJUDGED, TABLES};

#[test]
fn a_resumed_folder_gives_the_figures_of_its_last_sitting() {
    let url = Server::shared().database(TABLES).url();
    let workload = |calls, last| {
        format!(
            "-- name: join\n-- calls: {calls}\n{MISJUDGED};\n-- name: purge\nDELETE FROM a;\n{last}"
        )
    };
    let desk = Desk::with(&workload(5, "-- name: gone\nSELECT 1"));
    desk.tune(&url, &[]).has_statuses(&["tuned", "refused", "kept"]);
    desk.write("q.sql", workload(700, "-- name: new\n-- calls: 299\nSELECT count(*) FROM b"));
    let printed = desk.tune(&url, &[]).says("(from the journal)").json();

    let [total, geomean] = ["total", "geomean"].map(|it| printed["summary"][it].as_f64().unwrap());
    let text = markdown(&desk);
    holds_all(
        &text,
        &[
            &format!("**Speed-up: {total:.2}x**, in total time; {geomean:.2}x as a geometric mean"),
            "**Proven faster: 1 of 3**, 1 kept, 1 refused",
            "over the 999 calls captured",
            "1 statement came from earlier sittings",
            "in 2 sittings",
        ],
    );
    let headings = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("### ")));
    assert_eq!(headings, ["join: tuned", "purge: refused", "new: kept"]);

    // As a kill in the second sitting leaves it. The first one's refusal is no result of this one.
    write_journal(
        &desk,
        &Vec::from_iter(journal(&desk).into_iter().filter(|it| it["sitting"] == 0)),
    );
    desk.write("run/events.jsonl", desk.read("run/events.jsonl") + r#"{"at":"torn"#);
    holds_all(&markdown(&desk), &["1 of 3**, 2 unfinished", "2 statements had not finished"]);
    assert!(desk.read("run/events.jsonl").ends_with("torn"));
}

#[test]
fn the_payback_is_the_time_of_tuning_over_the_time_saved() {
    let desk = desk_with("run-1");
    let mut lines = journal(&desk);
    let outcome = &mut lines.last_mut().unwrap()["outcome"];
    outcome["default_ms"] = json!(100);
    outcome["entry"]["evidence"]["tuned_ms"] = json!(20);
    outcome["entry"]["evidence"]["speedup_at_least"] = json!(4);
    let mut manifest: Value = serde_json::from_str(&desk.read("run/manifest.json")).unwrap();
    let sitting = |seconds: u32| json!({"started_at": manifest["started_at"], "seconds": seconds});
    manifest["sittings"] = json!([sitting(9), sitting(1)]);
    desk.write("run/manifest.json", manifest.to_string());
    lines.iter_mut().for_each(|line| line["sitting"] = json!(0));
    write_journal(&desk, &lines);
    holds_all(
        &markdown(&desk),
        &["saves 79% of", "saved: 80.0 ms**", "at least 75.0 ms", "after: 125 runs**"],
    );

    // 10 s are a quarter of the 40 s that 501 calls save.
    lines.last_mut().unwrap()["outcome"]["statement"]["traffic"] = json!({"calls": 500});
    write_journal(&desk, &lines);
    holds_all(&markdown(&desk), &["saved: 40.00 s**", "after: 126 calls**", "no count of calls"]);
}

#[test]
fn the_least_saving_does_not_rest_on_one_cold_run() {
    let desk = desk_with("run-1");
    let mut lines = journal(&desk);
    let outcome = &mut lines.last_mut().unwrap()["outcome"];
    outcome["default_ms"] = json!(15_000);
    let evidence = &mut outcome["entry"]["evidence"];
    (evidence["tuned_ms"], evidence["speedup"]) = (json!(5), json!(400));
    (evidence["speedup_at_least"], evidence["speedup_is_lower_bound"]) = (json!(200), json!(true));
    write_journal(&desk, &lines);
    holds_all(&markdown(&desk), &["at least 1.99 s", "may have been cold"]);
}

#[test]
fn a_password_is_in_neither_the_plans_nor_the_samples() {
    let db = Server::shared().database("CREATE TABLE users (password varchar(20))");
    let desk = Desk::with(
        "SELECT 1 FROM users WHERE password = 'hunter2';
         -- params: [\"hunter2\"]\nSELECT 2 FROM users WHERE password = $1",
    );
    desk.tune(&db.url(), &[]).has_statuses(&["kept", "kept"]);
    let text = markdown(&desk);
    assert!(text.contains("(password)::text") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_winner_whose_rows_were_not_compared_saves_nothing() {
    holds_all(
        &markdown(&desk_with("run-2")),
        &[
            "# No faster plan was proven",
            "0 of 1**, 1 unverified",
            "after: never**",
            "**Speed-up: 1.00x**",
            "count no gain from that.",
            r"| q | unverified | ≥ 300.0 ms | 4.24 ms | \>70.7x |",
            "(1 row expected, 4,000 when counted apart) [changed] [estimate 4,000x too low]",
        ],
    );
}

#[test]
fn without_a_list_of_the_workload_a_statement_still_counts_once() {
    let desk = desk_with("run-1");
    let once = desk.read("run/events.jsonl");
    desk.write(
        "run/events.jsonl",
        format!("{once}\n{once}\n{}", once.replace(r#""task":""#, r#""task":"x"#)),
    );
    holds_all(&markdown(&desk), &["1 of 3**, 1 kept, 1 refused", "in 3 sittings"]);
}
