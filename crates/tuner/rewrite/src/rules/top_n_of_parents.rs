//! Rewrites `ORDER BY ... LIMIT n` over the children of many parents, so that an index on the parent
//! and the sort key gives the first n of each parent, and only those are sorted. Where that index has
//! all that is needed, the rows are read afterwards.
//!
//! Valid because a child that is not among its own parent's first n is not among the first n of all.
//! Each child must be found through one parent, and no output may depend on other rows.
//!
//! Counterexample: `SELECT DISTINCT day ... ORDER BY day LIMIT 2`, where a parent's first two
//! children have the same day. The second day is lost.

use super::{Change, Orm, Rule, distinct_over_key};
use crate::context::Context;
use crate::edit::defer::Deferred;
use crate::edit::per_parent::first_children;
use crate::tree::{Distinct, Expr, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "A row that is not among the first of its own parent cannot be among the first of all.",
    orm: Some(Orm {
        django: "Model.objects.raw() with this text, since querysets have no LATERAL; for a few parents, union() of one sliced queryset for each",
        rails: "Model.find_by_sql with this text, or joins(\"CROSS JOIN LATERAL (...)\") from the parents",
        sqlalchemy: "join the parents to select(Child).where(Child.parent_id == Parent.id).order_by(...).limit(n).lateral()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    rewrite(cx, select).into_iter().collect()
}

fn rewrite(cx: &Context, select: &Select) -> Option<Change> {
    let sorted = &select.order.first()?.expr;
    let child = select.relation(sorted.as_column()?.relation)?;
    let limit = rows_needed(cx, select)?;
    let first = Change::none(select).followed_by(cx, &[&distinct_over_key::RULE]);
    let select = &first.select;
    let is_plain = select.distinct == Distinct::No && !select.is_grouped() && !select.has_windows();
    cx.requires("no output depends on other rows", is_plain)?;
    let take = |page: &Select| {
        cx.shown_elsewhere(|| first_children(cx, page, &[], &page.order, limit.clone()))
    };
    let new = cx.attempt(|| from_index(cx, select, child, take)).or_else(|| take(select))?;
    // With an index on the sort key alone, the planner may stop early as it is.
    let promise = if cx.place_in_index(sorted) == Some(0) { 2.0 } else { 8.0 };
    let what = format!("takes only the first rows of {} for each parent", child.alias);
    Some(first.then(Change { select: new, what, promise }))
}

/// `LIMIT` plus `OFFSET`.
fn rows_needed(cx: &Context, select: &Select) -> Option<Expr> {
    let limit = select.limit.as_ref().filter(|it| it.is_constant())?;
    let Some(offset) = &select.offset else { return Some(limit.clone()) };
    match (limit.as_integer(), offset.as_integer()) {
        (Some(limit), Some(offset)) => limit.checked_add(offset).map(Expr::integer),
        // The sum must not overflow. If it is NULL, this takes all rows.
        _ => cx
            .expr("least(_1::bigint::numeric + _2::bigint, 9223372036854775807)", &[limit, offset])
            .filter(Expr::is_constant),
    }
}

/// Picks the page from an index alone, and then reads its rows.
fn from_index(
    cx: &Context,
    select: &Select,
    child: &Relation,
    take: impl Fn(&Select) -> Option<Select>,
) -> Option<Select> {
    let mut deferred = cx.shown_elsewhere(|| Deferred::joins(cx, select, false, |_| true));
    cx.shown_elsewhere(|| deferred.fetch(cx, select, child, 1))?;
    let mut new = deferred.apply(cx, select, "page", |_| true);
    let Source::Select(page) = &mut new.from.first_mut()?.source else { return None };
    let copy = page.order.first()?.expr.as_column()?.relation;
    let read = Vec::from_iter(page.columns().into_iter().filter(|it| it.relation == copy));
    let mut indexes = child.table()?.indexes.iter();
    indexes.any(|index| read.iter().all(|it| index.contains(&it.name))).then_some(())?;
    **page = take(page)?;
    Some(new)
}
