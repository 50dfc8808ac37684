//! Rewrites EXISTS, IN and ANY as semi, anti and mark joins.
//!
//! Such a join says whether the test is true of some row. That is the whole answer if the test is
//! never NULL, or if NULL and FALSE have the same effect. Otherwise a second join says whether the
//! test is NULL of some row.
//!
//! Counterexample: x in {1, 2}, y in {1, NULL}. `2 = NULL` is unknown, so `x NOT IN (SELECT y)`
//! keeps no row, while one anti join keeps 2.

use planwright_aggregates::aggregate;
use planwright_types::build::{is_null, not, or};
use planwright_types::{Column, CompareOp, Expr, Kind, Result, Type, Value};

use super::Unnester;
use super::decorrelate::Decorrelated;
use super::terms::{Outer, case, compare, exprs, is_correlated, named, sides};
use crate::rewrite::ids::{new_id, rename_in, renaming, with_new_ids};
use crate::rewrite::{Ranges, is_plain_read};
use crate::{JoinKind, Op, Rel};

pub enum Wanted {
    /// Only the outer rows for which the result is this.
    Rows(bool),
    /// The result, in which FALSE may stand for NULL.
    Truth(Column),
    Value(Column),
}

impl Wanted {
    fn join_kind(self) -> JoinKind {
        match self {
            Wanted::Rows(true) => JoinKind::Semi,
            Wanted::Rows(false) => JoinKind::Anti,
            Wanted::Truth(result) | Wanted::Value(result) => JoinKind::Mark(result),
        }
    }
}

