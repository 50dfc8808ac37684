//! Aggregates in two phases.
//!
//! First each partition fills a table of its own, and empties it into shared buckets whenever
//! memory is short or the table does not pay. Then each bucket is merged by itself.

use std::sync::{Arc, Mutex};

use datafusion_common::Result;
use datafusion_execution::{SendableRecordBatchStream, async_try_stream};
use datafusion_physical_plan::ExecutionPlanProperties;
use futures::{StreamExt, TryStreamExt};

use super::table::{Grouping, NAME, Table};
use crate::batching::Width;
use crate::operator::{Operator, Plan};
use crate::resources::buckets::{Bucket, Buckets};
use crate::run::locked;
use crate::tasks::{Prelude, each_partition};

/// Tables this small are merged by one thread.
const FEW_GROUPS: usize = 4096;
/// About what stays in a processor's cache.
const CACHED_GROUPS: usize = 1 << 15;
/// A larger table pays if one row in this many belongs to a group of an earlier batch.
const ROWS_A_REUNION: usize = 32;

/// Rows and results, unless the work is shared with other machines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Span {
    RowsToResults,
    RowsToStates,
    StatesToResults,
}

enum Work {
    Ready(Box<Table>),
    Merge(Bucket),
}

pub(super) fn plan(grouping: Grouping, input: Plan, span: Span) -> Plan {
    let (grouping, inputs) = (Arc::new(grouping), input.output_partitioning().partition_count());
    let partitions = if grouping.keys.is_empty() { 1 } else { inputs };
    let prelude = Prelude::new(partitions, fill_all(grouping.clone(), input.clone(), span));
    let schema = if span == Span::RowsToStates { &grouping.states } else { &grouping.results };
    Operator::plan("Aggregate", vec![input], schema.clone(), partitions, move |_, _, _| {
        let (grouping, queue) = (grouping.clone(), prelude.outcome());
        let batches = async_try_stream(move |mut out| async move {
            let (queue, mut width) = (queue.await?, Width::new(&grouping.run));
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
                    let batch = match span {
                        Span::RowsToStates => table.states(some)?,
                        _ => table.results(some)?,
                    };
                    width.admit(&grouping.run, &batch)?;
                    out.emit(batch).await;
                }
            }
            Ok(())
        });
        Ok(batches.boxed())
    })
}

async fn fill_all(grouping: Arc<Grouping>, input: Plan, span: Span) -> Result<Mutex<Vec<Work>>> {
    let run = &grouping.run;
    let buckets = Arc::new(Buckets::new(run, NAME, 0, run.plenty.pool / 4));
    let is_alone = input.output_partitioning().partition_count() == 1;
    let filling = |input| fill(Table::new(&grouping), input, span, buckets.clone(), is_alone);
    let mut tables = each_partition(run, &input, filling).await?;
    let mut all = tables.pop().unwrap_or_else(|| Table::new(&grouping));
    for other in tables.into_iter().filter(|table| table.groups() > 0) {
        let states = other.states(0..other.groups())?;
        drop(other);
        all.add_states(&states)?;
        make_room(&mut all, &buckets)?;
    }
    conclude(all, &buckets).map(Mutex::new)
}

async fn fill(
    mut table: Table,
    mut input: SendableRecordBatchStream,
    span: Span,
    buckets: Arc<Buckets>,
    is_alone: bool,
) -> Result<Table> {
    let mut trial = Trial::default();
    while let Some(batch) = input.try_next().await? {
        let known = table.groups();
        let groups = match span {
            Span::StatesToResults => table.add_states(&batch)?,
            _ => table.add_rows(&batch)?,
        };
        if !is_alone && trial.fails(&groups, known, table.groups()) {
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
        Ok(()) if !table.is_at_its_limit() => Ok(()),
        Err(refusal) if !table.has_keys() => Err(refusal),
        _ => table.flush(buckets),
    }
}

/// The table has the whole of each of its groups, unless some were flushed.
fn conclude(mut table: Table, buckets: &Buckets) -> Result<Vec<Work>> {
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
    conclude(table, &parts)
}

/// Judges whether a table that is about to outgrow the cache still shrinks its input.
#[derive(Default)]
struct Trial {
    /// The size that the table has earned.
    allowed: usize,
    flushed: usize,
    rows: usize,
    reunions: usize,
}

impl Trial {
    /// `groups` are a batch's. The table had `before` groups before it, and has `now`.
    fn fails(&mut self, groups: &[u32], before: usize, now: usize) -> bool {
        // Rows of many groups meet again only in a large table, so a long input earns one too.
        let allowed = self.allowed.max(CACHED_GROUPS).max(self.flushed / ROWS_A_REUNION);
        if now > allowed / 2 {
            self.rows += groups.len();
            self.reunions += groups.iter().filter(|&&group| (group as usize) < before).count();
        }
        if now < allowed {
            return false;
        }
        let fails = self.reunions * ROWS_A_REUNION < self.rows;
        *self = match fails {
            true => Trial { flushed: self.flushed + now, ..Trial::default() },
            false => Trial { allowed: 2 * allowed, flushed: self.flushed, ..Trial::default() },
        };
        fails
    }
}
