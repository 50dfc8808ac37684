//! The Grace hash join's partitioning: both sides, split by their keys' hashes and spilled.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion_common::Result;
use planwright_hashing::gather;

use super::spec::{Join, NAME};
use crate::operator::{batch, columns_at};
use crate::resources::buckets::{Bucket, Buckets};
use crate::resources::size::batch_bytes;

/// Fewer would make the buckets' batches tiny.
const ROWS_AT_ONCE: usize = 1 << 16;

/// The rows of both sides that have some keys.
pub(super) struct JoinPartition {
    pub build: Bucket,
    pub probe: Bucket,
    /// The level at which to repartition it. `None` if most of its rows have one key, or it has none.
    pub level: Option<usize>,
}

pub(super) struct Partitioner {
    join: Arc<Join>,
    build: Buckets,
    probe: Buckets,
}

/// Takes in one side's batches.
pub(super) struct Scatter {
    partitioner: Arc<Partitioner>,
    is_build: bool,
    waiting: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

impl Partitioner {
    pub fn new(join: &Arc<Join>, level: usize) -> Arc<Partitioner> {
        let buckets = || Buckets::new(&join.run, NAME, level, 0);
        Arc::new(Partitioner { join: join.clone(), build: buckets(), probe: buckets() })
    }

    pub fn of_build(self: &Arc<Partitioner>) -> Scatter {
        Scatter {
            partitioner: self.clone(),
            is_build: true,
            waiting: Vec::new(),
            rows: 0,
            bytes: 0,
        }
    }

    pub fn of_probe(self: &Arc<Partitioner>) -> Scatter {
        Scatter { is_build: false, ..self.of_build() }
    }

    /// Those that can give any row.
    pub fn parts(&self) -> Vec<JoinPartition> {
        let (all, emits) = (self.build.rows(), self.join.emits);
        let can_emit = |(build, probe): &(Bucket, Bucket)| match (build.rows, probe.rows) {
            (0, 0) => false,
            (0, _) => emits.probe.includes(false),
            (_, 0) => emits.build.includes(false),
            _ => true,
        };
        let part = |(build, probe): (Bucket, Bucket)| {
            let level = build.next_level().filter(|_| build.rows < all / 4 * 3);
            JoinPartition { build, probe, level }
        };
        self.build.drain().into_iter().zip(self.probe.drain()).filter(can_emit).map(part).collect()
    }
}

impl JoinPartition {
    pub async fn repartition(self, join: &Arc<Join>, level: usize) -> Result<Vec<JoinPartition>> {
        let partitioner = Partitioner::new(join, level);
        for (bucket, mut scatter) in
            [(self.build, partitioner.of_build()), (self.probe, partitioner.of_probe())]
        {
            for batch in bucket.into_batches() {
                join.run.pause().await?;
                scatter.push(batch?)?;
            }
            scatter.flush()?;
        }
        Ok(partitioner.parts())
    }
}

impl Scatter {
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        (self.rows, self.bytes) = (self.rows + batch.num_rows(), self.bytes + batch_bytes(&batch));
        self.waiting.push(batch);
        let is_enough =
            self.rows >= ROWS_AT_ONCE || self.bytes >= self.partitioner.join.run.context.max_bytes;
        if is_enough { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let Some(schema) = self.waiting.first().map(RecordBatch::schema) else { return Ok(()) };
        let all = concat_batches(&schema, &std::mem::take(&mut self.waiting))?;
        (self.rows, self.bytes) = (0, 0);
        let Partitioner { join, build, probe } = &*self.partitioner;
        let (buckets, keys) =
            if self.is_build { (build, &join.build_keys) } else { (probe, &join.probe_keys) };
        let keys = join.layout.encode(&columns_at(all.columns(), keys), all.num_rows())?;
        buckets.add(keys.hashes().iter().map(|&hash| hash as u32), join.run.batching.rows, |rows| {
            let arrays = all.columns().iter().map(|array| gather::rows(array, rows));
            Ok(batch(&schema, arrays.collect::<Result<_, _>>()?, rows.len())?)
        })
    }
}
