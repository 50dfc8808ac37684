//! Compiles a valid action to plan advice.
//!
//! Advice says exactly one way to do each thing. It names a join by its inner side, so a join's
//! method needs the join order, and it has no words for estimates or for "any index".

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::Problem;

use super::item::JOIN_ORDER;
use super::target::{Target, quoted};
use crate::action::{JoinChoice, JoinMethod, JoinTree, PlanAction, ScanChoice, ScanMethod};
use crate::graph::{JoinGraph, RelationId};
use crate::validate::{ValidAction, require};

/// Where advice finds a relation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Address {
    pub target: Target,
    /// Advice on a table's scan does not reach these, so each gets its own.
    pub partitions: Vec<Partition>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    pub target: Target,
    /// Its counterpart of each index of the table.
    pub indexes: BTreeMap<String, String>,
}

/// Whether advice has words for all of the action but its settings.
pub fn can_express(action: &PlanAction) -> Result<(), Problem> {
    let cannot = |holds, what: &str, next| require(holds, format!("plan advice {what}"), next);
    cannot(action.row_corrections.is_empty(), "cannot correct an estimate", "force the plan")?;
    cannot(action.disabled_indexes.is_empty(), "cannot disable an index", "force another scan")?;
    let is_serial = action.parallel.iter().all(|it| it.workers == 0);
    cannot(is_serial, "cannot set a number of workers", "leave them to the planner")?;
    for join in &action.joins {
        cannot(join.allowed().len() == 1, "cannot forbid a join method", "force one")?;
        let is_ordered = sides(action, join).is_some();
        cannot(is_ordered, "names a join by its inner side", "give leading as well")?;
    }
    action.scans.iter().try_for_each(|scan| match scan.allowed()[..] {
        [ScanMethod::Index | ScanMethod::IndexOnly] => {
            cannot(scan.indexes.len() == 1, "names the index of an index scan", "list exactly one")
        }
        ref methods => cannot(methods.len() == 1, "cannot forbid a scan method", "force one"),
    })
}

/// Empty for an action that has settings alone. A relation without an address is one that the
/// planner leaves out, as it does a needless outer join, so nothing is said of it.
pub fn compile(
    valid: ValidAction,
    addresses: &BTreeMap<RelationId, Address>,
) -> Result<String, Problem> {
    let ValidAction { action, graph } = valid;
    can_express(action)?;
    let names = Names { graph, addresses };
    let orders = action.leading.iter().filter(|tree| names.of(tree).len() > 1);
    let orders = orders.map(|tree| format!("{JOIN_ORDER}({})", names.order(tree).join(" ")));
    let joins = action.joins.iter().filter_map(|join| {
        let (outer, inner) = sides(action, join)?;
        let inner = bracketed(names.of(inner)).filter(|_| !names.of(outer).is_empty())?;
        Some(format!("{}({inner})", join_tag(join)))
    });
    let scans = action.scans.iter().flat_map(|scan| names.scans(scan));
    let serial = action.parallel.iter().filter_map(|it| names.address(&it.relation));
    let serial = serial.map(|it| format!("NO_GATHER({})", it.target));
    Ok(orders.chain(joins).chain(scans).chain(serial).join(" "))
}

/// The outer and the inner side of the join, as the action's order has them.
fn sides<'a>(action: &'a PlanAction, join: &JoinChoice) -> Option<(&'a JoinTree, &'a JoinTree)> {
    action.leading.iter().flat_map(JoinTree::joins).find(|(outer, inner)| {
        let below = [outer.leaves(), inner.leaves()].concat();
        below.into_iter().sorted().eq(join.relations.iter().sorted())
    })
}

fn join_tag(join: &JoinChoice) -> &'static str {
    match join.allowed()[..] {
        [JoinMethod::Hash] => "HASH_JOIN",
        [JoinMethod::Merge] => "MERGE_JOIN_PLAIN",
        _ if join.memoize == Some(true) => "NESTED_LOOP_MEMOIZE",
        _ => "NESTED_LOOP_PLAIN",
    }
}

fn bracketed(mut parts: Vec<String>) -> Option<String> {
    if parts.len() > 1 { Some(format!("({})", parts.join(" "))) } else { parts.pop() }
}

struct Names<'a> {
    graph: &'a JoinGraph,
    addresses: &'a BTreeMap<RelationId, Address>,
}

