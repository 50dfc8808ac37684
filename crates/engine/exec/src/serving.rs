//! What a server must know of a statement before it runs. Internal to planwright.

use std::path::PathBuf;

use planwright_planner::{Catalog, Relation as Found};
use planwright_types::{Expr, Kind, Result, Type, Value, Zone};

use crate::catalog::quoted;
use crate::prepare::Moment;
use crate::{Engine, Parameter, Query};

/// Beyond this, a statement is not bound again for each of its parameters.
const MAX_TRIED_ALONE: usize = 16;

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

pub fn in_zone(query: Query, zone: Zone) -> Query {
    Query { zone: Some(zone), ..query }
}

/// The columns that the query would give. Nothing is run.
pub fn describe(engine: &Engine, query: Query) -> Result<Columns> {
    let mut moment = Moment::now(&engine.shared);
    moment.context.zone = query.zone.unwrap_or(moment.context.zone);
    engine.on_large_stack(move || columns(&moment, &query))
}

pub fn relations(engine: &Engine) -> Result<Vec<Relation>> {
    let (moment, names) = (Moment::now(&engine.shared), engine.names()?);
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
///
/// The binder has no placeholders. So a parameter is bound as a string that no type accepts, whose
/// casts therefore stay in the tree.
pub fn parameter_types(
    engine: &Engine,
    sql: &str,
    known: Vec<Option<Parameter>>,
) -> Result<Vec<Option<Type>>> {
    let (moment, query) = (Moment::now(&engine.shared), Query::new(sql));
    engine.on_large_stack(move || {
        let bind = |unknown: &dyn Fn(usize) -> Parameter| {
            let values = known.iter().enumerate();
            let values = values.map(|(at, known)| known.clone().unwrap_or_else(|| unknown(at)));
            moment.bind(&values.fold(query.clone(), Query::parameter))
        };
        if let Ok(bound) = bind(&|at| marker(at).into()) {
            return Ok(casts_of_markers(&bound, known.len()));
        }
        let mut types = vec![None; known.len()];
        for tried in (0..known.len()).filter(|&at| known[at].is_none()).take(MAX_TRIED_ALONE) {
            let alone = |value: Parameter| {
                bind(&|at| if at == tried { value.clone() } else { Parameter::Null })
            };
            types[tried] = match alone(marker(tried).into()) {
                Ok(bound) => casts_of_markers(&bound, known.len()).swap_remove(tried),
                // LIMIT reads its value at once, and ANY takes nothing but a list.
                Err(_) => {
                    let [texts, integers] =
                        [Type::Varchar, Type::BigInt].map(|it| Type::List(it.into()));
                    let values = [Value::bigint(1), Value::null(texts), Value::null(integers)];
                    let fits =
                        |value: &Value| alone(Parameter::Literal(value.clone().into())).is_ok();
                    values.into_iter().find(fits).map(|value| value.ty)
                }
            };
        }
        Ok(types)
    })
}

/// Not ASCII, or a BLOB would accept it.
const MARKER: &str = "\0§";

fn marker(at: usize) -> String {
    format!("{MARKER}{at}")
}

fn casts_of_markers(bound: &planwright_planner::Query, count: usize) -> Vec<Option<Type>> {
    let mut casts = vec![Vec::new(); count];
    for expr in bound.root.nodes().flat_map(|node| node.op.exprs()).flat_map(Expr::nodes) {
        if matches!(expr.kind, Kind::Cast { or_null: false })
            && let Some(text) = expr.args[0].as_value().and_then(|value| value.as_text())
            && let Some(at) = text.strip_prefix(MARKER).and_then(|at| at.parse::<usize>().ok())
            && let Some(types) = casts.get_mut(at)
        {
            types.push(expr.ty.plain());
        }
    }
    let agreed = |types: Vec<Type>| match types.first()? {
        first if types.iter().all(|ty| ty == first) => Some(first.clone()),
        _ => types.iter().all(Type::is_numeric).then_some(Type::BigNum),
    };
    casts.into_iter().map(agreed).collect()
}

fn columns(moment: &Moment, query: &Query) -> Result<Columns> {
    let bound = moment.bind(query)?;
    let types = bound.root.columns().into_iter().map(|column| column.ty.plain());
    Ok(bound.names.into_iter().zip(types).collect())
}
