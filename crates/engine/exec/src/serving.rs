//! What a server must know of a statement before it runs. Internal to planwright.

use std::path::PathBuf;

use planwright_planner::{Catalog, Relation as Found};
use planwright_types::{Expr, Result, Type, Zone};

use crate::catalog::quoted;
use crate::prepare::Moment;
use crate::{Engine, Query};

pub type Columns = Vec<(String, Type)>;

pub struct Limits {
    pub folder: PathBuf,
    pub memory: usize,
    pub threads: usize,
    pub spill: Option<PathBuf>,
    pub spill_limit: u64,
    pub zone: Zone,
}

#[derive(Debug)]
pub struct Relation {
    pub name: String,
    pub is_view: bool,
    /// One has no type if the engine cannot read it.
    pub columns: Result<Vec<(String, Option<Type>)>>,
}

pub fn limits(engine: &Engine) -> Limits {
    let options = &engine.shared.options;
    Limits {
        folder: engine.shared.path.clone(),
        memory: options.memory,
        threads: options.threads,
        spill: options.spill.clone(),
        spill_limit: options.spill_limit,
        zone: engine.shared.zone,
    }
}

/// With these as `$1`, `$2`, .... Such a query cannot be sent to workers.
pub fn with_literals(sql: &str, literals: Vec<Expr>) -> Query {
    Query { literals, ..Query::new(sql) }
}

pub fn in_zone(query: Query, zone: Zone) -> Query {
    Query { zone: Some(zone), ..query }
}

/// The columns that the query would give. Nothing is run.
pub fn describe(engine: &Engine, query: Query) -> Result<Columns> {
    let mut moment = Moment::now(engine);
    moment.context.zone = query.zone.unwrap_or(moment.context.zone);
    engine.on_large_stack(move || columns(&moment, &query))
}

pub fn relations(engine: &Engine) -> Result<Vec<Relation>> {
    let (moment, names) = (Moment::now(engine), engine.names()?);
    let relation = move |name: String| {
        let (is_view, columns) = match moment.snapshot.find(&name) {
            Ok(Some(Found::Table(table))) => {
                let columns = table.columns.iter().map(|it| (it.name.clone(), it.ty.clone().ok()));
                (false, Ok(columns.collect()))
            }
            Ok(Some(Found::View { .. })) => {
                let all = columns(&moment, &Query::new(format!("FROM {}", quoted(&name))));
                (true, all.map(|all| all.into_iter().map(|(name, ty)| (name, Some(ty))).collect()))
            }
            Ok(None) => return None,
            Err(error) => (false, Err(error)),
        };
        Some(Relation { name, is_view, columns })
    };
    engine.on_large_stack(move || Ok(names.into_iter().filter_map(relation).collect()))
}

/// For each parameter that is not `known`, the one type that its places call for, if there is one.
pub fn parameter_types(
    engine: &Engine,
    sql: &str,
    known: Vec<Option<Expr>>,
) -> Result<Vec<Option<Type>>> {
    let (Moment { snapshot, context, .. }, sql) = (Moment::now(engine), sql.to_owned());
    engine.on_large_stack(move || {
        Ok(planwright_planner::parameter_types(&sql, known, &*snapshot, &context))
    })
}

fn columns(moment: &Moment, query: &Query) -> Result<Columns> {
    let bound = moment.bind(query)?;
    let types = bound.root.columns().into_iter().map(|column| column.ty.plain());
    Ok(bound.names.into_iter().zip(types).collect())
}
