//! Drops joins that change nothing.
//!
//! A left join that nothing reads can go if it meets at most one row, or if duplicates do not matter.
//! A join along a foreign key can go if only the parent's key is read, which the child has too. The
//! children with a NULL there must still be dropped.
//!
//! Counterexample: `SELECT o.id FROM orders o LEFT JOIN lines l ON l.order_id = o.id` reads nothing
//! of `lines`, but gives an order once for each line.

use std::mem::take;

use super::{Change, Orm, Rule, distinct_over_key, group_by_key};
use crate::context::Context;
use crate::facts::duplicates::ignores_duplicates;
use crate::facts::links;
use crate::tree::{Expr, Join, Relation, Select};

pub const RULE: Rule = Rule {
    why_valid: "Nothing is needed from the joined table, and the join neither drops a row nor repeats one that counts.",
    orm: Some(Orm {
        django: "remove the select_related(), annotate() or order_by() that adds the join; filter on parent_id in place of parent__id",
        rails: "remove the joins, left_joins or eager_load that nothing reads; filter on parent_id",
        sqlalchemy: "remove the join() or joinedload() that nothing reads; filter on Child.parent_id",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let change = cx.attempt(|| remove(cx, select, ignores_duplicates(select, false)));
    let next = [&group_by_key::RULE, &distinct_over_key::RULE];
    change.map(|it| it.followed_by(cx, &next)).into_iter().collect()
}

pub(super) fn remove(cx: &Context, select: &Select, ignores_duplicates: bool) -> Option<Change> {
    (!select.has_right_or_full_join()).then_some(())?;
    let (mut new, mut gone, mut promise) = (select.clone(), Vec::new(), 1.0_f64);
    for at in (0..select.from.len()).rev() {
        let relation = new.from[at].clone();
        let mut rest = new.clone();
        rest.from.remove(at);
        let step = || {
            let (rest, gain) = match relation.join == Join::Left && !reads(&rest, &relation) {
                true => (rest, unread(cx, &relation, ignores_duplicates)?),
                false => (without_parent(cx, &new, &relation, rest)?, 1.6),
            };
            (rest.parameters() == select.parameters()).then_some((rest, gain))
        };
        if let Some((rest, gain)) = cx.attempt(step) {
            (new, promise) = (rest, promise.max(gain));
            gone.insert(0, relation.alias);
        }
    }
    let what = format!("drops the join to {}", gone.join(", "));
    (promise > 1.0).then_some(Change { select: new, what, promise })
}

fn reads(select: &Select, relation: &Relation) -> bool {
    select.columns().iter().any(|it| it.relation == relation.id)
}

fn unread(cx: &Context, relation: &Relation, ignores_duplicates: bool) -> Option<f64> {
    let is_single = cx.matches_at_most_one(relation, &relation.on);
    cx.requires("it repeats no row that counts", is_single || ignores_duplicates)?;
    // The planner drops a left join to a table's key by itself.
    Some(if is_single && relation.table().is_some() { 1.0 } else { 4.0 })
}

fn without_parent(
    cx: &Context,
    select: &Select,
    parent: &Relation,
    mut rest: Select,
) -> Option<Select> {
    let is_inner = parent.table().map(|_| parent.join.is_inner())?;
    let inner = select.from.iter().filter(|it| it.join.is_inner()).flat_map(|it| &it.on);
    let all = match is_inner {
        true => links(select, parent, inner.chain(&select.filter)),
        false => links(select, parent, &parent.on),
    };
    // Other children may be joined to the same key.
    let child = all.first()?.child.relations();
    let links = Vec::from_iter(all.into_iter().filter(|it| it.child.relations() == child));
    let is_other = |condition: &Expr| links.iter().all(|it| it.condition != condition);
    if is_inner {
        rest.filter.extend(parent.on.iter().cloned());
        rest.filter.retain(is_other);
        for relation in rest.from.iter_mut().filter(|it| it.join.is_inner()) {
            relation.on.retain(is_other);
        }
        let first = rest.from.first_mut().filter(|it| it.join.is_inner())?;
        first.join = Join::Comma;
        rest.filter.extend(take(&mut first.on));
    } else {
        // With half of a key NULL, the parent's other half would be NULL too.
        (parent.on.len() == 1).then_some(())?;
    }
    let unchanged = rest.clone();
    rest.replace(&mut |expr| {
        let link = links.iter().find(|it| Some(it.parent) == expr.as_column())?;
        let own = cx.type_of(expr).filter(|it| it.equal_is_identical())?;
        (cx.type_of(link.child)? == own).then(|| link.child.clone())
    });
    // Grouping sets make one of two equal columns NULL, and not the other.
    cx.requires("no grouping set reads the key", !select.has_grouping_sets() || rest == unchanged)?;
    // The child's rows that meet the conditions may be more than the parent's were.
    let conditions = unchanged.from.iter().flat_map(|it| &it.on).chain(&unchanged.filter);
    let is_safe = conditions.filter(|it| it.uses(parent.id)).all(|it| !cx.can_fail(it));
    (is_safe && !reads(&rest, parent)).then_some(())?;
    cx.requires("a foreign key finds each parent", cx.is_reference(select, parent, &links))?;
    for link in links.iter().filter(|_| is_inner) {
        if !cx.is_not_null(&rest, link.child) {
            rest.filter.push(Expr::IsNull { expr: Box::new(link.child.clone()), negated: true });
        }
    }
    Some(rest)
}
