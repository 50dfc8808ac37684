//! Runs a hash join: in memory if its build side fits, and otherwise as a Grace hash join.
//!
//! A partition that is still too large is repartitioned. Where that cannot help, as when one key
//! has most of the rows, its build side is joined a chunk at a time with all of its probe side.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_execution::{SendableRecordBatchStream, TryEmitter};
use datafusion_physical_plan::ExecutionPlanProperties;
use futures::{FutureExt, TryStreamExt};
use planwright_base::locked;

use super::build_side::{BuildBuffer, BuildSide};
use super::grace::{JoinPartition, Partitioner, Scatter};
use super::probe::Prober;
use super::spec::{Join, NAME, Unpaired};
use crate::batching::BatchMeter;
use crate::operator::{Operator, Plan, generate};
use crate::tasks::{OnceAsync, each_partition};

enum Sides {
    /// With the number of partitions that are still probing.
    InMemory(Box<BuildSide>, AtomicUsize),
    Spilled(Mutex<Vec<JoinPartition>>),
}

pub(super) fn plan(join: Join, build: Plan, probe: Plan) -> Plan {
    let (join, partitions) = (Arc::new(join), probe.output_partitioning().partition_count());
    let read = OnceAsync::new(partitions, read_sides(join.clone(), build.clone(), probe.clone()));
    let schema = join.output.schema.clone();
    Operator::plan("Join", vec![build, probe], schema, partitions, move |inputs, n, task| {
        let (join, sides, probe) = (join.clone(), read.outcome(), inputs[1].clone());
        Ok(generate(move |out| async move {
            let mut output = Output { meter: BatchMeter::new(&join.run), join: join.clone(), out };
            match &*sides.await? {
                Sides::InMemory(built, probing) => {
                    let is_counted = join.run.counts.is_some();
                    if built.rows > 0 || join.emits.probe.includes(false) || is_counted {
                        // Only now does the probe side start, so its scans find their runtime filters.
                        let mut batches = probe.execute(n, task)?;
                        while let Some(batch) = batches.try_next().await? {
                            output.probe(built, batch, Vec::new(), true).await?;
                        }
                    }
                    if probing.fetch_sub(1, Ordering::AcqRel) == 1 {
                        output.finish(built).await?;
                    }
                }
                Sides::Spilled(parts) => {
                    let mut own = Vec::new();
                    while let Some(part) = own.pop().or_else(|| locked(parts).pop()) {
                        own.extend(output.join_partition(part).await?);
                    }
                }
            }
            Ok(())
        }))
    })
}

async fn read_sides(join: Arc<Join>, build: Plan, probe: Plan) -> Result<Sides> {
    let (buffer, partitioner) =
        (Arc::new(Mutex::new(Some(BuildBuffer::new(&join)))), Partitioner::new(&join, 0));
    let buffering = |input| {
        buffer_or_scatter(join.clone(), input, buffer.clone(), partitioner.of_build()).boxed()
    };
    each_partition(&join.run, &build, &buffering).await?;
    let whole = locked(&buffer).take();
    if let Some(buffer) = whole {
        let partitions = probe.output_partitioning().partition_count();
        return Ok(Sides::InMemory(Box::new(buffer.build(&join, true)?), partitions.into()));
    }
    let scattering = |input| {
        buffer_or_scatter(join.clone(), input, Arc::default(), partitioner.of_probe()).boxed()
    };
    each_partition(&join.run, &probe, &scattering).await?;
    Ok(Sides::Spilled(Mutex::new(partitioner.parts())))
}

/// Adds to the buffer while there is one. The first batch that does not fit spills it.
async fn buffer_or_scatter(
    join: Arc<Join>,
    mut input: SendableRecordBatchStream,
    buffer: Arc<Mutex<Option<BuildBuffer>>>,
    mut scatter: Scatter,
) -> Result<()> {
    while let Some(batch) = input.try_next().await? {
        let full = {
            let mut buffer = locked(&buffer);
            if buffer.as_mut().is_some_and(|buffer| buffer.try_add(&join, &batch).is_ok()) {
                continue;
            }
            buffer.take()
        };
        if let Some(mut full) = full {
            full.batches.drain(..).try_for_each(|batch| scatter.push(batch))?;
        }
        scatter.push(batch)?;
    }
    scatter.flush()
}

struct Output {
    join: Arc<Join>,
    meter: BatchMeter,
    out: TryEmitter<RecordBatch, DataFusionError>,
}

impl Output {
    async fn emit(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return self.join.run.pause().await;
        }
        self.meter.account(&self.join.run, &batch)?;
        self.out.emit(batch).await;
        Ok(())
    }

    /// Tells which of the batch's rows have a match by now.
    async fn probe(
        &mut self,
        built: &BuildSide,
        batch: RecordBatch,
        matched: Vec<bool>,
        is_last: bool,
    ) -> Result<Vec<bool>> {
        let join = self.join.clone();
        let mut probing = Prober::new(&join, built, batch, matched, is_last)?;
        while let Some(batch) = probing.next()? {
            self.emit(batch).await?;
        }
        Ok(probing.matched)
    }

    async fn finish(&mut self, built: &BuildSide) -> Result<()> {
        let join = self.join.clone();
        for batch in built.unpaired_rows(&join) {
            self.emit(batch?).await?;
        }
        Ok(())
    }

    /// Emits the partition's rows, or returns smaller partitions in its place.
    async fn join_partition(&mut self, part: JoinPartition) -> Result<Vec<JoinPartition>> {
        let (join, mut next) = (self.join.clone(), 0);
        let mut matched = vec![Vec::new(); part.probe.batches()];
        let matched_held = MemoryConsumer::new(NAME).register(join.run.pool());
        loop {
            let (mut buffer, is_first) = (BuildBuffer::new(&join), next == 0);
            while next < part.build.batches() {
                match buffer.try_add(&join, &part.build.get(next)?) {
                    Ok(()) => next += 1,
                    Err(refusal) if buffer.batches.is_empty() => return Err(refusal),
                    Err(_) => break,
                }
            }
            let is_last = next == part.build.batches();
            if let Some(level) = part.level.filter(|_| is_first && !is_last) {
                drop(buffer);
                return part.repartition(&join, level).await;
            }
            if !is_last && join.emits.probe != Unpaired::None {
                matched_held.try_resize(part.probe.rows)?;
            }
            let built = buffer.build(&join, false)?;
            for (at, matched) in matched.iter_mut().enumerate() {
                join.run.pause().await?;
                let (batch, before) = (part.probe.get(at)?, std::mem::take(matched));
                let now = self.probe(&built, batch, before, is_last).await?;
                *matched = if is_last { Vec::new() } else { now };
            }
            self.finish(&built).await?;
            if is_last {
                return Ok(Vec::new());
            }
        }
    }
}
