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
mod offset_limit;
mod operators;
mod outer_order;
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
use planwright_types::{ColumnIds, Context, Error, Expr, Result, Type, Value, parameter};

use crate::{Catalog, Op, Query, Rel};

/// `parameters` stand for `$1`, `$2`, ..., or for each `?` in turn. Each is a literal, or comes from
/// [`parameter`]. A statement can be run only if all have values.
pub fn bind(
    sql: &str,
    parameters: &[Expr],
    catalog: &dyn Catalog,
    context: &Context,
) -> Result<Query> {
    let parsed = parse_for(sql, parameters)?;
    if parameters.iter().any(|it| it.ty.is_unknown()) {
        // This infers their types. A mistake in the statement is reported below, in known types.
        drop(bind_parsed(&parsed, parameters, catalog, context));
    }
    let parameters: Vec<Expr> = parameters.iter().map(parameter::resolved).collect();
    bind_parsed(&parsed, &parameters, catalog, context)
}

/// For each parameter that is not `known`, the one type that its places call for, if there is one.
/// Of a statement with a mistake, only the places before that count.
pub fn parameter_types(
    sql: &str,
    known: Vec<Option<Expr>>,
    catalog: &dyn Catalog,
    context: &Context,
) -> Vec<Option<Type>> {
    let parameters: Vec<_> =
        known.into_iter().map(|it| it.unwrap_or_else(parameter::untyped)).collect();
    drop(
        parse_for(sql, &parameters).and_then(|it| bind_parsed(&it, &parameters, catalog, context)),
    );
    let inferred = parameters.iter().map(|parameter| match &parameter.ty {
        Type::Unknown(variable) => variable.inferred(),
        _ => None,
    });
    inferred.collect()
}

fn parse_for(sql: &str, parameters: &[Expr]) -> Result<(Statement, Rc<parse::Notes>)> {
    let (statement, notes) = parse::statement(sql)?;
    if notes.parameters != parameters.len() {
        let (wanted, given) = (notes.parameters, parameters.len());
        let cause = format!("the statement takes {wanted} parameters, and was given {given}");
        return Err(Error::invalid(cause, "give one value for each"));
    }
    Ok((statement, Rc::new(notes)))
}

fn bind_parsed(
    (statement, notes): &(Statement, Rc<parse::Notes>),
    parameters: &[Expr],
    catalog: &dyn Catalog,
    context: &Context,
) -> Result<Query> {
    let mut binder = Binder {
        catalog,
        context,
        parameters,
        ids: ColumnIds::default(),
        used: limits::Used::default(),
        text: Text { notes: notes.clone(), ..Text::default() },
        found: HashMap::new(),
        open_views: Vec::new(),
    };
    let Bound { rel, names, .. } = match statement {
        Statement::Query(query) => binder.query(query)?,
        Statement::Describe(query) => {
            let Bound { rel, names, .. } = binder.query(query)?;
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
