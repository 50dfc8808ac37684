//! Rewrites a join whose table only filters, and can repeat rows, as `EXISTS`. A `DISTINCT` that
//! then has nothing to remove is dropped. A left join that only some arms of an `OR` use becomes an
//! `EXISTS` in those arms.
//!
//! Valid where duplicates do not matter: under `DISTINCT`, `IN`, `EXISTS` or `UNION`, under `min`
//! and `max`, and in a CTE that is read only in such places.
//!
//! Counterexample: `SELECT count(*) FROM t JOIN s ON s.k = t.k` counts a row of `t` once for each
//! match, while `EXISTS` counts it once.

use std::collections::BTreeSet;

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::regroup::{detach, hoist_conditions, reduce_left_joins};
use crate::edit::ties::order_with_ties_broken;
use crate::facts::duplicates::{children_as_sets, ignores_duplicates};
use crate::tree::{Cte, Distinct, Expr, Id, Join, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "The joined rows only decide whether a row is kept, and how often it occurs does not matter here.",
    orm: Some(Orm {
        django: "filter(Exists(Child.objects.filter(parent=OuterRef(\"pk\"), ...))) in place of filter(child__...).distinct()",
        rails: "where(id: Child.where(...).select(:parent_id)) in place of joins(:children).where(...).distinct",
        sqlalchemy: "where(Parent.children.any(...)) in place of join(Parent.children).distinct()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let mut changes = Vec::from_iter(rewrite(cx, select, false));
    // Only here is it known how the selects directly inside are read.
    let children = select.children().into_iter().zip(children_as_sets(select, false));
    for (at, (child, as_set)) in children.enumerate() {
        if ignores_duplicates(child, false)
            || cx.requires("duplicates do not matter", as_set).is_none()
        {
            continue;
        }
        let child =
            select.with.get(at).map_or_else(|| child.clone(), |cte| with_used_outputs(select, cte));
        let Some(change) = rewrite(cx, &child, true) else { continue };
        let (mut new, mut next) = (select.clone(), 0);
        new.each_child_mut(&mut |child| {
            if next == at {
                child.clone_from(&change.select);
            }
            next += 1;
        });
        changes.push(Change { select: new, ..change });
    }
    changes
}

fn with_used_outputs(select: &Select, cte: &Cte) -> Select {
    let mut used = BTreeSet::new();
    for reader in select.descendants() {
        let reads = |id| reader.relation(id).is_some_and(|it| it.source == Source::Cte(cte.id));
        used.extend(
            reader.columns().into_iter().filter(|it| reads(it.relation)).map(|it| &it.name),
        );
    }
    let mut narrow = cte.select.clone();
    if narrow.is_plain() && !used.is_empty() {
        narrow.outputs.retain(|it| used.contains(&it.name));
    }
    narrow
}

fn rewrite(cx: &Context, select: &Select, as_set: bool) -> Option<Change> {
    (select.from.len() > 1 && !select.has_right_or_full_join()).then_some(())?;
    cx.requires("duplicates do not matter", ignores_duplicates(select, as_set))?;
    // These pick among rows by the order in which they come.
    let is_arbitrary = matches!(select.distinct, Distinct::On(_));
    (!is_arbitrary).then_some(())?;
    let mut new = select.clone();
    reduce_left_joins(&mut new);
    let mut moved = Vec::new();
    for is_inner in [false, true] {
        for ids in filtering_groups(&new, is_inner) {
            let others =
                Vec::from_iter(new.from.iter().map(|it| it.id).filter(|it| !ids.contains(it)));
            if others.is_empty() || !repeats_rows(cx, &new, &others) {
                continue;
            }
            let changed =
                if is_inner { to_filter(cx, &new, &ids) } else { to_arms(cx, &new, &ids) };
            if let Some(changed) = changed {
                moved.extend(
                    ids.iter().filter_map(|&id| select.relation(id)).map(|it| it.alias.as_str()),
                );
                new = changed;
            }
        }
    }
    (!moved.is_empty()).then_some(())?;
    let mut what = format!("turns the join with {} into EXISTS", moved.join(", "));
    let outputs = Vec::from_iter(new.outputs.iter().map(|it| it.expr.clone()));
    let all = Select { distinct: Distinct::No, limit: None, ..new.clone() };
    let mut promise = if as_set { 2.5 } else { 1.6 };
    if new.distinct == Distinct::Rows && !cx.is_fence(select) && cx.is_unique(&all, &outputs) {
        new.order = order_with_ties_broken(cx, &new);
        new.distinct = Distinct::No;
        what.push_str(", and drops DISTINCT");
        promise = if new.is_limited() { 5.0 } else { 3.0 };
    }
    Some(Change { select: new, what, promise })
}

/// Whether the rest of the join may repeat the rows of these relations. No rewrite rests on it.
fn repeats_rows(cx: &Context, select: &Select, ids: &[Id]) -> bool {
    let mut repeats = true;
    cx.proves(|| {
        repeats = !cx.closure(select, &[], ids).is_complete();
        false
    });
    repeats
}

/// The inner-joined or the left-joined relations that only conditions use, grouped by the joins
/// among them.
fn filtering_groups(select: &Select, is_inner: bool) -> Vec<Vec<Id>> {
    let mut flat = select.clone();
    hoist_conditions(&mut flat, |_, _| true);
    let mut rest = Select { filter: Vec::new(), ..flat.clone() };
    let links = match is_inner {
        true => Vec::from_iter(flat.filter.iter().map(Expr::relations)),
        false => Vec::from_iter(rest.from.iter_mut().map(|it| {
            Expr::and(std::mem::take(&mut it.on)).relations().into_iter().chain([it.id]).collect()
        })),
    };
    let needed = BTreeSet::from_iter(rest.columns().into_iter().map(|it| it.relation));
    let free = flat.from.iter().filter(|it| {
        it.join.is_inner() == is_inner
            && !needed.contains(&it.id)
            && it.lateral_columns().is_empty()
    });
    let mut groups = Vec::from_iter(free.map(|it| vec![it.id]));
    for link in links {
        let linked =
            Vec::from_iter(groups.extract_if(.., |ids| ids.iter().any(|id| link.contains(id))));
        groups.extend((!linked.is_empty()).then(|| linked.concat()));
    }
    groups.iter_mut().for_each(|ids| ids.sort());
    groups.sort();
    groups
}

fn uses_any(expr: &Expr, ids: &[Id]) -> bool {
    ids.iter().any(|&id| expr.uses(id))
}

fn to_filter(cx: &Context, select: &Select, ids: &[Id]) -> Option<Select> {
    let mut new = select.clone();
    let from = detach(&mut new, ids);
    let filter = Vec::from_iter(new.filter.extract_if(.., |it| uses_any(it, ids)));
    // The planner no longer derives guards from a subquery once that is two levels down.
    let is_nested = filter.iter().any(Expr::has_subquery);
    (!is_nested || !new.filter.iter().any(|it| cx.can_fail(it))).then_some(())?;
    let exists = Expr::exists(from, filter);
    // Relations that only these had joined would be left in a cross product.
    let tied = BTreeSet::from_iter(
        exists.relations().into_iter().filter(|&id| new.relation(id).is_some()),
    );
    let mut conditions = new.filter.iter().chain(new.from.iter().flat_map(|it| &it.on));
    (tied.len() == 1
        || (!tied.is_empty() && conditions.any(|it| it.relations().is_superset(&tied))))
    .then_some(())?;
    new.from.first().filter(|it| it.join.is_inner())?;
    hoist_conditions(&mut new, |owner, _| {
        Some(owner) == select.from.iter().map(|it| it.id).find(|id| !ids.contains(id))
    });
    new.filter.push(exists);
    Some(new)
}

/// A left join gives at least one row, so the arms that do not use it are not changed by it.
fn to_arms(cx: &Context, select: &Select, ids: &[Id]) -> Option<Select> {
    let mut new = select.clone();
    let from = Vec::from_iter(new.from.extract_if(.., |it| ids.contains(&it.id)));
    let Expr::Or(arms) = new.filter.iter_mut().find(|it| uses_any(it, ids))? else { return None };
    let place = arms.iter().position(|it| uses_any(it, ids))?;
    let filter = Expr::or(arms.extract_if(.., |it| uses_any(it, ids))).conjuncts();
    let mut inner = Select { from, filter, ..Select::default() };
    reduce_left_joins(&mut inner);
    let first = inner.from.first_mut()?;
    cx.requires("the arms need a match", first.join.is_inner())?;
    first.join = Join::Comma;
    let others =
        Vec::from_iter(inner.from.iter().skip(1).filter(|it| it.join.is_inner()).map(|it| it.id));
    let first = inner.from[0].id;
    hoist_conditions(&mut inner, |owner, on| {
        owner == first
            || (others.contains(&owner) && !on.relations().iter().all(|id| ids.contains(id)))
    });
    // The planner may hash the subquery, and so read all of its rows.
    (!cx.select_can_fail(&inner)).then_some(())?;
    arms.insert(place, Expr::exists(inner.from, inner.filter));
    new.columns().iter().all(|it| !ids.contains(&it.relation)).then_some(new)
}
