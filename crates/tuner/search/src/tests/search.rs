//! Who offered which plan, what the model expected of it, what ran, and why the search stopped.

use std::time::Duration;

use itertools::Itertools;
use planwright_plan::hint;
use planwright_scripted::Effect::{Fails, TakesMs};
use planwright_scripted::{Query, Scripted, Table, number};

use super::{assert_golden, shop};
use crate::search::{WorkloadState, search};

/// Searches for each named query in turn, as in one workload. Gives the last one's speed-up.
fn traced(golden: &str, mut server: Scripted, names: &[&str], locked: Option<&str>) -> f64 {
    let (trace, sink) = (server.trace.clone(), server.trace.clone());
    let mut state = WorkloadState::default();
    state.tracer = Some(Box::new(move |line| sink.line(line)));
    let locked = locked.map(|text| hint::parse(text).unwrap());
    let mut speedup = 1.0;
    for name in names {
        trace.line(format!("== {name}"));
        speedup = server.episode(name, |episode| {
            let found = search(episode, &mut state, locked.as_ref()).unwrap();
            let winner = &episode.trials()[found.winner];
            let (plan, variant) =
                (winner.planned.plan().fingerprint(), episode.variant(found.winner, false));
            trace.line(format!("winner at {}: {plan} with hint [{}]", trace.now(), variant.hint));
            for it in found.misestimates {
                let (relations, found) = (it.relations.join(" "), number(it.found));
                trace.line(format!("misestimate: {relations}: {} for {found}", it.expected));
            }
            found.advice.iter().for_each(|advice| trace.line(format!("advice: {advice}")));
            winner.result.ms().map_or(1.0, |ms| episode.default_ms() / ms)
        });
    }
    for (proposer, credit) in state.credits.iter().sorted_by_key(|it| it.0.name()) {
        trace.line(format!("{}: {credit:?}", proposer.name()));
    }
    assert_golden(&trace, &format!("search_{golden}"));
    speedup
}

/// The default loops over all pairs.
fn pair() -> Query {
    let a =
        Table::new("a", 300).indexed_key("k", |row| row).filter(|row, _| row < 200).estimated(1.0);
    Query::new("pair", [a, Table::new("b", 400).key("k", |row| row % 300)]).slowdown(10.0)
}

fn search_pair(golden: &str, query: Query, set_up: impl FnOnce(&mut Scripted)) -> f64 {
    let mut server = Scripted::new([query]);
    set_up(&mut server);
    traced(golden, server, &["pair"], None)
}

#[test]
fn true_counts_mend_a_misestimate_and_the_next_statement_learns_from_it() {
    let server = Scripted::new([shop("first"), shop("second")]);
    assert!(traced("misestimate", server, &["first", "second"], None) > 2.0);
}

#[test]
fn a_good_default_stays() {
    let tables =
        [Table::new("a", 300).key("k", |row| row), Table::new("b", 40).key("k", |row| row)];
    assert_eq!(search_pair("good_default", Query::new("pair", tables), |_| ()), 1.0);
}

#[test]
fn a_model_that_is_wrong_is_corrected_by_runs() {
    let query = pair().when("", TakesMs(900.0)).when("merge", TakesMs(400.0)).when("memo", Fails);
    assert!(search_pair("wrong_model", query, |_| ()) > 2.0);
}

#[test]
fn the_budget_and_the_time_each_stop_the_search() {
    let query = || pair().when("hash", TakesMs(18.0)).planning_ms(5.0);
    search_pair("out_of_budget", query(), |server| server.options.budget = 2);
    search_pair("out_of_time", query(), |server| server.options.time = Duration::from_millis(150));
}

#[test]
fn the_search_gives_up_when_every_plan_times_out() {
    let server = Scripted::new([shop("shop").when("", TakesMs(1e6))]);
    assert_eq!(traced("all_time_out", server, &["shop"], None), 1.0);
}

#[test]
fn close_plans_run_in_turns() {
    let query = pair()
        .when("", TakesMs(40.0))
        .when("loop(a, b)", TakesMs(200.0))
        .when("loop(b, a)", TakesMs(200.0));
    assert!(search_pair("close_plans", query.slowdown(100.0), |server| server.noise = 0.08) > 2.0);
}

#[test]
fn the_locked_plan_stays_beside_one_that_is_barely_faster() {
    let query = pair()
        .when("", TakesMs(20.0))
        .when("hash(b, a)", TakesMs(1.0))
        .when("merge(a, b)", TakesMs(1.04));
    let locked = Some("Leading((a b)) MergeJoin(a b)");
    assert!((19.0..19.5).contains(&traced("locked", Scripted::new([query]), &["pair"], locked)));
}

