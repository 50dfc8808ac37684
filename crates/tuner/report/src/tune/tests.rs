use std::path::Path;
use std::time::Duration;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::workload::split;
use planwright_store::{History, LockFile, Outcome, RowCheck, Status};
use serde_json::json;

use super::{Results, as_json, as_text, notes, untested_advice};
use crate::Values;
use crate::redact::without_captured_values;

/// One that is tuned, and one that is refused.
fn outcomes() -> [Outcome; 2] {
    let lock = Path::new(env!("CARGO_MANIFEST_DIR")).join("../store/tests/fixtures/lock-3.toml");
    let entry = LockFile::at(&lock).require().unwrap().entries.remove(0);
    let mut tuned = Outcome::new(&entry.statement(), Status::Tuned);
    (tuned.default_ms, tuned.entry) = (Some(11.527), Some(entry.into()));
    let statement = &split("q.sql", "q", "ALTER ROLE me PASSWORD 'hunter2'")[0];
    let mut refused = Outcome::new(statement, Status::Kept);
    refused.conclude(Status::Refused, Problem::new("q.sql:1: it writes", "leave it out"));
    [tuned, refused]
}

#[test]
fn a_change_stands_beside_its_figures_only_if_all_fit() {
    let (outcomes, elapsed) = (&outcomes(), Duration::from_secs(61));
    let shown = |width| as_text(&Results { outcomes, elapsed, ..Results::default() }, width);
    let wide = shown(usize::MAX);
    assert!(wide.contains("tuned    11.5 ms  0.66 ms     17.8x     5.07x  bitmap scan"), "{wide}");
    assert!(wide.contains("  it writes\n\n1 tuned, 1 refused in 1m 1s.\n"), "{wide}");
    assert!(wide.contains("The mean counts none as more than 10x."), "{wide}");
    let narrow = shown(80);
    assert!(narrow.contains("5.07x\n    bitmap scan"), "{narrow}");
    assert!(narrow.lines().take(5).all(|line| line.len() <= 80), "{narrow}");
}

#[test]
fn a_refusal_gives_its_next_step_and_advice_is_given_once() {
    let mut outcomes = outcomes();
    assert_eq!(notes(&outcomes[1], &[]), ["refused: q.sql:1: it writes\nnext:    leave it out"]);
    outcomes.iter_mut().for_each(|it| it.advice.push("ANALYZE t".into()));
    let run = Results { outcomes: &outcomes, ..Results::default() };
    assert_eq!(untested_advice(&run), ["untested advice: visits_deb66a1e, q: ANALYZE t"]);
}

#[test]
fn every_query_has_the_same_fields_and_none_a_password() {
    let document = as_json(Results { outcomes: &outcomes(), ..Results::default() });
    let [tuned, refused] = [0, 1].map(|at| document["queries"][at].as_object().unwrap());
    assert!(tuned.keys().eq(refused.keys()));
    assert_eq!(json!([tuned["speedup"], refused["speedup"]]), json!([17.826, null]));
    assert!(tuned["tuned_sql"].as_str().unwrap().contains("Set(enable_indexscan off)"));
    assert_eq!(refused["sql"], "ALTER ROLE me PASSWORD ***");
    assert_eq!(refused["reason"], "q.sql:1: it writes; leave it out");
}

#[test]
fn only_a_captured_statement_s_reason_is_redacted() {
    let shown = outcomes().map(|mut outcome| {
        outcome.conclude(Status::Failed, Problem::new("bad input: \"ann\"", "try 'Ann'"));
        let Outcome { reason, next, .. } = without_captured_values(&outcome);
        format!("{}; {}", reason.unwrap(), next.unwrap())
    });
    assert_eq!(shown, ["bad input: ?; try ?", "bad input: \"ann\"; try 'Ann'"]);
}

/// Its one statement has a hint that gains 1.46x, and a rewrite that gains 278.7x.
fn run_with_both_fixes() -> History {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../store/tests/fixtures");
    History::read(&fixtures.join("run-4")).unwrap()
}

#[test]
fn the_fixes_start_with_the_recommended_and_the_figures_are_of_the_fastest() {
    let mut outcome = run_with_both_fixes().statements.remove(0).outcome.unwrap();
    let query = |outcome: &Outcome| {
        let outcomes = std::slice::from_ref(outcome);
        as_json(Results { outcomes, ..Results::default() })["queries"][0].take()
    };
    let fixes = query(&outcome)["fixes"].take();
    assert_eq!(json!([fixes[0]["kinds"], fixes[1]["kinds"]]), json!([["rewrite"], ["steering"]]));
    let constraint = json!({"kind": "not_null", "table": "public.labels", "column": "parcel"});
    assert_eq!(fixes[0]["rests_on"], json!([constraint]));
    assert!(fixes[0]["diff"].as_str().unwrap().contains("\n+  AND NOT EXISTS"));

    outcome.entry.as_mut().unwrap().evidence.speedup = 270.0;
    outcome.rewritten.as_mut().unwrap().settings.insert("jit".into(), "off".into());
    let close = query(&outcome);
    let [steering, rewrite] = [0, 1].map(|at| &close["fixes"][at]);
    assert_eq!(
        json!([steering["kinds"], rewrite["kinds"]]),
        json!([["steering"], ["rewrite", "steering"]])
    );
    assert_eq!(close["tuned_sql"], rewrite["sql"]);
    for field in ["speedup", "speedup_at_least", "tuned_ms", "action", "change", "settings"] {
        assert!(close[field] == rewrite[field] && close[field] != steering[field], "{field}");
    }
}

#[test]
fn a_rewrite_whose_rows_were_not_compared_says_so_and_counts_for_nothing() {
    let mut history = run_with_both_fixes();
    let outcome = history.statements[0].outcome.as_mut().unwrap();
    let rewrite = outcome.rewritten.as_mut().unwrap();
    rewrite.evidence.row_check = RowCheck::NotCompared;
    rewrite.warnings.push(Warning::new(WarningCode::RowsNotCompared, "sample 2 timed out"));
    let outcomes = std::slice::from_ref(outcome);
    let printed = as_text(&Results { outcomes, ..Results::default() }, usize::MAX);
    let page = super::page(&history, Values::Hidden).as_markdown();
    for text in [&printed, &page] {
        assert!(text.contains("not all compared: sample 2 timed out"), "{text}");
        assert!(
            text.contains("1.46x faster (at least 1.18x) with no change of code, so it is rec")
        );
        assert!(
            text.contains("1.47x as a geometric") || text.contains("1.47x geometric"),
            "{text}"
        );
    }
}

#[test]
fn a_kept_statement_s_time_and_advice_are_shown() {
    let mut history = run_with_both_fixes();
    let outcome = history.statements[0].outcome.as_mut().unwrap();
    (outcome.status, outcome.entry, outcome.rewritten) = (Status::Kept, None, None);
    outcome.advice.push("the cause is in the view v".into());
    outcome.bottleneck = Some("92% in the scan of labels".into());
    let page = super::page(&history, Values::Hidden).as_markdown();
    let time = "#### Where the time goes\n\nThe default plan spends 92% in the scan of labels.";
    assert!(page.contains(time), "{page}");
    assert!(page.contains("#### Advice") && page.contains("the cause is in the view v"), "{page}");
}
