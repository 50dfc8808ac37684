//! How an application uses a statement, as `capture` saw it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    /// From a `-- calls: 1200` comment.
    pub calls: Option<u64>,
    /// From `-- query_id: -42` comments. They hold only on the database where they were seen.
    pub query_ids: Vec<i64>,
}

impl Traffic {
    pub fn is_unknown(&self) -> bool {
        *self == Traffic::default()
    }

    /// What one run's time counts for in the workload's.
    pub fn weight(&self) -> f64 {
        self.calls.unwrap_or(1) as f64
    }
}
