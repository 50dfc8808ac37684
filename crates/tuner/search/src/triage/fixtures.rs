//! Plans that were run, for the unit tests.

use planwright_plan::action::ScanMethod;
use planwright_plan::tree::{Kind, Node, Observed, Plan, Step};

pub fn node(label: &str, kind: Kind, rows: f64, inputs: Vec<Node>) -> Node {
    let observed = Some(Observed { rows, loops: 1.0, ..Observed::default() });
    let label = label.to_owned();
    Node { label, observed, ..planwright_scripted::node(kind, Step::Stream, rows, inputs) }
}

/// Of the graph's first relation.
pub fn scan(method: ScanMethod, rows: f64, rows_filtered: f64) -> Node {
    let kind = Kind::Scan { method, indexes: Vec::new() };
    let scan = node("Scan on t; Filter: (name = 'secret')", kind, rows, Vec::new());
    let observed = scan.observed.map(|seen| Observed { rows_filtered, ..seen });
    Node { relation: Some(0), observed, ..scan }
}

pub fn plan(root: Node) -> Plan {
    Plan { root, jit: false, buffers: None, planning_ms: 0.0 }
}
