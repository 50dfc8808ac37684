//! Runs a hash join: in memory if its build side fits, and otherwise part by part.
//!
//! A part that is still too large is divided again. Where that cannot help, as when one key has
//! most of the rows, its build side is taken a chunk at a time, and each meets all of its probe side.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_execution::{SendableRecordBatchStream, TryEmitter, async_try_stream};
use datafusion_physical_plan::ExecutionPlanProperties;
use futures::{StreamExt, TryStreamExt};

use super::built::{Built, Pile};
use super::divided::{Division, Part, Scatter};
use super::probing::Probing;
use super::shape::{Join, Lone, NAME};
use crate::batching::Width;
use crate::operator::{Operator, Plan};
use crate::run::locked;
use crate::tasks::{Prelude, each_partition};

enum Sides {
    /// With the number of partitions that are still probing.
    Built(Box<Built>, AtomicUsize),
    Divided(Mutex<Vec<Part>>),
}

pub(super) fn plan(join: Join, build: Plan, probe: Plan) -> Plan {
    let (join, partitions) = (Arc::new(join), probe.output_partitioning().partition_count());
    let prelude = Prelude::new(partitions, read_sides(join.clone(), build.clone(), probe.clone()));
    let schema = join.output.schema.clone();
    Operator::plan("Join", vec![build, probe], schema, partitions, move |inputs, n, task| {
        let (join, sides, probe) = (join.clone(), prelude.outcome(), inputs[1].clone());
        let batches = async_try_stream(move |out| async move {
            let mut output = Output { width: Width::new(&join.run), join: join.clone(), out };
            match &*sides.await? {
                Sides::Built(built, probing) => {
                    let is_counted = join.run.counts.is_some();
                    if built.rows > 0 || join.gives.probe.includes(false) || is_counted {
                        // Only now does the probe side start, so its scans find their sieves.
                        let mut batches = probe.execute(n, task)?;
                        while let Some(batch) = batches.try_next().await? {
                            output.probe(built, batch, Vec::new(), true).await?;
                        }
                    }
                    if probing.fetch_sub(1, Ordering::AcqRel) == 1 {
                        output.conclude(built).await?;
                    }
                }
                Sides::Divided(parts) => {
                    let mut own = Vec::new();
                    while let Some(part) = own.pop().or_else(|| locked(parts).pop()) {
                        own.extend(output.join_part(part).await?);
                    }
                }
            }
            Ok(())
        });
        Ok(batches.boxed())
    })
}

async fn read_sides(join: Arc<Join>, build: Plan, probe: Plan) -> Result<Sides> {
    let (pile, division) = (Arc::new(Mutex::new(Some(Pile::new(&join)))), Division::new(&join, 0));
    let piling = |input| pile_up(join.clone(), input, pile.clone(), division.of_build());
    each_partition(&join.run, &build, piling).await?;
    let whole = locked(&pile).take();
    if let Some(pile) = whole {
        let partitions = probe.output_partitioning().partition_count();
        return Ok(Sides::Built(Box::new(pile.build(&join, true)?), partitions.into()));
    }
    let no_pile = |input| pile_up(join.clone(), input, Arc::default(), division.of_probe());
    each_partition(&join.run, &probe, no_pile).await?;
    Ok(Sides::Divided(Mutex::new(division.parts())))
}

/// Adds to the pile while there is one. The first batch that does not fit scatters it.
async fn pile_up(
    join: Arc<Join>,
    mut input: SendableRecordBatchStream,
    pile: Arc<Mutex<Option<Pile>>>,
    mut scatter: Scatter,
) -> Result<()> {
    while let Some(batch) = input.try_next().await? {
        let full = {
            let mut pile = locked(&pile);
            if pile.as_mut().is_some_and(|pile| pile.try_add(&join, &batch).is_ok()) {
                continue;
            }
            pile.take()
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
    width: Width,
    out: TryEmitter<RecordBatch, DataFusionError>,
}

impl Output {
    async fn give(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return self.join.run.pause().await;
        }
        self.width.admit(&self.join.run, &batch)?;
        self.out.emit(batch).await;
        Ok(())
    }

    /// Tells which of the batch's rows have a match by now.
    async fn probe(
        &mut self,
        built: &Built,
        batch: RecordBatch,
        matched: Vec<bool>,
        is_last: bool,
    ) -> Result<Vec<bool>> {
        let join = self.join.clone();
        let mut probing = Probing::new((&join, built), batch, matched, is_last)?;
        while let Some(batch) = probing.next()? {
            self.give(batch).await?;
        }
        Ok(probing.matched)
    }

    async fn conclude(&mut self, built: &Built) -> Result<()> {
        let join = self.join.clone();
        for batch in built.lone_rows(&join) {
            self.give(batch?).await?;
        }
        Ok(())
    }

    /// Gives the part's rows, or smaller parts in its place.
    async fn join_part(&mut self, part: Part) -> Result<Vec<Part>> {
        let (join, mut next) = (self.join.clone(), 0);
        let mut matched = vec![Vec::new(); part.probe.batches()];
        let matched_held = MemoryConsumer::new(NAME).register(join.run.pool());
        loop {
            let (mut pile, is_first) = (Pile::new(&join), next == 0);
            while next < part.build.batches() {
                match pile.try_add(&join, &part.build.get(next)?) {
                    Ok(()) => next += 1,
                    Err(refusal) if pile.batches.is_empty() => return Err(refusal),
                    Err(_) => break,
                }
            }
            let is_last = next == part.build.batches();
            if let Some(level) = part.level.filter(|_| is_first && !is_last) {
                drop(pile);
                return part.divide(&join, level).await;
            }
            if !is_last && join.gives.probe != Lone::None {
                matched_held.try_resize(part.probe.rows)?;
            }
            let built = pile.build(&join, false)?;
            for (at, matched) in matched.iter_mut().enumerate() {
                join.run.pause().await?;
                let (batch, before) = (part.probe.get(at)?, std::mem::take(matched));
                let now = self.probe(&built, batch, before, is_last).await?;
                *matched = if is_last { Vec::new() } else { now };
            }
            self.conclude(&built).await?;
            if is_last {
                return Ok(Vec::new());
            }
        }
    }
}
