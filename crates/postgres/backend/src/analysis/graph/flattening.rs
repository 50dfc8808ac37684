//! When the planner merges a nested query into the one around it.
//!
//! These mirror `is_simple_subquery` in prepjointree.c, and `SS_process_ctes`,
//! `convert_ANY_sublink_to_join` and `convert_EXISTS_sublink_to_join` in subselect.c.

use crate::analysis::catalog::Catalog;
use crate::analysis::tree::Tree;

/// What keeps any kind of nested query apart.
const BARRIERS: [&str; 8] = [
    "setOperations",
    "hasAggs",
    "hasWindowFuncs",
    "hasTargetSRFs",
    "groupingSets",
    "havingQual",
    "limitOffset",
    "cteList",
];

pub fn flattens_subquery(query: &Tree, catalog: &Catalog) -> bool {
    !query.has_any(&BARRIERS)
        && !query.has_any(&["groupClause", "sortClause", "distinctClause", "limitCount"])
        && !catalog.calls_volatile(&query["targetList"])
}

pub fn inlines_cte(cte: &Tree, catalog: &Catalog) -> bool {
    const BY_DEFAULT: i64 = 0;
    const NOT_MATERIALIZED: i64 = 2;
    let wanted = match cte["ctematerialized"].number() {
        BY_DEFAULT => cte["cterefcount"].number() == 1,
        other => other == NOT_MATERIALIZED,
    };
    wanted && !cte["cterecursive"].is_set() && !catalog.calls_volatile(&cte["ctequery"])
}

pub fn joins_any(sublink: &Tree, catalog: &Catalog) -> bool {
    let correlated = sublink["subselect"].local_variables().next().is_some();
    (!correlated || catalog.version >= 170_000)
        && sublink["testexpr"].local_variables().next().is_some()
        && !catalog.calls_volatile(&sublink["testexpr"])
}

pub fn joins_exists(query: &Tree, catalog: &Catalog) -> bool {
    let refers_out = |tree: &Tree| tree.free_variables().iter().any(|(up, _)| *up == 1);
    let limit = &query["limitCount"];
    !query.has_any(&BARRIERS)
        && (limit.is_unbounded() || limit.small_count().is_some_and(|count| count > 0))
        && !refers_out(&query["rtable"])
        && !refers_out(&query["jointree"]["fromlist"])
        && !catalog.calls_volatile(&query["jointree"]["quals"])
}
