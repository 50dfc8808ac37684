//! Resolves a statement's names and types, as DuckDB does.
//!
//! A SELECT is bound in two steps. First its clauses become expressions, in which each aggregate,
//! window, UNNEST and subquery is a column that nothing defines yet (see `frame`). Then operators
//! are stacked, and each of those columns is defined under the first operator that needs it.

mod asof;
mod calls;
mod constant_keys;
mod cte;
mod expr;
mod frame;
mod from;
mod grouping;
mod items;
mod join;
mod limits;
mod naming;
mod operators;
mod outer_order;
mod paging;
mod parse;
mod pivot;
mod query;
mod rows;
mod scope;
mod select;
mod series;
mod sets;
mod subquery;
mod types;
mod window;

use std::collections::HashMap;
use std::rc::Rc;

use outer_order::Origins;
use parse::Statement;
use planwright_types::{Column, ColumnIds, Context, Error, Expr, Result, Type, Value};

use crate::{Catalog, Op, Query, Rel};

/// `parameters` are literals for `$1`, `$2`, ..., or for each `?` in turn.
pub fn bind(
    sql: &str,
    parameters: &[Expr],
    catalog: &dyn Catalog,
    context: &Context,
) -> Result<Query> {
    let (statement, notes) = parse::statement(sql)?;
    if notes.parameters != parameters.len() {
        let (wanted, given) = (notes.parameters, parameters.len());
        let cause = format!("the statement takes {wanted} parameters, and was given {given}");
        return Err(Error::invalid(cause, "give one value for each"));
    }
    let mut binder = Binder {
        catalog,
        context,
        parameters,
        ids: ColumnIds::default(),
        used: limits::Used::default(),
        text: Text { notes: Rc::new(notes), ..Text::default() },
        found: HashMap::new(),
        open_views: Vec::new(),
    };
    let Bound { rel, names, .. } = match statement {
        Statement::Query(query) => binder.query(&query)?,
        Statement::Describe(query) => {
            let Bound { rel, names, .. } = binder.query(&query)?;
            let rows = names.into_iter().zip(rel.columns());
            let rows = rows.map(|(name, column)| vec![name, column.ty.to_string(), "YES".into()]);
            binder.listing(&["column_name", "column_type", "null", "key", "default", "extra"], rows)
        }
        Statement::ShowTables => {
            let names = itertools::sorted(catalog.names());
            binder.listing(&["name"], names.map(|name| vec![name]))
        }
    };
    Ok(Query { root: rel, names, ids: binder.ids })
}

struct Binder<'a> {
    catalog: &'a dyn Catalog,
    context: &'a Context,
    parameters: &'a [Expr],
    ids: ColumnIds,
    used: limits::Used,
    text: Text,
    /// The catalog's answers, by name in lower case.
    found: HashMap<String, from::Found>,
    /// The files of the views that are being bound, outermost first.
    open_views: Vec<String>,
}

/// What belongs to one text, the statement's or a view's. A view sees nothing of its user's.
#[derive(Default)]
struct Text {
    notes: Rc<parse::Notes>,
    /// Outermost first.
    frames: Vec<frame::Frame>,
    ctes: Vec<cte::Cte>,
}

/// A query's rows and the names of its columns.
struct Bound {
    rel: Rel,
    names: Vec<String>,
    origins: Origins,
}

impl Bound {
    fn new(rel: Rel, names: Vec<String>) -> Bound {
        Bound { rel, names, origins: Origins::default() }
    }
}

impl Binder<'_> {
    /// Gives `expr` a new column.
    fn define(&mut self, expr: Expr) -> (Column, Expr) {
        (self.ids.column(expr.ty.clone()), expr)
    }

    fn columns_like(&mut self, columns: &[Column]) -> Vec<Column> {
        columns.iter().map(|column| self.ids.column(column.ty.clone())).collect()
    }

    /// Rows of text, filled up with NULL.
    fn listing(&mut self, names: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Bound {
        let cell =
            |text: Option<&String>| text.map_or(null(&Type::Varchar), |it| Value::text(it).into());
        let rows = rows.map(|row| (0..names.len()).map(|at| cell(row.get(at))).collect()).collect();
        let columns = names.iter().map(|_| self.ids.column(Type::Varchar)).collect();
        let rel = Rel::new(Op::Values { columns, rows }, Vec::new());
        Bound::new(rel, names.iter().map(|name| name.to_string()).collect())
    }
}

fn null(ty: &Type) -> Expr {
    Value::null(ty.clone()).into()
}

/// Refuses the first of these forms that the statement has.
fn refuse<const N: usize>(forms: [(bool, &str); N]) -> Result<()> {
    match forms.into_iter().find(|(is_present, _)| *is_present) {
        Some((_, form)) => Err(Error::unsupported(form)),
        None => Ok(()),
    }
}
