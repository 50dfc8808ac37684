//! Each node's share of a run: by its measured time, or else by the rows that it handled.

use crate::tree::{Kind, Node, Plan};

// The values are guesses, in units of one row that is handed on.

/// Descending an index, or starting any other scan.
const SCAN_START: f64 = 8.0;
/// One comparison of a sort.
const COMPARISON: f64 = 0.25;

impl Plan {
    /// Whether the run timed each node. If not, the shares come from counted rows.
    pub fn is_timed(&self) -> bool {
        self.root.observed.is_some_and(|seen| seen.own_ms.is_some())
    }

    /// The time of all nodes, if they were timed.
    pub fn run_ms(&self) -> Option<f64> {
        self.is_timed().then(|| self.nodes().filter_map(|node| node.observed?.own_ms).sum())
    }

    /// Each node's share, without that of the nodes below it, in the order of [`Plan::nodes`].
    /// They add up to 1. `None` if the plan was not run.
    pub fn shares(&self) -> Option<Vec<f64>> {
        self.root.observed?;
        let is_timed = self.run_ms().is_some_and(|ms| ms > 0.0);
        let own = |node: &Node| match is_timed {
            true => node.observed.and_then(|seen| seen.own_ms).unwrap_or(0.0),
            false => node.work(),
        };
        let parts = Vec::from_iter(self.nodes().map(own));
        let total: f64 = parts.iter().sum();
        (total > 0.0).then(|| parts.iter().map(|part| part / total).collect())
    }
}

impl Node {
    /// The rows that it handed on, over all loops.
    pub fn rows_returned(&self) -> f64 {
        self.observed.map_or(0.0, |seen| seen.rows * seen.loops)
    }

    /// The rows that its filters threw away, over all loops.
    pub fn rows_discarded(&self) -> f64 {
        self.observed.map_or(0.0, |seen| seen.rows_filtered * seen.loops)
    }

    /// The rows that its inputs gave it, over all loops.
    pub fn rows_received(&self) -> f64 {
        self.inputs.iter().map(Node::rows_returned).sum()
    }

    /// The label's first words, such as `Sort` or `CTE Scan`. They hold no name and no value.
    pub fn operation(&self) -> &str {
        let ends = [";", " on ", " using "].into_iter().filter_map(|end| self.label.find(end));
        &self.label[..ends.min().unwrap_or(self.label.len())]
    }

    /// What the node itself did, in rows.
    pub fn work(&self) -> f64 {
        let (handled, received) =
            (self.rows_returned() + self.rows_discarded(), self.rows_received());
        match self.kind {
            Kind::Scan { .. } => handled + SCAN_START * self.observed.map_or(0.0, |it| it.loops),
            Kind::Join(_) => (handled + received) / 2.0,
            // A sort below a limit keeps only the rows that it returns.
            _ if self.operation().ends_with("Sort") => {
                received
                    * (1.0 + COMPARISON * self.observed.map_or(1.0, |it| it.rows.max(1.0)).log2())
            }
            _ => handled.max(received) / 2.0,
        }
    }
}
