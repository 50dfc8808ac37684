//! Puts the columns of a joined subquery in place of a correlated one.

use std::collections::BTreeSet;

use crate::context::Context;
use crate::tree::{Column, Expr, Join, Relation, Select, unused_name};

/// `LEFT JOIN (lookup) ON outer = keys`, where the keys are expressions of `lookup`.
pub fn lookup_join(
    cx: &Context,
    alias: &str,
    mut lookup: Select,
    keys: &[Expr],
    outer: &[Expr],
) -> Relation {
    let values = std::mem::take(&mut lookup.outputs);
    let mut names = Vec::new();
    for key in keys {
        let wanted = key.as_column().map_or("key", |it| &it.name);
        let wanted = unused_name(wanted, |name| {
            values.iter().any(|it| it.name == name) || lookup.output(name).is_some()
        });
        names.push(lookup.export(key.clone(), &wanted));
    }
    lookup.outputs.extend(values);
    let relation = cx.derived(alias, lookup);
    let on =
        names.iter().zip(outer).map(|(name, outer)| relation.column(name).equals(outer.clone()));
    Relation { join: Join::Left, on: on.collect(), ..relation }
}

/// Adds a left join to the first item of `FROM` that has all it needs, so that commas can stay.
pub fn add_left_join(select: &mut Select, relation: Relation) {
    let last = select.from.iter().rposition(|it| relation.on.iter().any(|on| on.uses(it.id)));
    let after = last.map_or(select.from.len(), |at| at + 1);
    let joined = select.from[after..].iter().take_while(|it| it.join != Join::Comma).count();
    select.from.insert(after + joined, relation);
}

/// The nodes that are computed once the joins are made: all but those in `FROM` and `LIMIT`.
pub fn nodes_after_joins(select: &Select) -> Vec<&Expr> {
    let outputs = select.outputs.iter().map(|it| &it.expr);
    let order = select.order.iter().map(|it| &it.expr);
    let roots =
        outputs.chain(&select.filter).chain(&select.group).chain(&select.having).chain(order);
    roots.flat_map(Expr::nodes).collect()
}

/// Does not enter subqueries.
pub fn substitute(select: &mut Select, old: &Expr, new: &Expr) {
    for expr in select.exprs_mut() {
        expr.replace_here(&mut |it| (it == old).then(|| new.clone()));
    }
}

/// Adds to the `GROUP BY` of `new` the columns that are used outside it and outside aggregates.
/// The caller knows that each has one value in a group, if those of `old` have.
pub fn group_by_dependents(cx: &Context, old: &Select, new: &mut Select) -> Option<()> {
    let missing = ungrouped_columns(new);
    if !new.is_grouped() || missing.is_empty() {
        return Some(());
    }
    (!new.has_grouping_sets() && !new.group.is_empty()).then_some(())?;
    // The server takes `x::int` for the key `x::integer`, and one subquery for another like it.
    // Their columns look ungrouped here, and would split the groups.
    let loose = ungrouped_columns(old);
    if !loose.is_empty() {
        let closure = cx.closure(old, &old.group, &[]);
        loose.iter().all(|it| closure.determines(it)).then_some(())?;
    }
    new.group.extend(missing);
    Some(())
}

/// The select's own columns that it uses outside `GROUP BY` and outside aggregates.
pub fn ungrouped_columns(select: &Select) -> Vec<Expr> {
    let keys = Vec::from_iter(select.group.iter().flat_map(|it| match it {
        Expr::Grouping(..) | Expr::Row(_) => it.operands(),
        _ => vec![it],
    }));
    let mut after =
        Select { from: Vec::new(), filter: Vec::new(), group: Vec::new(), ..select.clone() };
    for expr in after.exprs_mut() {
        expr.replace_here(&mut |it| {
            (it.is_aggregate() || keys.contains(&it)).then_some(Expr::NULL)
        });
    }
    let used: BTreeSet<&Column> = after.exprs().into_iter().flat_map(Expr::columns).collect();
    let own = used.into_iter().filter(|it| select.relation(it.relation).is_some());
    own.cloned().map(Expr::Column).filter(|it| !keys.contains(&it)).collect()
}
