//! A whole query: its CTEs, its body, and the ORDER BY and LIMIT after it.

use planwright_types::{Error, Expr, Result, build, refuse};
use sqlparser::ast::{self, LimitClause, OrderByKind, SetExpr};

use super::expr::{number, unparenthesized};
use super::frame::Frame;
use super::from::columns_of;
use super::outer_order::Origins;
use super::scope::Scope;
use super::{Binder, Bound};
use crate::{Op, Rel};

/// The parts of a query that DuckDB's grammar has.
pub struct Parts<'q> {
    pub with: Option<&'q ast::With>,
    pub body: &'q SetExpr,
    pub order: Option<&'q OrderByKind>,
    pub count: Option<&'q ast::Expr>,
    pub offset: Option<&'q ast::Expr>,
    pub fetch: Option<&'q ast::Fetch>,
}

impl<'q> Parts<'q> {
    pub fn new(query: &'q ast::Query) -> Result<Parts<'q>> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        let (count, offset) = match limit_clause {
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(_) => return Err(Error::unsupported("this form of LIMIT")),
        };
        refuse(!locks.is_empty() || for_clause.is_some(), "FOR after a query")?;
        refuse(settings.is_some() || format_clause.is_some(), "SETTINGS or FORMAT")?;
        refuse(!pipe_operators.is_empty(), "the pipe syntax")?;
        refuse(order_by.as_ref().is_some_and(|it| it.interpolate.is_some()), "INTERPOLATE")?;
        refuse(
            fetch.as_ref().is_some_and(|it| it.with_ties || it.percent),
            "WITH TIES or PERCENT",
        )?;
        refuse(fetch.is_some() && count.is_some(), "LIMIT together with FETCH")?;
        let order = order_by.as_ref().map(|order| &order.kind);
        Ok(Parts { with: with.as_ref(), body, order, count, offset, fetch: fetch.as_ref() })
    }

    pub fn has_modifiers(&self) -> bool {
        self.order.is_some() || self.count.or(self.offset).is_some() || self.fetch.is_some()
    }
}

/// Removes the parentheses that hold nothing but a body.
pub fn bare(mut body: &SetExpr) -> &SetExpr {
    while let SetExpr::Query(query) = body
        && let Ok(parts) = Parts::new(query)
        && parts.with.is_none()
        && !parts.has_modifiers()
    {
        body = parts.body;
    }
    body
}

fn has_with(body: &SetExpr) -> bool {
    matches!(body, SetExpr::Query(query) if query.with.is_some() || has_with(&query.body))
}

/// Which of `count` columns an integer stands for, if `expr` is one.
pub fn ordinal(expr: &ast::Expr, count: usize, clause: &str) -> Result<Option<usize>> {
    match number(expr).and_then(|text| text.replace('_', "").parse::<i128>().ok()) {
        None => Ok(None),
        Some(position) if (1..=count as i128).contains(&position) => {
            Ok(Some(position as usize - 1))
        }
        Some(position) => {
            let cause = format!("{clause} {position} is not the position of a column");
            Err(Error::invalid(cause, format!("use 1 to {count}")))
        }
    }
}

/// As `ordinal`, but other literals are errors, and `#2` is a position too.
pub fn order_ordinal(expr: &ast::Expr, count: usize) -> Result<Option<usize>> {
    use ast::Value::{Number, Placeholder};
    let position = ordinal(expr, count, "ORDER BY")?;
    match unparenthesized(expr) {
        ast::Expr::Value(literal) if position.is_none() => match &literal.value {
            Placeholder(text) if text.starts_with('#') => {
                ordinal(&ast::Expr::value(Number(text[1..].into(), false)), count, "ORDER BY")
            }
            _ => Err(Error::invalid(
                format!("ORDER BY {literal} has no effect"),
                "a column's name goes in double quotes, or in none",
            )),
        },
        _ => Ok(position),
    }
}

impl Binder<'_> {
    pub fn query(&mut self, query: &ast::Query) -> Result<Bound> {
        let parts = Parts::new(query)?;
        // DuckDB forgets the inner WITH.
        let is_nested = parts.with.is_some() && has_with(parts.body);
        refuse(is_nested, "WITH before a parenthesis that has a WITH")?;
        self.with(parts.with, |binder| {
            let mut bound = match (bare(parts.body), parts.order) {
                (SetExpr::Select(select), order) => binder.select(select, order)?,
                (body, None) => binder.body(body)?,
                (body, Some(order)) => {
                    let bound = binder.body(body)?;
                    binder.sorted(bound, order)?
                }
            };
            bound.rel = binder.limit(bound.rel, &parts)?;
            Ok(bound)
        })
    }

    pub fn body(&mut self, body: &SetExpr) -> Result<Bound> {
        match bare(body) {
            SetExpr::Select(select) => self.select(select, None),
            SetExpr::Query(query) => self.query(query),
            SetExpr::Values(values) => self.values(values),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                self.nested(|binder| binder.set_operation(left, *op, *set_quantifier, right))
            }
            _ => Err(Error::unsupported("this kind of query")),
        }
    }

    /// Binds expressions that see no table but those of outer queries.
    pub fn standalone<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
        place: &str,
    ) -> Result<(Vec<Expr>, Frame)> {
        let (exprs, frame) = self.within(Frame::default(), |binder| binder.exprs(exprs))?;
        frame.forbid(.., &exprs, place)?;
        Ok((exprs, frame))
    }

    fn values(&mut self, values: &ast::Values) -> Result<Bound> {
        let ast::Values { explicit_row, value_keyword, rows } = values;
        refuse(*explicit_row || *value_keyword, "this form of VALUES")?;
        let width = rows.first().map_or(1, |row| row.content.len());
        rows.iter().try_for_each(|row| super::rows::require_width(width, row.content.len()))?;
        self.count_relation(width)?;
        let (cells, mut frame) =
            self.standalone(rows.iter().flat_map(|row| &row.content), "VALUES")?;
        let columns: Vec<_> = (0..width)
            .map(|at| {
                Ok(self.ids.column(build::values_type(cells.iter().skip(at).step_by(width))?))
            })
            .collect::<Result<_>>()?;
        let mut cells = cells.into_iter();
        let mut row = || {
            let typed = columns.iter().zip(&mut cells);
            typed.map(|(column, cell)| build::cast(cell, &column.ty, false)).collect()
        };
        let rows: Vec<Vec<Expr>> = rows.iter().map(|_| row()).collect::<Result<_>>()?;
        let rel = if rows.iter().flatten().all(|cell| cell.columns().is_empty()) {
            Rel::new(Op::Values { columns, rows }, Vec::new())
        } else {
            let mut selects = Vec::new();
            for row in rows {
                self.count_relation(width)?;
                let outputs = row.into_iter().map(|cell| self.ids.define(cell)).collect();
                selects.push(frame.stack(Rel::unit(), Op::Project(outputs)));
            }
            Rel::new(Op::Union(columns), selects)
        };
        let names: Vec<_> = (0..width).map(|at| format!("col{at}")).collect();
        let bound = Bound::new(rel, names);
        let scope = Scope::new("valueslist", columns_of(&bound));
        Ok(Bound { origins: Origins::of_values(&bound.names, scope), ..bound })
    }
}
