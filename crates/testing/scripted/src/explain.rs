//! Turns the toy planner's tree into the nodes that a backend reports.

use planwright_plan::action::JoinMethod;
use planwright_plan::enumerate::Set;
use planwright_plan::tree::{Kind, Node, Observed, Step};

use crate::planner::{FILTER, Planner, Tree};

/// The bytes of a row.
const WIDTH: f64 = 24.0;

/// For a test that puts a plan together itself.
pub fn node(kind: Kind, step: Step, estimated_rows: f64, inputs: Vec<Node>) -> Node {
    let label = if kind == Kind::Other { format!("{step:?}") } else { format!("{kind:?}") };
    let (relation, observed, subplans, properties) = Default::default();
    let mut node =
        Node { kind, label, relation, estimated_rows, observed, inputs, subplans, properties };
    (node.properties.step, node.properties.width) = (step, WIDTH);
    node
}

pub(crate) struct Explainer<'a> {
    pub planner: Planner<'a>,
    /// Whether the nodes get their true rows.
    pub has_run: bool,
}

impl Explainer<'_> {
    pub fn root(&self, tree: &Tree) -> Node {
        let count = node(Kind::Other, Step::Aggregate, 1.0, vec![self.node(tree)]);
        Node { observed: self.observed(Set::EMPTY, Set::EMPTY), ..count }
    }

    /// The rows of `set`, as a mean over those of `outer`. An empty set has one row.
    fn observed(&self, set: Set, outer: Set) -> Option<Observed> {
        let rows = |set: Set| if set.is_empty() { 1.0 } else { self.planner.counts.actual(set) };
        self.has_run.then(|| {
            let loops = rows(outer);
            Observed { rows: rows(set | outer) / loops.max(1.0), loops, ..Observed::default() }
        })
    }

    fn node(&self, tree: &Tree) -> Node {
        let (counts, rows) = (self.planner.counts, self.planner.rows(tree.set()));
        let made = match tree {
            &Tree::Scan { id, method, index } => {
                let table = &counts.query.tables[id];
                let indexes = index.iter().map(|name| name.to_string()).collect();
                let mut scan = node(Kind::Scan { method, indexes }, Step::Stream, rows, vec![]);
                (scan.label, scan.relation) = (tree.text(counts), Some(id));
                scan.properties.seeks = index == Some(FILTER);
                scan.properties.filter_terms =
                    usize::from(table.filter.is_some() && !scan.properties.seeks);
                scan
            }
            Tree::Join { method, probe, build, memoizes } => {
                let (left, mut right) = (self.node(probe), self.node(build));
                let inputs = match method {
                    _ if tree.lookup(counts).is_some() => {
                        right.estimated_rows = (rows / left.estimated_rows).max(1.0);
                        right.observed = self.observed(build.set(), probe.set());
                        (right.properties.seeks, right.properties.uses) =
                            (true, probe.set().iter().collect());
                        [
                            left,
                            if *memoizes {
                                above(Kind::Memoize, Step::Stream, right)
                            } else {
                                right
                            },
                        ]
                    }
                    JoinMethod::NestLoop => [left, above(Kind::Other, Step::Materialize, right)],
                    JoinMethod::Hash => [left, above(Kind::Other, Step::Hash, right)],
                    JoinMethod::Merge => [left, right].map(|it| above(Kind::Other, Step::Sort, it)),
                };
                let tests_pairs = inputs[1].properties.step == Step::Materialize;
                let mut join = node(Kind::Join(*method), Step::Stream, rows, inputs.into());
                join.properties.filter_terms = usize::from(tests_pairs);
                join
            }
        };
        Node { observed: self.observed(tree.set(), Set::EMPTY), ..made }
    }
}

/// A node that gives the rows of its input.
fn above(kind: Kind, step: Step, input: Node) -> Node {
    Node { observed: input.observed, ..node(kind, step, input.estimated_rows, vec![input]) }
}
