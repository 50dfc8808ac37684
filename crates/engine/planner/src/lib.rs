//! From a statement in DuckDB's dialect to a tree of operators that is ready to run.
//!
//! Internal to planwright. It does no I/O. Its walks recurse, so callers give it a large stack.

mod bind;
mod optimize;
mod rel;
mod rewrite;
mod subquery;

use std::sync::Arc;

use planwright_types::table::TableInfo;
use planwright_types::{ColumnIds, Result};

pub use bind::{bind, parameter_types};
pub use optimize::{PASSES, Pass, Planned, SETTINGS, optimize, optimize_traced};
pub use rel::{Apply, JoinKind, Op, Rel, SharedId, Side, Strategy};

pub trait Catalog {
    /// Names match whatever their letter case.
    fn find(&self, name: &str) -> Result<Option<Relation>>;

    fn names(&self) -> Vec<String>;
}

pub enum Relation {
    Table(Arc<TableInfo>),
    /// `sql` is a query or a CREATE VIEW, and `file` is for messages.
    View {
        sql: String,
        file: String,
    },
}

#[derive(Debug, Clone)]
pub struct Query {
    /// Its columns are the result's, in order.
    pub root: Rel,
    pub names: Vec<String>,
    pub ids: ColumnIds,
}

/// The rewrites that can be switched off. None changes an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewrites {
    /// Join, group and compare addresses as 20 bytes.
    pub addresses: bool,
    /// Have a cast read the integer that was stored at seal.
    pub sealed_integers: bool,
    /// Compute once what a statement uses more than once.
    pub sharing: bool,
    /// Drop overflow checks that value ranges prove needless.
    pub proven_ranges: bool,
    /// Skip the segments that statistics rule out.
    pub pruning: bool,
    /// Runtime filters: have scans leave out the rows whose keys a join's build side lacks.
    pub sieves: bool,
}

impl Default for Rewrites {
    fn default() -> Rewrites {
        Rewrites {
            addresses: true,
            sealed_integers: true,
            sharing: true,
            proven_ranges: true,
            pruning: true,
            sieves: true,
        }
    }
}
