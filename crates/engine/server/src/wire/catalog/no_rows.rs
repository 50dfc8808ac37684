//! Drops the expressions of a query that reads an empty table, since none of them is evaluated.
//!
//! psql asks about policies, defaults and the like in SQL that the stock planner gets wrong.
//!
//! Counterexamples: an aggregate gives a row for no input, and a RIGHT or FULL join keeps the rows
//! of its other side.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, Ident, JoinOperator, Query, SelectItem, SetExpr, SetOperator, TableFactor,
    TableWithJoins, Value, Visit, Visitor,
};

use super::syntax::plain_name;
use super::tables::EMPTY;

pub fn gives_none(query: &Query) -> bool {
    reads_empty_table(&query.body) && query.visit(&mut FindAggregate { depth: 0 }).is_continue()
}

pub fn simplify(query: &mut Query) {
    if gives_none(query) {
        query.order_by = None;
        drop_expressions(&mut query.body);
    }
}

fn reads_empty_table(body: &SetExpr) -> bool {
    match body {
        SetExpr::Select(select) => {
            select.from.iter().any(is_empty)
                && select.having.is_none()
                && select.group_by == GroupByExpr::Expressions(Vec::new(), Vec::new())
        }
        SetExpr::SetOperation { left, op: SetOperator::Union, right, .. } => {
            reads_empty_table(left) && reads_empty_table(right)
        }
        _ => false,
    }
}

fn is_empty(from: &TableWithJoins) -> bool {
    use JoinOperator::{CrossJoin, Inner, Join, Left, LeftOuter};
    let needs_left_row = |it: &JoinOperator| {
        matches!(it, Join(_) | Inner(_) | Left(_) | LeftOuter(_) | CrossJoin(_))
    };
    matches!(&from.relation, TableFactor::Table { name, .. } if EMPTY.contains(&&*plain_name(name)))
        && from.joins.iter().all(|it| needs_left_row(&it.join_operator))
}

/// Plain columns stay, and with them their types.
fn drop_expressions(body: &mut SetExpr) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::SetOperation { left, right, .. } => {
            drop_expressions(left);
            return drop_expressions(right);
        }
        _ => return,
    };
    select.selection = Some(Expr::value(Value::Boolean(false)));
    for (at, item) in select.projection.iter_mut().enumerate() {
        let (expr, alias) = match &*item {
            SelectItem::UnnamedExpr(expr) => (expr, Ident::new(format!("column{}", at + 1))),
            SelectItem::ExprWithAlias { expr, alias } => (expr, alias.clone()),
            _ => continue,
        };
        if !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_)) {
            *item = SelectItem::ExprWithAlias { expr: Expr::value(Value::Null), alias };
        }
    }
}

/// Stops at any function of the outermost query that is not known to be scalar.
struct FindAggregate {
    depth: usize,
}

impl Visitor for FindAggregate {
    type Break = ();

    fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        let is_scalar =
            |name: &str| name.starts_with("pg_") || ["array", "array_to_string"].contains(&name);
        match expr {
            Expr::Function(call) if self.depth == 1 && !is_scalar(&plain_name(&call.name)) => {
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        }
    }
}
