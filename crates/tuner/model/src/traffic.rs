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
    /// Whether it was given the samples of a copy that is captured.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_captured_copy: bool,
    /// From a `-- calls: 1200` comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<u64>,
    /// Each id with its calls, from `-- query_id: -42 (900 calls)` comments. An id holds only on
    /// the database where it was seen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub query_ids: Vec<(i64, u64)>,
    /// From `-- role: app` comments. The one that takes the most time is first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// From a `-- sent: literals` comment.
    #[serde(skip_serializing_if = "Sent::is_unknown")]
    pub sent: Sent,
    /// From the `-- time:` and `-- work:` comments, which `pg_stat_statements` fills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Recorded>,
    #[serde(skip_serializing_if = "Values::are_given")]
    pub values: Values,
}

/// The sums over all calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recorded {
    pub microseconds: u64,
    pub rows: u64,
    /// Found in the server's buffers, or read into them.
    pub pages: u64,
}

/// Where a statement's samples come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    /// A log or a person gave them, or the statement needs none.
    #[default]
    Given,
    /// It was captured without them. It has a `defect` until they are made up.
    Missing,
    /// None were made up, because the safety check refused it. Its `defect` says why.
    Refused,
    /// Taken from the tables, or from a `-- values: made up` comment.
    MadeUp,
}

impl Values {
    /// As a `-- values:` comment has it.
    pub const MADE_UP: &str = "made up";

    pub fn are_given(&self) -> bool {
        *self == Values::Given
    }
}

impl Traffic {
    pub fn has_captured_values(&self) -> bool {
        self.captured || self.has_captured_copy
    }
}

/// How a client gives a statement its values, which decides the plans that it can get.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sent {
    #[default]
    Unknown,
    /// In the text, so each call is planned for its own values.
    Literals,
    /// Bound to a statement that is parsed anew for each call, as the unnamed one is. It never
    /// reaches the sixth run, from which the server considers a generic plan.
    Bound,
    /// Bound to a prepared statement that is used again.
    Prepared,
    /// Some calls or values are prepared, and others are not.
    Mixed,
}

impl Sent {
    const WORDS: [(Sent, &str); 5] = [
        (Sent::Unknown, "unknown"),
        (Sent::Literals, "literals"),
        (Sent::Bound, "bound"),
        (Sent::Prepared, "prepared"),
        (Sent::Mixed, "mixed"),
    ];

    /// As a `-- sent:` comment has it.
    pub fn word(self) -> &'static str {
        Sent::WORDS.iter().find(|it| it.0 == self).map_or("", |it| it.1)
    }

    pub fn from_word(word: &str) -> Option<Sent> {
        Sent::WORDS.iter().find(|it| it.1.eq_ignore_ascii_case(word)).map(|it| it.0)
    }

    pub fn is_unknown(&self) -> bool {
        *self == Sent::Unknown
    }

    /// Whether any call may run with a generic plan. It may, unless the contrary is known.
    pub fn can_get_generic_plan(self) -> bool {
        !matches!(self, Sent::Literals | Sent::Bound)
    }

    /// For the calls of both together.
    pub fn and(self, other: Sent) -> Sent {
        match (self, other) {
            _ if self == other => self,
            (Sent::Unknown, _) | (_, Sent::Unknown) => Sent::Unknown,
            _ if self.can_get_generic_plan() || other.can_get_generic_plan() => Sent::Mixed,
            _ => Sent::Bound,
        }
    }
}

impl Traffic {
    pub fn is_unknown(&self) -> bool {
        *self == Traffic::default()
    }

    /// The mean time of a call, as the server recorded it.
    pub fn recorded_ms(&self) -> Option<f64> {
        self.recorded.map(|it| it.microseconds as f64 / 1000.0 / self.weight().max(1.0))
    }

    /// What one run's time counts for in the workload's.
    pub fn weight(&self) -> f64 {
        self.calls.unwrap_or(1) as f64
    }
}
