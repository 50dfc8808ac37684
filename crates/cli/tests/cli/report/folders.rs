//! Folders of every format, wrong and damaged ones, and where a report may be written.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Command;

use super::{desk_with, holds_all, markdown};
use crate::support::Desk;

#[test]
fn every_stored_format_has_a_report() {
    for (fixture, expected) in [
        ("run-1", "### newest-orders: tuned"),
        ("run-2", "### q: unverified"),
        ("run-2-resumed", "in 2 sittings"),
        ("run-4", "#### Hint alone"),
        ("gate-1", "# The gate failed, on 2 of 3 statements"),
        ("gate-2", "# The gate did not pass: 2 of 3 statements could not be judged"),
        ("calibrate-1", "1 statement could not be measured"),
        ("bench-1", "**Disqualified or failed: 1**"),
    ] {
        let desk = desk_with(fixture);
        holds_all(&markdown(&desk), &[expected]);
        holds_all(
            &desk.run(&["report", "run", "--html", "/dev/stdout"]).exits(0).stdout,
            &["</html>"],
        );
    }
}

#[test]
fn a_folder_in_use_is_read_and_left_as_it_is() {
    let desk = desk_with("run-1");
    let files = || ["manifest.json", "events.jsonl"].map(|name| desk.read(&format!("run/{name}")));
    let (before, journal) = (files(), File::open(desk.path("run/events.jsonl")).unwrap());
    journal.lock().unwrap();
    holds_all(&markdown(&desk), &["1 of 3"]);
    assert_eq!(files(), before);
}

#[test]
fn a_wrong_folder_is_refused_with_the_way_out() {
    let desk = desk_with("bench-1");
    desk.write("planwright.lock", "format = 2");
    fs::create_dir(desk.path("empty")).unwrap();
    for (path, message) in [
        (".", "the newest is ./run"),
        ("planwright.lock", "is a lock"),
        ("run/bench.json", "name its folder, run"),
        ("q.sql", "is a file, not a run folder"),
        ("empty", "empty holds no run"),
        ("nowhere", "there is no folder nowhere"),
    ] {
        desk.run(&["report", path]).exits(2).says(message);
    }
    fs::remove_file(desk.path("run/bench.json")).unwrap();
    desk.run(&["report", "run"]).exits(2).says("has not measured yet");
}

#[test]
fn a_file_past_its_limit_or_of_a_newer_format_is_refused() {
    for (fixture, file, mebibytes) in [
        ("run-2", "events.jsonl", 1024),
        ("run-2", "manifest.json", 256),
        ("gate-1", "gate.json", 256),
        ("calibrate-1", "calibrate.json", 256),
        ("bench-1", "bench.json", 256),
    ] {
        let (desk, file) = (desk_with(fixture), format!("run/{file}"));
        let refusal = || desk.run(&["report", "run"]).exits(2).says(&file);
        File::create(desk.path(&file)).unwrap().set_len((mebibytes << 20) + 1).unwrap();
        refusal().says(&format!("over the limit of {mebibytes} MiB"));
        desk.write(&file, "{\"format\": 9}\n");
        refusal().says(if mebibytes == 256 { "has format 9" } else { "is damaged" });
        fs::remove_file(desk.path(&file)).unwrap();
        symlink("/dev/zero", desk.path(&file)).unwrap();
        refusal().says("is not a regular file");
    }
}

#[test]
fn a_deep_plan_is_shown_and_a_damaged_one_is_done_without() {
    let (desk, plan) = (desk_with("run-2"), "run/plans/042e165fd752ce45102e2e78.json");
    let nested = |levels| {
        let node = r#"{"kind":"other","label":"Sort","estimated_rows":1,"subplans":[],"inputs":["#;
        format!(r#"{{"jit":false,"root":{}{}}}"#, node.repeat(levels), "]}".repeat(levels))
    };
    for (content, expected) in [
        (nested(1000), "Not shown: 849 more steps"),
        (nested(100_000), "nested over 4000 deep"),
        ("{".to_owned(), "is damaged"),
    ] {
        desk.write(plan, content);
        holds_all(&markdown(&desk), &[expected, "#### Proof"]);
        desk.run(&["report", "run", "--html", "page.html"]).exits(0);
    }
    fs::remove_file(desk.path(plan)).unwrap();
    holds_all(&markdown(&desk), &["is missing"]);
}

#[test]
fn a_page_never_replaces_a_file_of_the_run() {
    let desk = desk_with("run-2");
    let before = markdown(&desk);
    symlink("run/events.jsonl", desk.path("link.html")).unwrap();
    symlink("run", desk.path("alias")).unwrap();
    let plan = "run/plans/042e165fd752ce45102e2e78.json";
    for file in
        ["run/manifest.json", "run/plans/../events.jsonl", plan, "link.html", "alias/demo.lock"]
    {
        desk.run(&["report", "run", "--html", file]).exits(2).says("belongs to the run itself");
    }
    desk.run(&["report", "run", "--html", "planwright.lock"]).exits(2).says("name of a lock");
    desk.run(&["report", "run", "--html", "nowhere/page.html"]).exits(2).says("cannot write");
    desk.run(&["report", "run", "--html", "run/page.html"]).exits(0);
    assert_eq!(markdown(&desk), before);
}

#[test]
fn a_link_stays_a_link_and_redirected_output_is_added_to() {
    let desk = desk_with("run-2");
    symlink("target.html", desk.path("link.html")).unwrap();
    desk.run(&["report", "run", "--html", "link.html"]).exits(0);
    assert!(desk.path("link.html").is_symlink());

    desk.write("log", "earlier\n");
    let log = File::options().append(true).open(desk.path("log")).unwrap();
    let mut report = Command::new(env!("CARGO_BIN_EXE_planwright"));
    report.arg("report").arg(desk.path("run")).args(["--html", "/dev/stdout"]).stdout(log);
    assert!(report.output().unwrap().status.success());
    assert_eq!(desk.read("log"), format!("earlier\n{}", desk.read("target.html")));
}

#[test]
fn a_folder_holds_one_kind_of_run() {
    let refuses = |desk: &Desk, command: &[&str], message: &str| {
        desk.write("q.sql", "SELECT 1");
        desk.run(&[command, &["--out", "run"]].concat()).exits(2).says(message);
    };
    let gate = ["gate", "q.sql", "--baseline", "a", "--candidate", "b"];
    refuses(&desk_with("run-1"), &gate, "run holds a run of tune");
    refuses(&desk_with("bench-1"), &["calibrate", "q.sql", "--db", "a"], "holds a run of bench");
    refuses(&desk_with("calibrate-1"), &["bench", "true", ":"], "holds a run of calibrate");

    let (desk, url) =
        (desk_with("gate-1"), planwright_testbed::Server::shared().database("").url());
    refuses(&desk, &["tune", "q.sql", "--db", &url], "holds a run of gate");
    refuses(&desk, &[&gate[..], &["--junit", "run/gate.json"]].concat(), "belongs to the run");
    desk.write("run/gate.json", r#"{"passed": true}"#);
    refuses(&desk, &gate, "gate.json is damaged");
}