impl Names<'_> {
    fn address(&self, name: &str) -> Option<&Address> {
        self.addresses.get(&self.graph.find(name)?)
    }

    fn of(&self, tree: &JoinTree) -> Vec<String> {
        let addresses = tree.leaves().into_iter().filter_map(|name| self.address(name));
        addresses.map(|it| it.target.to_string()).collect()
    }

    /// The driving relation, then each inner side in turn.
    fn order(&self, tree: &JoinTree) -> Vec<String> {
        let JoinTree::Join { probe, build } = tree else { return self.of(tree) };
        match (self.order(probe), self.order(build)) {
            (outer, inner) if outer.is_empty() => inner,
            (outer, inner) => outer.into_iter().chain(bracketed(inner)).collect(),
        }
    }

    fn scans(&self, scan: &ScanChoice) -> Vec<String> {
        let Some(Address { target, partitions }) = self.address(&scan.relation) else {
            return Vec::new();
        };
        let item = |target: &Target, index: Option<&String>| {
            Some(match scan.allowed().first()? {
                ScanMethod::Seq => format!("SEQ_SCAN({target})"),
                ScanMethod::Bitmap => format!("BITMAP_HEAP_SCAN({target})"),
                ScanMethod::Index => format!("INDEX_SCAN({target} {})", quoted(index?)),
                ScanMethod::IndexOnly => format!("INDEX_ONLY_SCAN({target} {})", quoted(index?)),
            })
        };
        let index = scan.indexes.first();
        if partitions.is_empty() {
            return Vec::from_iter(item(target, index));
        }
        let own = |it: &Partition| item(&it.target, index.and_then(|name| it.indexes.get(name)));
        partitions.iter().filter_map(own).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{action, shop};
    use crate::validate::validate;

    const ORDER: &str = r#""leading": [
        {"left": {"left": "s", "right": "c"}, "right": {"left": "o", "right": "i"}},
        {"left": "i#2", "right": "t"}]"#;

    fn addresses(targets: [&str; 6]) -> BTreeMap<RelationId, Address> {
        let address = |it| Some(Address { target: Target::parse(it)?, partitions: Vec::new() });
        targets.into_iter().enumerate().filter_map(|(id, it)| Some((id, address(it)?))).collect()
    }

    fn advice(json: &str, addresses: &BTreeMap<RelationId, Address>) -> String {
        compile(validate(&action(json), &shop()).unwrap(), addresses).unwrap_or_else(|it| it.cause)
    }

    #[test]
    fn a_join_is_named_by_its_inner_side() {
        let json = format!(
            r#"{{{ORDER}, "joins": [{{"relations": ["c", "s"], "force": "nestloop", "memoize": true}},
                    {{"relations": ["c", "o", "i", "s"], "force": "hash"}},
                    {{"relations": ["t", "i#2"], "forbid": ["hash", "nestloop"]}}],
                "scans": [{{"relation": "o", "force": "index", "indexes": ["orders by day"]}},
                    {{"relation": "i#2", "force": "seq"}}],
                "parallel": [{{"relation": "t", "workers": 0}}], "settings": {{"jit": false}}}}"#
        );
        assert_eq!(
            advice(&json, &addresses(["c", "o", "i", "s", "t@s", "i@s"])),
            "JOIN_ORDER(s c (o i)) JOIN_ORDER(i@s t@s) NESTED_LOOP_MEMOIZE(c) HASH_JOIN((o i)) \
             MERGE_JOIN_PLAIN(t@s) INDEX_SCAN(o \"orders by day\") SEQ_SCAN(i@s) NO_GATHER(t@s)"
        );
        assert_eq!(
            advice(&json, &addresses(["c", "", "i", "s", "t@s", ""])),
            "JOIN_ORDER(s c i) NESTED_LOOP_MEMOIZE(c) HASH_JOIN(i) NO_GATHER(t@s)"
        );
    }

    #[test]
    fn what_advice_cannot_say_is_an_error() {
        for (json, cause) in [
            (r#"{"joins": [{"relations": ["c", "o"], "force": "hash"}]}"#, "its inner side"),
            (r#"{"scans": [{"relation": "o", "force": "index"}]}"#, "names the index"),
            (r#"{"scans": [{"relation": "o", "forbid": ["seq"]}]}"#, "cannot forbid"),
            (
                r#"{"row_corrections": [{"relations": ["c", "o"], "mode": "add", "value": 5}]}"#,
                "cannot correct",
            ),
        ] {
            assert!(advice(json, &BTreeMap::new()).contains(cause), "{json}");
        }
    }
}
