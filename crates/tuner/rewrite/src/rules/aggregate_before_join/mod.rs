//! Eager aggregation: groups some tables by the columns that the rest of the statement needs, and
//! only then joins them. Each group carries its row count, and counts multiply up the join tree.
//!
//! Valid when the rest of the statement cannot tell the rows of a group apart, and each aggregate
//! either ignores repeated rows or can be summed from parts.
//!
//! Counterexample: `stddev(a.x)` over a join that repeats a row of `a` twice. With the other side
//! grouped, that row counts once.

mod choice;
mod estimates;
mod fold;
mod graph;

use itertools::Itertools;

use self::graph::Graph;
use super::{Change, Rule};
use crate::context::Context;
use crate::tree::Select;

pub const RULE: Rule = Rule {
    why_valid: "Rows that agree on all that the join needs are joined as one, with their count, and the aggregates multiply the counts back in.",
    orm: None,
    apply,
};

/// The estimates are rough, so several choices are offered, down to a slight loss.
const MAX_CHOICES: usize = 3;
const MIN_GAIN: f64 = 0.9;

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let Some(graph) = Graph::of(cx, select) else { return Vec::new() };
    let choices = choice::ranked(cx, &graph).into_iter().filter(|it| it.gain >= MIN_GAIN);
    let change = |choice: choice::Choice| {
        let folded = choice.block.units.iter().map(|unit| graph.aliases(unit.all).join(" with "));
        Some(Change {
            select: fold::top(cx, &graph, &choice.block)?,
            what: format!("aggregates {} before the join", folded.format(", and ")),
            promise: choice.gain,
        })
    };
    choices.take(MAX_CHOICES).filter_map(change).collect()
}
