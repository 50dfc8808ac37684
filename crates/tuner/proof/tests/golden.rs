//! Golden traces of the proof, on a scripted backend: verify, warm, race, verdict.

use planwright_model::backend::Variant;
use planwright_model::change::{Change, Definition, TableName};
use planwright_model::fix::Fix;
use planwright_plan::action::{ScanChoice, ScanMethod};
use planwright_plan::hint;
use planwright_proof::proof::{Proof, prove};
use planwright_scripted::Effect::{Fails, Returns, TakesMs};
use planwright_scripted::{Query, Scripted, Table};

/// Its default is a hash join of 100 ms, and the candidate a merge join.
fn query(candidate_ms: f64) -> Query {
    let tables =
        [Table::new("a", 200).key("k", |row| row), Table::new("b", 100).key("k", |row| row)];
    Query::new("q", tables).when("hash", TakesMs(100.0)).when("merge", TakesMs(candidate_ms))
}

/// Tells whether the candidate won, so that accepting a new trace cannot turn a verdict unseen.
fn wins(golden: &str, server: Scripted) -> bool {
    let action = hint::parse("Leading((a b)) MergeJoin(a b)").unwrap();
    fix_wins(golden, server, |steering| Fix { action, ..steering })
}

/// `fix` gets the one that changes nothing.
fn fix_wins(golden: &str, mut server: Scripted, fix: impl FnOnce(Fix) -> Fix) -> bool {
    let trace = server.trace.clone();
    let has_won = server.episode("q", |episode| {
        let fix = fix(Fix::steering(episode.statement, Default::default()));
        let Ok(planned) = episode.propose_fix("test", fix).unwrap() else { return false };
        let candidate = episode.run("test", planned).unwrap().unwrap();
        trace.line("proof");
        let proof = prove(episode, candidate);
        trace.line(match &proof {
            Ok(proof) => format!("the plan {}", proof.words()),
            Err(error) => format!("error: {error}"),
        });
        let Ok(Proof::Won(win)) = proof else { return false };
        trace.line(format!("rows compared: {:?}; values not judged: {:?}", win.rows, win.gap));
        true
    });
    trace.assert_golden(env!("CARGO_MANIFEST_DIR"), golden);
    has_won
}

fn noisy(query: Query, noise: f64) -> Scripted {
    let mut server = Scripted::new([query]);
    server.noise = noise;
    server
}

#[test]
fn a_faster_plan_with_the_same_rows_wins() {
    assert!(wins("win", noisy(query(20.0), 0.02)));
}

#[test]
fn a_tie_is_no_win() {
    assert!(!wins("tie", noisy(query(98.0), 0.01)));
}

#[test]
fn a_slower_plan_loses() {
    assert!(!wins("slower", Scripted::new([query(150.0)])));
}

#[test]
fn wrong_rows_end_the_proof_before_any_race() {
    assert!(!wins("wrong_rows", Scripted::new([query(20.0).when("merge", Returns(&["99"]))])));
}

#[test]
fn floats_may_differ_by_rounding_and_no_more() {
    let summing = |rows| query(20.0).when("hash", Returns(&["0.3"])).when("merge", Returns(rows));
    assert!(wins("floats_rounded", Scripted::new([summing(&["0.30000000000000004"])])));
    assert!(!wins("floats_different", Scripted::new([summing(&["0.3001"])])));
}

#[test]
fn a_default_that_times_out_leaves_the_rows_uncompared() {
    assert!(wins("default_times_out", Scripted::new([query(20.0).when("hash", TakesMs(1e6))])));
}

#[test]
fn a_plan_that_harms_another_value_loses() {
    let on = |samples: &[usize], probes: &[usize], effect| {
        Scripted::new([query(20.0).parameter(samples, probes).when_given(7, "merge", effect)])
    };
    assert!(!wins("harms_sample", on(&[1, 7], &[], TakesMs(180.0))));
    assert!(!wins("harms_probe", on(&[1], &[2, 7], TakesMs(180.0))));
    assert!(!wins("fails_on_probe", on(&[1], &[7], Fails)));
    assert!(!wins("wrong_rows_on_probe", on(&[1], &[7], Returns(&["1", "2"]))));
    assert!(wins("spares_other_values", on(&[1, 7], &[2], TakesMs(50.0))));
}

