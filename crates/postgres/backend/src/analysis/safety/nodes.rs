//! The nodes that a query's tree may hold. A tree with any other is refused.
//!
//! Each line of `nodes.txt` has a node's names, and the fields that the analysis relies on. After
//! a colon comes the kind of object that a field refers to. A range table entry has a second line,
//! for its `rtekind`. The short names are those of PostgreSQL 14.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use planwright_base::problem::Problem;

use super::references::{Kind, Reference};
use crate::analysis::tree::{Tree, not_understood};

static FIELDS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("nodes.txt").lines();
    let lines = lines.map(|line| line.split_once(' ').unwrap_or((line, "")));
    lines.flat_map(|(names, fields)| names.split('|').map(move |name| (name, fields))).collect()
});

/// Every object that the tree refers to. A table or view counts as [`Kind::Relation`].
pub fn references(tree: &Tree) -> Result<BTreeSet<Reference>, Problem> {
    let mut found = BTreeSet::new();
    for node in tree.descendants().filter(|it| matches!(it, Tree::Node { .. })) {
        read(node, node.tag(), &mut found)?;
        if node["rtekind"].is_set() {
            read(node, &format!("rtekind={}", node["rtekind"].text()), &mut found)?;
        }
    }
    Ok(found)
}

fn read(node: &Tree, name: &str, found: &mut BTreeSet<Reference>) -> Result<(), Problem> {
    let fields = FIELDS.get(name).ok_or_else(|| not_understood(&format!("has a node {name}")))?;
    for field in fields.split_whitespace() {
        let (field, role) = field.split_once(':').unwrap_or((field, ""));
        let broken = || not_understood(&format!("has a node {name} without a valid {field}"));
        let (_, value) = node.fields().iter().find(|it| it.0 == field).ok_or_else(broken)?;
        let kind = match role {
            "function" => Kind::Function,
            "operator" => Kind::Operator,
            "stored" => Kind::StoredType,
            "made" => Kind::MadeType,
            "relation" => Kind::Relation,
            _ => continue,
        };
        let oids = match value {
            Tree::Null => &[],
            Tree::List(items) if value.item(1).text() == "o" => &items[1..],
            _ => std::slice::from_ref(value),
        };
        for oid in oids {
            found.insert(Reference { kind, oid: oid.text().parse().map_err(|_| broken())? });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oids(tree: &str) -> Result<Vec<u32>, String> {
        let found = references(&Tree::parse(tree).unwrap()).map_err(|problem| problem.cause)?;
        Ok(found.iter().map(|it| it.oid).collect())
    }

    #[test]
    fn what_is_unknown_or_missing_is_refused() {
        assert_eq!(oids("{ROWCOMPAREEXPR :opnos (o 97 98) :largs <> :rargs <>}"), Ok(vec![97, 98]));
        for (tree, cause) in [
            ("{BOOLEANTEST :arg {NOVELEXPR :callee 16400}}", "has a node NOVELEXPR"),
            ("{ROWCOMPAREEXPR :operators (o 97) :largs <> :rargs <>}", "without a valid opnos"),
            ("{JSONRETURNING :typid text}", "without a valid typid"),
            ("{RTE :rtekind 77 :eref <> :securityQuals <>}", "has a node rtekind=77"),
            ("{RTE :rtekind 0 :eref <> :securityQuals <>}", "without a valid relid"),
        ] {
            assert!(oids(tree).unwrap_err().contains(cause), "{tree}");
        }
    }
}
