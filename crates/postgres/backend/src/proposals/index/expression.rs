//! Has the server say whether an expression may stand in an index, and spells it for any `search_path`.
//!
//! An index computes its expressions for each row that is written. So one that can raise an error,
//! as `(data ->> 'n')::int` does on the first row without a number, would fail the application's writes.

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, tokens};
use planwright_model::change::TableName;
use planwright_model::text::spliced;
use planwright_postgres_client::Connection;
use serde::Deserialize;

use super::catalog::{DataType, types};
use crate::analysis::expression::Expression;
use crate::analysis::{AnalysisError, Tree, in_catalog, oid_array, parsed, select};

/// Of these nodes, only a call can fail. `COERCEVIAIO` is checked apart.
const NODES: &str = "VAR CONST FUNCEXPR OPEXPR RELABELTYPE COALESCEEXPR NULLIFEXPR DISTINCTEXPR \
    NULLTEST BOOLEANTEST BOOLEXPR CASEEXPR CASEWHEN CASETESTEXPR MINMAXEXPR SCALARARRAYOPEXPR \
    COLLATEEXPR ARRAYEXPR ARRAYCOERCEEXPR SUBSCRIPTINGREF COERCEVIAIO";
/// Built-in functions that accept any value.
const TOTAL: &str = "lower upper initcap btrim ltrim rtrim left right length char_length \
    octet_length md5 reverse replace translate textcat text cardinality array_length \
    jsonb_object_field jsonb_object_field_text jsonb_array_element jsonb_array_element_text \
    jsonb_extract_path jsonb_extract_path_text jsonb_typeof jsonb_exists to_tsvector tsvector_concat";
/// Those that accept any value for the argument at this position, if the others are constants.
const TOTAL_IN_ONE: [(&str, usize); 8] = [
    ("date_trunc", 1),
    ("date_part", 1),
    ("extract", 1),
    ("timezone", 1),
    ("setweight", 0),
    ("split_part", 0),
    ("substr", 0),
    ("substring", 0),
];
/// Casts whose result holds every value of their argument's type.
const TOTAL_CASTS: [(&str, &[&str]); 6] = [
    ("date", &["timestamp without time zone"]),
    ("time", &["timestamp without time zone"]),
    ("int4", &["smallint", "boolean"]),
    ("int8", &["smallint", "integer"]),
    ("numeric", &["smallint", "integer", "bigint"]),
    ("float8", &["smallint", "integer", "bigint", "real"]),
];
const COMPARISONS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];
/// `int8`, `int2`, `int4`, `numeric` and `uuid`, whose text is the same in every session.
const PRINTABLE_TYPES: [u32; 5] = [20, 21, 23, 1700, 2950];
const TEXT_TYPES: [u32; 2] = [25, 1043];
const NAMING_FIELDS: [&str; 5] = ["opno", "consttype", "resulttype", "array_typeid", "collOid"];
const BUILT_IN: &str = "pg_catalog";

#[derive(Clone)]
pub struct Checked {
    /// Its columns have no prefix.
    pub sql: String,
    pub data_type: DataType,
    /// The built-in functions that it calls.
    pub functions: Vec<String>,
    /// The others, with their schemas. Nothing shows that they accept every value.
    pub own_functions: Vec<String>,
}

#[derive(Deserialize)]
struct Object {
    kind: String,
    oid: u32,
    name: String,
    schema: String,
    is_immutable: bool,
    arguments: String,
}

