//! Turns EXPLAIN's JSON into a plan whose nodes name the relations of the join graph.

pub(crate) mod expression;
mod label;
mod matching;
mod properties;
mod timing;

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::graph::{JoinGraph, RelationId};
use planwright_plan::tree::{Buffers, Kind, Node, Observed, Plan};
use serde::Deserialize;
use serde_json::Value;

use self::label::label;
use self::matching::Matches;
use self::properties::properties;
use self::timing::OwnTimes;
use super::catalog::Table;
use super::graph::layout::{Layout, Source};
use super::tree::Oid;

/// What it takes to find one statement's relations in its plans.
#[derive(Debug)]
pub struct PlanNames {
    pub(super) layout: Layout,
    pub(crate) tables: BTreeMap<Oid, Table>,
}

/// The relation behind each alias that EXPLAIN shows.
type Aliases = BTreeMap<String, RelationId>;

/// The relations of one plan.
pub(super) struct Named {
    matches: Matches,
    pub aliases: Aliases,
}

impl Named {
    pub fn relation(&self, node: &Value) -> Option<RelationId> {
        self.matches.get(&std::ptr::from_ref(node)).copied()
    }
}

/// The output of `EXPLAIN (FORMAT JSON)`.
pub(crate) struct Explained(Value);

impl Explained {
    pub fn parse(text: &str) -> Result<Explained, Problem> {
        let unreadable = |why: String| {
            Problem::new(
                format!("the output of EXPLAIN cannot be read: {why}"),
                "report this with the statement and the server's version",
            )
        };
        let mut json = serde_json::Deserializer::from_str(text);
        json.disable_recursion_limit();
        let output = Value::deserialize(&mut json).map_err(|it| unreadable(it.to_string()))?;
        match output[0]["Plan"]["Node Type"].is_string() {
            true => Ok(Explained(output)),
            false => Err(unreadable("it holds no plan".to_owned())),
        }
    }

    /// Only a verbose plan has it, and only if the server computes ids.
    pub fn query_id(&self) -> Option<i64> {
        self.0[0]["Query Identifier"].as_i64()
    }

    /// A field beside the plan. Empty if there is none.
    pub fn text(&self, field: &str) -> &str {
        self.0[0][field].as_str().unwrap_or_default()
    }

    pub fn root(&self) -> &Value {
        &self.0[0]["Plan"]
    }
}

impl PlanNames {
    /// Reads the text of `EXPLAIN (FORMAT JSON)`, with or without ANALYZE and BUFFERS. `graph` is
    /// the one that was read together with these names.
    pub fn plan(&self, graph: &JoinGraph, explain_json: &str) -> Result<Plan, Problem> {
        let explained = Explained::parse(explain_json)?;
        let root = explained.root();
        let blocks = root["Shared Hit Blocks"].as_u64().zip(root["Shared Read Blocks"].as_u64());
        Ok(Plan {
            root: self.node(root, &self.find_in(graph, root), &OwnTimes::of(root)),
            jit: explained.0[0]["JIT"].is_object(),
            planning_ms: explained.0[0]["Planning Time"].as_f64().unwrap_or(0.0),
            buffers: blocks.map(|(hits, reads)| Buffers { hits, reads }),
        })
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(super) fn find_in(&self, graph: &JoinGraph, root: &Value) -> Named {
        let mut named =
            Named { matches: matching::find(self, graph, root), aliases: Aliases::new() };
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            pending.extend(children(node));
            let alias = node["Alias"].as_str().map(str::to_owned);
            named.aliases.extend(alias.zip(named.relation(node)));
        }
        // No node bears the alias of a partitioned table, but the joins above it use it.
        for (id, origin) in self.layout.origins.iter().enumerate() {
            named.aliases.entry(origin.shown.clone()).or_insert(id);
        }
        named
    }

    /// The table behind each alias of a plan. A partition's alias gives its parent.
    pub(crate) fn tables_by_alias(&self, graph: &JoinGraph, root: &Value) -> BTreeMap<String, Oid> {
        let aliases = self.find_in(graph, root).aliases.into_iter();
        aliases.filter_map(|(alias, id)| Some((alias, self.table(id)?.oid))).collect()
    }

