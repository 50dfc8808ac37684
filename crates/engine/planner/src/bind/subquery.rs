//! Subqueries within expressions. Each is a column, which an `Apply` will define.

use planwright_aggregates::aggregate;
use planwright_types::{Column, CompareOp, Error, Expr, Result, Type, build, refuse};
use sqlparser::ast;

use super::expr::{negated_if, unparenthesized};
use super::frame::Source;
use super::operators::comparison;
use super::rows::{fields, require_width};
use super::{Binder, Bound};
use crate::{Apply, Op, Rel};

fn only_column(rel: &Rel) -> Result<Column> {
    match rel.columns().as_slice() {
        [column] => Ok(column.clone()),
        columns => {
            let cause = format!("a subquery that stands for a value has {} columns", columns.len());
            Err(Error::invalid(cause, "select one"))
        }
    }
}

impl Binder<'_> {
    fn apply(&mut self, ty: Type, apply: impl FnOnce(Column) -> Apply, rel: Rel) -> Result<Expr> {
        // Each is one more operator on top of those before it.
        if self.frame().pending.len() >= super::limits::MAX_DEPTH {
            return Err(super::limits::exceeded(
                super::limits::MAX_DEPTH,
                "subqueries in a SELECT",
            ));
        }
        let column = self.ids.column(ty);
        Ok(self.frame().defer(&column, Source::Subquery(apply(column.clone()), rel)))
    }

    pub fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let rel = self.query(query)?.rel;
        self.apply(only_column(&rel)?.ty, Apply::Scalar, rel)
    }

    pub fn exists(&mut self, query: &ast::Query) -> Result<Expr> {
        let rel = self.query(query)?.rel;
        self.apply(Type::Boolean, Apply::Exists, rel)
    }

    /// `ARRAY(SELECT ...)`, which is empty and not NULL for no rows.
    pub fn array_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let Bound { rel, origins, .. } = self.query(query)?;
        self.check_array_order(query, &origins)?;
        let item = only_column(&rel)?;
        let list = aggregate("list", vec![item.expr()], Vec::new(), self.context)?;
        let column = self.ids.column(list.ty.clone());
        let rel = rel
            .then(Op::Aggregate { groups: Vec::new(), aggregates: vec![(column.clone(), list)] });
        let list = self.apply(column.ty, Apply::Scalar, rel)?;
        build::coalesce(vec![list, self.call("list_value", Vec::new())?])
    }

    /// `x op ALL (...)` is `NOT (x opposite-op ANY (...))`.
    pub fn quantified(
        &mut self,
        left: &ast::Expr,
        op: &ast::BinaryOperator,
        right: &ast::Expr,
        is_all: bool,
    ) -> Result<Expr> {
        let op = comparison(op).ok_or_else(|| Error::unsupported(format_args!("{op} ANY")))?;
        let op = if is_all { op.negated() } else { op };
        let any = match unparenthesized(right) {
            ast::Expr::Subquery(query) => self.any_row(left, op, query)?,
            list => {
                let list = self.expr(list)?;
                let item = self.items_of(list)?;
                self.any(left, op, Rel::unit().then(Op::Unnest(vec![item])))?
            }
        };
        Ok(negated_if(is_all, any))
    }

    pub fn any_row(&mut self, left: &ast::Expr, op: CompareOp, query: &ast::Query) -> Result<Expr> {
        let rel = self.query(query)?.rel;
        self.any(left, op, rel)
    }

    fn any(&mut self, left: &ast::Expr, op: CompareOp, rel: Rel) -> Result<Expr> {
        let values = self.exprs(fields(left).unwrap_or_else(|| vec![left]))?;
        let columns = rel.columns();
        require_width(values.len(), columns.len())?;
        let is_ordering = !matches!(op, CompareOp::Eq | CompareOp::NotEq);
        refuse(is_ordering && values.len() > 1, "ordering a row against ANY or ALL")?;
        let mut tests = Vec::new();
        for (value, column) in values.into_iter().zip(columns) {
            // Unlike a plain `=`, this never reads text as another type, unless it is a literal.
            let ty = build::comparison_type(CompareOp::Lt, &value, &column.expr())?;
            let value = self.once(build::cast(value, &ty, false)?);
            tests.push(build::compare(op, value, build::cast(column.expr(), &ty, false)?)?);
        }
        let test = if op == CompareOp::NotEq { build::or(tests) } else { build::and(tests) };
        self.apply(Type::Boolean, |result| Apply::Any { result, test }, rel)
    }
}