impl Unnester<'_> {
    pub(super) fn exists(&mut self, outer: Rel, mut inner: Rel, wanted: Wanted) -> Result<Rel> {
        while match &inner.op {
            Op::Project(_) | Op::Sort(_) | Op::Window { .. } => true,
            Op::Limit { count, offset } => *count != Some(0) && *offset == 0,
            Op::Aggregate { groups, .. } => !groups.is_empty(),
            _ => false,
        } {
            inner = inner.inputs.remove(0);
        }
        if !is_correlated(&inner, &outer.column_ids()) {
            inner = inner.then(Op::Limit { count: Some(1), offset: 0 });
        }
        Ok(self.pair(outer, inner)?.join(wanted.join_kind(), Vec::new()))
    }

    pub(super) fn any(
        &mut self,
        outer: Rel,
        inner: Rel,
        test: Expr,
        wanted: Wanted,
    ) -> Result<Rel> {
        use CompareOp::{Gt, GtEq, Lt, LtEq, NotEq};
        let columns = outer.column_ids();
        if let Some((op @ (Lt | LtEq | Gt | GtEq | NotEq), value, item)) = plain(&test, &columns) {
            return self.against_extremes(outer, inner, (op, value, item), wanted);
        }
        let mut pairing = self.pair(outer, inner)?;
        if matches!(wanted, Wanted::Rows(true) | Wanted::Truth(_))
            || !self.may_be_null(&test, &pairing)
        {
            return Ok(pairing.join(wanted.join_kind(), test.into_conjuncts()));
        }
        let (others, unknown_on) = self.unknown(&mut pairing, &test, &columns);
        let Decorrelated { outer, inner, on, shared } = pairing;
        let on = [on, test.into_conjuncts()].concat();
        let Wanted::Value(result) = wanted else {
            let unmatched = outer.join(JoinKind::Anti, inner, on);
            return Ok(shared.around(unmatched.join(JoinKind::Anti, others, unknown_on)));
        };
        let [found, unknown] = [(); 2].map(|()| self.ids.column(Type::Boolean));
        let value = three_valued(found.expr(), unknown.expr());
        let marked = outer.join(JoinKind::Mark(found), inner, on);
        let marked = marked.join(JoinKind::Mark(unknown), others, unknown_on);
        Ok(shared.around(marked).extend(vec![(result, value)]))
    }

    fn may_be_null(&self, test: &Expr, pairing: &Decorrelated) -> bool {
        let mut ranges = Ranges::new(self.context);
        ranges.learn(&pairing.outer);
        ranges.learn(&pairing.inner);
        ranges.of(test).may_be_null
    }

    /// Rows, and a condition on which an outer row joins one of them if the test is ever NULL.
    fn unknown(
        &mut self,
        pairing: &mut Decorrelated,
        test: &Expr,
        outer: &Outer,
    ) -> (Rel, Vec<Expr>) {
        if pairing.inner.is_volatile() || !is_plain_read(&pairing.inner) {
            pairing.shared.hold(new_id(self.ids), "subquery", &mut pairing.inner, self.ids);
        }
        let terms = test.clone().into_conjuncts();
        let pairs: Option<Vec<_>> = terms.iter().map(|term| plain(term, outer)).collect();
        let (rows, mut on) = (pairing.inner.clone(), pairing.on.clone());
        let mut columns = rows.columns();
        let rows = match pairs.as_deref() {
            // All that matters of a row is its key, and whether its item is NULL.
            Some([(_, value, item)]) => {
                columns.retain(|it| on.iter().any(|term| term.columns().contains(&it.id)));
                let lacks = self.ids.column(Type::Boolean);
                on.push(or(vec![is_null((*value).clone()), lacks.expr()]));
                let mut groups = named(exprs(&columns), self.ids);
                groups.push((lacks.clone(), is_null((*item).clone())));
                columns.push(lacks);
                rows.then(Op::Aggregate { groups, aggregates: Vec::new() })
            }
            // A tuple with a NULL meets every row. Any other meets only the rows with a NULL.
            Some(pairs) => {
                let value_lacks = or(pairs.iter().map(|it| is_null(it.1.clone())).collect());
                let item_lacks = or(pairs.iter().map(|it| is_null(it.2.clone())).collect());
                let parts = [(rows.clone(), true), (rows.filter(vec![item_lacks]), false)];
                let parts = parts.map(|(rows, every)| {
                    let every = named([Value::boolean(every).into()], self.ids);
                    with_new_ids(rows.extend(every), self.ids)
                });
                let every = self.ids.column(Type::Boolean);
                on.extend([
                    compare(CompareOp::Eq, value_lacks, every.expr()),
                    is_null(test.clone()),
                ]);
                columns.push(every);
                Rel::new(Op::Union(self.ids.like(&columns)), parts.into())
            }
            None => {
                on.push(is_null(test.clone()));
                rows
            }
        };
        let rows = with_new_ids(rows, self.ids);
        let renaming = renaming(&columns, &rows.columns());
        on.iter_mut().for_each(|term| rename_in(term, &renaming));
        (rows, on)
    }

    /// A value is below some item if it is below the greatest, and so on.
    fn against_extremes(
        &mut self,
        outer: Rel,
        inner: Rel,
        (op, value, item): (CompareOp, &Expr, &Expr),
        wanted: Wanted,
    ) -> Result<Rel> {
        let mut aggregates = Vec::new();
        let mut total = |name, args: &[&Expr]| -> Result<Expr> {
            let args = args.iter().copied().cloned().collect();
            let call = aggregate(name, args, Vec::new(), self.context)?;
            let column = self.ids.column(call.ty.clone());
            aggregates.push((column.clone(), call));
            Ok(column.expr())
        };
        let (min, max) = (total("min", &[item])?, total("max", &[item])?);
        let (rows, items) = (total("count", &[])?, total("count", &[item])?);
        let against = |extreme| compare(op, value.clone(), extreme);
        let found = match op {
            CompareOp::Lt | CompareOp::LtEq => against(max),
            CompareOp::Gt | CompareOp::GtEq => against(min),
            _ => or(vec![against(min), against(max)]),
        };
        let known =
            case(vec![is_null(value.clone()), Value::bigint(0).into(), items], Type::BigInt);
        let result = three_valued(found.clone(), compare(CompareOp::Lt, known, rows));
        let totals = inner.then(Op::Aggregate { groups: Vec::new(), aggregates });
        let joined = self.cross(outer, totals)?;
        Ok(match wanted {
            Wanted::Rows(true) => joined.filter(vec![found]),
            Wanted::Rows(false) => joined.filter(vec![not(result)]),
            Wanted::Truth(column) | Wanted::Value(column) => joined.extend(vec![(column, result)]),
        })
    }
}

/// A comparison of an outer value with an inner item that is NULL exactly when one of them is.
fn plain<'a>(term: &'a Expr, outer: &Outer) -> Option<(CompareOp, &'a Expr, &'a Expr)> {
    let total = matches!(term.kind, Kind::Compare(CompareOp::Distinct | CompareOp::NotDistinct));
    sides(term, outer)
        .filter(|(_, value, _)| !total && !matches!(value.ty, Type::List(_) | Type::Null))
}

fn three_valued(found: Expr, unknown: Expr) -> Expr {
    let [yes, null, no] = [Value::boolean(true), Value::null(Type::Boolean), Value::boolean(false)];
    case(vec![found, yes.into(), unknown, null.into(), no.into()], Type::Boolean)
}
