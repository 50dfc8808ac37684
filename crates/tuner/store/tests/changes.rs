//! A run folder's changes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use planwright_base::problem::Problem;
use planwright_base::run_kind::{CHANGES, JOURNAL, MANIFEST};
use planwright_store::{Entry, Event, History, Outcome, RunFolder, Status, Task};
use serde_json::{Value, json};
use tempfile::TempDir;

const STORED: &str = include_str!("fixtures/change-set-4.json");

fn run_with(changes: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/run-4");
    for name in [MANIFEST, JOURNAL] {
        fs::copy(fixture.join(name), folder.path().join(name)).unwrap();
    }
    fs::write(folder.path().join(CHANGES), changes).unwrap();
    folder
}

fn stored() -> (History, Outcome) {
    let mut history = History::read(run_with(STORED).path()).unwrap();
    let outcome = history.statements.remove(0).outcome.unwrap();
    (history, outcome)
}

#[test]
fn format_4_opens_whole() {
    let (history, outcome) = stored();
    assert_eq!(json!(history.changes), serde_json::from_str::<Value>(STORED).unwrap()["set"]);
    let kinds = Vec::from_iter(outcome.alternatives().iter().map(|it| it.kinds().join("+")));
    assert_eq!(kinds, ["rewrite+index", "rewrite", "statistics", "steering"]);
    assert_eq!(outcome.with_changes(), outcome.changed.first());
    assert_eq!(outcome.fastest(), outcome.rewritten.as_deref());
}

#[test]
fn fixes_return_to_their_own_statement_until_the_next_sitting() {
    let ((history, tuned), folder) = (stored(), tempfile::tempdir().unwrap());
    let mut timed_out = Outcome::new(&tuned.statement, Status::Kept);
    timed_out.conclude(Status::Failed, Problem::new("it timed out", "raise --timeout"));
    let mut outcomes = [Outcome::new(&tuned.statement, Status::Kept), timed_out];
    let sitting = |tasks: &[&str]| {
        let mut run = RunFolder::open(folder.path(), &history.environment).unwrap();
        let (name, traffic) = (&tuned.statement.name, &tuned.statement.traffic);
        let task = |task: &&str| Task {
            task: task.to_string(),
            name: name.clone(),
            traffic: traffic.clone(),
            reused: false,
        };
        run.begin(tasks.iter().map(task).collect()).unwrap();
        run
    };
    let mut run = sitting(&["unfinished", "first", "second"]);
    for (task, outcome) in ["first", "second"].into_iter().zip(outcomes.clone()) {
        run.record(task, Event::Finished { outcome: outcome.into() }).unwrap();
    }
    outcomes[1].add_changed(tuned.changed.clone(), true);
    assert!(outcomes[1].status == Status::Tuned && outcomes[1].was_measured());
    assert_eq!((&outcomes[1].reason, outcomes[1].speedup()), (&None, Some(1.0)));
    run.save_changes(&history.changes, &outcomes).unwrap();
    drop(run);

    let mode = fs::metadata(folder.path().join(CHANGES)).unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);
    let read = History::read(folder.path()).unwrap();
    assert_eq!(read.changes, history.changes);
    assert_eq!(Vec::from_iter(read.statements.into_iter().filter_map(|it| it.outcome)), outcomes);

    sitting(&["second"]);
    assert_eq!(History::read(folder.path()).unwrap().changes, Default::default());
}

#[test]
fn a_setting_of_the_statement_s_own_needs_no_change() {
    let (_, tuned) = stored();
    let mut own = tuned.changed[1].clone();
    (own.needs, own.settings) = (Vec::new(), [("jit".into(), "off".into())].into());
    let mut outcome = Outcome::new(&tuned.statement, Status::Kept);
    outcome.add_changed(vec![tuned.changed[0].clone(), own.clone()], false);
    assert_eq!([outcome.alternatives()[0], outcome.fastest().unwrap()], [&own, &own]);
    assert!(outcome.with_changes().is_none() && outcome.fixes().is_empty());
    assert_eq!(own.description(), "jit = off");
    assert_eq!(tuned.changed[1].description(), "ANALYZE labels");
    assert!(tuned.changed[0].description().starts_with("index parcels_id_5f21ac_idx + rewrite: "));
    let change = "index scan on parcels_id_5f21ac_idx".to_owned();
    let named = Entry { rewrite: None, change, ..tuned.changed[0].clone() };
    assert_eq!(named.description(), "index: index scan on parcels_id_5f21ac_idx");
}

#[test]
fn a_damaged_or_newer_file_is_named() {
    for (text, message) in [
        (&STORED[..500], "change-set.json is damaged"),
        (&STORED.replacen("\"format\": 4", "\"format\": 9", 1), "has format 9"),
    ] {
        let error = History::read(run_with(text).path()).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}
