//! A query in steps, for a caller that studies its plan as well as its rows.

use std::sync::Arc;
use std::time::Instant;

use planwright_base::locked;
use planwright_plan::tree::Plan;
use planwright_planner::{Planned, Rel};
pub use planwright_storage::Entry;
use planwright_storage::Table;
use planwright_types::{Error, Result, Type};

pub use crate::catalog::{Snapshot, quoted};
pub use crate::prepare::Moment;
use crate::prepare::Prepared;
use crate::run::Counts;
use crate::{Engine, Query, Rows};

/// `None` for a view, too.
pub fn table(engine: &Engine, name: &str) -> Result<Option<Arc<Table>>> {
    Ok(match engine.shared.folder.find(name)? {
        Some(Entry::Table(table)) => Some(table),
        _ => None,
    })
}

/// Has [`Usage::peak_memory`](crate::Usage::peak_memory) count from now.
pub fn reset_peak_memory(engine: &Engine) {
    engine.shared.pool.reset_peak();
}

/// A query that is planned, and not yet started.
pub struct PreparedQuery<'a> {
    engine: &'a Engine,
    prepared: Prepared,
}

impl<'a> PreparedQuery<'a> {
    pub fn new(engine: &'a Engine, query: Query, moment: Moment) -> Result<Self> {
        Ok(PreparedQuery { prepared: engine.prepare(query, moment)?, engine })
    }

    /// Has its runs count each node's rows, for [`PreparedQuery::plan`].
    pub fn counting_rows(mut self) -> Self {
        let counts = Counts::new(vec![None; self.prepared.planned.root.nodes().count()]);
        self.prepared.counts = Some(Arc::new(counts));
        self
    }

    pub fn types(&self) -> &[Type] {
        &self.prepared.types
    }

    /// Why the hint is not followed.
    pub fn hint_error(&self) -> Option<&Error> {
        self.prepared.misfit.as_ref()
    }

    /// Reads the tree as it was bound, and as it was optimized, on a stack that is deep enough.
    pub fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Rel, &Planned) -> T + Send + 'static,
    ) -> Result<T> {
        let Prepared { query, moment, planned, .. } = self.prepared.clone();
        self.engine.on_large_stack(move || Ok(read(&moment.bind(&query)?.root, &planned)))
    }

    pub fn plan(&self) -> Result<Plan> {
        let planned = self.prepared.planned.clone();
        let rows = self.prepared.counts.as_ref().map(|counts| locked(counts).clone());
        self.engine.on_large_stack(move || Ok(planned.describe(rows.as_deref())))
    }

    /// The query's timeout counts from `started`.
    pub fn run(&self, started: Instant) -> Rows {
        Rows::start(self.engine, self.prepared.clone(), started)
    }
}
