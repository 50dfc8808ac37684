//! The safety check for a write on a sandbox, whose transaction is rolled back.
//!
//! It allows what a rollback undoes: changing rows, locking them and queueing a notification. It
//! also lets a sequence advance. The rest is refused as for a query, and the check goes on into
//! triggers, defaults, rules and cascading foreign keys. Nothing is trusted, since `--trust` only
//! vouches for reading.

use std::collections::BTreeSet;

use planwright_base::problem::Problem;
use planwright_model::pattern::Pattern;
use planwright_model::write::Write;
use planwright_postgres_client::Connection;

use super::references::{self, Function, Kind, Reference};
use super::route::Route;
use super::{Check, check_literals, is_builtin, mentions};
use crate::analysis::code::Code;
use crate::analysis::scope::Scope;
use crate::analysis::tree::{Oid, Tree};
use crate::analysis::{AnalysisError, catalog, in_catalog, rewritten, undoing_settings};

/// The C names of built-ins that a query may not call, but a write may.
const ALLOWED_BUILTINS: [&str; 7] = [
    "nextval_oid",
    "pg_notify",
    "pg_current_xact_id",
    "tsvector_update_trigger_byid",
    "tsvector_update_trigger_bycolumn",
    "suppress_redundant_updates_trigger",
    "txid_current",
];

/// The tables that a write has to do with.
#[derive(Clone, Default)]
pub struct Reach {
    /// Those in its own plan.
    pub planned: BTreeSet<Oid>,
    /// Those that it, or a trigger or a foreign key, may change.
    pub written: BTreeSet<Oid>,
}

/// The caller opens a transaction with the role and `search_path` set.
pub fn check_write(conn: &mut Connection, sql: &str) -> Result<Reach, AnalysisError> {
    if Write::of(Pattern::of(sql).code()).is_none() {
        let cause = "the statement is no INSERT, UPDATE, DELETE or MERGE";
        return Err(AnalysisError::Refused(Problem::new(cause, "take it out of the writes")));
    }
    let server = catalog::server(conn)?;
    in_catalog(conn, |conn| check_literals(conn, sql, &server.scope, &[]))?;
    // The server refuses to describe a text of several statements.
    let (query, _) = undoing_settings(conn, |conn| rewritten::fetch(conn, sql, &server))?;
    in_catalog(conn, |conn| {
        let mut check = Check { may_write: true, ..Check::new(conn, &[]) };
        let route = Route::start(&server.scope);
        let used = check.tree(&query, &route)?;
        check.follow(used.iter().copied(), &route)?;
        check.follow_polymorphic_arguments()?;
        let planned = used.iter().filter(|it| it.kind == Kind::Relation).map(|it| it.oid);
        let written = check.seen.iter().filter(|it| it.0.kind == Kind::Written).map(|it| it.0.oid);
        Ok(Reach { planned: planned.collect(), written: written.collect() })
    })
}

pub(super) fn allows_node(node: &Tree) -> bool {
    let is_query_or_write = (1..=5).contains(&node["commandType"].number());
    node.is("NEXTVALUEEXPR") || (is_query_or_write && !node["utilityStmt"].is_set())
}

pub(super) fn allows_function(function: &Function) -> bool {
    let source = function.source.as_str();
    (is_builtin(function) && ALLOWED_BUILTINS.contains(&source))
        || (function.is_in_extension && [function.library.as_str(), source] == ["moddatetime"; 2])
}

/// For a word in a function's body. `FOR` is that of `FOR UPDATE`.
pub(super) fn allows_word(code: &Code, at: usize) -> bool {
    match code.word(at, 0) {
        "insert" | "update" | "delete" | "merge" | "notify" | "for" => true,
        "into" => matches!(code.word(at, -1), "insert" | "merge"),
        _ => false,
    }
}

/// The tables and views that the tree's queries write to.
pub(super) fn targets(tree: &Tree) -> impl Iterator<Item = Reference> {
    let target = |node: &Tree| node["rtable"].item(node["resultRelation"].number())["relid"].oid();
    let oids = tree.descendants().map(target).filter(|&oid| oid != 0);
    oids.map(|oid| Reference { kind: Kind::Written, oid })
}

/// A body has no tree, so one that writes may write to any table that it names.
pub(super) fn named_tables(
    conn: &mut Connection,
    code: &Code,
    scope: &Scope,
) -> Result<Vec<Reference>, AnalysisError> {
    let named = references::by_name(conn, &mentions::as_relations(code), scope)?.into_iter();
    let tables = named.filter(|it| it.kind == Kind::Relation);
    Ok(tables.map(|it| Reference { kind: Kind::Written, ..it }).collect())
}
