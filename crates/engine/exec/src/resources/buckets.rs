//! Rows divided by their keys' hashes, so that each part can be dealt with alone.
//!
//! All parts share one spool, and so one file. A part that is still too large is divided again by
//! the next bits of the hash.

use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use datafusion_common::Result;
use planwright_base::locked;

use super::spool::Spool;
use crate::run::Run;

const BITS: usize = 5;
const COUNT: usize = 1 << BITS;
const LEVELS: usize = 32 / BITS;

pub(crate) struct Buckets {
    level: usize,
    buckets: Vec<Mutex<Bucket>>,
}

pub(crate) struct Bucket {
    spool: Arc<Spool>,
    level: usize,
    /// Their places in the spool.
    batches: Vec<usize>,
    pub rows: usize,
}

impl Buckets {
    /// They keep up to `max_held` bytes in memory.
    pub fn new(run: &Run, name: &str, level: usize, max_held: usize) -> Buckets {
        let spool = Arc::new(Spool::holding(run, name, max_held));
        let bucket = |_| Bucket { spool: spool.clone(), level, batches: Vec::new(), rows: 0 };
        Buckets { level, buckets: (0..COUNT).map(bucket).map(Mutex::new).collect() }
    }

    /// Adds rows, of which `pick` makes batches of at most `max_rows`.
    pub fn add(
        &self,
        hashes: impl ExactSizeIterator<Item = u32>,
        max_rows: usize,
        mut pick: impl FnMut(&[u32]) -> Result<RecordBatch>,
    ) -> Result<()> {
        let room = hashes.len() / COUNT * 5 / 4;
        let mut rows: [Vec<u32>; COUNT] = std::array::from_fn(|_| Vec::with_capacity(room));
        for (row, hash) in hashes.enumerate() {
            rows[(hash >> (self.level * BITS)) as usize % COUNT].push(row as u32);
        }
        for (bucket, rows) in self.buckets.iter().zip(rows) {
            for rows in rows.chunks(max_rows) {
                let (batch, spool) = (pick(rows)?, locked(bucket).spool.clone());
                let (place, mut bucket) = (spool.push(batch)?, locked(bucket));
                bucket.batches.push(place);
                bucket.rows += rows.len();
            }
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.buckets.iter().map(|bucket| locked(bucket).rows).sum()
    }

    /// Every bucket, empty or not, in order.
    pub fn drain(&self) -> Vec<Bucket> {
        let drain = |bucket: &Mutex<Bucket>| {
            let mut it = locked(bucket);
            let (batches, rows) = (std::mem::take(&mut it.batches), std::mem::take(&mut it.rows));
            Bucket { spool: it.spool.clone(), level: self.level, batches, rows }
        };
        self.buckets.iter().map(drain).collect()
    }
}

impl Bucket {
    /// The level at which to divide it, unless the hashes are used up.
    pub fn next_level(&self) -> Option<usize> {
        Some(self.level + 1).filter(|&level| level < LEVELS)
    }

    pub fn batches(&self) -> usize {
        self.batches.len()
    }

    pub fn get(&self, batch: usize) -> Result<RecordBatch> {
        self.spool.get(self.batches[batch])
    }

    /// Gives each batch once, and frees it.
    pub fn into_batches(self) -> impl Iterator<Item = Result<RecordBatch>> {
        (0..self.batches())
            .map(move |at| self.get(at).inspect(|_| self.spool.forget(self.batches[at])))
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        self.batches.iter().for_each(|&place| self.spool.forget(place));
    }
}