#[test]
fn noise_lengthens_a_race_and_makes_no_win() {
    assert!(wins("noisy_win", noisy(query(70.0), 0.35)));
    assert!(!wins("noisy_tie", noisy(query(100.0), 0.35)));
}

#[test]
fn a_race_that_runs_out_of_time_is_no_win() {
    let mut server = Scripted::new([query(20.0)]);
    server.options.time = std::time::Duration::from_secs(1);
    assert!(!wins("out_of_time", server));
}

#[test]
fn another_text_is_checked_compared_and_raced() {
    let rewrite = |rows| Query::new("r", [Table::new("c", rows)]).when("", TakesMs(10.0));
    let races = |golden, rewrite: Query, is_declared: bool| {
        let sql = rewrite.statement().sql;
        let server = Scripted::new([query(20.0)].into_iter().chain(is_declared.then_some(rewrite)));
        fix_wins(golden, server, |fix| Fix { sql, ..fix })
    };
    assert!(races("rewrite_wins", rewrite(100), true));
    assert!(!races("rewrite_wrong_rows", rewrite(101), true));
    assert!(!races("rewrite_refused", rewrite(100), false));
}

fn analyze() -> Vec<Change> {
    let table = TableName { schema: "s".to_owned(), name: "a".to_owned() };
    vec![Change::named(Definition::Analyze { table })]
}

#[test]
fn a_proposer_cannot_ask_for_a_change() {
    let server = Scripted::new([query(20.0)]);
    assert!(!fix_wins("change_declined", server, |fix| Fix { changes: analyze(), ..fix }));
}

#[test]
fn a_change_is_raced_against_the_statement_without_it() {
    let mut server = Scripted::new([query(20.0).when("after ANALYZE", TakesMs(10.0))]);
    let trace = server.trace.clone();
    let proof = server.episode("q", |episode| {
        let fix =
            Fix { changes: analyze(), ..Fix::steering(episode.statement, Default::default()) };
        let variant = Variant { changes: analyze(), ..Variant::as_written(episode.statement) };
        let trial = episode.enter(fix, None, &variant, 10.0).unwrap();
        prove(episode, trial).unwrap()
    });
    trace.assert_golden(env!("CARGO_MANIFEST_DIR"), "change_wins");
    assert!(matches!(proof, Proof::Won(_)));
}

/// What is credited for a plan with another join, which is the costlier change, and another scan.
fn credited(quick_plans: &[&'static str]) -> String {
    let tables = [
        Table::new("a", 200).indexed_key("k", |row| row),
        Table::new("b", 100).key("k", |row| row),
    ];
    let slow = Query::new("q", tables).when("", TakesMs(100.0));
    let query = quick_plans.iter().fold(slow, |query, plan| query.when(plan, TakesMs(10.0)));
    Scripted::new([query]).episode("q", |episode| {
        episode.observe(0).unwrap();
        let mut action = hint::parse("Leading((a b)) MergeJoin(a b)").unwrap();
        let (relation, force) = ("a".to_owned(), Some(ScanMethod::Index));
        action.scans.push(ScanChoice { relation, force, ..ScanChoice::default() });
        let planned = episode.propose("test", &action).unwrap().unwrap();
        let winner = episode.run("test", planned).unwrap().unwrap();
        let Proof::Won(win) = prove(episode, winner).unwrap() else { panic!("it lost") };
        win.entry(episode, winner, Default::default()).unwrap().change
    })
}

#[test]
fn a_change_is_credited_only_if_the_gain_is_lost_without_it() {
    assert_eq!(credited(&["merge"]), "merge join instead of a hash join over a, b");
    assert_eq!(credited(&["a[k]"]), "index scan on k instead of a sequential scan for a");
    assert_eq!(credited(&["merge", "a[k]"]), "2 changes to the scans and joins together");
}
