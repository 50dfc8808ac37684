//! The scans and joins in which two plans differ, and the action that puts each back.

use itertools::Itertools;
use planwright_plan::action::{JoinChoice, JoinTree, PlanAction, ScanChoice, ScanMethod};
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Join, Kind, Node, Plan};
use planwright_store::grouped;

/// A smaller error in an estimate is no news.
const NOTABLE_ERROR: f64 = 5.0;

pub(super) struct Difference {
    pub words: String,
    /// What the earlier plan had.
    pub earlier: Choice,
}

#[derive(Clone, PartialEq)]
pub(super) enum Choice {
    Scan(ScanChoice),
    Method(JoinChoice),
    /// Of a whole block, with the sides of each join.
    Order(Option<JoinTree>),
}

impl Choice {
    /// `action`, with this in place of what it says on the matter.
    pub fn onto(&self, mut action: PlanAction, graph: &JoinGraph) -> PlanAction {
        match self.clone() {
            Choice::Scan(scan) => {
                action.scans.retain(|it| it.relation != scan.relation);
                action.disabled_indexes.retain(|it| it.relation != scan.relation);
                action.scans.push(scan);
            }
            Choice::Method(join) => {
                action.joins.retain(|it| graph.set(&it.relations) != graph.set(&join.relations));
                action.joins.push(join);
            }
            Choice::Order(None) => {}
            Choice::Order(Some(tree)) => {
                let block = graph.set(&tree.leaves());
                let sets = |(probe, build): (&JoinTree, &JoinTree)| {
                    graph.set(&[probe.leaves(), build.leaves()].concat())
                };
                let joined = tree.joins().into_iter().map(sets).collect_vec();
                action.joins.retain(|it| {
                    let set = graph.set(&it.relations);
                    set.is_disjoint(&block) || joined.contains(&set)
                });
                action.leading.retain(|it| graph.set(&it.leaves()).is_disjoint(&block));
                action.leading.push(tree);
            }
        }
        action.without_contradictions()
    }
}

/// The costliest in `before` first. A node that never ran explains nothing.
pub(super) fn differences(graph: &JoinGraph, before: &Plan, after: &Plan) -> Vec<Difference> {
    let joins_after = after.joins(graph);
    let ran = before.costliest_nodes().into_iter();
    let ran = ran.filter(|node| node.observed.is_none_or(|seen| seen.loops > 0.0));
    let mut found: Vec<Difference> = Vec::new();
    for node in ran {
        let difference = match node.as_join(graph) {
            Some(join) => of_join(graph, before, &join, &joins_after),
            None => of_scan(graph, node, after),
        };
        if let Some(Difference { words, earlier }) = difference
            && found.iter().all(|it| it.earlier != earlier)
        {
            found.push(Difference {
                words: words + &misestimate(node).unwrap_or_default(),
                earlier,
            });
        }
    }
    found
}

fn of_join(graph: &JoinGraph, before: &Plan, old: &Join, after: &[Join]) -> Option<Difference> {
    let list = |set| graph.names(set).join(", ");
    let (block, names) = (graph.block_of(*old.relations.first()?), list(&old.relations));
    let order = || Choice::Order(before.join_tree(graph, &block));
    let Some(new) = after.iter().find(|new| new.relations == old.relations) else {
        let in_block = after.iter().filter(|new| new.relations.is_subset(&block));
        let first = list(&in_block.min_by_key(|new| new.relations.len())?.relations);
        let words =
            format!("another join order, starting with {first}, and no join of just {names}");
        return Some(Difference { words, earlier: order() });
    };
    let method = |memoize| {
        let (relations, force) = (graph.names(&old.relations), Some(old.method));
        Choice::Method(JoinChoice { relations, force, forbid: Vec::new(), memoize })
    };
    let (words, earlier) = if new.method != old.method {
        (format!("{} instead of a {} over {names}", new.method, old.method), method(None))
    } else if new.build != old.build {
        let (new_side, old_side) = (list(&new.build), list(&old.build));
        (format!("{} with {new_side} on the inner side instead of {old_side}", new.method), order())
    } else if new.memoizes() != old.memoizes() {
        let with = if new.memoizes() { "with" } else { "without" };
        (
            format!("nested loop over {names} {with} a cache of inner rows"),
            method(Some(old.memoizes())),
        )
    } else {
        return None;
    };
    Some(Difference { words, earlier })
}

fn of_scan(graph: &JoinGraph, old: &Node, after: &Plan) -> Option<Difference> {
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
    let relation = &graph.relations[relation];
    // A partition's index cannot be asked for.
    let is_own = |name: &&String| relation.table.iter().any(|it| it.indexes.contains(name));
    let earlier = Choice::Scan(ScanChoice {
        relation: relation.name.clone(),
        force: Some(*method),
        forbid: Vec::new(),
        indexes: indexes.iter().filter(is_own).cloned().collect(),
    });
    let words = format!("{new} instead of {article} {old} for {}", relation.name);
    Some(Difference { words, earlier })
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
