//! Tells which relation each node of a plan reads.
//!
//! EXPLAIN makes aliases unique by adding `_1`, `_2`, and a real alias can end that way too. So a
//! node starts with every relation that its names fit, and where it stands narrows them down.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_plan::graph::{JoinGraph, RelationId, RelationSet};
use serde_json::Value;

use super::{PlanNames, children, is_subplan, node_type};
use crate::analysis::graph::layout::{Role, Source};

pub type Matches = BTreeMap<*const Value, RelationId>;

/// Nodes that can stand between two relations of one block.
const WITHIN_BLOCK: [&str; 10] = [
    "Hash Join",
    "Merge Join",
    "Nested Loop",
    "Hash",
    "Materialize",
    "Memoize",
    "Sort",
    "Incremental Sort",
    "Gather",
    "Gather Merge",
];

pub fn find(names: &PlanNames, graph: &JoinGraph, root: &Value) -> Matches {
    let mut matcher = Matcher { names, graph, scans: Vec::new() };
    matcher.collect(root, Place { subplan: None, inside: None, region: root, reordered: false });
    loop {
        let before = matcher.open_choices();
        matcher.keep_regions_in_one_block();
        matcher.drop_taken();
        if matcher.open_choices() == before {
            matcher.settle_by_order();
        }
        if matcher.open_choices() == before {
            break;
        }
    }
    matcher
        .scans
        .iter()
        .filter_map(|it| Some((std::ptr::from_ref(it.node), it.relation()?)))
        .collect()
}

struct Matcher<'a> {
    names: &'a PlanNames,
    graph: &'a JoinGraph,
    /// In the plan's order.
    scans: Vec<Scan<'a>>,
}

struct Scan<'a> {
    node: &'a Value,
    place: Place<'a>,
    candidates: RelationSet,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    subplan: Option<&'a str>,
    /// The subquery whose Subquery Scan is above.
    inside: Option<RelationId>,
    /// The top of the joins that the node takes part in.
    region: *const Value,
    /// Whether the planner may have changed the order of set operation arms above.
    reordered: bool,
}

impl Scan<'_> {
    fn relation(&self) -> Option<RelationId> {
        self.candidates.iter().copied().exactly_one().ok()
    }

    /// Evidence that would leave no candidate is ignored.
    fn narrow(&mut self, keep: impl Fn(RelationId) -> bool) {
        if self.candidates.iter().any(|&id| keep(id)) {
            self.candidates.retain(|&id| keep(id));
        }
    }

    fn suffix(&self, alias: &str) -> Option<u32> {
        suffix(self.node["Alias"].as_str()?, alias)
    }
}

/// The number that EXPLAIN added to `alias` to get `shown`; 0 for none.
fn suffix(shown: &str, alias: &str) -> Option<u32> {
    // A name is cut, at a character's boundary, so that its suffix fits in 63 bytes.
    const MAY_BE_CUT: usize = 60;
    if shown == alias {
        return Some(0);
    }
    let (stem, number) = shown.rsplit_once('_')?;
    let fits = stem == alias || (shown.len() >= MAY_BE_CUT && alias.starts_with(stem));
    number.parse().ok().filter(|_| fits)
}

impl<'a> Matcher<'a> {
    fn collect(&mut self, node: &'a Value, mut place: Place<'a>) {
        let layout = &self.names.layout;
        if node["Alias"].is_string() {
            let relations = 0..self.graph.relations.len().min(layout.origins.len());
            let candidates = relations.filter(|&id| self.fits(node, id)).collect();
            let mut scan = Scan { node, place, candidates };
            scan.narrow(|id| self.is_in_subplan(id, place.subplan));
            scan.narrow(|id| self.graph.outwards(id).skip(1).any(|it| Some(it) == place.inside));
            place.inside = scan.relation().or(place.inside);
            self.scans.push(scan);
        }
        place.reordered |= node_type(node) == "SetOp"
            || (node_type(node) == "Append" && node["Parallel Aware"] == true);
        for child in children(node) {
            let mut place = place;
            if is_subplan(child) {
                (place.subplan, place.inside) = (child["Subplan Name"].as_str(), None);
            }
            if is_subplan(child) || !WITHIN_BLOCK.contains(&node_type(node)) {
                place.region = child;
            }
            self.collect(child, place);
        }
    }

    fn fits(&self, node: &Value, id: RelationId) -> bool {
        let shown = node["Alias"].as_str().unwrap_or_default();
        let same_source = match &self.names.layout.origins[id].source {
            Source::Table(_) => {
                node["Relation Name"].as_str().zip(self.names.table(id)).is_some_and(
                    |(name, table)| table.name == name || table.descendants.contains(name),
                )
            }
            Source::Subquery => node_type(node) == "Subquery Scan",
            Source::Cte(name) => node["CTE Name"] == **name,
            Source::Other => {
                matches!(node_type(node), "Function Scan" | "Table Function Scan" | "Values Scan")
            }
        };
        same_source && suffix(shown, &self.names.layout.origins[id].shown).is_some()
    }

