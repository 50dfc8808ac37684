//! Rewrites the filter `EXISTS (... a.k = t.k) OR t.k IN (SELECT k FROM b)` as
//! `t.k IN (SELECT k FROM a UNION ALL SELECT k FROM b)`, which can be a semi join. If `t.k` is a key,
//! any other condition on `t` is a branch too: `SELECT k FROM t WHERE condition`.
//!
//! Valid when every branch compares the same outer columns, with keys of one kind of type, and
//! cannot fail. A filter does not tell false from NULL, so `EXISTS` and `IN` keep the same rows.
//!
//! Counterexample: `t.k` is no key, and two rows share it. One meets the condition, and brings in
//! the other.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::facts::correlation::existence;
use crate::facts::guards::guards_failing_condition;
use crate::tree::{Expr, Join, Output, Relation, Select, SetOperator, Source};

pub const RULE: Rule = Rule {
    why_valid: "A row meets one arm of the OR exactly if its key is in that arm's branch of the union, \
                and IN keeps a row once however often its key is found.",
    orm: Some(Orm {
        django: "filter(pk__in=a.values(\"key\").union(b.values(\"key\"), all=True)) in place of Q(Exists(a)) | Q(Exists(b))",
        rails: "where(\"id IN (? UNION ALL ?)\", a.select(:key), b.select(:key)) in place of where(id: a).or(where(id: b))",
        sqlalchemy: "Outer.id.in_(union_all(a, b)) in place of or_(a.exists(), b.exists())",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let change = |at: usize| {
        let Expr::Or(arms) = &select.filter[at] else { return None };
        let mut outers = Vec::new();
        for (outer, _) in arms.iter().filter_map(|it| membership(cx, it)) {
            if !outers.contains(&outer) {
                outers.push(outer);
            }
        }
        (!outers.is_empty() && !guards_failing_condition(cx, select, &select.filter[at]))
            .then_some(())?;
        outers.iter().find_map(|outer| cx.attempt(|| rewrite(cx, select, at, arms, outer)))
    };
    (0..select.filter.len()).filter_map(change).collect()
}

/// The arm as `outer IN (keys)`.
fn membership(cx: &Context, arm: &Expr) -> Option<(Vec<Expr>, Select)> {
    let (outer, keys) = match arm {
        Expr::In(outer, keys) => (outer.fields().to_vec(), (**keys).clone()),
        Expr::Exists(subquery) => {
            existence(subquery).map(|(correlation, keys)| (correlation.outer, keys))?
        }
        _ => return None,
    };
    // Only then does the union's common type compare as each branch did.
    let is_exact = |(outer, key): (&Expr, &Output)| {
        outer.as_column().is_some()
            && !key.expr.is_constant()
            && cx.compare_exactly(outer, &key.expr)
            && cx.type_of(&key.expr).is_some_and(|it| it.collation.is_none())
    };
    cx.requires("the keys compare exactly", outer.iter().zip(&keys.outputs).all(is_exact))?;
    keys.outer_columns().is_empty().then_some((outer, keys))
}

fn rewrite(
    cx: &Context,
    select: &Select,
    at: usize,
    arms: &[Expr],
    outer: &[Expr],
) -> Option<Change> {
    let (mut branches, mut others) = (Vec::new(), Vec::new());
    for arm in arms {
        match membership(cx, arm) {
            Some((same, keys)) if same == outer => branches.push(keys),
            _ => others.push(arm.clone()),
        }
    }
    let promise = if others.is_empty() { 5.0 } else { 3.0 };
    let (subqueries, plain): (Vec<_>, Vec<_>) = others.into_iter().partition(Expr::has_subquery);
    let plain = (!plain.is_empty()).then(|| Expr::or(plain));
    for condition in plain.into_iter().chain(subqueries) {
        branches.push(own_keys(cx, select, outer, condition)?);
    }
    cx.requires("no arm can fail", !branches.iter().any(|it| cx.select_can_fail(it)))?;
    let union = cx.relation("", Source::SetOp { op: SetOperator::Union, all: true, branches });
    let left = if let [only] = outer { only.clone() } else { Expr::Row(outer.to_vec()) };
    let mut select = select.clone();
    select.filter[at] = Expr::In(Box::new(left), Box::new(cx.select_all(union)));
    Some(Change {
        select,
        what: "turns subqueries under OR into one IN over their union".to_owned(),
        promise,
    })
}

/// The keys of the outer table's rows that meet the condition.
fn own_keys(cx: &Context, select: &Select, outer: &[Expr], condition: Expr) -> Option<Select> {
    let table = select.relation(outer.first()?.as_column()?.relation)?;
    table.table()?;
    let outputs = outer.iter().map(|it| Some(Output::new(it.clone(), &it.as_column()?.name)));
    let from = vec![Relation { join: Join::Comma, on: Vec::new(), ..table.clone() }];
    let all = Select { outputs: outputs.collect::<Option<_>>()?, from, ..Select::default() };
    let keys = Select { filter: condition.conjuncts(), ..all.clone() };
    keys.outer_columns().is_empty().then_some(())?;
    cx.requires(
        "the outer columns are a key",
        cx.is_unique(&all, outer) && outer.iter().all(|it| cx.is_not_null(&all, it)),
    )?;
    cx.requires("the outer row is there", !select.is_null_extended(table.id))?;
    Some(cx.copy(&keys))
}
