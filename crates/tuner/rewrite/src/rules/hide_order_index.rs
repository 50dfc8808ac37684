//! Writes `ORDER BY day LIMIT 20` as `ORDER BY coalesce(day, day) LIMIT 20`, which no index gives.
//!
//! The planner takes a filter's rows to be spread evenly, so it walks the order's index and expects to
//! stop early. Where they lie at the far end, it is quicker to find them all and sort them.
//!
//! Valid since `coalesce(x, x)` is `x`, with its type and collation. Every row is then read, so
//! nothing may fail on one that lies beyond the limit.
//!
//! Counterexample: the filter is `10 / n > 1`, and only the last row has a zero.

use super::{Change, Rule};
use crate::context::Context;
use crate::tree::{Distinct, Select};

pub const RULE: Rule = Rule {
    why_valid: "coalesce(x, x) is x, so the order is the same, and only the plan changes.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    Vec::from_iter(rewrite(cx, select))
}

fn rewrite(cx: &Context, select: &Select) -> Option<Change> {
    let is_filtered_page = select.limit.is_some() && !select.filter.is_empty();
    // Under DISTINCT, the order may name only what is selected.
    let first =
        select.order.first().filter(|_| is_filtered_page && select.distinct == Distinct::No)?;
    cx.place_in_index(&first.expr)?;
    let statement = cx.statement.borrow().clone();
    cx.requires("nothing can fail", !cx.select_can_fail(&statement))?;

    let mut changed = select.clone();
    changed.order[0].expr = cx.expr("coalesce(_1, _1)", &[&first.expr])?;
    let name = &first.expr.as_column()?.name;
    let what =
        format!("sorts the rows that pass the filter, instead of walking an index on {name}");
    Some(Change { select: changed, what, promise: 1.5 })
}
