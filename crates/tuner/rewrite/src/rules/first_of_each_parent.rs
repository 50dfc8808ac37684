//! Feeds `DISTINCT ON (parent)`, or a `row_number()` by parent that is kept only up to n, with just
//! the first children of each parent. An index on the parent and the sort key finds them.
//!
//! Valid when a parent's children are in one partition, every child has a parent, and no other
//! window sees the children that are left out.
//!
//! Counterexample: beside `row_number()`, `count(*) OVER (PARTITION BY parent)` would count only the
//! first n.

use super::{Change, Orm, Rule};
use crate::apply::leans_on_order;
use crate::context::Context;
use crate::edit::per_parent::first_children;
use crate::tree::{Distinct, Expr, Op, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "Only the first rows of each parent are kept, and their ranks do not depend on the rest.",
    orm: Some(Orm {
        django: "for one child, annotate the parents with Subquery(children.filter(parent=OuterRef(\"pk\")).order_by(...).values(\"pk\")[:1]); for more, Model.objects.raw() with this text",
        rails: "joins(\"CROSS JOIN LATERAL (... LIMIT n) children\") from the parents",
        sqlalchemy: "join the parents to select(Child).where(Child.parent_id == Parent.id).order_by(...).limit(n).lateral()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let found = [cx.attempt(|| distinct_on(cx, select)), cx.attempt(|| ranked(cx, select))];
    let what = "reads only the first rows of each parent";
    let change = |select| Change { select, what: what.to_owned(), promise: 5.0 };
    found.into_iter().flatten().map(change).collect()
}

fn distinct_on(cx: &Context, select: &Select) -> Option<Select> {
    let Distinct::On(keys) = &select.distinct else { return None };
    cx.requires("nothing else sees the other rows", !select.is_grouped() && !select.has_windows())?;
    let rest = select.order.iter().skip_while(|it| keys.contains(&it.expr));
    first_children(cx, select, keys, &Vec::from_iter(rest.cloned()), Expr::integer(1))
}

fn ranked(cx: &Context, select: &Select) -> Option<Select> {
    select.from.iter().enumerate().find_map(|(at, relation)| {
        let inner = relation.subquery()?;
        let bounded = |it: &Expr| cx.attempt(|| bounded(cx, relation, it));
        // A subquery that passes an order on is no place for a rule, but this one keeps the order.
        let inner = select
            .filter
            .iter()
            .find_map(bounded)
            .or_else(|| leans_on_order(cx, inner).then(|| ranked(cx, inner))?)?;
        let mut select = select.clone();
        select.from[at].source = Source::Select(Box::new(inner));
        Some(select)
    })
}

fn bounded(cx: &Context, relation: &Relation, condition: &Expr) -> Option<Select> {
    let (rank, bound) = match condition {
        Expr::Between { expr, high, negated: false, .. } => (&**expr, &**high),
        Expr::Binary(rank, Op::Eq | Op::Lt | Op::LtEq, bound) => (&**rank, &**bound),
        Expr::Binary(bound, Op::Gt | Op::GtEq, rank) => (&**rank, &**bound),
        _ => return None,
    };
    let (inner, rank) = (relation.subquery()?, rank.as_column()?);
    let rank = inner.output(&rank.name).filter(|_| rank.relation == relation.id)?;
    let call = rank.as_call()?;
    let window = call.over.as_ref().filter(|it| !it.partition.is_empty())?;
    let mut nodes = inner.exprs().into_iter().flat_map(Expr::nodes);
    let is_alone = call.builtin() == "row_number"
        && nodes.all(|it| !it.is_window() || it == rank)
        && !(inner.is_grouped() || inner.is_limited())
        && inner.distinct == Distinct::No;
    cx.requires("nothing else sees the other rows", is_alone)?;
    let limit = match bound {
        Expr::Literal(_) => Expr::integer(bound.as_integer().filter(|&rows| rows > 0)?),
        _ if bound.is_constant() && !cx.can_fail(bound) && cx.kind_of(bound).is_integer() => {
            cx.expr("greatest(_1, 0::bigint)", &[bound])?
        }
        _ => return None,
    };
    first_children(cx, inner, &window.partition, &window.order, limit)
}
