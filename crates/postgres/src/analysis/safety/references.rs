//! The objects that a tree refers to, and what the catalog says that they can run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::Mention;
use crate::analysis::AnalysisError;
use crate::analysis::catalog::{FIRST_USER_OID, FUNCTION_FIELDS, select};
use crate::analysis::tree::{Oid, Tree};
use crate::client::Connection;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Function,
    Operator,
    Type,
    /// A table or view whose query and row security policies the tree already holds.
    Table,
    /// One for which it does not.
    Relation,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub kind: Kind,
    pub oid: Oid,
}

#[derive(Deserialize)]
pub struct Object {
    pub noun: String,
    pub schema: String,
    pub name: String,
    pub function: Option<Function>,
    /// Default arguments, a BEGIN ATOMIC body, checks, a view's query or policies.
    pub trees: Vec<String>,
    pub uses: Vec<Reference>,
}

#[derive(Deserialize)]
pub struct Function {
    pub oid: Oid,
    pub language: String,
    pub volatile: bool,
    pub source: String,
    pub owner: String,
    pub search_path: Option<String>,
    pub types: Vec<Oid>,
}

impl Reference {
    /// Built-in types and operators run nothing with an effect.
    pub fn matters(&self) -> bool {
        match self.kind {
            Kind::Operator | Kind::Type => self.oid >= FIRST_USER_OID,
            _ => self.oid != 0,
        }
    }
}

pub fn in_tree(tree: &Tree, relations: Kind) -> BTreeSet<Reference> {
    let mut found = BTreeSet::new();
    for (field, value) in tree.descendants().flat_map(Tree::fields) {
        let kind = match field.as_str() {
            "relid" => relations,
            "opno" | "opnos" | "eqop" | "sortop" => Kind::Operator,
            "startInRangeFunc" | "endInRangeFunc" => Kind::Function,
            field if FUNCTION_FIELDS.contains(&field) => Kind::Function,
            // Reading a stored value runs no check.
            "vartype" => continue,
            field if ["type", "types", "typid", "typeid"].iter().any(|it| field.ends_with(it)) => {
                Kind::Type
            }
            _ => continue,
        };
        found.extend(
            value.items().iter().chain([value]).map(|it| Reference { kind, oid: it.oid() }),
        );
    }
    found
}

pub fn by_name(
    conn: &mut Connection,
    mentions: &BTreeSet<Mention>,
    search_path: &[String],
) -> Result<Vec<Reference>, AnalysisError> {
    let parameters = [json!(mentions).to_string(), json!(search_path).to_string()];
    select(conn, include_str!("mentions.sql"), &parameters)
}

pub fn look_up(conn: &mut Connection, wanted: &[Reference]) -> Result<Vec<Object>, AnalysisError> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    select(conn, include_str!("objects.sql"), &[json!(wanted).to_string()])
}
