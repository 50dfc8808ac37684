//! What the catalog says about the tables, functions and operators of a statement.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::short_hash;
use planwright_model::backend::TableFacts;
use planwright_postgres_client::Connection;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use super::AnalysisError;
use super::scope::Scope;
use super::tree::{Oid, Tree};

/// Objects below this came with the server.
pub const FIRST_USER_OID: Oid = 16_384;

/// The major versions whose trees and catalogs are known. Another may run code in new places.
const KNOWN_VERSIONS: RangeInclusive<u32> = 14..=19;

/// The fields of a node that name a function that it calls.
const FUNCTION_FIELDS: [&str; 4] = ["funcid", "opfuncid", "aggfnoid", "winfnoid"];

/// Those that give an expression's own type.
const TYPE_FIELDS: [&str; 11] = [
    "vartype",
    "consttype",
    "funcresulttype",
    "opresulttype",
    "resulttype",
    "refrestype",
    "casetype",
    "coalescetype",
    "minmaxtype",
    "aggtype",
    "wintype",
];

#[derive(Deserialize)]
pub struct Server {
    pub version: u32,
    #[serde(flatten)]
    pub scope: Scope,
}

pub struct Catalog {
    pub version: u32,
    pub tables: BTreeMap<Oid, Table>,
    functions: BTreeMap<Oid, Function>,
    equalities: BTreeSet<Oid>,
    /// The types, such as citext, and the collations under which different texts can be equal.
    loose: BTreeSet<Oid>,
}

/// Why two texts that a comparison calls equal may still be spelt differently.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Looseness {
    pub by_type: bool,
    pub collation: Option<Oid>,
}

#[derive(Debug, Deserialize)]
pub struct Table {
    pub oid: Oid,
    pub name: String,
    pub qualified_name: String,
    pub rows: i64,
    definition: Vec<String>,
    /// The columns in which none of its own rows has a NULL.
    pub not_null: Vec<i64>,
    /// The valid ones, by name.
    pub indexes: Vec<Index>,
    /// The names of its partitions or inheritance children, at any depth.
    pub descendants: BTreeSet<String>,
    /// A unique index does not reach the rows of inheritance children, as it does those of partitions.
    pub has_children: bool,
}

#[derive(Debug, Deserialize)]
pub struct Index {
    pub name: String,
    definition: String,
    /// Present if it is unique, and checked at once.
    pub unique: Option<Unique>,
    /// The names of its counterparts on partitions.
    pub descendants: BTreeSet<String>,
}

#[derive(Debug, Deserialize)]
pub struct Unique {
    /// 0 stands for the next of the `expressions`.
    pub columns: Vec<i64>,
    #[serde(deserialize_with = "stored_tree")]
    pub expressions: Tree,
    #[serde(deserialize_with = "stored_tree")]
    pub predicate: Tree,
    /// NULLS NOT DISTINCT
    pub covers_nulls: bool,
    /// Whether it compares each column as the column's own type and collation do.
    pub compares_as_columns: bool,
}

fn stored_tree<'de, D: Deserializer<'de>>(input: D) -> Result<Tree, D::Error> {
    let text = Option::<String>::deserialize(input)?;
    text.map_or(Ok(Tree::Null), |text| Tree::parse(&text).map_err(D::Error::custom))
}

#[derive(Deserialize)]
pub struct Function {
    oid: Oid,
    pub name: String,
    volatile: bool,
    /// Whether it is an aggregate whose result may depend on the order of its rows.
    pub order_matters: bool,
}

#[derive(Deserialize)]
pub struct Only<T> {
    pub value: T,
}

impl Catalog {
    pub fn load(conn: &mut Connection, query: &Tree, version: u32) -> Result<Self, AnalysisError> {
        let used = |fields: &[&str]| {
            let oids = query.descendants().flat_map(|node| fields.iter().map(|&it| node[it].oid()));
            [oid_array(&oids.collect::<BTreeSet<_>>())]
        };
        let tables: Vec<Table> = select(conn, include_str!("tables.sql"), &used(&["relid"]))?;
        let functions: Vec<Function> =
            select(conn, include_str!("functions.sql"), &used(&FUNCTION_FIELDS))?;
        // A domain has the output function of its base type.
        let loose: Vec<Only<Oid>> = select(
            conn,
            "SELECT oid::int8 AS value FROM pg_catalog.pg_collation WHERE NOT collisdeterministic
             UNION ALL
             SELECT oid::int8 FROM pg_catalog.pg_type
             WHERE oid = ANY ($1::oid[]) AND typcategory = 'S' AND typoutput::oid >= 16384",
            &used(&TYPE_FIELDS),
        )?;
        let equalities: Vec<Only<Oid>> = select(
            conn,
            "SELECT oid::int8 AS value FROM pg_catalog.pg_operator
             WHERE oid = ANY ($1::oid[]) AND oprcanmerge AND (oid < 16384 OR oprleft >= 16384)",
            &used(&["opno"]),
        )?;
        Ok(Catalog {
            version,
            tables: tables.into_iter().map(|table| (table.oid, table)).collect(),
            functions: functions.into_iter().map(|function| (function.oid, function)).collect(),
            equalities: equalities.into_iter().map(|row| row.value).collect(),
            loose: loose.into_iter().map(|row| row.value).collect(),
        })
    }

