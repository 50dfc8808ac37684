//! A copy of the database on which changes may be tried.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::backend::{Backend, BackendError};
use crate::change::Change;
use crate::statement::Statement;

pub trait Sandbox {
    /// Its sessions run a variant with that variant's changes, and with no others. An index or an
    /// extension must have been built first.
    fn backend(&mut self) -> &mut dyn Backend;

    /// Makes an index or an extension. `None` if that passed the limit, which leaves nothing behind.
    fn build(&mut self, change: &Change, limit: Duration) -> Result<Option<Built>, BackendError>;

    /// Frees the room of an index that was built.
    fn discard(&mut self, change: &Change) -> Result<(), BackendError>;

    /// What an index that was built adds to those of the `writes` that it affects, or else to
    /// generated ones. Empty if nothing could be measured within the limit, which is not to say that
    /// it is free. [`BackendError::Rejected`] if the index makes a write fail.
    fn write_costs(
        &mut self,
        index: &Change,
        writes: &[Statement],
        limit: Duration,
    ) -> Result<Vec<WriteCost>, BackendError>;

    /// The existing indexes, with their schemas, whose work an index that was built does.
    fn makes_redundant(&mut self, index: &Change) -> Result<Vec<String>, BackendError>;
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Built {
    /// As plans call it: an index's own name, and those of its parts on partitions.
    pub names: Vec<String>,
    pub bytes: u64,
    pub ms: f64,
}

/// What an index adds to one kind of write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WriteCost {
    /// A captured write's name, or words such as "inserting 1,000 rows". It quotes no value.
    pub write: String,
    /// `None` for a write that was generated, since the workload has none that could stand for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<u64>,
    /// Of one call.
    pub before_ms: f64,
    pub after_ms: f64,
}