/// `text` is as EXPLAIN printed it in this session, with `r.` for the table.
pub fn check(
    db: &mut Connection,
    table: &TableName,
    text: &str,
) -> Result<Option<Checked>, AnalysisError> {
    let query = |text: &str| format!("SELECT {text} FROM (SELECT (NULL::{table}).*) AS r");
    let (as_printed, described) = parsed(db, &query(text))?;
    let tree = &as_printed["targetList"].item(1)["expr"];
    let nodes = tree.descendants().filter(|it| !it.tag().is_empty()).collect_vec();
    let functions = nodes.iter().filter_map(|node| called(node)).collect_vec();
    let named =
        nodes.iter().flat_map(|node| NAMING_FIELDS.map(|field| node[field].oid())).collect_vec();
    in_catalog(db, |db| {
        let oids = [oid_array(&functions), oid_array(&named)];
        let objects: Vec<Object> = select(db, include_str!("objects.sql"), &oids)?;
        if !nodes.iter().all(|node| is_safe(node, &objects)) {
            return Ok(None);
        }
        let sql = qualified(text, &objects);
        if parsed(db, &query(&sql))?.0["targetList"].item(1)["expr"] != *tree {
            return Ok(None);
        }
        let computing = nodes.iter().filter(|node| !compares(node, &objects));
        let calls = computing.filter_map(|node| find(&objects, "function", called(node)?));
        let (built_in, own): (Vec<_>, Vec<_>) = calls.partition(|it| it.schema == BUILT_IN);
        let data_type = types(db, described.columns.iter().map(|it| &it.type_oid))?.pop();
        Ok(data_type.map(|data_type| Checked {
            sql: Expression(&sql).with_prefix(""),
            data_type,
            functions: built_in.iter().map(|it| it.name.clone()).collect(),
            own_functions: own.iter().map(|it| format!("{}.{}", it.schema, it.name)).collect(),
        }))
    })
}

fn called(node: &Tree) -> Option<u32> {
    [node["funcid"].oid(), node["opfuncid"].oid()].into_iter().find(|&oid| oid != 0)
}

fn find<'a>(objects: &'a [Object], kind: &str, oid: u32) -> Option<&'a Object> {
    objects.iter().find(|it| it.kind == kind && it.oid == oid)
}

fn compares(node: &Tree, objects: &[Object]) -> bool {
    find(objects, "operator", node["opno"].oid()).is_some_and(|it| COMPARISONS.contains(&&*it.name))
}

fn is_safe(node: &Tree, objects: &[Object]) -> bool {
    // Arrays of unlike sizes make no array of arrays.
    if !NODES.split(' ').contains(&node.tag()) || node["multidims"].is_set() {
        return false;
    }
    if node.is("COERCEVIAIO") {
        return TEXT_TYPES.contains(&node["resulttype"].oid())
            && PRINTABLE_TYPES.contains(&node["arg"]["vartype"].oid());
    }
    let Some(oid) = called(node) else { return !node["opno"].is_set() };
    let Some(function) = find(objects, "function", oid) else { return false };
    let (name, arguments) = (function.name.as_str(), node["args"].items());
    let varies_only_at = |data: usize| {
        arguments.iter().enumerate().all(|(at, argument)| at == data || argument.is("CONST"))
    };
    let is_total = TOTAL.split(' ').contains(&name)
        || TOTAL_IN_ONE.iter().any(|&(it, data)| it == name && varies_only_at(data))
        || TOTAL_CASTS.iter().any(|(it, from)| *it == name && from.contains(&&*function.arguments));
    function.is_immutable
        && !node["funcretset"].is_set()
        && (function.schema != BUILT_IN || is_total || compares(node, objects))
}

/// The caller has the server confirm the result, since a name may stand for two objects.
fn qualified(text: &str, objects: &[Object]) -> String {
    let all: Vec<Token> = tokens(text).collect();
    let word = |at: usize| all.get(at).map_or("", |token| token.text);
    let edits = all.iter().enumerate().filter_map(|(at, token)| {
        let schema = |kind: &str, name: &str| {
            let is_it = |it: &&Object| it.kind == kind && it.name == name && it.schema != BUILT_IN;
            objects.iter().find(is_it).map(|it| &it.schema)
        };
        let (before, after) = (word(at.wrapping_sub(1)), word(at + 1));
        let spelling = match token.kind {
            _ if before == "." || after == "." => return None,
            Kind::Symbol => format!("OPERATOR({}.{})", schema("operator", token.text)?, token.text),
            Kind::String if word(at + 3) == "regconfig" => {
                let name = token.text.strip_prefix('\'')?.strip_suffix('\'')?;
                let schema = schema("configuration", &tokens(name).next()?.name()?)?;
                format!("'{}.{name}'", schema.replace('\'', "''"))
            }
            _ => {
                let kind = match (before, after) {
                    (":", _) => "type",
                    ("COLLATE", _) => "collation",
                    (_, "(") => "function",
                    _ => return None,
                };
                format!("{}.{}", schema(kind, &token.name()?)?, token.text)
            }
        };
        Some((token.start..token.end(), spelling))
    });
    spliced(text, edits)
}