    fn block(&self, id: RelationId) -> usize {
        self.graph.relations[id].block
    }

    fn is_in_subplan(&self, id: RelationId, subplan: Option<&str>) -> bool {
        let layout = &self.names.layout;
        let role = layout.subplan(self.block(id)).map(|block| &layout.blocks[block].role);
        match (role, subplan.map(|name| name.strip_prefix("CTE "))) {
            (Some(Role::Cte(name)), Some(Some(shown))) => name == shown,
            (Some(Role::Sublink { .. }), Some(None)) | (None, None) => true,
            _ => false,
        }
    }

    fn open_choices(&self) -> usize {
        self.scans.iter().map(|scan| scan.candidates.len()).sum()
    }

    fn keep_regions_in_one_block(&mut self) {
        let block = |id: RelationId| self.graph.relations[id].block;
        let known = self.scans.iter_mut().filter(|scan| !scan.candidates.is_empty());
        for mut region in known.into_group_map_by(|scan| scan.place.region).into_values() {
            let blocks =
                region.iter().map(|scan| scan.candidates.iter().map(|&id| block(id)).collect());
            let shared: RelationSet = blocks.reduce(|a, b| &a & &b).unwrap_or_default();
            region.iter_mut().for_each(|scan| scan.narrow(|id| shared.contains(&block(id))));
        }
    }

    /// Only a table with partitions or children is read by several nodes.
    fn drop_taken(&mut self) {
        let read_once =
            |id: &RelationId| self.names.table(*id).is_none_or(|it| it.descendants.is_empty());
        let taken: RelationSet =
            self.scans.iter().filter_map(Scan::relation).filter(read_once).collect();
        self.scans.iter_mut().for_each(|scan| scan.narrow(|id| !taken.contains(&id)));
    }

    /// Where as many nodes as relations share an alias, pairs them off by their order.
    fn settle_by_order(&mut self) {
        let open = (0..self.scans.len()).filter(|&at| self.scans[at].candidates.len() > 1);
        for (candidates, nodes) in open.into_group_map_by(|&at| self.scans[at].candidates.clone()) {
            let aliases = candidates.iter().map(|&id| &self.names.layout.origins[id].shown);
            let Ok(alias) = aliases.dedup().exactly_one() else { continue };
            if nodes.len() != candidates.len() {
                continue;
            }
            let others = |id| candidates.iter().copied().filter(move |&other| other != id);
            let first =
                candidates.iter().find(|&&id| others(id).all(|it| self.is_named_before(id, it)));
            let in_arms = candidates.iter().tuple_windows().all(|(&a, &b)| {
                matches!(
                    self.fork(a, b),
                    [Some(Role::SetOperationArm), Some(Role::SetOperationArm)]
                )
            });
            if let Some(&first) = first {
                let lowest = nodes.iter().min_by_key(|&&at| self.scans[at].suffix(alias));
                lowest.into_iter().for_each(|&at| self.scans[at].candidates = [first].into());
            } else if in_arms && nodes.iter().all(|&at| !self.scans[at].place.reordered) {
                for (at, id) in nodes.into_iter().zip(candidates) {
                    self.scans[at].candidates = [id].into();
                }
            }
        }
    }

    /// For each relation, the role of the outermost block that holds it but not the other.
    fn fork(&self, a: RelationId, b: RelationId) -> [Option<&Role>; 2] {
        let layout = &self.names.layout;
        [(a, b), (b, a)].map(|(own, other)| {
            let shared = |block: &usize| layout.outwards(self.block(other)).contains(block);
            let apart = layout.outwards(self.block(own)).take_while(|block| !shared(block));
            apart.last().map(|block| &layout.blocks[block].role)
        })
    }

    /// Whether `a` is sure to get the lower suffix. A query's own relations are named first, then
    /// those pulled up, then those of its subqueries. Subplans follow as their planning ends.
    fn is_named_before(&self, a: RelationId, b: RelationId) -> bool {
        let layout = &self.names.layout;
        let [subplan_a, subplan_b] = [a, b].map(|id| layout.subplan(self.block(id)));
        match self.fork(a, b) {
            [None, None] => !layout.origins[a].pulled_up && (layout.origins[b].pulled_up || a < b),
            [None, Some(_)] => subplan_a == subplan_b || subplan_a.is_none(),
            [Some(_), None] => subplan_a != subplan_b && subplan_b.is_some(),
            [Some(Role::Sublink { moved: false }), Some(Role::Sublink { moved: false })] => a < b,
            _ => false,
        }
    }
}
