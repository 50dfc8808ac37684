//! Rewrites `JOIN (SELECT k, sum(y) FROM s GROUP BY k) g ON g.k = t.k` as a `LATERAL` subquery with
//! `WHERE s.k = t.k`, which computes only the groups that the outer rows ask for. The same goes for
//! `DISTINCT`, `DISTINCT ON` and windows.
//!
//! Valid when the join's key is a key of every grouping and partition, so that the condition keeps
//! or drops them whole, and when there is no `LIMIT`.
//!
//! Counterexample: the subquery has `rank() OVER (ORDER BY y)`. With the condition inside, it ranks
//! the rows of one key, and not all rows.

use planwright_model::semantics::Kind;

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::regroup::detach;
use crate::facts::correlation::leads_index;
use crate::facts::inner_conditions;
use crate::tree::{Call, Distinct, Expr, Join, Order, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "The join's condition keeps or drops whole groups, so it can be tested before they are formed.",
    orm: Some(Orm {
        django: "annotate(value=Subquery(Child.objects.filter(parent=OuterRef(\"pk\"))...)) in place of joining all groups",
        rails: "joins(\"JOIN LATERAL (...) ON true\") in place of joining a grouped subquery",
        sqlalchemy: "select(...).where(Child.parent_id == Parent.id).lateral() in place of a grouped subquery()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    // One that a rule has named would only be turned back.
    let written = select
        .from
        .iter()
        .filter(|it| cx.is_written(&it.alias) && !select.has_right_or_full_join());
    written.filter_map(|it| cx.attempt(|| rewrite(cx, select, it))).collect()
}

fn rewrite(cx: &Context, select: &Select, relation: &Relation) -> Option<Change> {
    let inner = relation.subquery().filter(|it| !it.is_plain() && it.outer_columns().is_empty())?;
    let mut new = select.clone();
    let mut lateral = match relation.join {
        Join::Left => relation.clone(),
        _ => detach(&mut new, &[relation.id]).pop()?,
    };
    let conditions = if relation.join == Join::Left { &mut lateral.on } else { &mut new.filter };
    // The planner carries a constant across the equality, where it may guard what can fail.
    let stays = cx.select_can_fail(select) || cx.is_fence(select);
    let mut pushed = Vec::new();
    conditions.retain(|condition| {
        let pair = key_condition(cx, select, relation, condition);
        let is_kept = stays || pair.is_none();
        pushed.extend(pair);
        is_kept
    });
    pushed.iter().any(|(key, _)| leads_index(cx, key)).then_some(())?;
    cx.requires("no limit", !inner.is_limited())?;
    (!inner.has_grouping_sets() && !depends_on_order(cx, inner)).then_some(())?;
    let mut inner = inner.clone();
    inner.filter.extend(pushed.into_iter().map(|(key, outer)| key.equals(outer)));
    lateral.source = Source::Select(Box::new(inner));
    match new.from.iter_mut().find(|it| it.id == relation.id) {
        Some(place) => *place = lateral,
        None => {
            let is_used = |it: &Relation| {
                it.on.iter().any(|on| on.uses(relation.id))
                    || it.lateral_columns().iter().any(|it| it.relation == relation.id)
            };
            let place = new.from.iter().position(is_used).unwrap_or(new.from.len());
            let needs = |it: &Relation| {
                lateral.lateral_columns().iter().any(|column| column.relation == it.id)
            };
            let starts_well =
                new.from.first().is_some_and(|it| it.join.is_inner() && it.on.is_empty());
            (starts_well && !new.from[place..].iter().any(needs)).then_some(())?;
            new.from.insert(place, lateral);
        }
    }
    let is_filter = |it: &&Expr| it.relations().len() == 1 && !it.uses(relation.id);
    let is_small = |it: &Relation| it.subquery().is_some_and(Select::is_limited);
    let sorts_by_it = select.order.iter().any(|it| it.expr.uses(relation.id));
    let stops_early =
        select.is_limited() && select.from.len() == 2 && !sorts_by_it && !select.is_grouped();
    let is_narrow = stops_early
        || inner_conditions(select).iter().any(is_filter)
        || select.from.iter().any(is_small);
    let what = format!("computes {} only for the rows that it is joined to", relation.alias);
    Some(Change { select: new, what, promise: if is_narrow { 4.0 } else { 1.2 } })
}

/// The subquery's key and the outer column that the condition makes equal.
fn key_condition(
    cx: &Context,
    select: &Select,
    relation: &Relation,
    condition: &Expr,
) -> Option<(Expr, Expr)> {
    let inner = relation.subquery()?;
    let [left, right] = condition.as_equality()?;
    let [own, outer] = if left.uses(relation.id) { [left, right] } else { [right, left] };
    let key = inner.output(&own.as_column().filter(|it| it.relation == relation.id)?.name)?;
    select.relation(outer.as_column()?.relation).filter(|it| it.id != relation.id)?;
    (key.as_column().is_some() && cx.compare_exactly(key, outer)).then_some(())?;
    let is_whole = (!inner.is_grouped() || inner.group.contains(key))
        && calls(inner).filter_map(|it| it.over.as_ref()).all(|it| it.partition.contains(key))
        && !matches!(&inner.distinct, Distinct::On(keys) if !keys.contains(key));
    cx.requires("the key keeps groups whole", is_whole)?;
    Some((key.clone(), outer.clone()))
}

fn calls(select: &Select) -> impl Iterator<Item = &Call> {
    select.exprs().into_iter().flat_map(Expr::nodes).filter_map(Expr::as_call)
}

/// Whether the result may change with the order in which an index gives the rows.
fn depends_on_order(cx: &Context, select: &Select) -> bool {
    let rows = Select { distinct: Distinct::No, ..select.clone() };
    let has_ties = |keys: &[Expr], order: &[Order]| {
        !cx.is_unique(
            &rows,
            &Vec::from_iter(keys.iter().chain(order.iter().map(|it| &it.expr)).cloned()),
        )
    };
    let is_sensitive = |call: &Call| {
        let rounds = call.function.is_aggregate
            && !matches!(call.builtin(), "min" | "max" | "count")
            && call.args.iter().any(|it| matches!(cx.kind_of(it), Kind::Float4 | Kind::Float8));
        match &call.over {
            None => rounds || call.depends_on_order(),
            Some(_) if matches!(call.builtin(), "rank" | "dense_rank") => false,
            Some(window)
                if call.function.is_aggregate
                    && window.frame.is_none()
                    && !rounds
                    && !call.depends_on_order() =>
            {
                false
            }
            Some(window) => has_ties(&window.partition, &window.order),
        }
    };
    calls(select).any(is_sensitive)
        || matches!(&select.distinct, Distinct::On(keys) if has_ties(keys, &select.order))
}
