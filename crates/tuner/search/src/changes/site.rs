//! Where changes are tried, and what has been built there.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::change::{Change, Definition};
use planwright_model::sandbox::{Built, Sandbox};

/// Without a sandbox, only settings can be tried, on the database itself.
pub(super) struct Site<'a> {
    pub database: &'a mut dyn Backend,
    pub sandbox: Option<&'a mut dyn Sandbox>,
    /// By name. An index that was discarded keeps its figures.
    built: HashMap<String, Built>,
    present: Vec<Change>,
}

impl<'a> Site<'a> {
    pub fn new(database: &'a mut dyn Backend, sandbox: Option<&'a mut dyn Sandbox>) -> Site<'a> {
        Site { database, sandbox, built: HashMap::new(), present: Vec::new() }
    }

    pub fn backend(&mut self) -> &mut dyn Backend {
        match &mut self.sandbox {
            Some(sandbox) => sandbox.backend(),
            None => self.database,
        }
    }

    pub fn can_try(&self, changes: &[Change]) -> bool {
        self.sandbox.is_some() || changes.iter().all(|it| it.setting().is_some())
    }

    /// Builds what is missing. False if a build passed the limit.
    pub fn prepare(&mut self, changes: &[Change], limit: Duration) -> Result<bool, BackendError> {
        let Some(sandbox) = &mut self.sandbox else { return Ok(true) };
        for change in changes {
            let is_built =
                matches!(change.definition, Definition::Index(_) | Definition::Extension { .. });
            if is_built && !self.present.contains(change) {
                let Some(built) = sandbox.build(change, limit)? else { return Ok(false) };
                self.built.insert(change.name.clone(), built);
                self.present.push(change.clone());
            }
        }
        Ok(true)
    }

    /// Discards every other index.
    pub fn keep_only(&mut self, kept: &[Change]) -> Result<(), BackendError> {
        let Some(sandbox) = &mut self.sandbox else { return Ok(()) };
        let spare = self.present.extract_if(.., |it| it.index().is_some() && !kept.contains(it));
        spare.collect_vec().iter().try_for_each(|it| sandbox.discard(it))
    }

    pub fn built(&self, change: &Change) -> Option<&Built> {
        self.built.get(&change.name).filter(|_| change.index().is_some())
    }

    pub fn bytes(&self, changes: &[Change]) -> u64 {
        changes.iter().filter_map(|it| self.built(it)).map(|it| it.bytes).sum()
    }
}
