//! A plan as a backend reports it, with observed rows if it was run.

use planwright_base::short_hash;
use serde::{Deserialize, Serialize};

use crate::action::{JoinMethod, JoinTree, ScanMethod};
use crate::graph::{JoinGraph, RelationId, RelationSet};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub root: Node,
    /// Whether expressions are compiled before the run.
    pub jit: bool,
    /// Present if the plan was run.
    pub buffers: Option<Buffers>,
    /// What making it took, if the backend says.
    #[serde(skip)]
    pub planning_ms: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buffers {
    pub hits: u64,
    pub reads: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    /// The backend's words for the node, with all that sets it apart but its children.
    pub label: String,
    /// The relation that the node reads, where the backend could tell.
    pub relation: Option<RelationId>,
    /// Rows for each loop.
    pub estimated_rows: f64,
    pub observed: Option<Observed>,
    /// A join has its probe side first, and its build side second.
    pub inputs: Vec<Node>,
    /// Subqueries that the node evaluates.
    pub subplans: Vec<Node>,
    /// Only the search needs it, so it is not stored.
    #[serde(skip)]
    pub properties: NodeProperties,
}

/// What the cost model needs to know of a node, beyond its kind.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NodeProperties {
    pub step: Step,
    /// Whether parallel processes share its rows, each as one loop.
    pub is_partial: bool,
    /// Whether it reads only a part of an index.
    pub seeks: bool,
    /// The terms that it tests on each row.
    pub filter_terms: usize,
    /// The other relations whose values it uses. Unless they are below it, it runs for each of their rows.
    pub uses: RelationSet,
    /// The bytes of a row.
    pub width: f64,
    /// The planner's own cost for one loop, with that of the nodes below it.
    pub cost: f64,
}

/// What a node of [`Kind::Other`] does with its input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Step {
    /// Hands rows on as they come.
    #[default]
    Stream,
    /// Builds the table of the hash join above it.
    Hash,
    Sort,
    /// Keeps rows to give them again.
    Materialize,
    /// Gives one row for each group, as each ends.
    Group,
    /// Reads all its input before it gives a row.
    Aggregate,
}

impl Step {
    pub fn reads_all_first(self) -> bool {
        matches!(self, Step::Hash | Step::Sort | Step::Aggregate)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Scan {
        method: ScanMethod,
        indexes: Vec<String>,
    },
    Join(JoinMethod),
    Memoize,
    /// Stops its input early.
    Limit,
    Gather {
        workers: u32,
    },
    Other,
}

/// Rows are means over the loops.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub rows: f64,
    pub rows_filtered: f64,
    pub loops: f64,
    /// Over all loops, and without the nodes below. Present if the run timed each node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_ms: Option<f64>,
    /// Whether it ran out of memory, and wrote rows to disk.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spills: bool,
}

impl Plan {
    /// Equal for plans that do the same work, whatever was estimated or observed.
    pub fn fingerprint(&self) -> String {
        let nodes = self
            .nodes()
            .map(|node| format!("{}/{}/{}", node.label, node.inputs.len(), node.subplans.len()));
        short_hash(nodes.chain(self.jit.then(|| "jit".to_owned())))
    }

    /// Equal for plans with the same joins and scans, whatever their values and the backend's version.
    pub fn outline(&self) -> String {
        let steps =
            self.nodes().filter(|node| matches!(node.kind, Kind::Scan { .. } | Kind::Join(_)));
        short_hash(steps.map(|node| format!("{:?} {:?}", node.kind, node.relation)))
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.root.nodes()
    }

    /// Every node, by the rows that it handled; a join also answers for its inputs' output.
    /// Without observed rows, parents come first.
    pub fn costliest_nodes(&self) -> Vec<&Node> {
        let work = |node: &Node| match node.kind {
            Kind::Join(_) => {
                node.rows_handled() + node.inputs.iter().map(Node::rows_out).sum::<f64>()
            }
            _ => node.rows_handled(),
        };
        let mut nodes: Vec<&Node> = self.nodes().collect();
        nodes.sort_by(|a, b| work(b).total_cmp(&work(a)));
        nodes
    }

