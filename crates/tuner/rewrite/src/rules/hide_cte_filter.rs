//! Writes the filter `year = 2001` on a materialized CTE as `coalesce(year = 2001, false)`, where the
//! CTE is joined to itself or to another.
//!
//! The planner has no statistics of a grouped CTE, and takes each `=` to keep 1 row in 200. It then
//! expects one row, and joins by nested loops, although no index can help them. It takes a `coalesce`
//! to keep half.
//!
//! Valid for a conjunct of `WHERE`, which drops a row for NULL as it does for false.
//!
//! Counterexample: `NOT (year = 2001)` drops a NULL year, and `NOT coalesce(year = 2001, false)` keeps it.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::tree::{Expr, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "WHERE treats NULL and false alike, so only the planner's estimate changes.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    Vec::from_iter(rewrite(cx, select))
}

fn rewrite(cx: &Context, select: &Select) -> Option<Change> {
    let readers = Vec::from_iter(select.from.iter().filter(|it| is_stored(cx, it)));
    // An outer join becomes an inner one only under a filter that the planner understands.
    (readers.len() > 1 && select.from.iter().all(|it| it.join.is_inner())).then_some(())?;
    let on = select.from.iter().flat_map(|it| &it.on);
    let joins = on.chain(&select.filter).filter(|it| it.fixed_column().is_none());
    let joined =
        joins.filter_map(Expr::as_equality).flatten().filter_map(Expr::as_column).collect_vec();
    let (mut changed, mut hidden) = (select.clone(), Vec::new());
    for (at, test) in select.filter.iter().enumerate() {
        // The planner carries a constant across a join, which is worth more.
        if let Some(column) = test.fixed_column().filter(|it| !joined.contains(it))
            && let Some(reader) = readers.iter().find(|it| it.id == column.relation)
        {
            changed.filter[at] = cx.expr("coalesce(_1, false)", &[test])?;
            hidden.push(&reader.alias);
        }
    }
    let promise = if hidden.iter().counts().into_values().max()? > 1 { 2.5 } else { 1.1 };
    let what = format!(
        "keeps the planner from expecting one row of {}",
        hidden.iter().unique().join(", ")
    );
    Some(Change { select: changed, what, promise })
}

/// Whether it reads a materialized CTE that has no statistics.
fn is_stored(cx: &Context, relation: &Relation) -> bool {
    let Source::Cte(id) = relation.source else { return false };
    let readers = cx.statement.borrow().readers(id).len();
    cx.cte(id).is_some_and(|cte| {
        !cte.is_recursive
            && cte.materialized.unwrap_or(readers > 1)
            && (cte.select.bare_source().is_some()
                || cte.select.descendants().iter().any(|it| !it.is_plain()))
    })
}
