//! Drops redundant sorts, and pushes each limit down to its sort.
//!
//! Order is seen by the result, a limit, a window and an aggregate such as `list`, through the
//! operators that keep it. A limit may pass a projection, which gives one row for each, but not a
//! filter.

use std::collections::HashSet;

use crate::{Op, Rel, SharedId};

pub fn drop_redundant_sorts(root: &mut Rel) {
    visit(root, true, &mut HashSet::new());
}

fn visit(rel: &mut Rel, is_seen: bool, read_in_order: &mut HashSet<SharedId>) {
    while !is_seen && matches!(rel.op, Op::Sort(_)) {
        *rel = rel.inputs.remove(0);
    }
    let sees_inputs = match &rel.op {
        Op::With { id, .. } => {
            visit(&mut rel.inputs[1], is_seen, read_in_order);
            return visit(&mut rel.inputs[0], read_in_order.contains(id), read_in_order);
        }
        Op::Read { id, .. } => return read_in_order.extend(is_seen.then_some(*id)),
        Op::Filter(_) | Op::Project(_) | Op::Unnest(_) | Op::Union(_) | Op::Named(_) => is_seen,
        Op::Limit { .. } | Op::Window { .. } | Op::Recursive { .. } => true,
        Op::Aggregate { aggregates, .. } => {
            aggregates.iter().any(|(_, call)| call.depends_on_input_order())
        }
        _ => false,
    };
    rel.inputs.iter_mut().for_each(|input| visit(input, sees_inputs, read_in_order));
}

pub fn push_limits(rel: &mut Rel) {
    if matches!(rel.op, Op::Limit { .. }) {
        let passed = match rel.inputs[0].op {
            Op::Project(_) | Op::Named(_) => Some(0),
            Op::With { .. } => Some(1),
            _ => None,
        };
        if let Some(at) = passed {
            let mut below = rel.inputs.remove(0);
            below.inputs[at] = below.inputs[at].take().then(rel.op.clone());
            *rel = below;
        }
    }
    rel.inputs.iter_mut().for_each(push_limits);
}
