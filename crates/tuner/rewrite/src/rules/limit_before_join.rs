//! Takes the page of an `ORDER BY ... LIMIT` first, and then does for its rows alone what only the
//! outputs need: joins, subqueries, and reading wide rows by their key (a deferred join).
//!
//! Valid when each late join keeps every row: a left join, or one along a NOT NULL foreign key. It
//! may repeat rows only if there is no `OFFSET`, and the `LIMIT` is then applied again.
//!
//! Counterexample: in `orders JOIN users ON users.id = user_id ... LIMIT 2`, a guest's order has no
//! user. If it is among the first two orders, the page comes out one short.

use super::{Change, Orm, Rule, distinct_over_key};
use crate::context::Context;
use crate::edit::defer::Deferred;
use crate::tree::{Distinct, Output, Select};

pub const RULE: Rule = Rule {
    why_valid: "Neither the filter nor the order needs what is read later, and the later joins keep every row, so the page has the same rows.",
    orm: Some(Orm {
        django: "Model.objects.filter(pk__in=queryset.values(\"pk\")[start:end]) with the select_related(), annotate() and order_by() outside; or prefetch_related()",
        rails: "Model.where(id: relation.select(:id).limit(n).offset(m)) with the joins and order outside; or preload in place of eager_load",
        sqlalchemy: "join to select(Model.id).order_by(...).limit(n).offset(m).subquery(); or selectinload() in place of joinedload()",
    }),
    apply,
};

/// How many columns make a second read of their table worth while: for rows that `OFFSET` skips,
/// and for rows that are only joined and sorted.
const MIN_SKIPPED_COLUMNS: usize = 1;
const MIN_SORTED_COLUMNS: usize = 6;

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    rewrite(cx, select).into_iter().collect()
}

fn rewrite(cx: &Context, select: &Select) -> Option<Change> {
    let is_paged = select.from.first()?.subquery().is_some_and(Select::is_limited);
    (select.limit.is_some() && !is_paged && !select.has_right_or_full_join()).then_some(())?;
    let is_indexed = cx.place_in_index(&select.order.first()?.expr) == Some(0);
    let first = Change::none(select).followed_by(cx, &[&distinct_over_key::RULE]);
    let select = &first.select;
    (!select.is_grouped() && select.order.iter().all(|it| !it.expr.is_constant())).then_some(())?;
    let is_plain = select.distinct == Distinct::No && !select.has_windows();
    cx.requires("no output depends on other rows", is_plain)?;
    let skips = select.offset.as_ref().is_some_and(|it| it.as_integer() != Some(0));
    let mut deferred = Deferred::joins(cx, select, !skips, |_| true);
    // The planner computes costly outputs after the sort, but also for the rows that it skips.
    let is_costly = |output: &Output| {
        output.expr.has_subquery() && select.order.iter().all(|it| it.expr != output.expr)
    };
    let skips_subqueries = skips && select.outputs.iter().any(is_costly);
    if skips || (!is_indexed && select.from.len() > deferred.joins.len() + 1) {
        let saved = if skips { MIN_SKIPPED_COLUMNS } else { MIN_SORTED_COLUMNS };
        for relation in &select.from {
            cx.attempt(|| deferred.fetch(cx, select, relation, saved));
        }
    }
    let saves_work = !deferred.joins.is_empty() || skips_subqueries;
    let what = match (saves_work, deferred.fetches.is_empty()) {
        (false, true) => return None,
        (true, true) => "takes the page before the joins and subqueries that only its outputs need",
        (_, false) => "takes the keys of the page, and then reads and joins their rows",
    };
    let promise = match (saves_work, skips) {
        (true, true) => 5.0,
        (true, false) if is_indexed => 1.3,
        (true, false) | (false, true) => 3.0,
        (false, false) => 1.6,
    };
    let select = deferred.apply(cx, select, "page", |_| true);
    Some(first.then(Change { select, what: what.to_owned(), promise }))
}
