//! Whether an action took effect, read from the plan that it gave.
//!
//! Hints only penalise the alternatives, and the extension's own "used" report is wrong in both
//! directions. Row corrections and settings ask for no particular plan, so they cannot be unmet.

use crate::action::PlanAction;
use crate::graph::JoinGraph;
use crate::tree::Plan;

/// The parts of `action` that `plan` does not follow, in words.
pub fn unmet(action: &PlanAction, graph: &JoinGraph, plan: &Plan) -> Vec<String> {
    let mut unmet = Vec::new();
    for tree in &action.leading {
        if plan.join_tree(graph, &graph.set(&tree.leaves())).as_ref() != Some(tree) {
            unmet.push(format!("{} are joined in another order", tree.leaves().join(", ")));
        }
    }
    let joins = plan.joins(graph);
    for choice in &action.joins {
        let names = choice.relations.join(", ");
        match joins.iter().find(|join| join.relations == graph.set(&choice.relations)) {
            None if choice.force.is_some() => {
                unmet.push(format!("there is no join of exactly {names}"))
            }
            Some(join) if !choice.allowed().contains(&join.method) => {
                unmet.push(format!("{names} get a {}", join.method));
            }
            Some(join) if choice.memoize.is_some_and(|wanted| wanted != join.memoizes()) => {
                unmet.push(format!("the join of {names} ignores memoize"));
            }
            _ => {}
        }
    }
    let scans = |name: &str| graph.find(name).into_iter().flat_map(|id| plan.scans(id));
    for choice in &action.scans {
        let wanted = |index: &String| choice.indexes.is_empty() || choice.indexes.contains(index);
        let stray = scans(&choice.relation).find(|(method, indexes)| {
            !choice.allowed().contains(method) || !indexes.iter().all(wanted)
        });
        if let Some((method, indexes)) = stray {
            let scan = format!("{} is read by {method} {}", choice.relation, indexes.join(", "));
            unmet.push(scan.trim_end().to_owned());
        }
    }
    for disabled in &action.disabled_indexes {
        let mut used = scans(&disabled.relation).flat_map(|(_, indexes)| indexes);
        if let Some(index) = used.find(|index| disabled.indexes.contains(index)) {
            unmet.push(format!("{} still uses {index}", disabled.relation));
        }
    }
    for parallel in action.parallel.iter().filter(|parallel| parallel.workers > plan.workers()) {
        unmet.push(format!("{} gets fewer than {} workers", parallel.relation, parallel.workers));
    }
    unmet
}
