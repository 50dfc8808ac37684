//! A planned tree in the terms that tuning shares with other backends.

use std::collections::HashMap;

use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::graph::{RelationId, RelationSet};
use planwright_plan::tree::{Kind, Node, NodeProperties, Observed, Plan, Step};

use super::Planned;
use super::estimate::Estimator;
use crate::{JoinKind, Op, Rel, Side, Strategy};

struct Describer<'a> {
    planned: &'a Planned,
    relations: HashMap<&'a str, RelationId>,
    estimator: Estimator,
    observed: std::slice::Iter<'a, Option<u64>>,
    was_run: bool,
}

impl Planned {
    /// `rows` has what each of `root.nodes()` gave, if the plan was run; `None` if it never started.
    pub fn describe(&self, rows: Option<&[Option<u64>]>) -> Plan {
        let names = self.graph.relations.iter().map(|relation| relation.name.as_str());
        let mut describer = Describer {
            planned: self,
            relations: names.zip(0..).collect(),
            estimator: Estimator::default(),
            observed: rows.unwrap_or_default().iter(),
            was_run: rows.is_some(),
        };
        Plan { root: describer.node(&self.root).0, jit: false, buffers: None, planning_ms: 0.0 }
    }
}

impl Describer<'_> {
    /// Also gives the outermost relations that feed it.
    fn node(&mut self, rel: &Rel) -> (Node, RelationSet) {
        let given = self.observed.next().copied().flatten();
        let (mut inputs, mut below) = (Vec::new(), RelationSet::new());
        for input in &rel.inputs {
            let (node, relations) = self.node(input);
            if inputs.is_empty() {
                self.estimator.note_first_input(&rel.op, input, node.estimated_rows);
            }
            inputs.push(node);
            below.extend(relations);
        }
        let relation = match &rel.op {
            Op::Scan { alias: name, .. } | Op::Named(name) => {
                self.relations.get(name.as_str()).copied()
            }
            _ => None,
        };
        let below = relation.map_or(below, |id| RelationSet::from([id]));
        let input_rows: Vec<f64> = inputs.iter().map(|input| input.estimated_rows).collect();
        let own_estimate = self.estimator.rows(rel, &input_rows);
        let width = self.estimator.width(rel);
        let was_planned = relation.is_some() || matches!(rel.op, Op::Join { .. });
        let expected = was_planned.then(|| self.planned.expected.get(&below).copied()).flatten();
        if builds_left(&rel.op) {
            inputs.reverse();
        }
        let node = Node {
            kind: kind(&rel.op),
            label: label(&rel.op),
            relation,
            estimated_rows: expected.unwrap_or(own_estimate).round(),
            observed: self.was_run.then(|| observed(&rel.op, given, &inputs)).flatten(),
            inputs,
            subplans: Vec::new(),
            properties: NodeProperties { step: step(&rel.op), width, ..NodeProperties::default() },
        };
        (node, below)
    }
}

fn observed(op: &Op, given: Option<u64>, inputs: &[Node]) -> Option<Observed> {
    let rows = given? as f64;
    let tested = match op {
        Op::Scan { table, .. } => table.rows as f64,
        Op::Filter(_) => inputs[0].observed.map_or(rows, |input| input.rows),
        _ => rows,
    };
    Some(Observed {
        rows,
        rows_filtered: (tested - rows).max(0.0),
        loops: 1.0,
        ..Observed::default()
    })
}

pub fn builds_left(op: &Op) -> bool {
    matches!(op, Op::Join { strategy: Some(Strategy { build: Side::Left, .. }), .. })
}

fn kind(op: &Op) -> Kind {
    match op {
        Op::Scan { .. } => Kind::Scan { method: ScanMethod::Seq, indexes: Vec::new() },
        Op::Join { strategy: Some(strategy), .. } => Kind::Join(strategy.method),
        Op::Limit { .. } => Kind::Limit,
        _ => Kind::Other,
    }
}

fn step(op: &Op) -> Step {
    match op {
        Op::Sort(_) => Step::Sort,
        Op::Aggregate { .. } => Step::Aggregate,
        _ => Step::Stream,
    }
}

/// It holds no expression, since a folded `now()` would give each run another fingerprint.
pub fn label(op: &Op) -> String {
    match op {
        Op::Scan { table, alias, .. } if table.name == *alias => format!("Scan {alias}"),
        Op::Scan { table, alias, .. } => format!("Scan {} as {alias}", table.name),
        Op::Join { kind, strategy, .. } => {
            let method = match strategy.map(|strategy| strategy.method) {
                Some(JoinMethod::Hash) => "Hash",
                Some(JoinMethod::Merge) => "Merge",
                Some(JoinMethod::NestLoop) => "Nested Loop",
                None => "Logical",
            };
            // The probe side is shown first, which may turn the join around.
            let kind = match (kind, builds_left(op)) {
                (JoinKind::Inner, _) => "",
                (JoinKind::Full, _) => " Full",
                (JoinKind::Left, false) => " Left",
                (JoinKind::Left, true) => " Right",
                (JoinKind::Semi, false) => " Semi",
                (JoinKind::Semi, true) => " Right Semi",
                (JoinKind::Anti, false) => " Anti",
                (JoinKind::Anti, true) => " Right Anti",
                (JoinKind::Mark(_), false) => " Mark",
                (JoinKind::Mark(_), true) => " Right Mark",
            };
            format!("{method}{kind} Join")
        }
        Op::With { name, .. } => format!("With {name}"),
        Op::Named(name) => format!("Subquery {name}"),
        Op::Values { .. } => "Values".into(),
        Op::Series { .. } => "Series".into(),
        Op::Filter(_) => "Filter".into(),
        Op::Project(_) => "Project".into(),
        Op::Apply(_) => "Apply".into(),
        Op::Aggregate { .. } => "Aggregate".into(),
        Op::Window { .. } => "Window".into(),
        Op::Sort(_) => "Sort".into(),
        Op::Limit { .. } => "Limit".into(),
        Op::Union(_) => "Union All".into(),
        Op::Unnest(_) => "Unnest".into(),
        Op::Recursive { .. } => "Recursion".into(),
        Op::Read { .. } => "Read Shared".into(),
    }
}