    pub fn looseness(&self, expression: &Tree) -> Looseness {
        let is_collation =
            |name: &str| name == "collOid" || (name.ends_with("collid") && name != "inputcollid");
        let collation = expression.fields().iter().find(|(name, _)| is_collation(name));
        Looseness {
            by_type: TYPE_FIELDS.iter().any(|&field| self.loose.contains(&expression[field].oid())),
            collation: collation.and_then(|(_, oid)| self.loose_collation(oid)),
        }
    }

    pub fn loose_collation(&self, collation: &Tree) -> Option<Oid> {
        self.loose.get(&collation.oid()).copied()
    }

    pub fn function(&self, call: &Tree) -> Option<&Function> {
        FUNCTION_FIELDS.iter().find_map(|&field| self.functions.get(&call[field].oid()))
    }

    /// The name of the built-in function that a node calls, or else `""`.
    pub fn builtin(&self, call: &Tree) -> &str {
        let builtin = self.function(call).filter(|function| function.oid < FIRST_USER_OID);
        builtin.map_or("", |function| &function.name)
    }

    /// As the planner sees it: by what each function declares.
    pub fn calls_volatile(&self, tree: &Tree) -> bool {
        tree.descendants().any(|node| self.function(node).is_some_and(|it| it.volatile))
    }

    /// The two sides of a condition, if it is an equality.
    pub fn equated<'a>(&self, condition: &'a Tree) -> Option<[&'a Tree; 2]> {
        let [left, right] = condition["args"].items() else { return None };
        let equality = condition.is("OPEXPR") && self.equalities.contains(&condition["opno"].oid());
        equality.then_some([left, right])
    }

    pub fn table_facts(&self) -> Vec<TableFacts> {
        let facts = self.tables.values().map(|table| TableFacts {
            name: table.qualified_name.clone(),
            rows: table.rows,
            definition: short_hash(&table.definition),
            indexes: table.indexes.iter().map(|it| it.definition.clone()).sorted().collect(),
        });
        facts.sorted_by(|a, b| a.name.cmp(&b.name)).collect()
    }
}

pub fn server(conn: &mut Connection) -> Result<Server, AnalysisError> {
    let sql = "SELECT pg_catalog.current_setting('server_version_num')::pg_catalog.int4 AS version,
        current_user AS role, pg_catalog.current_setting('search_path') AS search_path,
        pg_catalog.current_setting('standard_conforming_strings')::pg_catalog.bool AS has_standard_strings";
    let server: Server = select(conn, sql, &[])?.pop().ok_or_else(|| unexpected("no row"))?;
    require_known(server.version).map_err(AnalysisError::Refused)?;
    Ok(server)
}

fn require_known(version: u32) -> Result<(), Problem> {
    let (major, oldest, newest) = (version / 10_000, KNOWN_VERSIONS.start(), KNOWN_VERSIONS.end());
    if KNOWN_VERSIONS.contains(&major) {
        return Ok(());
    }
    Err(Problem::new(
        format!("planwright cannot tell what a statement may run on PostgreSQL {major}"),
        format!(
            "use a server of version {oldest} to {newest}, or a planwright that knows this one"
        ),
    ))
}

pub fn type_names(conn: &mut Connection, types: &[Oid]) -> Result<Vec<String>, AnalysisError> {
    // With -1, `bpchar` and `bit` are not named as the types of length one.
    let sql = "SELECT pg_catalog.format_type(type, -1) AS value
        FROM pg_catalog.unnest($1::oid[]) WITH ORDINALITY AS given (type, place) ORDER BY place";
    let names: Vec<Only<String>> = select(conn, sql, &[oid_array(types)])?;
    Ok(names.into_iter().map(|row| row.value).collect())
}

pub fn oid_array<'a>(oids: impl IntoIterator<Item = &'a Oid>) -> String {
    format!("{{{}}}", oids.into_iter().join(","))
}

/// The rows of `sql`, whose columns are named after the fields of `T`.
pub fn select<T: DeserializeOwned>(
    conn: &mut Connection,
    sql: &str,
    parameters: &[String],
) -> Result<Vec<T>, AnalysisError> {
    let parameters: Vec<_> = parameters.iter().cloned().map(Some).collect();
    let sql = format!("SELECT pg_catalog.to_json(found) FROM ({sql}) AS found");
    let rows = conn.query(&sql, &parameters)?.into_iter().flatten();
    rows.map(|json| serde_json::from_str(&json.unwrap_or_default()).map_err(unexpected)).collect()
}

fn unexpected(what: impl std::fmt::Display) -> AnalysisError {
    AnalysisError::Refused(Problem::new(
        format!("the catalog gave an unexpected answer ({what})"),
        "report this with the statement and the server's version",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_versions_are_accepted() {
        let accepted = [130_020, 140_000, 190_001, 200_000].map(|it| require_known(it).is_ok());
        assert_eq!(accepted, [false, true, true, false]);
    }
}
