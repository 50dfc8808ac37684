//! The work that the cost model finds in each kind of plan.

use planwright_model::work::Prices;
use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::tree::{Kind, Node, Plan, Step};
use planwright_scripted::{Scripted, Trace, node, number};

use super::{assert_golden, counts, plan, shop};
use crate::cost::PlanCost;
use crate::cost::operators::{Lookups, entries_found};
use crate::counts::{Counts, SharedCounts};

const HASHES: &str = "Leading(((orders (items products)) customers)) Set(enable_nestloop off)";
const MERGES: &str = "Leading(((products items) (orders customers))) Set(enable_nestloop off) Set(enable_hashjoin off)";
const LOOKUPS: &str = "Leading((((products items) orders) customers)) Set(random_page_cost 0.01)";

fn show(trace: &Trace, title: &str, plan: &Plan, counts: &mut Counts, growth: f64) {
    let (cost, prices): (_, Prices) =
        (PlanCost::of(plan, counts, growth), counts.query.facts.prices);
    trace.line(format!("== {title} takes {} ms", number(cost.ms(&prices))));
    for term in &cost.terms {
        let (amount, error) = (number(term.amount), number(term.log_std_error));
        let relations = counts.query.names(term.operator.relations).join(" ");
        trace.line(format!("{:?} {amount} ±{error} ({relations})", term.work));
    }
}

#[test]
fn joins() {
    let mut server = Scripted::new([shop("shop")]);
    let trace = server.trace.clone();
    server.episode("shop", |episode| {
        let shared = &mut SharedCounts::default();
        let counts = &mut counts(episode, shared, |_| ());
        let by_order = "Leading((((customers orders) items) products)) Set(random_page_cost 0.01)";
        for (hint, growth) in
            [("", 1.0), (HASHES, 100.0), (MERGES, 10.0), (LOOKUPS, 1.0), (by_order, 1.0)]
        {
            let plan = plan(episode, hint);
            show(
                &trace,
                &format!("at {growth} times the rows, {}", plan.fingerprint()),
                &plan,
                counts,
                growth,
            );
        }
        trace.line("== the index entries that 20 lookups of items by product find");
        for rows in [7.0, 15.0] {
            let entries = entries_found(counts, 2, Some(2), Lookups { count: 20.0, rows });
            trace.line(format!("{} if {rows} pass the filter", number(entries)));
        }
    });
    assert_golden(&trace, "cost_joins");
}

#[test]
fn scans_and_other_steps() {
    let mut server = Scripted::new([shop("shop")]);
    let trace = server.trace.clone();
    let scan = |id, method, index: Option<&str>, terms| {
        let indexes = index.iter().map(|it| it.to_string()).collect();
        let mut scan = node(Kind::Scan { method, indexes }, Step::Stream, 100.0, vec![]);
        (scan.relation, scan.properties.seeks, scan.properties.filter_terms) =
            (id, index.is_some(), terms);
        scan
    };
    let items = |method, index, terms| scan(Some(2), method, index, terms);
    let whole = || items(ScanMethod::Seq, None, 3);
    let step = |step, rows, input| node(Kind::Other, step, rows, vec![input]);
    let limit = |rows, input| node(Kind::Limit, Step::Stream, rows, vec![input]);
    let merged = vec![scan(Some(3), ScanMethod::Index, None, 1), items(ScanMethod::Index, None, 1)];
    let unindexed = items(ScanMethod::Index, Some("unknown"), 1);
    let roots = [
        ("a filter of three terms", whole()),
        ("an index that is not known", unindexed.clone()),
        ("a table that is not known", scan(None, ScanMethod::Seq, None, 0)),
        (
            "a merge of two index scans",
            node(Kind::Join(JoinMethod::Merge), Step::Stream, 50.0, merged),
        ),
        ("a limit", limit(50.0, whole())),
        ("a small limit on a bitmap scan", limit(1.0, items(ScanMethod::Bitmap, Some("order"), 1))),
        ("a limit on a sort", limit(10.0, step(Step::Sort, 100.0, whole()))),
        ("groups", step(Step::Aggregate, 20.0, whole())),
        ("two workers", node(Kind::Gather { workers: 2 }, Step::Stream, 100.0, vec![whole()])),
        ("a subquery", Node { subplans: vec![scan(Some(3), ScanMethod::Seq, None, 1)], ..whole() }),
    ];
    server.episode("shop", |episode| {
        let shared = &mut SharedCounts::default();
        let (default, counts) = (plan(episode, ""), &mut counts(episode, shared, |_| ()));
        for (title, root) in roots {
            show(&trace, title, &Plan { root, ..default.clone() }, counts, 1.0);
        }
    });
    assert_golden(&trace, "cost_steps");
}
