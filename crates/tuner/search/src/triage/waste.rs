//! Estimates the share of a plan's work that a better plan would not do.
//!
//! It goes by counted rows alone, so that two runs give the same estimate.

use planwright_plan::action::ScanMethod;
use planwright_plan::tree::{Kind, Node, Plan, Step};
use planwright_proof::options::MIN_DIFFERENCE_MS;

// The values are guesses.

/// Counts do not show every gain, such as a cheaper join method or less planning.
const MIN_WASTE: f64 = 0.1;
/// Compiling seldom pays for itself.
const JIT_WASTE: f64 = 0.5;
/// The share of the work that is needed in a node that spills, below a misestimate, and in a
/// subquery that runs many times.
const SPILL_NEEDED: f64 = 0.5;
const MISESTIMATE_NEEDED: f64 = 0.5;
const REPEATED_NEEDED: f64 = 0.25;
/// An estimate this many times too low misleads the planner.
const MISESTIMATE: f64 = 10.0;
const MANY_LOOPS: f64 = 20.0;
/// The rows that a whole table's scan discards mostly call for an index, which no hint or rewrite adds.
const WITHOUT_INDEX: f64 = 0.3;
/// A quicker statement that wastes next to nothing is not searched.
const QUICK_MS: f64 = 1.0;

/// The share of its time that steering or a rewrite may save.
pub(super) fn to_gain(plan: &Plan) -> f64 {
    wasted(plan, WITHOUT_INDEX).max(if plan.jit { JIT_WASTE } else { MIN_WASTE })
}

/// Whether no saving could be told from noise.
pub(super) fn is_too_quick(plan: &Plan, run_ms: f64) -> bool {
    plan.root.observed.is_some()
        && run_ms < QUICK_MS
        && run_ms * wasted(plan, 1.0) < MIN_DIFFERENCE_MS
}

/// `of_full_scans` is how much the rows count that a table's one full scan discards.
fn wasted(plan: &Plan, of_full_scans: f64) -> f64 {
    let (mut all, mut wasted) = (0.0, 0.0);
    // Each node comes with the share of its rows that the result needs.
    let mut pending = vec![(&plan.root, 1.0)];
    while let Some((node, mut needed)) = pending.pop() {
        let Some(seen) = node.observed else { continue };
        let mut inputs = node.inputs.iter();
        if matches!(node.kind, Kind::Join(_)) && inputs.any(is_underestimated) {
            needed *= MISESTIMATE_NEEDED;
        }
        let is_full_scan = matches!(node.kind, Kind::Scan { method: ScanMethod::Seq, .. })
            && seen.loops < MANY_LOOPS;
        let discarded = seen.rows_filtered / (seen.rows + seen.rows_filtered).max(1.0);
        let passed = 1.0 - discarded * if is_full_scan { of_full_scans } else { 1.0 };
        let taken = node.inputs.iter().map(|it| it.rows_returned() * used(node, it, passed));
        let taken = taken.sum::<f64>().max(1.0) / node.rows_received().max(1.0);
        let own = needed * passed.min(taken) * if seen.spills { SPILL_NEEDED } else { 1.0 };
        all += node.work();
        wasted += node.work() * (1.0 - own);
        pending.extend(node.inputs.iter().map(|input| (input, needed * used(node, input, passed))));
        pending.extend(node.subplans.iter().map(|subplan| {
            let is_repeated = subplan.observed.is_some_and(|it| it.loops >= MANY_LOOPS);
            (subplan, needed * if is_repeated { REPEATED_NEEDED } else { 1.0 })
        }));
    }
    if all > 0.0 { wasted / all } else { 0.0 }
}

/// The share of an input's rows that go into the node's own.
fn used(node: &Node, input: &Node, passed: f64) -> f64 {
    let is_aggregate = matches!(node.properties.step, Step::Aggregate | Step::Group);
    match is_aggregate && node.operation() != "Unique" {
        // Every row counts for its group.
        true => passed,
        false => (node.rows_returned().max(1.0) / input.rows_returned().max(1.0)).min(1.0),
    }
}

fn is_underestimated(node: &Node) -> bool {
    node.observed.is_some_and(|seen| seen.rows >= MISESTIMATE * node.estimated_rows.max(1.0))
}

#[cfg(test)]
mod tests {
    use planwright_plan::action::JoinMethod;

    use super::super::fixtures::{node, plan, scan};
    use super::*;

    #[test]
    fn rows_that_the_result_does_not_need_are_waste() {
        let all = || scan(ScanMethod::Seq, 100_000.0, 0.0);
        let sorted = |rows| node("Sort", Kind::Other, rows, vec![all()]);
        let join =
            |rows, other| node("Hash Join", Kind::Join(JoinMethod::Hash), rows, vec![all(), other]);
        let mut count = node("Aggregate", Kind::Other, 1.0, vec![all()]);
        count.properties.step = Step::Aggregate;
        let mut correlated = scan(ScanMethod::Seq, 1000.0, 0.0);
        correlated.subplans.push(scan(ScanMethod::Index, 50.0, 0.0));
        correlated.subplans[0].observed.as_mut().unwrap().loops = 1000.0;
        let cases = [
            (count, 0.1),
            (sorted(100_000.0), 0.1),
            (join(100_000.0, all()), 0.1),
            (scan(ScanMethod::Seq, 10.0, 100_000.0), 0.3),
            (scan(ScanMethod::Index, 10.0, 100_000.0), 1.0),
            (node("Limit", Kind::Limit, 10.0, vec![sorted(10.0)]), 1.0),
            (node("Unique", Kind::Other, 10.0, vec![sorted(100_000.0)]), 1.0),
            (join(10.0, scan(ScanMethod::Index, 10.0, 0.0)), 1.0),
            (correlated, 0.7),
        ];
        for (root, expected) in cases {
            let found = to_gain(&plan(root.clone()));
            assert!((found - expected).abs() < 0.05, "{found} for {}", root.label);
        }
    }

    #[test]
    fn only_a_quick_plan_without_waste_is_left_alone() {
        let lookup = plan(scan(ScanMethod::Index, 1.0, 0.0));
        let filtered = plan(scan(ScanMethod::Seq, 1.0, 5000.0));
        assert!(is_too_quick(&lookup, 0.9) && is_too_quick(&filtered, 0.05));
        assert!(!is_too_quick(&lookup, 1.1) && !is_too_quick(&filtered, 0.5));
    }
}
