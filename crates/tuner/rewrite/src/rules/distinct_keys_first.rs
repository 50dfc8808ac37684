//! Makes only the keys of a wide `DISTINCT` distinct, and then reads the other columns of the rows
//! that remain, after any `LIMIT`.
//!
//! Valid when the outputs include a key of each table that is read again. Two rows then have the same
//! outputs just if they have the same keys, and the same outputs from the other tables.
//!
//! Counterexample: `SELECT DISTINCT city, street, zip FROM users` has no key, so distinct users would
//! give an address once for each who lives there.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::defer::Deferred;
use crate::edit::ties::order_with_ties_broken;
use crate::tree::{Distinct, Expr, Id, Relation, Select};

pub const RULE: Rule = Rule {
    why_valid: "The outputs include a key that decides the other columns, so distinct keys give exactly the distinct rows.",
    orm: Some(Orm {
        django: "Model.objects.filter(pk__in=queryset.values(\"pk\")), or filter(Exists(...)), in place of queryset.distinct()",
        rails: "Model.where(id: relation.select(:id)) in place of relation.distinct",
        sqlalchemy: "select(Model).where(Model.id.in_(stmt.with_only_columns(Model.id))) in place of stmt.distinct()",
    }),
    apply,
};

/// Fewer columns are not worth a second read of their table.
const MIN_SAVED_COLUMNS: usize = 3;

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    rewrite(cx, select).into_iter().collect()
}

fn rewrite(cx: &Context, select: &Select) -> Option<Change> {
    let is_simple = select.distinct == Distinct::Rows
        && !(select.is_grouped() || select.has_windows() || select.has_right_or_full_join());
    (is_simple && (select.limit.is_some() || !cx.is_fence(select))).then_some(())?;
    let select = &Select { order: order_with_ties_broken(cx, select), ..select.clone() };
    let outputs = select.outputs.iter().map(|it| &it.expr);
    let columns = Vec::from_iter(outputs.clone().filter(|it| it.as_column().is_some()).cloned());
    // With nothing to remove, DISTINCT can simply go.
    let closure = Some(cx.closure(select, &columns, &[])).filter(|it| !it.is_complete())?;
    let is_fixed = |id: &Id| closure.relations.contains(id) || select.relation(*id).is_none();
    let is_late = |expr: &Expr| expr.relations().iter().all(is_fixed);
    let may_wait = |relation: &Relation| {
        relation.on.iter().all(is_late)
            && relation.lateral_columns().iter().all(|it| is_fixed(&it.relation))
            && outputs.clone().all(|it| is_late(it) || !it.uses(relation.id))
            && is_fixed(&relation.id)
    };
    let mut deferred = cx.shown_elsewhere(|| Deferred::joins(cx, select, false, may_wait));
    for relation in &select.from {
        cx.attempt(|| {
            cx.requires("the outputs have the table's key", is_fixed(&relation.id))?;
            cx.shown_elsewhere(|| deferred.fetch(cx, select, relation, MIN_SAVED_COLUMNS))
        });
    }
    let is_fetched = |id: &Id| is_fixed(id) || deferred.fetches.iter().any(|it| it.0 == *id);
    let is_sorted = |expr: &Expr| select.order.iter().any(|it| it.expr == *expr);
    let has_subquery = outputs.clone().any(|it| it.has_subquery() && is_late(it) && !is_sorted(it));
    (!deferred.fetches.is_empty() || has_subquery).then_some(())?;
    // A subquery's reader seldom needs all its columns, and then it is better to drop them.
    let is_outermost = **cx.statement.borrow() == *select;
    let promise = match select.limit.is_some() || (has_subquery && is_outermost) {
        true => 4.0,
        false if is_outermost => 2.0,
        false => 1.3,
    };
    Some(Change {
        select: deferred
            .apply(cx, select, "distinct_keys", |it| it.relations().iter().all(is_fetched)),
        what: "finds the distinct keys before it reads the other columns".to_owned(),
        promise,
    })
}
