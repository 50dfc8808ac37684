//! Which rewrites run, what is proven, and what becomes of steering beside them.

use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::WarningCode;
use planwright_model::backend::{BackendError, Environment, Session};
use planwright_model::fix::Kinds;
use planwright_model::rewrite::{Rewrite, Step};
use planwright_rewrite::{Candidate, Sizes};
use planwright_scripted::Effect::{Fails, Returns, TakesMs};
use planwright_scripted::{Query, Scripted, Table, number};
use planwright_store::{Entry, Outcome, RowCheck, Status, ValueCheck};

use super::assert_golden;
use crate::driven::Proposers;
use crate::fixes::{Finder, Locked};
use crate::rewrites::Rules;

/// Each text is reached from an earlier one, or from the statement "q", by the rule of its name.
#[derive(Default)]
struct Declared(Vec<(&'static str, Query, f64)>);

impl Declared {
    fn with(mut self, from: &'static str, query: Query, promise: f64) -> Declared {
        self.0.push((from, query, promise));
        self
    }
}

impl Rules for Declared {
    fn original(&self) -> Candidate {
        let rewrite = Rewrite { sql: String::new(), steps: Vec::new(), rests_on: Vec::new() };
        Candidate { rewrite, promise: 1.0 }
    }

    fn expand(
        &self,
        _: &mut dyn Session,
        _: &mut dyn Sizes,
        from: &Candidate,
    ) -> Result<Vec<Candidate>, BackendError> {
        let last = from.rewrite.steps.last().map_or("q", |step| &step.rule);
        let next = self.0.iter().filter(|it| it.0 == last).map(|(_, query, promise)| {
            let (statement, mut next) = (query.statement(), from.clone());
            let (change, why_valid) = Default::default();
            next.rewrite.steps.push(Step { rule: statement.name, change, why_valid, orm: None });
            (next.rewrite.sql, next.promise) = (statement.sql, from.promise * promise);
            next
        });
        Ok(next.collect())
    }

    fn finish(&self, _: &mut dyn Session, it: &Candidate) -> Result<Option<Rewrite>, BackendError> {
        Ok(Some(it.rewrite.clone()))
    }
}

/// Its default is a hash join, and steering can make it a merge join.
fn joined(name: &'static str, tables: [&'static str; 2], [hash_ms, merge_ms]: [f64; 2]) -> Query {
    let [a, b] = tables;
    let tables = [Table::new(a, 400).key("k", |row| row), Table::new(b, 100).key("k", |row| row)];
    let query = Query::new(name, tables).slowdown(20.0 * hash_ms.min(1e4));
    query.when("", TakesMs(hash_ms)).when("merge", TakesMs(merge_ms))
}

fn statement(times_ms: [f64; 2]) -> Query {
    joined("q", ["a", "b"], times_ms)
}

/// It gives the statement's rows, and has one plan.
fn text(name: &'static str, ms: f64) -> Query {
    Query::new(name, [Table::new(name, 100)]).when("", TakesMs(ms))
}

struct Case {
    statement: Query,
    rules: Declared,
    kinds: Kinds,
    turn: Duration,
    locked: Option<Entry>,
}

fn case(statement: Query, rules: Declared) -> Case {
    Case { statement, rules, kinds: Kinds::OWN, turn: Duration::from_secs(600), locked: None }
}

impl Case {
    fn tune(self, golden: &str) -> Outcome {
        let mut outcome = Outcome::new(&self.statement.statement(), Status::Kept);
        let texts = self.rules.0.iter().map(|it| it.1.clone());
        let mut server = Scripted::new(texts.chain([self.statement]));
        server.options.fixes = self.kinds;
        let mut trace = server.trace.clone();
        trace.show_calls(false);
        server.episode("q", |episode| {
            episode.deadlines.turn = Some(episode.options.clock.now() + self.turn);
            let finder = Finder {
                proposers: &mut Proposers::new(None),
                locked: Locked { steering: None, rewrite: self.locked.as_ref() },
                environment: Environment::default(),
                equal_share: self.turn,
                outcome: &mut outcome,
            };
            finder.find_with(episode, Ok(&self.rules)).unwrap();
            outcome.plans = episode.plans() as u32;
            outcome.executions = episode.session.executions() + episode.nested_executions();
        });
        planwright_proof::Watcher::finished(&mut trace, &outcome, false);
        if let Some(fix) = &outcome.rewritten {
            let speedup = number(fix.evidence.speedup);
            trace.line(format!("  {speedup}x by {} with [{}]", rules_of(&outcome), fix.hint));
        }
        assert_golden(&trace, &format!("rewrites_{golden}"));
        outcome
    }
}

fn rules_of(outcome: &Outcome) -> String {
    let rewrite = outcome.rewritten.iter().flat_map(|fix| &fix.rewrite);
    rewrite.flat_map(|it| &it.steps).map(|step| &step.rule).join(" ")
}

fn warning(outcome: &Outcome, code: WarningCode) -> String {
    outcome.warnings.iter().filter(|it| it.code == code).map(|it| &it.message).join("\n")
}

#[test]
fn a_step_that_only_enables_another_is_taken_and_steering_is_kept_beside_them() {
    let rules = Declared::default()
        .with("q", text("inline", 300.0), 1.0)
        .with("inline", text("push", 10.0), 5.0)
        .with("push", text("idle", 9.9), 1.5)
        .with("q", text("loser", 900.0), 3.0);
    let outcome = case(statement([200.0, 50.0]), rules).tune("composed");
    assert_eq!(rules_of(&outcome), "inline push");
    assert_eq!(outcome.entry.unwrap().evidence.speedup, 4.0);
}

#[test]
fn a_rewrite_that_is_barely_faster_than_steering_is_dropped() {
    let rules = Declared::default().with("q", text("close", 19.0), 2.0);
    let outcome = case(statement([200.0, 20.0]), rules).tune("barely_faster");
    assert!(outcome.entry.is_some() && outcome.rewritten.is_none());
}

#[test]
fn a_rewrite_keeps_a_hint_only_if_that_adds_a_tenth() {
    let hint = |golden, kinds, merge_ms| {
        let rules = Declared::default().with("q", joined("r", ["c", "d"], [50.0, merge_ms]), 2.0);
        let outcome = Case { kinds, ..case(statement([200.0, 200.0]), rules) }.tune(golden);
        outcome.rewritten.unwrap().hint
    };
    assert_ne!(hint("steered", Kinds::OWN, 10.0), "");
    assert_eq!(hint("barely_steered", Kinds::OWN, 46.5), "");
    assert_eq!(hint("without_steering", Kinds { rewrite: true, ..Kinds::NONE }, 10.0), "");
}

#[test]
fn wrong_rows_are_reported_as_a_bug_and_the_next_best_is_proven() {
    let rules = Declared::default().with("q", text("sound", 30.0), 9.0).with(
        "q",
        text("wrong", 5.0).when("", Returns(&["99"])),
        2.0,
    );
    let outcome = case(statement([200.0, 200.0]), rules).tune("wrong_rows");
    assert_eq!(rules_of(&outcome), "sound");
    assert!(
        warning(&outcome, WarningCode::RewriteDiffers).contains("by wrong returned other rows")
    );
}

#[test]
fn a_rewrite_must_give_the_rows_of_each_probe() {
    let tune = |golden, on_default, on_rewrite| {
        let probed = |query: Query, effect| query.parameter(&[1], &[7]).when_given(7, "", effect);
        let rules = Declared::default().with("q", probed(text("r", 10.0), on_rewrite), 2.0);
        let kinds = Kinds { rewrite: true, ..Kinds::NONE };
        let case = case(probed(statement([200.0, 200.0]), on_default), rules);
        Case { kinds, ..case }.tune(golden).rewritten.map(|it| it.evidence.other_parameters)
    };
    let quick = TakesMs(10.0);
    assert_eq!(tune("probe_same", TakesMs(200.0), quick), Some(ValueCheck::Unharmed));
    assert_eq!(tune("probe_uncompared", TakesMs(1e6), quick), Some(ValueCheck::NotJudged));
    assert_eq!(tune("probe_differs", TakesMs(200.0), Returns(&["99"])), None);
    assert_eq!(tune("probe_fails", TakesMs(200.0), Fails), None);
}

#[test]
fn where_the_default_times_out_a_steered_plan_gives_the_rows() {
    let tune = |golden, merge_ms, rewrite| {
        case(statement([1e6, merge_ms]), Declared::default().with("q", rewrite, 2.0)).tune(golden)
    };
    for (golden, merge_ms, words) in [
        ("timeout_matched", 900.0, "a steered plan of the original text gave the same rows"),
        ("timeout_alone", 1e6, "only its rules' conditions"),
    ] {
        let outcome = tune(golden, merge_ms, text("r", 10.0));
        assert!(warning(&outcome, WarningCode::RowsNotCompared).contains(words));
        let evidence = outcome.rewritten.unwrap().evidence;
        assert!(evidence.row_check == RowCheck::NotCompared && evidence.speedup_is_lower_bound);
    }
    let outcome = tune("timeout_differs", 900.0, text("r", 10.0).when("", Returns(&["99"])));
    assert!(outcome.rewritten.is_none() && outcome.entry.is_some());
    assert_ne!(warning(&outcome, WarningCode::RewriteDiffers), "");
}

#[test]
fn the_locked_rewrite_runs_first_and_stays_beside_one_that_is_barely_faster() {
    let rules =
        |ms| Declared::default().with("q", text("old", 20.0), 1.0).with("q", text("new", ms), 9.0);
    let kinds = Kinds { rewrite: true, ..Kinds::NONE };
    let tune = |golden, ms, locked| {
        Case { kinds, locked, ..case(statement([200.0, 200.0]), rules(ms)) }.tune(golden)
    };
    let locked = tune("before_locking", 90.0, None).rewritten.map(|it| *it);
    assert_eq!(rules_of(&tune("locked", 19.5, locked.clone())), "old");
    assert_eq!(rules_of(&tune("locked_beaten", 10.0, locked)), "new");
}

#[test]
fn a_short_turn_proves_a_large_gain_and_leaves_a_small_one() {
    let tune = |golden, ms| {
        let rules = Declared::default().with("q", text("r", ms), 2.0);
        let turn = Duration::from_secs(15);
        Case { turn, ..case(statement([2000.0, 2000.0]), rules) }.tune(golden)
    };
    assert_eq!(tune("short_turn", 50.0).status, Status::Tuned);
    let outcome = tune("short_turn_small_gain", 1700.0);
    assert_eq!(outcome.status, Status::Kept);
    assert!(warning(&outcome, WarningCode::OutOfTime).contains("no time to prove a small one"));
}

#[test]
fn a_slow_rewrite_of_a_default_that_times_out_is_proven_even_in_a_short_turn() {
    let rules = Declared::default().with("q", text("r", 5000.0), 2.0);
    let turn = Duration::from_secs(5);
    let outcome = Case { turn, ..case(statement([1e6, 1e6]), rules) }.tune("short_turn_timeout");
    assert_eq!(rules_of(&outcome), "r");
}

#[test]
fn one_sure_gain_runs_before_a_long_chain_of_guesses() {
    let chain = ["q", "g1", "g2", "g3", "g4", "g5"].into_iter().tuple_windows();
    let rules =
        chain.fold(Declared::default(), |it, (from, to)| it.with(from, text(to, 3000.0), 2.0));
    let case = case(statement([2000.0, 2000.0]), rules.with("q", text("sure", 50.0), 10.0));
    let outcome = Case { turn: Duration::from_secs(5), ..case }.tune("sure_gain");
    assert_eq!(rules_of(&outcome), "sure");
}
