//! The memory pool.
//!
//! An operator that can spill would take all there is before it did, and leave none to the scan or
//! merge that cannot. So large spillers share two thirds of the pool, and the last third is
//! kept for the others, and for spillers that need a first batch.

use std::collections::HashMap;
use std::fmt;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use datafusion_common::{DataFusionError, Result};
use datafusion_execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};
use planwright_base::locked;
use planwright_types::Error;

use super::MemoryBudget;
use crate::errors::{megabytes, out_of_memory};

#[derive(Debug)]
pub(crate) struct Pool {
    total: usize,
    limit: usize,
    /// A spiller that holds no more than this is not asked to spill for others.
    small: usize,
    may_spill: bool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    used: usize,
    peak: usize,
    /// What each spiller holds, by its id.
    spillers: HashMap<usize, usize>,
}

impl Pool {
    pub fn new(total: usize, budget: MemoryBudget, may_spill: bool) -> Pool {
        let small = budget.pool / 16 / budget.partitions;
        Pool { total, limit: budget.pool, small, may_spill, state: Mutex::default() }
    }

    pub fn used(&self) -> usize {
        locked(&self.state).used
    }

    pub fn peak(&self) -> usize {
        locked(&self.state).peak
    }

    pub fn reset_peak(&self) {
        let mut state = locked(&self.state);
        state.peak = state.used;
    }

    fn limit_for(&self, state: &State, reservation: &MemoryReservation, more: usize) -> usize {
        let consumer = reservation.consumer();
        let own = state.spillers.get(&consumer.id()).copied().unwrap_or(0);
        // Judged by the reservation, as a merge may hold all of the share of the operator it feeds.
        let is_small = own == 0 || reservation.size() + more <= self.small;
        if !(consumer.can_spill() && self.may_spill) || is_small {
            return self.limit;
        }
        let for_spillers = self.limit / 3 * 2;
        let large = state.spillers.values().filter(|&&held| held > self.small).count();
        for_spillers.min(state.used - own + for_spillers / large.max(2))
    }
}

impl State {
    fn add(&mut self, reservation: &MemoryReservation, more: usize) {
        self.used += more;
        self.peak = self.peak.max(self.used);
        if reservation.consumer().can_spill() && more > 0 {
            *self.spillers.entry(reservation.consumer().id()).or_default() += more;
        }
    }
}

/// One query's way to the pool. Whatever holds its memory holds this too, so when `_alive`
/// closes, the query has let go of everything.
#[derive(Debug)]
pub(crate) struct QueryPool {
    pool: Arc<Pool>,
    last_refusal: Mutex<Option<String>>,
    _alive: Sender<()>,
}

impl QueryPool {
    pub fn new(pool: &Arc<Pool>, alive: Sender<()>) -> Arc<QueryPool> {
        Arc::new(QueryPool { pool: pool.clone(), last_refusal: Mutex::default(), _alive: alive })
    }

    /// An operator that is refused memory, and may not spill, reports only the latter.
    pub fn explain(&self, error: Error) -> Error {
        let refusal = locked(&self.last_refusal).take();
        refusal.filter(|_| error.cause().contains("DiskManager")).map_or(error, out_of_memory)
    }
}

impl fmt::Display for QueryPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl MemoryPool for QueryPool {
    fn name(&self) -> &str {
        "planwright"
    }

    /// For memory that an operator has taken already.
    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        locked(&self.pool.state).add(reservation, more);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        let (mut state, id) = (locked(&self.pool.state), reservation.consumer().id());
        state.used -= less;
        if let Some(held) = state.spillers.remove(&id).filter(|&held| held > less) {
            state.spillers.insert(id, held - less);
        }
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let (pool, mut state) = (&self.pool, locked(&self.pool.state));
        let needed = state.used.saturating_add(more);
        let limit = pool.limit_for(&state, reservation, more);
        if more == 0 || needed <= limit {
            state.add(reservation, more);
            return Ok(());
        }
        let refusal = format!(
            "out of memory: {} needed at least {}, beside {} in other use, and a budget of {} \
             allows them {} in all",
            in_words(reservation.consumer().name()),
            megabytes(reservation.size().saturating_add(more)),
            megabytes(state.used.saturating_sub(reservation.size())),
            megabytes(pool.total),
            megabytes(limit),
        );
        *locked(&self.last_refusal) = Some(refusal.clone());
        Err(DataFusionError::ResourcesExhausted(refusal))
    }

    fn reserved(&self) -> usize {
        self.pool.used()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.pool.limit)
    }
}

fn in_words(consumer: &str) -> &str {
    let words = [("Join", "a join"), ("Sort", "a sort"), ("TopK", "a sort")];
    words.iter().find(|(part, _)| consumer.contains(part)).map_or(consumer, |(_, words)| words)
}
