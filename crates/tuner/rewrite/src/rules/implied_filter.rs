//! Carries a range, an IN list or an OR across a join: `a.x = b.y AND a.x < 5` also gives `b.y < 5`.
//! The planner carries only `= constant`.
//!
//! Valid when the two columns have one type and collation, whose equal values no test can tell
//! apart. The new filter then holds for every row that the old ones keep.
//!
//! Counterexample: the numerics 1.0 and 1.00 are equal, but `x::text = '1.0'` holds for one alone.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::facts::{Implied, is_always_matched};
use crate::tree::{Column, Expr, Relation, Select};

pub const RULE: Rule = Rule {
    why_valid: "The join makes the two columns equal, so a filter on one already holds for the other.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let (mut changed, mut names, mut promise) = (select.clone(), Vec::new(), 1.05_f64);
    for (at, relation) in select.from.iter().enumerate() {
        let implied = Implied::new(cx, select, relation);
        let (mut carried, keys) = (implied.carried(), implied.partners());
        // A view's other columns may have been computed only for the rows that joined.
        let is_key = |column: &&Column| keys.iter().any(|[key, _]| key == *column);
        carried.retain(|it| it.columns().iter().all(is_key) || !cx.source_can_fail(relation));
        carried.retain(|it| it.as_equality().is_none() && !matches!(it, Expr::IsNull { .. }));
        if carried.is_empty() {
            continue;
        }
        names.push(&relation.alias);
        if carried.iter().any(|it| saves_reading(relation, it)) {
            promise = 2.0;
        }
        match is_always_matched(select, relation) {
            true => changed.filter.extend(carried),
            false => changed.from[at].on.extend(carried),
        }
    }
    let what = format!("repeats filters on the equal columns of {}", names.iter().join(", "));
    Vec::from_iter((!names.is_empty()).then_some(Change { select: changed, what, promise }))
}

/// Whether the filter can reach an index, or the inside of a subquery.
fn saves_reading(relation: &Relation, filter: &Expr) -> bool {
    relation.table().is_none_or(|table| {
        let mut leading = table.indexes.iter().filter_map(|it| it.first());
        leading.any(|name| filter.columns().iter().any(|it| it.name == *name))
    })
}
