//! Says in plain words what a winning plan does differently.

use itertools::Itertools;
use planwright_plan::action::{PlanAction, ScanMethod};
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Join, Kind, Node, Plan};
use planwright_store::grouped;

/// A smaller error in an estimate is no news.
const NOTABLE_ERROR: f64 = 5.0;

pub fn describe(graph: &JoinGraph, before: &Plan, after: &Plan, action: &PlanAction) -> String {
    let change = of_plans(graph, before, after, action);
    let is_unhinted = *action == PlanAction::default();
    if is_unhinted { format!("without its own hint: {change}") } else { change }
}

/// As [`describe`], where something other than steering may be the cause.
pub fn of_plans(graph: &JoinGraph, before: &Plan, after: &Plan, action: &PlanAction) -> String {
    of_node(graph, before, after).unwrap_or_else(|| other_change(before, after, action))
}

/// Names the change to the costliest join or scan of `before` that did change.
pub fn of_node(graph: &JoinGraph, before: &Plan, after: &Plan) -> Option<String> {
    let joins_after = after.joins(graph);
    before.costliest_nodes().into_iter().find_map(|node| {
        let change = match node.as_join(graph) {
            Some(join) => join_change(graph, &join, &joins_after),
            None => scan_change(graph, node, after),
        };
        Some(change? + &misestimate(node).unwrap_or_default())
    })
}

fn join_change(graph: &JoinGraph, old: &Join, after: &[Join]) -> Option<String> {
    let list = |set| graph.names(set).join(", ");
    let Some(new) = after.iter().find(|new| new.relations == old.relations) else {
        let block = graph.block_of(*old.relations.first()?);
        let in_block = after.iter().filter(|new| new.relations.is_subset(&block));
        let first = in_block.min_by_key(|new| new.relations.len())?;
        let (first, old) = (list(&first.relations), list(&old.relations));
        return Some(format!(
            "another join order, starting with {first}, and no join of just {old}"
        ));
    };
    let names = list(&old.relations);
    if new.method != old.method {
        Some(format!("{} instead of a {} over {names}", new.method, old.method))
    } else if new.build != old.build {
        let (new_side, old_side) = (list(&new.build), list(&old.build));
        Some(format!("{} with {new_side} on the inner side instead of {old_side}", new.method))
    } else if new.memoizes() != old.memoizes() {
        let with = if new.memoizes() { "with" } else { "without" };
        Some(format!("nested loop over {names} {with} a cache of inner rows"))
    } else {
        None
    }
}

fn scan_change(graph: &JoinGraph, old: &Node, after: &Plan) -> Option<String> {
    let (Kind::Scan { method, indexes }, Some(relation)) = (&old.kind, old.relation) else {
        return None;
    };
    let old = (*method, &indexes[..]);
    if after.scans(relation).contains(&old) {
        return None;
    }
    let words = |(method, indexes): (ScanMethod, &[String])| match indexes {
        [] => method.to_string(),
        _ => format!("{method} on {}", indexes.join(", ")),
    };
    let (new, old) = (words(after.scans(relation).next()?), words(old));
    let article = if old.starts_with('i') { "an" } else { "a" };
    Some(format!("{new} instead of {article} {old} for {}", graph.relations[relation].name))
}

fn other_change(before: &Plan, after: &Plan, action: &PlanAction) -> String {
    if before.jit && !after.jit {
        return "no JIT compilation".to_owned();
    }
    if before.workers() != after.workers() {
        return format!("{} parallel workers instead of {}", after.workers(), before.workers());
    }
    let change = match before.fingerprint() == after.fingerprint() {
        true => "the same plan in less planning time",
        false => "another plan",
    };
    let settings =
        action.settings.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
    if settings.is_empty() { change.to_owned() } else { format!("{change}, from {settings}") }
}

/// The worst estimate at the node or its inputs. Too few rows can also mean that a node was
/// stopped early, so only a surplus counts.
fn misestimate(node: &Node) -> Option<String> {
    let counts = |node: &Node| Some((node.estimated_rows.max(1.0), node.observed?.rows));
    let (expected, found) = std::iter::once(node)
        .chain(&node.inputs)
        .filter_map(counts)
        .max_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)))
        .filter(|(expected, found)| found / expected >= NOTABLE_ERROR)?;
    let rows = if expected < 1.5 { "row" } else { "rows" };
    Some(format!(": {} {rows} expected, {} found", grouped(expected), grouped(found)))
}
