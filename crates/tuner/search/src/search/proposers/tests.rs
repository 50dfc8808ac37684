//! Golden traces of what the proposers offer, and of the enumeration's costs.

use std::rc::Rc;

use planwright_model::fix::Fix;
use planwright_plan::enumerate::{self, Joiner, Set};
use planwright_plan::graph::JoinGraph;
use planwright_plan::hint;
use planwright_proof::episode::DEFAULT;
use planwright_scripted::{Query, Scripted, Table, number};
use rand::SeedableRng;

use super::paths::PathBuilder;
use super::*;
use crate::counts::{QueryGraph, SharedCounts};
use crate::tests::{assert_golden, counts, shop};

/// Traces the hints that the proposer offers once each of the `winners` has won, in each context
/// that `vary` passes to its callback.
fn offers(
    golden: &str,
    mut server: Scripted,
    proposer: Proposer,
    winners: &[&str],
    vary: impl FnOnce(Context, &mut dyn FnMut(&str, &mut Context)),
) {
    let trace = server.trace.clone();
    trace.show_calls(false);
    server.episode("shop", |episode| {
        let (shared, mut won) = (&mut SharedCounts::default(), Winners::default());
        let counts = &mut counts(episode, shared, |_| ());
        for hint in winners {
            let planned = episode.propose("test", &hint::parse(hint).unwrap()).unwrap().unwrap();
            won.add(&counts.query.graph, &planned);
        }
        let leader = &episode.trials()[DEFAULT].planned;
        let context = Context {
            analysis: episode.analysis(),
            abilities: episode.abilities(),
            leader,
            cost: &PlanCost::of(leader.plan(), counts, 1.0),
            leader_ms: episode.default_ms(),
            prices: counts.query.facts.prices,
            counts,
            winners: &won,
            rng: &mut StdRng::seed_from_u64(0),
            is_first: false,
            needs_genetic: false,
            allow_parallel: false,
        };
        vary(context, &mut |title, context| {
            trace.line(format!("== {title}"));
            let actions = propose(proposer, context).into_iter();
            for action in actions.filter(|action| context.abilities.allow(action)) {
                let fix = Fix::steering(episode.statement, action);
                let steered = episode.session.steering().steer(&fix, &context.analysis.graph);
                trace.line(steered.map_or_else(|problem| problem.cause, |variant| variant.hint));
            }
        });
    });
    assert_golden(&trace, &format!("proposals_{golden}"));
}

#[test]
fn similar_offers_the_latest_winners() {
    let winners = [
        "Leading((((products items) orders) customers))",
        "Leading((((items products) orders) customers))",
        "Leading((((items orders) products) customers))",
        "Leading((((orders items) customers) products))",
        "Leading((((orders customers) items) products))",
    ];
    let server = Scripted::new([shop("shop")]);
    offers("similar", server, Proposer::Similar, &winners, |mut it, show| {
        show("five won", &mut it)
    });
}

#[test]
fn enumerated_takes_the_blocks_in_turns() {
    offers("blocks", Scripted::new([shop("shop")]), Proposer::Enumerated, &[], |context, show| {
        let mut graph = context.analysis.graph.clone();
        graph.relations[2..].iter_mut().for_each(|relation| relation.block = 1);
        graph.edges.remove(&(1, 2));
        let analysis = &Analysis { graph: graph.clone(), ..context.analysis.clone() };
        let Context { counts, rng, .. } = context;
        counts.query = Rc::new(QueryGraph::new(graph, counts.query.facts.clone()));
        show("two blocks", &mut Context { analysis, counts, rng, ..context });
    });
}

#[test]
fn edits_try_a_few_of_many_indexes() {
    let keys = ["a", "b", "c", "d", "e", "f", "g"];
    let table =
        keys.into_iter().fold(Table::new("t", 50), |it, key| it.indexed_key(key, |row| row));
    let server = Scripted::new([Query::new("shop", [table])]);
    offers("edits", server, Proposer::Edit, &[], |mut it, show| show("seven indexes", &mut it));
}

#[test]
fn perturbed_draws_estimates_and_settings() {
    let server = Scripted::new([shop("shop")]);
    offers("perturbed", server, Proposer::Perturbed, &[], |mut it, show| show("seed 0", &mut it));
}

#[test]
fn settings_widen_the_planners_search_if_there_is_time() {
    let server = || {
        let mut server = Scripted::new([shop("shop").planning_ms(0.01)]);
        let settings = [
            ("geqo", "on"),
            ("geqo_threshold", "4"),
            ("geqo_effort", "5"),
            ("random_page_cost", "4"),
            ("join_collapse_limit", "3"),
        ];
        server.abilities.settings = settings.map(|(name, to)| (name.into(), to.into())).into();
        server
    };
    offers("settings", server(), Proposer::Settings, &[], |context, show| {
        let analyses = [0, 120].map(|relations| {
            let mut graph = JoinGraph::default();
            (0..relations).for_each(|at| _ = graph.add(&format!("t{at}"), 0, None, None));
            Analysis { graph, ..context.analysis.clone() }
        });
        let Context { counts, rng, .. } = context;
        let mut context = Context { counts, rng, is_first: true, ..context };
        for leader_ms in [0.03, 0.05] {
            context.leader_ms = leader_ms;
            show(&format!("the leader takes {leader_ms} ms"), &mut context);
        }
        for analysis in &analyses {
            context.analysis = analysis;
            show(&format!("{} relations", analysis.graph.relations.len()), &mut context);
        }
    });
}

#[test]
fn the_enumeration_keeps_the_cheapest_paths() {
    let rare = Table::new("rare", 4000).key("k", |row| row).indexed_filter(|row, _| row < 5);
    let tables = [
        rare,
        Table::new("b", 9000).key("k", |row| row),
        Table::new("c", 9500).key("k", |row| row),
    ];
    let mut server = Scripted::new([Query::new("large", tables)]);
    let trace = server.trace.clone();
    server.episode("large", |episode| {
        episode.deadlines.search = episode.options.clock.now();
        let shared = &mut SharedCounts::default();
        let counts = &mut counts(episode, shared, |_| ());
        let (query, prices) = (counts.query.clone(), counts.query.facts.prices);
        let mut builder =
            PathBuilder { counts, query, prices, block: Set::EMPTY, finalists: 3, jitter: 0 };
        for block in [0b001, 0b011, 0b110, 0b111].map(Set) {
            builder.block = block;
            let paths = enumerate::greedy(&mut builder, block, None).unwrap();
            let (names, rank) =
                (builder.query.names(block).join(" "), number(builder.rank(&paths)));
            let costs: Vec<String> = paths.paths.iter().map(|path| number(path.ms)).collect();
            trace.line(format!("{names}: {} ms, ranked at {rank}", costs.join(", ")));
        }
    });
    assert_golden(&trace, "proposals_paths");
}
