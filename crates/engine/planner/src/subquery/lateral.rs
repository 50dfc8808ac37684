//! Rewrites LATERAL and scalar subqueries as joins.
//!
//! A scalar subquery is a left join if it has at most one row. If it may have more, its rows are
//! counted for each key, and the count is checked above the join.
//!
//! Counterexample: with `u.k` in {1, 2, 2} and `t.k` in {1}, `(SELECT v FROM u WHERE u.k = t.k)` has
//! an answer. A check below the join would fail on key 2, which no row asks for.

use std::sync::Arc;

use arrow::array::new_empty_array;
use planwright_aggregates::{aggregate, single_value};
use planwright_types::{Column, CompareOp, Error, Expr, Function, Kind, Result, Type, Value};

use super::Unnester;
use super::domain::defaults;
use super::terms::{case, compare, is_correlated};
use crate::{JoinKind, Op, Rel};

impl Unnester<'_> {
    pub(super) fn lateral(
        &mut self,
        outer: Rel,
        inner: Rel,
        kind: JoinKind,
        on: Vec<Expr>,
    ) -> Result<Rel> {
        let always = on.iter().all(|term| term.as_value().and_then(Value::as_bool) == Some(true));
        match kind {
            JoinKind::Inner => Ok(self.cross(outer, inner)?.filter(on)),
            JoinKind::Left if always && has_one_row(&inner) => self.cross(outer, inner),
            JoinKind::Full if is_correlated(&inner, &outer.column_ids()) => {
                Err(Error::unsupported("a FULL JOIN with a LATERAL subquery"))
            }
            kind => Ok(self.pair(outer, inner)?.join(kind, on)),
        }
    }

    /// Each outer row with each of its rows of `inner`.
    pub(super) fn cross(&mut self, outer: Rel, mut inner: Rel) -> Result<Rel> {
        if inner.is_unit() {
            return Ok(outer);
        }
        if !is_correlated(&inner, &outer.column_ids()) {
            return Ok(outer.join(JoinKind::Inner, inner, Vec::new()));
        }
        match inner.op {
            // What treats each row by itself can as well run above the join.
            Op::Named(_) => self.cross(outer, inner.inputs[0].take()),
            Op::Filter(_) | Op::Unnest(_) => {
                Ok(self.cross(outer, inner.inputs[0].take())?.then(inner.op))
            }
            Op::Project(outputs) => {
                let kept = outer.columns().into_iter().map(|it| (it.clone(), it.expr()));
                let project = Op::Project(kept.chain(outputs).collect());
                Ok(self.cross(outer, inner.inputs[0].take())?.then(project))
            }
            Op::Aggregate { groups, mut aggregates } if groups.is_empty() => {
                let defaults = defaults(&mut aggregates, self.ids);
                let pairing = self.pair_with_totals(outer, inner.inputs[0].take(), aggregates)?;
                Ok(pairing.join(JoinKind::Left, Vec::new()).extend(defaults))
            }
            _ => Ok(self.pair(outer, inner)?.join(JoinKind::Inner, Vec::new())),
        }
    }

    pub(super) fn scalar(&mut self, outer: Rel, inner: Rel, result: Column) -> Result<Rel> {
        let Some(mut value) = inner.columns().first().map(Column::expr) else {
            return Err(Error::internal("a scalar subquery has no column"));
        };
        let total = |aggregates| Op::Aggregate { groups: Vec::new(), aggregates };
        let joined = if has_one_row(&inner) {
            self.cross(outer, inner)?
        } else if !is_correlated(&inner, &outer.column_ids()) {
            return self.cross(outer, inner.then(total(vec![(result, single_value(value))])));
        } else if has_at_most_one_row(&inner) {
            self.pair(outer, inner)?.join(JoinKind::Left, Vec::new())
        } else {
            let (first, rows) = (self.ids.column(value.ty.clone()), self.ids.column(Type::BigInt));
            let aggregates = vec![
                (first.clone(), aggregate("first", vec![value], Vec::new(), self.context)?),
                (rows.clone(), aggregate("count", Vec::new(), Vec::new(), self.context)?),
            ];
            value = unless_several(first.expr(), rows.expr());
            self.pair_with_totals(outer, inner, aggregates)?.join(JoinKind::Left, Vec::new())
        };
        Ok(joined.extend(vec![(result, value)]))
    }
}

pub fn has_one_row(rel: &Rel) -> bool {
    match &rel.op {
        Op::Values { rows, .. } => rows.len() == 1,
        Op::Aggregate { groups, .. } => groups.is_empty(),
        Op::Project(_) | Op::Named(_) | Op::Sort(_) | Op::Window { .. } | Op::With { .. } => {
            rel.inputs.last().is_some_and(has_one_row)
        }
        Op::Join { kind: JoinKind::Inner, on, .. } => {
            on.is_empty() && rel.inputs.iter().all(has_one_row)
        }
        _ => false,
    }
}

fn has_at_most_one_row(rel: &Rel) -> bool {
    match &rel.op {
        Op::Limit { count: Some(..=1), .. } => true,
        Op::Project(_) | Op::Named(_) | Op::Sort(_) | Op::Filter(_) | Op::Limit { .. } => {
            has_at_most_one_row(&rel.inputs[0])
        }
        _ => has_one_row(rel),
    }
}

fn unless_several(value: Expr, rows: Expr) -> Expr {
    let (ty, arrow_type) = (value.ty.clone(), value.ty.arrow());
    let fail = Function {
        name: "several_rows",
        volatile: false,
        strict: false,
        can_fail: true,
        kernel: Arc::new(move |_, rows, _| match rows {
            0 => Ok(new_empty_array(&arrow_type)),
            _ => Err(Error::invalid(
                "a subquery used as a value has more than one row",
                "aggregate its rows, or add ORDER BY and LIMIT 1",
            )),
        }),
    };
    let several = compare(CompareOp::Gt, rows.clone(), Value::bigint(1).into());
    case(vec![several, Expr::new(Kind::Call(fail), vec![rows], ty.clone()), value], ty)
}
