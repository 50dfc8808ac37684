use std::path::Path;

use planwright_base::problem::{Warning, WarningCode};
use planwright_model::change::Definition;
use planwright_store::{ChangeSet, History, Outcome, RowCheck, Status, ValueCheck};
use serde_json::{Value, from_value, json};

use crate::tune::{Results, as_json, as_text, change_warnings, untested_advice};
use crate::{Page, Run, Values};

/// Its one statement is captured. It has a hint and a rewrite, and two fixes that need changes.
fn run() -> History {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../store/tests/fixtures");
    let stored = std::fs::read_to_string(fixtures.join("change-set-4.json")).unwrap();
    let stored: Value = serde_json::from_str(&stored).unwrap();
    let fixes = &stored["tasks"].as_object().unwrap().values().next().unwrap()["changed"];
    let mut history = History::read(&fixtures.join("run-4")).unwrap();
    history.changes = from_value(stored["set"].clone()).unwrap();
    outcome(&mut history).add_changed(from_value(fixes.clone()).unwrap(), true);
    history
}

fn outcome(history: &mut History) -> &mut Outcome {
    history.statements[0].outcome.as_mut().unwrap()
}

fn results(history: &History) -> Results<'_> {
    let outcomes = history.statements[0].outcome.as_slice();
    Results { outcomes, changes: history.changes.clone(), ..Results::default() }
}

fn markdown(history: History, values: Values) -> String {
    Page::of(Run::Tune(Box::new(history)), values).as_markdown().replace('\\', "")
}

fn without_own_fixes(history: &mut History) {
    let outcome = outcome(history);
    (outcome.entry, outcome.rewritten) = (None, None);
}

#[track_caller]
fn holds_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[test]
fn the_document_keeps_the_contract() {
    let mut history = run();
    let document = as_json(results(&history));
    let query = &document["queries"][0];
    let fixes = query["fixes"].as_array().unwrap();
    assert_eq!(
        json!(Vec::from_iter(fixes.iter().map(|it| &it["needs"]))),
        json!([["parcels_id_5f21ac_idx"], [], ["labels_90b3de_analyze"], []])
    );
    assert_eq!([&query["tuned_sql"], &query["speedup"]], [&fixes[1]["sql"], &fixes[1]["speedup"]]);
    let [index, analyze] = ["changes", "other_changes"].map(|it| &document[it][0]);
    holds_all(index["sql"].as_str().unwrap(), &["CREATE INDEX CONCURRENTLY", "'cancelled'"]);
    assert_eq!(
        json!([index["kind"], index["bytes"], analyze["kind"], analyze["undo"]]),
        json!(["index", 2260992, "statistics", null])
    );
    // The referee takes any change with this field for a setting.
    assert!(index.get("settings").is_none());
    assert_eq!(
        document["rejected"][0]["changes"][0]["settings"],
        json!({"random_page_cost": "1.1"})
    );
    assert_eq!(document["with_changes"]["writes_added_ms"], 100.0);

    without_own_fixes(&mut history);
    let query = as_json(results(&history))["queries"][0].take();
    assert_eq!(
        json!([query["status"], query["tuned_sql"], query["speedup"]]),
        json!(["tuned", null, 1.0])
    );
    let own = &mut outcome(&mut history).changed[1];
    (own.needs, own.settings) = (Vec::new(), [("jit".into(), "off".into())].into());
    let query = as_json(results(&history))["queries"][0].take();
    assert_eq!(json!([query["settings"], query["speedup"]]), json!([{"jit": "off"}, 3.0]));
    assert_eq!(query["tuned_sql"], query["sql"]);
}

#[test]
fn the_terminal_has_each_step_and_the_set_within_80_columns() {
    let text = as_text(&results(&run()), 80);
    let expected = expect_test::expect_file!["../../../tests/golden/changes.txt"];
    expected.assert_eq(&text);
    assert!(text.lines().all(|line| line.len() <= 80), "{text}");
}

#[test]
fn the_page_has_each_fix_and_the_set() {
    holds_all(
        &markdown(run(), Values::Hidden),
        &[
            "## Recommended changes",
            "on the sandbox 127.0.0.1:25101/depot_sandbox",
            "- Undo: DROP INDEX CONCURRENTLY IF EXISTS public.parcels_id_5f21ac_idx;",
            "| rewrite + index (recommended) |",
            "of runs on the sandbox",
            "--show-values shows them\n\n<!-- -->\n\n      SELECT id",
            "1 statement won by a change to the database",
            "## Changes that only other fixes need",
            "- Rejected: report:2 is 3.10x slower with it",
            "## Untested candidates",
        ],
    );
}

#[test]
fn a_captured_value_shows_only_on_request() {
    let with_warning = || {
        let mut history = run();
        let message = "it could not be built: invalid input \"cancelled\"";
        history.changes.warnings.push(Warning::new(WarningCode::OutOfTime, message));
        history.changes.rejected[0].changes.push(history.changes.changes[0].change.clone());
        history
    };
    let history = with_warning();
    let printed = as_text(&results(&history), 80) + &change_warnings(&results(&history)).concat();
    for text in [printed, markdown(history, Values::Hidden)] {
        holds_all(&text, &["status <> ?::text", r#"invalid input "?""#]);
        assert!(!text.contains("cancelled"), "{text}");
    }
    holds_all(&markdown(with_warning(), Values::Shown), &["status <> 'cancelled'::text"]);
}

#[test]
fn what_was_not_compared_judged_or_measured_says_so() {
    let mut history = run();
    without_own_fixes(&mut history);
    history.changes.changes[0].writes.clear();
    let evidence = &mut outcome(&mut history).changed[0].evidence;
    (evidence.row_check, evidence.other_parameters) =
        (RowCheck::NotCompared, ValueCheck::NotJudged);
    let doubts = [
        "rows not compared; other values not judged",
        "Not every cost to writes",
        "That counts 1 statement whose rows",
    ];
    let printed = as_text(&results(&history), usize::MAX);
    holds_all(&printed, &[&doubts[..], &["with the changes:    1.00x", "counts as 1"]].concat());
    let page = markdown(history, Values::Hidden);
    holds_all(&page, &[&doubts[..], &["unlabelled: unverified", "No faster plan was"]].concat());
}

#[test]
fn a_handful_of_candidates_take_the_place_of_the_same_advice() {
    let mut history = run();
    let mut candidate = history.changes.untested[0].clone();
    candidate.changes = vec![history.changes.other_changes[0].change.clone()];
    assert!(matches!(candidate.changes[0].definition, Definition::Analyze { .. }));
    history.changes = ChangeSet { untested: vec![candidate; 7], ..ChangeSet::default() };
    let outcome = outcome(&mut history);
    *outcome = Outcome::new(&outcome.statement, Status::Kept);
    outcome.advice = ["ANALYZE public.labels;", "ANALYZE public.parcels;"].map(String::from).into();
    assert_eq!(
        untested_advice(&results(&history)),
        ["untested advice: unlabelled: ANALYZE public.parcels;"]
    );
    for (db, shown) in [("host=a dbname=b", "'host=a dbname=b'"), ("postgres://me:pw@a/b", "DB")] {
        let text = as_text(&Results { db: Some(db), ..results(&history) }, 80);
        assert_eq!(text.matches("ANALYZE public.labels;").count(), 5);
        holds_all(&text, &["The report has 2 more.", &format!("sandbox create --from {shown}\n")]);
    }
}