    /// The most helper processes that any part of the plan asks for.
    pub fn workers(&self) -> u32 {
        let workers =
            |node: &Node| if let Kind::Gather { workers } = node.kind { workers } else { 0 };
        self.nodes().map(workers).max().unwrap_or(0)
    }

    /// The joins that can be stated in the graph's terms, parents first.
    pub fn joins<'a>(&'a self, graph: &JoinGraph) -> Vec<Join<'a>> {
        self.nodes().filter_map(|node| node.as_join(graph)).collect()
    }

    /// The scans of a table: one a partition.
    pub fn scans(&self, relation: RelationId) -> impl Iterator<Item = (ScanMethod, &[String])> {
        self.nodes().filter_map(move |node| match &node.kind {
            Kind::Scan { method, indexes } if node.relation == Some(relation) => {
                Some((*method, &indexes[..]))
            }
            _ => None,
        })
    }

    /// The order in which the plan joins exactly these relations, if it does.
    pub fn join_tree(&self, graph: &JoinGraph, relations: &RelationSet) -> Option<JoinTree> {
        fn build(joins: &[Join], graph: &JoinGraph, relations: &RelationSet) -> Option<JoinTree> {
            if let [only] = graph.names(relations).as_slice() {
                return Some(JoinTree::Relation(only.clone()));
            }
            let join = joins.iter().find(|join| join.relations == *relations)?;
            Some(JoinTree::join(
                build(joins, graph, &join.probe)?,
                build(joins, graph, &join.build)?,
            ))
        }
        build(&self.joins(graph), graph, relations)
    }
}

#[derive(Debug, Clone)]
pub struct Join<'a> {
    pub node: &'a Node,
    pub method: JoinMethod,
    pub relations: RelationSet,
    pub probe: RelationSet,
    pub build: RelationSet,
}

impl Join<'_> {
    pub fn memoizes(&self) -> bool {
        self.node.inputs.iter().any(|input| input.kind == Kind::Memoize)
    }
}

impl Node {
    /// The outermost relations that feed this node. `None` if a table among them is unknown.
    pub fn relations(&self) -> Option<RelationSet> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            match (node.relation, &node.kind) {
                (Some(relation), _) => found.push(relation),
                (None, Kind::Scan { .. }) => return None,
                _ => pending.extend(&node.inputs),
            }
        }
        Some(found.into_iter().collect())
    }

    /// The relations outside this node for each of whose rows it gives other rows.
    pub fn parameters(&self) -> RelationSet {
        let (mut used, mut own) = (RelationSet::new(), RelationSet::new());
        for node in self.nodes() {
            used.extend(&node.properties.uses);
            own.extend(node.relation);
        }
        &used - &own
    }

    /// This node and all below it, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.inputs.iter().chain(&node.subplans).rev());
            Some(node)
        })
    }

    pub fn as_join(&self, graph: &JoinGraph) -> Option<Join<'_>> {
        let (Kind::Join(method), [probe, build]) = (&self.kind, self.inputs.as_slice()) else {
            return None;
        };
        let (probe, build) = (probe.relations()?, build.relations()?);
        let relations = graph.lift(&(&probe | &build))?;
        let [probe, build] = [probe, build].map(|side| graph.lift_to(&side, &relations));
        let two_sides = !probe.is_empty() && !build.is_empty() && probe.is_disjoint(&build);
        two_sides.then_some(Join { node: self, method: *method, relations, probe, build })
    }

    fn rows_out(&self) -> f64 {
        self.observed.map_or(0.0, |seen| seen.rows.max(1.0) * seen.loops)
    }

    /// The rows that the node produced or threw away, over all its loops.
    fn rows_handled(&self) -> f64 {
        self.observed.map_or(0.0, |seen| (seen.rows + seen.rows_filtered).max(1.0) * seen.loops)
    }
}
