//! Filters a fact table by the range of the keys that a dimension's filter leaves:
//! `day_id BETWEEN (SELECT min(id) FROM days WHERE ...) AND (SELECT max(id) FROM days WHERE ...)`.
//! The scan can then read one range of an index, or skip partitions. It pays where the filter picks
//! neighbouring keys, as it does in a calendar.
//!
//! Valid when every row of the result has a partner in the dimension, whose key lies in that range.
//!
//! Counterexample: `sales LEFT JOIN days ON ... AND days.year = 2001` keeps the other years' sales.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::facts::{Dimension, Implied, is_always_matched, weaken};
use crate::tree::{Column, Expr, Output, Relation, Select};

pub const RULE: Rule = Rule {
    why_valid: "A row joins only if its key is one of those that the filter leaves, and all of those lie between the least and the greatest.",
    orm: None,
    apply,
};

/// The dimension is read twice more, so the fact table must be this many times its size.
const MIN_SIZE_RATIO: f64 = 8.0;

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let (mut changed, mut names, mut promise) = (select.clone(), Vec::new(), 1.0_f64);
    for fact in
        select.from.iter().filter(|it| it.table().is_some() && is_always_matched(select, it))
    {
        let rows = cx.rows_read(&fact.source);
        for dimension in Implied::new(cx, select, fact).dimensions() {
            if picks_neighbours(&dimension)
                && rows >= MIN_SIZE_RATIO * cx.rows_read(&dimension.table.source)
                && let Some(gain) = gain(fact, &dimension)
                && let Some(range) = range(cx, &dimension)
                && !range.is_among(&changed.filter)
            {
                changed.filter.push(range);
                names.push(&dimension.table.alias);
                promise = promise.max(gain);
            }
        }
    }
    let what = format!("filters by the range of the keys of {}", names.iter().unique().join(", "));
    Vec::from_iter((!names.is_empty()).then_some(Change { select: changed, what, promise }))
}

/// `None` if the whole table is read anyway: a test of a range costs about as much as the hash join's.
fn gain(fact: &Relation, dimension: &Dimension) -> Option<f64> {
    let table = fact.table()?;
    let column = table.column(&dimension.column.as_column()?.name)?;
    if column.is_partition_key {
        return Some(3.0);
    }
    // A nested loop can already use the index, and the planner takes the range to keep 1 row in 200.
    table.indexes.iter().any(|it| it.first() == Some(&column.name)).then_some(1.0)
}

/// Whether the rows are stored in the order of both the key and a column that the filter needs.
fn picks_neighbours(dimension: &Dimension) -> bool {
    let is_clustered = |column: &Column| {
        let table = dimension.table.table().filter(|_| column.relation == dimension.table.id);
        table.and_then(|it| it.column(&column.name)).is_some_and(|it| it.is_clustered)
    };
    let keep = |test: &Expr| test.columns().into_iter().all(is_clustered).then(|| test.clone());
    is_clustered(&dimension.key)
        && weaken(&Expr::and(dimension.filter.clone()), &keep) != Expr::TRUE
}

fn range(cx: &Context, dimension: &Dimension) -> Option<Expr> {
    let key = Expr::Column(dimension.key.clone());
    let is_key =
        dimension.table.table()?.keys.iter().any(|it| *it == [dimension.key.name.as_str()]);
    (is_key && cx.kind_of(&key).is_integer()).then_some(())?;
    let bound = |name: &str| {
        let output = Output::new(cx.expr(&format!("{name}(_1)"), &[&key])?, name);
        Some(Expr::Scalar(Box::new(dimension.select(cx, output))))
    };
    cx.expr("_1 BETWEEN _2 AND _3", &[&dimension.column, &bound("min")?, &bound("max")?])
}
