//! Groups in memory: their keys, and the state of each aggregate for each.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use planwright_aggregates::{Accumulator, Aggregator, Targets};
use planwright_hashing::{KeyTable, Layout};

use crate::errors::external;
use crate::operator::{batch, columns_at};
use crate::resources::buckets::Buckets;
use crate::run::Run;

pub(super) const NAME: &str = "an aggregate";

/// Each bucket picks its own from among them, so they should stay in the cache.
const GROUPS_FLUSHED_AT_ONCE: usize = 1 << 15;

pub(super) struct Grouping {
    pub run: Arc<Run>,
    pub layout: Layout,
    /// Positions in a batch of rows, as are those of the calls.
    pub keys: Vec<usize>,
    pub calls: Vec<Call>,
    /// Each has the keys, then a column for each call.
    pub states: SchemaRef,
    pub results: SchemaRef,
}

pub(super) struct Call {
    pub aggregator: Aggregator,
    pub args: Vec<usize>,
    pub filter: Option<usize>,
}

/// Without keys, it has one group from the start.
pub(super) struct Table {
    grouping: Arc<Grouping>,
    keys: KeyTable,
    accumulators: Vec<Box<dyn Accumulator>>,
    held: MemoryReservation,
}

impl Table {
    pub fn new(grouping: &Arc<Grouping>) -> Table {
        let consumer = MemoryConsumer::new(NAME).with_can_spill(!grouping.keys.is_empty());
        Table {
            keys: KeyTable::new(grouping.layout.lanes()),
            accumulators: grouping.calls.iter().map(|it| it.aggregator.accumulator()).collect(),
            held: consumer.register(grouping.run.pool()),
            grouping: grouping.clone(),
        }
    }

    pub fn has_keys(&self) -> bool {
        !self.grouping.keys.is_empty()
    }

    pub fn groups(&self) -> usize {
        if self.has_keys() { self.keys.len() } else { 1 }
    }

    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.accumulators.iter().map(|it| it.size()).sum::<usize>()
    }

    /// Asks the pool for what the table has grown by.
    pub fn account(&self) -> Result<()> {
        self.held.try_resize(self.bytes())
    }

    /// For a table that cannot be divided, and so may take more than a spiller's share.
    pub fn account_as_whole(&mut self) -> Result<()> {
        if self.held.consumer().can_spill() {
            self.held = MemoryConsumer::new(NAME).register(self.grouping.run.pool());
        }
        self.account()
    }

    pub fn is_full(&self) -> bool {
        self.keys.bytes() > planwright_hashing::MAX_BYTES
    }

    /// Tells each row's group.
    pub fn add_rows(&mut self, rows: &RecordBatch) -> Result<Vec<u32>> {
        let grouping = self.grouping.clone();
        let columns = |positions: &[usize]| columns_at(rows.columns(), positions);
        self.add(&columns(&grouping.keys), rows.num_rows(), |accumulator, call, targets| {
            let call = &grouping.calls[call];
            let filter = call.filter.map(|at| rows.column(at).as_boolean());
            accumulator.update(&columns(&call.args), targets, filter)
        })
    }

    /// Takes in what `states` gave, and tells each one's group.
    pub fn add_states(&mut self, groups: &RecordBatch) -> Result<Vec<u32>> {
        let (keys, states) = groups.columns().split_at(self.grouping.keys.len());
        self.add(keys, groups.num_rows(), |accumulator, call, targets| {
            accumulator.merge(&states[call], targets)
        })
    }

    fn add(
        &mut self,
        keys: &[ArrayRef],
        rows: usize,
        feed: impl Fn(&mut dyn Accumulator, usize, Targets) -> planwright_types::Result<()>,
    ) -> Result<Vec<u32>> {
        let mut groups = Vec::new();
        let targets = if self.has_keys() {
            groups = self.keys.insert(&self.grouping.layout.encode(keys, rows)?);
            Targets::Each(&groups, self.keys.len())
        } else {
            Targets::One(rows)
        };
        for (call, accumulator) in self.accumulators.iter_mut().enumerate() {
            feed(accumulator.as_mut(), call, targets).map_err(external)?;
        }
        Ok(groups)
    }

    pub fn states(&self, groups: Range<usize>) -> Result<RecordBatch> {
        self.states_of(&numbers(groups))
    }

    fn states_of(&self, groups: &[u32]) -> Result<RecordBatch> {
        let mut arrays = self.grouping.layout.decode(&self.keys, groups)?;
        arrays.extend(self.accumulators.iter().map(|it| it.states(groups)));
        Ok(batch(&self.grouping.states, arrays, groups.len())?)
    }

    pub fn results(&mut self, groups: Range<usize>) -> Result<RecordBatch> {
        let mut arrays = self.grouping.layout.decode(&self.keys, &numbers(groups.clone()))?;
        for accumulator in &mut self.accumulators {
            arrays.push(accumulator.results(groups.clone()).map_err(external)?);
        }
        Ok(batch(&self.grouping.results, arrays, groups.len())?)
    }

    /// How many groups make a batch.
    pub fn batch_rows(&self) -> usize {
        let run = &self.grouping.run;
        (2 * run.context.max_bytes * self.groups() / self.bytes()).clamp(1, run.batching.rows)
    }

    /// Moves every group to its bucket.
    pub fn flush(&mut self, buckets: &Buckets) -> Result<()> {
        let hashes = self.keys.low_hashes().chunks(GROUPS_FLUSHED_AT_ONCE);
        for (first, hashes) in (0..).step_by(GROUPS_FLUSHED_AT_ONCE).zip(hashes) {
            buckets.add(hashes.iter().copied(), self.batch_rows(), |some| {
                self.states_of(&some.iter().map(|group| first + group).collect::<Vec<u32>>())
            })?;
        }
        self.keys = KeyTable::new(self.grouping.layout.lanes());
        self.accumulators.iter_mut().for_each(|accumulator| accumulator.clear());
        self.held.free();
        Ok(())
    }
}

fn numbers(groups: Range<usize>) -> Vec<u32> {
    (groups.start as u32..groups.end as u32).collect()
}
