//! The pages of real runs, in a real browser.

use planwright_testbed::{Server, python};
use serde_json::json;

use super::{desk_with, holds_all, journal, markdown, write_journal};
use crate::support::{Desk, MISJUDGED, TABLES};

pub const MARKUP: &str = "<script>alert(1)</script>";

/// Each is a check of `browser.py`, and a run folder.
pub fn browse(desk: &Desk, checks: &[(&str, &str)]) {
    let mut browser = python();
    browser.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/report/browser.py"));
    for (check, run) in checks {
        let file = format!("{run}.html");
        desk.run(&["report", run, "--html", &file]).exits(0);
        browser.arg(check).arg(desk.path(&file));
    }
    let ended = browser.output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
}

#[test]
fn users_text_stays_text_on_every_kind_of_page() {
    let tables = format!("{TABLES} ALTER TABLE a RENAME x TO \"{MARKUP}\"");
    let [db, twin] = [(); 2].map(|()| Server::shared().database(&tables));
    let misjudged = MISJUDGED.replace("a.x", &format!("a.\"{MARKUP}\""));
    let misjudged = misjudged.replace("JOIN b", &format!("JOIN b \"{MARKUP}\""));
    let misjudged = misjudged.replace("b.", &format!("\"{MARKUP}\"."));
    let quick = format!(
        "-- name: \x1b[31m{MARKUP} 2\nSELECT '{MARKUP}', '<img src=x>', 'password=hunter2'"
    );
    let broken = format!("-- name: broken\nSELECT \"no {MARKUP}\" FROM a");
    let desk = Desk::with(&format!("-- name: {MARKUP}\n{misjudged};\n{quick};\n{broken}"));
    desk.write("quick.sql", format!("{quick};\n{broken}"));
    let (url, suggestion) =
        (&db.url(), |run| format!("planwright report {run} --html report.html"));

    desk.tune(url, &[]).has_statuses(&["tuned", "kept", "failed"]).says(&suggestion("run"));
    let sides = ["--baseline", url, "--candidate", &twin.url()];
    desk.run(&[&["gate", "quick.sql", "--out", "gate"], &sides[..]].concat())
        .exits(1)
        .says(&suggestion("gate"));
    desk.run(&["calibrate", "quick.sql", "--db", url, "--out", "a noise"])
        .exits(0)
        .says(&suggestion("'a noise'"));
    let [same, other] = ["", "-n "].map(|flag| format!("/bin/echo {flag}'{MARKUP}'"));
    let commands = [&same, &format!("{same};"), &other];
    let bench = [&["bench", "--runs", "8", "--out", "bench"][..], &commands.map(String::as_str)];
    desk.run(&bench.concat()).exits(1).says(&suggestion("bench"));

    let others = ["gate", "a noise", "bench"];
    browse(
        &desk,
        &[&[("tuning", "run"), ("going_back", "run")][..], &others.map(|run| ("any_page", run))]
            .concat(),
    );
    for run in [&["run"][..], &others].concat() {
        let text = desk.run(&["report", run]).exits(0).stdout;
        holds_all(&text, &[r"\<script\>alert(1)\</script\>"]);
        assert!(
            text.lines().all(|it| it.starts_with("    ") || !it.contains("<script>")),
            "{text}"
        );
        assert!(!text.contains('\x1b') && !text.contains("hunter2"), "{text}");
    }
    assert!(
        !(desk.read("gate/gate.json") + &desk.read("a noise/calibrate.json")).contains("hunter2")
    );
    assert!(!desk.any_file_holds(&db.server.password));
}

#[test]
fn a_thousand_statements_can_be_sorted_filtered_and_opened() {
    let desk = desk_with("run-1");
    let lines = journal(&desk);
    let winner =
        Vec::from_iter(lines.iter().filter(|it| it["task"] == lines.last().unwrap()["task"]));
    let copies = (1..=1000).flat_map(|n| winner.iter().map(move |&line| (n, line.clone())));
    let copies = copies.map(|(n, mut line)| {
        line["task"] = json!(format!("t{n}"));
        if let Some(outcome) = line.get_mut("outcome") {
            outcome["entry"]["sql"] = json!(format!("SELECT $1 AS tag{n}"));
            outcome["statement"]["name"] = json!(format!("q{n}"));
            outcome["statement"]["traffic"] = json!({"calls": n});
        }
        line
    });
    write_journal(&desk, &Vec::from_iter(copies));
    browse(&desk, &[("thousand", "run")]);
    assert!(desk.read("run.html").len() < 12 << 20);
    holds_all(&markdown(&desk), &["1,000 of 1,000", "over the 500,500 calls captured"]);
}

#[test]
fn changes_stay_text_and_can_be_copied() {
    let desk = desk_with("run-4");
    let changes = include_str!("../../../../tuner/store/tests/fixtures/change-set-4.json");
    let changes = changes.replace("status <> 'cancelled'::text", &format!("\\\"{MARKUP}\\\""));
    desk.write("run/change-set.json", changes.replace("add_parcel", MARKUP));
    browse(&desk, &[("changes", "run")]);
}