    pub(crate) fn table(&self, relation: RelationId) -> Option<&Table> {
        match self.layout.origins.get(relation)?.source {
            Source::Table(oid) => self.tables.get(&oid),
            _ => None,
        }
    }

    fn node(&self, json: &Value, named: &Named, times: &OwnTimes) -> Node {
        let relation = named.relation(json);
        let (mut parts, mut inputs, mut subplans) = (Vec::new(), Vec::new(), Vec::new());
        // The nodes that build a bitmap are parts of its heap scan.
        let mut pending = vec![json];
        while let Some(part) = pending.pop() {
            parts.push(part);
            pending.extend(children(part).iter().rev().filter(|it| builds_bitmap(it)));
            for child in children(part).iter().filter(|it| !builds_bitmap(it)) {
                let list = if is_subplan(child) { &mut subplans } else { &mut inputs };
                list.push(self.node(child, named, times));
            }
        }
        let indexes = parts.iter().filter_map(|part| part["Index Name"].as_str());
        let indexes = indexes.map(|name| self.parent_index(relation, name)).unique().collect();
        Node {
            kind: kind(json, indexes),
            label: parts.iter().map(|part| label(part)).join("; "),
            relation,
            estimated_rows: json["Plan Rows"].as_f64().unwrap_or(0.0),
            observed: observed(json, times),
            properties: properties(&parts, &inputs, &named.aliases),
            inputs,
            subplans,
        }
    }

    /// Hints name a partition's index by its counterpart on the parent.
    fn parent_index(&self, relation: Option<RelationId>, name: &str) -> String {
        let indexes = relation.and_then(|id| self.table(id)).map_or(&[][..], |it| &it.indexes);
        let parent = indexes.iter().find(|index| index.descendants.contains(name));
        parent.map_or(name, |index| &index.name).to_owned()
    }
}

pub(crate) fn node_type(node: &Value) -> &str {
    node["Node Type"].as_str().unwrap_or_default()
}

pub(crate) fn children(node: &Value) -> &[Value] {
    node["Plans"].as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn is_subplan(node: &Value) -> bool {
    matches!(node["Parent Relationship"].as_str(), Some("InitPlan" | "SubPlan"))
}

fn builds_bitmap(node: &Value) -> bool {
    matches!(node_type(node), "Bitmap Index Scan" | "BitmapAnd" | "BitmapOr")
}

fn kind(node: &Value, indexes: Vec<String>) -> Kind {
    match node_type(node) {
        "Seq Scan" => Kind::Scan { method: ScanMethod::Seq, indexes },
        "Index Scan" => Kind::Scan { method: ScanMethod::Index, indexes },
        "Index Only Scan" => Kind::Scan { method: ScanMethod::IndexOnly, indexes },
        "Bitmap Heap Scan" => Kind::Scan { method: ScanMethod::Bitmap, indexes },
        "Hash Join" => Kind::Join(JoinMethod::Hash),
        "Merge Join" => Kind::Join(JoinMethod::Merge),
        "Nested Loop" => Kind::Join(JoinMethod::NestLoop),
        "Memoize" => Kind::Memoize,
        "Limit" => Kind::Limit,
        "Gather" | "Gather Merge" => {
            Kind::Gather { workers: u32::deserialize(&node["Workers Planned"]).unwrap_or(0) }
        }
        _ => Kind::Other,
    }
}

fn observed(node: &Value, times: &OwnTimes) -> Option<Observed> {
    let removed = node.as_object()?.iter().filter(|(key, _)| key.starts_with("Rows Removed by "));
    Some(Observed {
        rows: node["Actual Rows"].as_f64()?,
        rows_filtered: removed.filter_map(|(_, rows)| rows.as_f64()).fold(0.0, |sum, it| sum + it),
        loops: node["Actual Loops"].as_f64()?,
        own_ms: times.get(node),
        spills: node["Sort Space Type"] == "Disk"
            || node["Storage"] == "Disk"
            || ["Hash Batches", "HashAgg Batches"].iter().any(|&it| node[it].as_u64() > Some(1)),
    })
}
