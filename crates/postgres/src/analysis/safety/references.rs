//! The objects that a statement reaches, and what the catalog says that they can run.

use std::collections::BTreeSet;

use planwright_plan::problem::Problem;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::mentions::Mention;
use crate::analysis::AnalysisError;
use crate::analysis::catalog::select;
use crate::analysis::scope::Scope;
use crate::analysis::tree::Oid;
use crate::client::Connection;

/// A type has four kinds, since what it runs depends on how it is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Function,
    Operator,
    /// A literal is read as one: that runs its input function and its domains' checks.
    InputType,
    /// Its values are printed, compared and turned into JSON.
    StoredType,
    /// Its values are also made, which runs its domains' checks.
    MadeType,
    /// It occurs in a body, where any of its casts may run too.
    CastType,
    /// What planning and scanning a table can run.
    Table,
    /// The query of a view, or the row security policies of a table.
    Relation,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub kind: Kind,
    pub oid: Oid,
}

#[derive(Deserialize)]
pub struct Object {
    pub kind: Kind,
    pub noun: String,
    pub schema: String,
    pub name: String,
    pub function: Option<Function>,
    /// Default arguments, a BEGIN ATOMIC body, checks, index expressions, a view's query or policies.
    pub trees: Vec<String>,
    pub uses: Vec<Reference>,
}

#[derive(Clone, Deserialize)]
pub struct Function {
    pub oid: Oid,
    pub language: String,
    pub volatility: Volatility,
    pub source: String,
    /// The file of a C function, without folder or suffix.
    pub library: String,
    pub is_in_extension: bool,
    /// It takes or returns `internal` or `cstring`, as those do that implement a type or an index.
    pub is_callback: bool,
    pub is_aggregate: bool,
    /// Whether it takes values of any type.
    pub is_polymorphic: bool,
    /// Its owner, if it is SECURITY DEFINER.
    pub runs_as: Option<String>,
    /// Its SET clauses, as `name=value`.
    pub settings: Vec<String>,
    /// Those of its arguments and its result.
    pub types: Vec<Oid>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Volatility {
    #[serde(rename = "i")]
    Immutable,
    #[serde(rename = "s")]
    Stable,
    #[serde(rename = "v")]
    Volatile,
}

impl Kind {
    pub fn is_type(self) -> bool {
        matches!(self, Kind::InputType | Kind::StoredType | Kind::MadeType | Kind::CastType)
    }
}

impl Function {
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
    }
}

pub fn by_name(
    conn: &mut Connection,
    mentions: &BTreeSet<Mention>,
    scope: &Scope,
) -> Result<Vec<Reference>, AnalysisError> {
    let parameters = [json!(mentions).to_string(), json!(scope.schemas()).to_string()];
    select(conn, include_str!("mentions.sql"), &parameters)
}

pub fn checked_domains(conn: &mut Connection) -> Result<Vec<Reference>, AnalysisError> {
    let sql = "SELECT DISTINCT 'input_type' AS kind, contypid::int8 AS oid
               FROM pg_catalog.pg_constraint WHERE contypid >= 16384";
    select(conn, sql, &[])
}

pub fn look_up(conn: &mut Connection, wanted: &[Reference]) -> Result<Vec<Object>, AnalysisError> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let found = select(conn, include_str!("objects.sql"), &[json!(wanted).to_string()])?;
    if found.len() == wanted.len() {
        return Ok(found);
    }
    Err(AnalysisError::Refused(Problem::new(
        "the statement uses an object that the catalog does not show, so nothing shows that it is safe",
        "run again once the schema has stopped changing",
    )))
}
