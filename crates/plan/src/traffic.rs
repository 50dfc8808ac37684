//! How an application uses a statement, as `capture` saw it.

use serde::{Deserialize, Serialize};

/// How the comment starts that opens each file of `capture`.
pub const CAPTURED: &str = "-- captured by planwright";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    /// Whether the text comes from real traffic, so that its literals are someone's data.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub captured: bool,
    /// From a `-- calls: 1200` comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<u64>,
    /// Each id with its calls, from `-- query_id: -42 (900 calls)` comments. An id holds only on
    /// the database where it was seen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub query_ids: Vec<(i64, u64)>,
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
