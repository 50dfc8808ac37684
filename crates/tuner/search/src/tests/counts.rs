//! The rows that each join is found to give, with their errors.

use std::time::Duration;

use itertools::Itertools;
use planwright_model::facts::{Attachment, AttachmentKind, JoinFacts};
use planwright_plan::enumerate::Set;
use planwright_plan::hint;
use planwright_proof::episode::DEFAULT;
use planwright_scripted::{Query, Scripted, Table, Trace, number};

use super::{assert_golden, counts, shop};
use crate::counts::{Counts, SharedCounts};

fn show(trace: &Trace, counts: &mut Counts, sets: impl IntoIterator<Item = Set>) {
    for set in sets {
        let (count, names) = (counts.of(set), counts.query.names(set).join(" "));
        let known = if count.is_known() { "" } else { ", not known" };
        trace.line(format!(
            "{names}: {} ±{}{known}",
            number(count.rows),
            number(count.log_std_error)
        ));
    }
}

/// The joins of neighbouring tables.
fn chains(tables: usize) -> impl Iterator<Item = Set> {
    (1..=tables).flat_map(move |len| (0..=tables - len).map(move |at| (at..at + len).collect()))
}

#[test]
fn from_keys_guesses_and_runs() {
    let mut server = Scripted::new([
        shop("shop"),
        shop("quick").slowdown(0.1),
        shop("brief").slowdown(0.01).planning_ms(0.5),
    ]);
    let trace = server.trace.clone();
    let anti_join = |facts: &mut JoinFacts| {
        let (relations, needs) = ([3].into(), [2].into());
        facts.attachments.push(Attachment { kind: AttachmentKind::Anti, relations, needs });
    };
    type Change = fn(&mut JoinFacts);
    let cases: [(&str, &str, Change); 5] = [
        ("all keys", "shop", |_| ()),
        ("a condition on orders and items", "shop", |facts| facts.conditions.push([1, 2].into())),
        ("an anti join with products", "shop", anti_join),
        ("a statement that just pays for reading keys", "quick", |_| ()),
        ("one that does not, with the anti join", "brief", anti_join),
    ];
    for (title, name, change) in cases {
        trace.line(format!("== {title}"));
        server.episode(name, |episode| {
            show(&trace, &mut counts(episode, &mut SharedCounts::default(), change), chains(4));
        });
    }
    trace.line("== no keys, but a run");
    server.episode("brief", |episode| {
        let shared = &mut SharedCounts::default();
        let counts = &mut counts(episode, shared, |_| ());
        counts.learn(episode.observe(DEFAULT).unwrap().unwrap());
        show(&trace, counts, chains(4));
    });
    trace.line("== time for samples alone");
    server.episode("shop", |episode| {
        episode.deadlines.search = episode.options.clock.now() + Duration::from_micros(900);
        show(&trace, &mut counts(episode, &mut SharedCounts::default(), |_| ()), chains(4));
    });
    assert_golden(&trace, "counts_shop");
}

#[test]
fn an_empty_join_leaves_a_small_selectivity() {
    let tables = [
        Table::new("a", 100).key("x", |row| row + 50),
        Table::new("b", 100).key("x", |row| row).key("y", |row| row),
        Table::new("c", 5).key("y", |row| row),
    ];
    let mut server = Scripted::new([Query::new("empty", tables)]);
    let trace = server.trace.clone();
    server.episode("empty", |episode| {
        let shared = &mut SharedCounts::default();
        let counts = &mut counts(episode, shared, |_| ());
        let action = hint::parse("Leading((a (b c))) HashJoin(b c) HashJoin(a b c)").unwrap();
        let planned = episode.propose("test", &action).unwrap().unwrap();
        let trial = episode.run("test", planned).unwrap().unwrap();
        counts.learn(episode.observe(trial).unwrap().unwrap());
        show(&trace, counts, chains(3));
    });
    assert_golden(&trace, "counts_empty");
}

/// Each table multiplies the rows, so that joins must be sampled.
#[test]
fn large_joins_are_sampled_and_counted_again() {
    let hub = Table::new("hub", 900)
        .key("a", |row| row % 41)
        .key("b", |row| row * row % 43)
        .key("c", |row| row % 47)
        .key("d", |row| row / 20)
        .key("e", |row| row % 53);
    let tables = [
        Table::new("x", 300).key("x", |row| row).filter(|row, _| row % 30 == 0),
        Table::new("a", 500).key("a", |row| row % 41).key("x", |row| row * row % 301),
        hub,
        Table::new("b", 400).key("b", |row| row % 43).key("y", |row| row * 7 % 311),
        Table::new("y", 300).key("y", |row| row).filter(|row, _| row < 3),
        Table::new("c", 200).key("c", |row| row % 47),
        Table::new("d", 90).key("d", |row| row % 45),
        Table::new("e", 60).key("e", |row| row % 53),
        Table::new("f", 10).key("e", |row| row),
    ];
    let mut server = Scripted::new([Query::new("star", tables).slowdown(10.0)]);
    let trace = server.trace.clone();
    server.episode("star", |episode| {
        let shared = &mut SharedCounts::default();
        let counts = &mut counts(episode, shared, |_| ());
        let sets = (1..1 << 9).map(Set).filter(|&set| counts.query.links.is_connected(set));
        let sets = sets
            .filter(|set| set.has(1) && set.has(3))
            .sorted_by_key(|set| set.len())
            .collect_vec();
        show(&trace, counts, sets.iter().copied());
        for order in [[2, 1, 3, 5, 0, 4], [2, 3, 6, 1, 4, 0]] {
            let joins = (1..order.len())
                .map(|at| (order[..at].iter().copied().collect(), Set::of(order[at])));
            let joins: Vec<(Set, Set)> = joins.collect();
            trace.line(format!("== counted again; changed: {}", counts.recount(joins.clone())));
            show(&trace, counts, joins.into_iter().map(|(a, b)| a | b));
        }
    });
    trace.line("== from samples of the tables");
    server.episode("star", |episode| {
        episode.deadlines.search = episode.options.clock.now() + Duration::from_micros(1500);
        let shared = &mut SharedCounts::default();
        let counts = &mut counts(episode, shared, |_| ());
        show(&trace, counts, chains(5));
        for set in chains(5).filter(|set| set.len() > 1) {
            let first: Set = set.iter().take(1).collect();
            trace.line(format!(
                "counted again; changed: {}",
                counts.recount([(set - first, first)])
            ));
            show(&trace, counts, [set]);
        }
    });
    assert_golden(&trace, "counts_sampled");
}
