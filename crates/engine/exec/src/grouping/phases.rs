//! Aggregates in two phases.
//!
//! First each partition fills a table of its own, and empties it into shared buckets whenever
//! memory is short or the table does not pay. Then each bucket is merged by itself.

use std::sync::{Arc, Mutex};

use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_physical_plan::ExecutionPlanProperties;
use futures::{FutureExt, TryStreamExt};
use planwright_base::locked;

use super::table::{Grouping, NAME, Table};
use crate::batching::BatchMeter;
use crate::operator::{Operator, Plan, generate};
use crate::resources::buckets::{Bucket, Buckets};
use crate::tasks::{OnceAsync, each_partition};

/// Tables this small are merged by one thread.
const FEW_GROUPS: usize = 4096;
/// About what stays in a processor's cache.
const CACHED_GROUPS: usize = 1 << 15;
/// A larger table pays if one row in this many belongs to a group of an earlier batch.
const MAX_ROWS_PER_HIT: usize = 32;

/// `Single` takes rows to results. On workers, `Partial` takes rows to states, and the
/// coordinator's `Final` takes those to results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Single,
    Partial,
    Final,
}

enum Work {
    Ready(Box<Table>),
    Merge(Bucket),
}

pub(super) fn plan(grouping: Grouping, input: Plan, mode: Mode) -> Plan {
    let (grouping, inputs) = (Arc::new(grouping), input.output_partitioning().partition_count());
    let partitions = if grouping.keys.is_empty() { 1 } else { inputs };
    let filled = OnceAsync::new(partitions, fill_all(grouping.clone(), input.clone(), mode));
    let schema = if mode == Mode::Partial { &grouping.states } else { &grouping.results };
    Operator::plan("Aggregate", vec![input], schema.clone(), partitions, move |_, _, _| {
        let (grouping, queue) = (grouping.clone(), filled.outcome());
        Ok(generate(move |mut out| async move {
            let (queue, mut meter) = (queue.await?, BatchMeter::new(&grouping.run));
            let mut own = Vec::new();
            while let Some(work) = own.pop().or_else(|| locked(&queue).pop()) {
                let mut table = match work {
                    Work::Ready(table) => table,
                    Work::Merge(bucket) => {
                        own.extend(merge(&grouping, bucket).await?);
                        continue;
                    }
                };
                let (groups, step) = (table.groups(), table.batch_rows());
                for some in (0..groups).step_by(step).map(|first| first..groups.min(first + step)) {
                    let batch = match mode {
                        Mode::Partial => table.states(some)?,
                        _ => table.results(some)?,
                    };
                    meter.account(&grouping.run, &batch)?;
                    out.emit(batch).await;
                }
            }
            Ok(())
        }))
    })
}

async fn fill_all(grouping: Arc<Grouping>, input: Plan, mode: Mode) -> Result<Mutex<Vec<Work>>> {
    let run = &grouping.run;
    let buckets = Arc::new(Buckets::new(run, NAME, 0, run.budget.pool / 4));
    let is_alone = input.output_partitioning().partition_count() == 1;
    let filled = Arc::new(Mutex::new(Vec::new()));
    let filling = |input| {
        let (table, filled) =
            (fill(Table::new(&grouping), input, mode, buckets.clone(), is_alone), filled.clone());
        table.map(move |table| table.map(|table| locked(&filled).push(table))).boxed()
    };
    each_partition(run, &input, &filling).await?;
    let mut tables = std::mem::take(&mut *locked(&filled));
    let mut all = tables.pop().unwrap_or_else(|| Table::new(&grouping));
    for other in tables.into_iter().filter(|table| table.groups() > 0) {
        let states = other.states(0..other.groups())?;
        drop(other);
        all.add_states(&states)?;
        make_room(&mut all, &buckets)?;
    }
    finish(all, &buckets).map(Mutex::new)
}

async fn fill(
    mut table: Table,
    mut input: SendableRecordBatchStream,
    mode: Mode,
    buckets: Arc<Buckets>,
    is_alone: bool,
) -> Result<Table> {
    let mut reduction = ReductionCheck::default();
    while let Some(batch) = input.try_next().await? {
        let known = table.groups();
        let groups = match mode {
            Mode::Final => table.add_states(&batch)?,
            _ => table.add_rows(&batch)?,
        };
        if !is_alone && reduction.fails(&groups, known, table.groups()) {
            table.flush(&buckets)?;
        }
        make_room(&mut table, &buckets)?;
    }
    if !is_alone && table.groups() > FEW_GROUPS {
        table.flush(&buckets)?;
    }
    Ok(table)
}

fn make_room(table: &mut Table, buckets: &Buckets) -> Result<()> {
    match table.account() {
        Ok(()) if !table.is_full() => Ok(()),
        Err(refusal) if !table.has_keys() => Err(refusal),
        _ => table.flush(buckets),
    }
}

/// The table has the whole of each of its groups, unless some were flushed.
fn finish(mut table: Table, buckets: &Buckets) -> Result<Vec<Work>> {
    if buckets.rows() == 0 {
        return Ok(vec![Work::Ready(Box::new(table))]);
    }
    table.flush(buckets)?;
    Ok(buckets.drain().into_iter().filter(|it| it.rows > 0).map(Work::Merge).collect())
}

async fn merge(grouping: &Arc<Grouping>, bucket: Bucket) -> Result<Vec<Work>> {
    let (run, level, mut table) = (&grouping.run, bucket.next_level(), Table::new(grouping));
    let parts = Buckets::new(run, NAME, level.unwrap_or(0), 0);
    for states in bucket.into_batches() {
        run.pause().await?;
        table.add_states(&states?)?;
        match level {
            Some(_) if table.groups() > 1 => make_room(&mut table, &parts)?,
            _ => table.account().or_else(|_| table.account_as_whole())?,
        }
    }
    finish(table, &parts)
}

/// Judges whether a table that is about to outgrow the cache still shrinks its input.
#[derive(Default)]
struct ReductionCheck {
    /// The size that the table has earned.
    allowed: usize,
    flushed: usize,
    rows: usize,
    hits: usize,
}

impl ReductionCheck {
    /// `groups` are a batch's. The table had `before` groups before it, and has `now`.
    fn fails(&mut self, groups: &[u32], before: usize, now: usize) -> bool {
        // Rows of many groups meet again only in a large table, so a long input earns one too.
        let allowed = self.allowed.max(CACHED_GROUPS).max(self.flushed / MAX_ROWS_PER_HIT);
        if now > allowed / 2 {
            self.rows += groups.len();
            self.hits += groups.iter().filter(|&&group| (group as usize) < before).count();
        }
        if now < allowed {
            return false;
        }
        let fails = self.hits * MAX_ROWS_PER_HIT < self.rows;
        let (allowed, flushed) =
            if fails { (0, self.flushed + now) } else { (2 * allowed, self.flushed) };
        *self = ReductionCheck { allowed, flushed, rows: 0, hits: 0 };
        fails
    }
}
