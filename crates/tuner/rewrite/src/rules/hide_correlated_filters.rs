//! Writes a joined table's filters `a = 1 AND b = 2 AND c = 3` as `a = 1 AND coalesce(b = 2 AND c = 3, false)`.
//!
//! The planner takes filters to be independent. Where they go together, as a city and its country do,
//! it expects far too few rows, and joins by nested loops. It takes a `coalesce` to keep half.
//!
//! Valid for conjuncts of `WHERE`, which drops a row for NULL as it does for false. The planner then
//! tests them later, so nothing may fail on a row that they drop.
//!
//! Counterexample: beside `b = 2 AND c = 3`, `10 / b > 1` never meets a zero.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::tree::{Expr, Relation, Select};

pub const RULE: Rule = Rule {
    why_valid: "WHERE treats NULL and false alike, so only the planner's estimate changes.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let joined = select.from.iter().filter(|it| select.from.len() > 1 && it.table().is_some());
    joined.filter_map(|relation| rewrite(cx, select, relation)).collect()
}

fn rewrite(cx: &Context, select: &Select, relation: &Relation) -> Option<Change> {
    let fixes_a_column =
        |test: &&Expr| test.fixed_column().is_some_and(|it| it.relation == relation.id);
    let is_indexed =
        |test: &&Expr| test.operands().into_iter().any(|it| cx.place_in_index(it).is_some());
    let (indexed, plain): (Vec<_>, Vec<_>) =
        select.filter.iter().filter(fixes_a_column).partition(is_indexed);
    // One stays for the estimate, and so that an outer join still becomes an inner one.
    let hidden = plain.get(usize::from(indexed.is_empty())..).filter(|it| !it.is_empty())?;
    cx.requires("nothing can fail", !can_fail_early(cx))?;

    let together =
        cx.expr("coalesce(_1, false)", &[&Expr::and(hidden.iter().copied().cloned())])?;
    let others = select.filter.iter().filter(|it| !hidden.contains(it)).cloned();
    Some(Change {
        select: Select { filter: others.chain([together]).collect_vec(), ..select.clone() },
        what: format!("keeps the planner from expecting too few rows of {}", relation.alias),
        promise: if hidden.len() > 1 { 2.5 } else { 1.1 },
    })
}

/// The statement's own outputs, groups and order come after every filter, so they may fail. Under
/// a limit they may not, since another plan can compute them for rows that the limit would spare.
fn can_fail_early(cx: &Context) -> bool {
    let statement = cx.statement.borrow().clone();
    if statement.limit.is_some() && cx.select_can_fail(&statement) {
        return true;
    }
    let (outputs, group, order) = Default::default();
    cx.select_can_fail(&Select { outputs, group, order, ..Select::clone(&statement) })
        || statement.children().into_iter().any(|it| cx.select_can_fail(it))
}
