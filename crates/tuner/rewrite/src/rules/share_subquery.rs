//! Computes a subquery that is written several times in `FROM` once, as a CTE.
//!
//! Valid when it refers to no outer query, and nothing in it that can fail is guarded by a reader's
//! filter, which no longer reaches it.
//!
//! Counterexample: the subquery gives `10 / n` for each n, and both readers keep those with `n <> 0`.

use super::{Change, Rule};
use crate::context::Context;
use crate::tree::{Id, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "The subqueries are the same and depend on nothing around them, so they give the same rows.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let mut groups: Vec<(Select, Vec<&Relation>)> = Vec::new();
    for relation in select.descendants().into_iter().flat_map(|it| &it.from) {
        // One that only filters and joins is better planned with its reader. One that sorts would
        // be stored in that order, but could no longer stop early.
        let is_dear =
            |it: &&Select| !it.is_plain() && it.order.is_empty() && it.outer_columns().is_empty();
        let Some(form) = relation.subquery().filter(is_dear).map(Select::canonical) else {
            continue;
        };
        match groups.iter_mut().find(|it| it.0 == form) {
            Some((_, copies)) => copies.push(relation),
            None => groups.push((form, vec![relation])),
        }
    }
    groups.iter().filter(|it| it.1.len() > 1).filter_map(|it| share(cx, select, &it.1)).collect()
}

fn share(cx: &Context, select: &Select, copies: &[&Relation]) -> Option<Change> {
    let ids = Vec::from_iter(copies.iter().map(|it| it.id));
    // The CTE belongs to the innermost select that has all the copies.
    select.children().iter().all(|it| count_in(it, &ids) < ids.len()).then_some(())?;
    select.descendants().iter().flat_map(|it| &it.with).all(|it| !it.is_recursive).then_some(())?;
    let body = copies[0].subquery()?;
    let can_differ =
        |it: &&Relation| it.subquery().is_none_or(|body| cx.can_differ_apart(it, body));
    cx.requires("no reader guards it", !copies.iter().any(can_differ))?;
    let cte = cx.new_cte(&format!("shared_{}", copies[0].alias), body.clone(), None);
    let mut changed = select.clone();
    changed.each_descendant_mut(&mut |inner| {
        for copy in inner.from.iter_mut().filter(|it| ids.contains(&it.id)) {
            copy.source = Source::Cte(cte.id);
        }
    });
    let what = format!("computes {} once in place of {} times", copies[0].alias, ids.len());
    let at = select.with.iter().take_while(|it| count_in(&it.select, &ids) == 0).count();
    changed.with.insert(at, cte);
    Some(Change { select: changed, what, promise: ids.len() as f64 })
}

fn count_in(select: &Select, ids: &[Id]) -> usize {
    select.descendants().iter().flat_map(|it| &it.from).filter(|it| ids.contains(&it.id)).count()
}