#[test]
fn of_equal_plans_the_one_that_bears_growth_wins() {
    let tables = [Table::new("a", 3).key("k", |row| row), Table::new("b", 2).key("k", |row| row)];
    let query = Query::new("pair", tables).slowdown(1e3).when("", TakesMs(30.0));
    let query = query.when("loop(b, a)", TakesMs(10.0)).when("hash(a, b)", TakesMs(10.2));
    assert!(search_pair("robust", query, |_| ()) > 2.9);
}

#[test]
fn the_search_gives_up_when_each_winner_harms_another_value() {
    let plans = ["hash(b, a)", "merge(a, b)", "merge(b, a)", "hash(a, b)", "[k]"];
    let harm = |query: Query, (at, plan)| query.when_given(2 + at, plan, Fails);
    let query = plans.into_iter().enumerate().fold(pair().parameter(&[1], &[2, 3, 4, 5, 6]), harm);
    search_pair("all_harmful", query, |server| server.trace.show_calls(false));
}

#[test]
fn new_leaders_draw_new_rounds_of_proposals() {
    let plans = [
        "hash(b, a)",
        "merge(a, b)",
        "hash(a, b)",
        "merge(b, a)",
        "hash(b, a[k])",
        "merge(a[k], b)",
        "merge(b, a[k])",
        "hash(a[k], b)",
        "loop(b, a[k])",
        "memo",
    ];
    let quicker = |query: Query, (at, plan)| query.when(plan, TakesMs(400.0 * 0.9_f64.powi(at)));
    let query = (1..).zip(plans).fold(pair().slowdown(0.01).when("", TakesMs(400.0)), quicker);
    assert!(search_pair("rounds", query, |server| server.trace.show_calls(false)) > 1.5);
}

#[test]
fn the_worst_misestimates_are_named() {
    let table =
        |(name, rows)| Table::new(name, 60).key("k", |row| row).filter(|_, _| true).estimated(rows);
    for (golden, estimates) in [("few", [20.0, 12.0, 60.0, 60.0]), ("many", [2.0, 12.0, 6.0, 1.0])]
    {
        let tables = ["a", "b", "c", "d"].into_iter().zip(estimates).map(table);
        let query = Query::new("pair", tables).slowdown(1e3);
        search_pair(&format!("{golden}_misestimates"), query, |server| server.options.budget = 1);
    }
}

#[test]
fn slow_planning_leaves_the_hint_longer() {
    for (golden, planning_ms, seconds) in [
        ("slow_planning", 120.0, 1800),
        ("slower_planning", 400.0, 1800),
        ("slow_planning_little_time", 150.0, 12),
    ] {
        let mut server = Scripted::new([shop("shop").slowdown(100.0).planning_ms(planning_ms)]);
        (server.options.budget, server.options.time) = (2, Duration::from_secs(seconds));
        assert!(traced(golden, server, &["shop"], None) > 2.0);
    }
}

#[test]
fn a_winner_that_harms_another_value_gives_way() {
    let query = pair().parameter(&[1], &[7]).when_given(7, "hash", TakesMs(90.0));
    assert!(search_pair("harmful_winner", query, |_| ()) > 2.0);
}

#[test]
fn a_join_of_many_tables_is_enumerated_greedily() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"];
    let table = |(at, name)| Table::new(name, 20 + 7 * at).key("k", |row| row % 20);
    let query = Query::new("wide", names.into_iter().enumerate().map(table));
    let mut server = Scripted::new([query.slowdown(1e-4).planning_ms(400.0)]);
    let settings = [
        ("geqo", "on"),
        ("geqo_threshold", "11"),
        ("geqo_seed", "0"),
        ("join_collapse_limit", "8"),
    ];
    server.abilities.settings.extend(settings.map(|(name, value)| (name.into(), value.into())));
    server.options.budget = 2;
    traced("wide", server, &["wide"], None);
}

#[test]
fn a_hint_that_changes_the_plan_but_not_its_time_is_taken_out() {
    let query = pair().when("", TakesMs(100.0)).when("hash", TakesMs(10.2));
    let mut server = Scripted::new([query.when("hash(b, a[k])", TakesMs(10.0))]);
    server.episode("pair", |episode| {
        let winner = search(episode, &mut WorkloadState::default(), None).unwrap().winner;
        let winner = &episode.trials()[winner];
        assert_eq!(winner.planned.action().hints(), 1, "{:?}", winner.planned.action());
        assert!(winner.result.ms() < Some(11.0));
    });
}
