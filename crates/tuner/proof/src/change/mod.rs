//! Says in plain words what one plan does differently from another.

mod credit;
mod difference;

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::Plan;

pub(crate) use self::credit::{Timed, credited};
use self::difference::differences;

/// Names a difference, without a claim that the gain rests on it.
pub fn describe(graph: &JoinGraph, before: &Plan, after: &Plan, action: &PlanAction) -> String {
    of_steering(of_plans(graph, before, after, action), action)
}

pub(crate) fn of_steering(change: String, action: &PlanAction) -> String {
    let is_unhinted = *action == PlanAction::default();
    if is_unhinted { format!("without its own hint: {change}") } else { change }
}

/// As [`describe`], where something other than steering may be the cause.
pub fn of_plans(graph: &JoinGraph, before: &Plan, after: &Plan, action: &PlanAction) -> String {
    of_node(graph, before, after).unwrap_or_else(|| other_change(before, after, action))
}

/// Names the change to the costliest join or scan of `before` that did change.
pub fn of_node(graph: &JoinGraph, before: &Plan, after: &Plan) -> Option<String> {
    differences(graph, before, after).into_iter().next().map(|it| it.words)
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
    from_settings(change, action)
}

fn from_settings(change: &str, action: &PlanAction) -> String {
    let settings =
        action.settings.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
    if settings.is_empty() { change.to_owned() } else { format!("{change}, from {settings}") }
}
