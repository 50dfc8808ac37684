//! The objects that a statement reaches, and what the catalog says that they can run.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use planwright_base::problem::Problem;
use planwright_postgres_client::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::mentions::Mention;
use crate::analysis::AnalysisError;
use crate::analysis::catalog::{oid_array, select};
use crate::analysis::scope::Scope;
use crate::analysis::tree::Oid;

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
    /// What writing to a table or a view can run.
    Written,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub kind: Kind,
    pub oid: Oid,
}

#[derive(Deserialize)]
pub struct Object {
    pub kind: Kind,
    oid: Oid,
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

/// The functions of the users' casts from these types to text.
pub fn casts_to_text(
    conn: &mut Connection,
    types: &[Oid],
) -> Result<Vec<Reference>, AnalysisError> {
    let sql = "SELECT 'function' AS kind, castfunc::int8 AS oid FROM pg_catalog.pg_cast
               WHERE oid >= 16384 AND casttarget = 'text'::regtype AND castsource = ANY ($1::oid[])";
    select(conn, sql, &[oid_array(types)])
}

/// Those that have been looked up.
#[derive(Default)]
pub struct Objects(BTreeMap<Reference, Rc<Object>>);

impl Objects {
    /// By name. What they use is fetched as well, in one round trip for each level.
    pub fn get(
        &mut self,
        conn: &mut Connection,
        wanted: &[Reference],
    ) -> Result<Vec<Rc<Object>>, AnalysisError> {
        let mut missing = BTreeSet::from_iter(wanted.iter().copied());
        loop {
            missing.retain(|it| !self.0.contains_key(it));
            if missing.is_empty() {
                break;
            }
            for object in look_up(conn, &std::mem::take(&mut missing))? {
                missing.extend(&object.uses);
                self.0.insert(Reference { kind: object.kind, oid: object.oid }, Rc::new(object));
            }
        }
        let mut found = Vec::from_iter(wanted.iter().map(|it| Rc::clone(&self.0[it])));
        found.sort_by(|a, b| (&a.noun, &a.name, &a.schema).cmp(&(&b.noun, &b.name, &b.schema)));
        Ok(found)
    }
}

fn look_up(
    conn: &mut Connection,
    wanted: &BTreeSet<Reference>,
) -> Result<Vec<Object>, AnalysisError> {
    let found = select(conn, include_str!("objects.sql"), &[json!(wanted).to_string()])?;
    if found.len() == wanted.len() {
        return Ok(found);
    }
    Err(AnalysisError::Refused(Problem::new(
        "the statement uses an object that the catalog does not show, so nothing shows that it is safe",
        "run again once the schema has stopped changing",
    )))
}
