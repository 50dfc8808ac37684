//! Applies one rule to a statement, and checks what can be checked of each result.

use std::collections::BTreeSet;

use planwright_model::rewrite::Constraint;
use planwright_model::semantics::Kind;

use crate::context::Context;
use crate::rules::{Change, Rule};
use crate::tree::{Distinct, Expr, Literal, Relation, Select, SetOperator, Source};
use crate::{bind, print};

/// A whole statement after one use of a rule.
pub struct Applied {
    pub sql: String,
    pub what: String,
    pub promise: f64,
    pub rests_on: BTreeSet<Constraint>,
}

/// `root` must be known to the context.
pub fn everywhere(cx: &Context, rule: &Rule, root: &Select) -> Vec<Applied> {
    cx.statement.replace(root.clone().into());
    let sites = root.descendants();
    let recursive = sites.iter().flat_map(|it| &it.with).filter(|cte| cte.is_recursive);
    let recursive = recursive.flat_map(|cte| cte.select.descendants());
    let intersected = sites.iter().flat_map(|it| &it.from).filter(|it| picks_a_side(cx, it));
    let intersected = intersected.flat_map(|it| it.source.selects()).flat_map(Select::descendants);
    let closed = Vec::from_iter(recursive.chain(intersected));
    let mut found = Vec::new();
    for (at, &site) in sites.iter().enumerate() {
        if closed.iter().any(|&it| std::ptr::eq(it, site)) || leans_on_order(cx, site) {
            continue;
        }
        cx.take_constraints();
        let changes = (rule.apply)(cx, site);
        let rests_on = cx.take_constraints();
        for Change { select, what, promise } in changes {
            let is_alike = keeps_sets(site, &select)
                && keeps_literals(root, site, &select)
                && keeps_columns(cx, site, &select);
            let sql = is_alike.then(|| printed(cx, replaced(root, at, select)));
            found.extend(sql.flatten().map(|sql| Applied {
                sql,
                what,
                promise,
                rests_on: rests_on.clone(),
            }));
            cx.learn(root);
        }
    }
    found
}

/// `INTERSECT` shows the values of the side that it expects to be smaller, be they 1.0 or 1.00.
fn picks_a_side(cx: &Context, relation: &Relation) -> bool {
    let is_identical = |name: &String| {
        cx.type_of(&relation.column(name)).is_some_and(|it| it.equal_is_identical())
    };
    matches!(relation.source, Source::SetOp { op: SetOperator::Intersect, .. })
        && !cx.column_names(relation).iter().all(is_identical)
}

/// SQL does not promise that a subquery's order reaches its reader, but people count on it.
pub fn leans_on_order(cx: &Context, select: &Select) -> bool {
    let shows_order = match select.is_grouped() {
        true => select
            .aggregates()
            .iter()
            .any(|it| it.as_call().is_some_and(|it| it.depends_on_order())),
        false => select.order.is_empty() || select.has_windows(),
    };
    shows_order && select.from.iter().any(|it| is_ordered(cx, &it.source))
}

fn is_ordered(cx: &Context, source: &Source) -> bool {
    let sorts = |select: &Select| {
        !select.order.is_empty()
            || (!select.is_grouped() && select.from.iter().any(|it| is_ordered(cx, &it.source)))
    };
    match source {
        Source::Cte(id) => cx.cte(*id).is_some_and(|cte| !cte.is_recursive && sorts(&cte.select)),
        _ => source.selects().into_iter().any(sorts),
    }
}

/// Rules take each output for one value a row, which a call that returns a set is not.
fn keeps_sets(old: &Select, new: &Select) -> bool {
    let [old, new] = [old, new]
        .map(|it| Vec::from_iter(it.descendants().into_iter().filter(|it| it.returns_sets())));
    old.iter().all(|it| new.contains(it)) && new.iter().all(|it| old.contains(it))
}

/// In a union's branch, a quoted literal takes the other branches' type, unless `DISTINCT` or
/// `GROUP BY` has made it text first.
fn keeps_literals(root: &Select, old: &Select, new: &Select) -> bool {
    let types_literals = |select: &Select| {
        select.outputs.iter().map(|it| &it.expr).any(|expr| {
            matches!(expr, Expr::Literal(Literal::Text(_) | Literal::Null))
                && (select.distinct == Distinct::Rows || select.group.contains(expr))
        })
    };
    let has_branch = |it: &Relation| matches!(&it.source, Source::SetOp { branches, .. } if branches.contains(old));
    types_literals(old) == types_literals(new)
        || !root.descendants().into_iter().flat_map(|it| &it.from).any(has_branch)
}

/// The server checks only the statement's own columns. A subquery's type matters too: it decides
/// whether a division above it rounds.
fn keeps_columns(cx: &Context, old: &Select, new: &Select) -> bool {
    let types = |select: &Select| {
        let of = |expr: &Expr| {
            let found = cx.type_of(expr)?;
            Some((
                found.kind,
                found.collation,
                matches!(found.kind, Kind::Other | Kind::Enum).then_some(found.sql),
            ))
        };
        Vec::from_iter(select.outputs.iter().map(|output| of(&output.expr)))
    };
    let before = types(old);
    cx.learn(new);
    let is_sure = |at: usize| before[at].is_some() || old.outputs[at] == new.outputs[at];
    old.names() == new.names() && before == types(new) && (0..before.len()).all(is_sure)
}

/// `at` counts the selects as [`Select::descendants`] does.
fn replaced(root: &Select, at: usize, new: Select) -> Select {
    let (mut root, mut new, mut next) = (root.clone(), Some(new), 0);
    root.each_descendant_mut(&mut |select| {
        if let Some(new) = new.take_if(|_| next == at) {
            *select = new;
        }
        next += 1;
    });
    root
}

/// `None` unless the text binds to the same tree again, which shows that no name was captured.
fn printed(cx: &Context, root: Select) -> Option<String> {
    let sql = print::select(cx, &root);
    let is_same =
        bind::statement(cx, &sql).is_ok_and(|again| again.canonical() == root.canonical());
    #[cfg(test)]
    if !is_same {
        eprintln!("dropped, since it does not bind to the rule's tree: {sql}");
    }
    is_same.then_some(sql)
}
