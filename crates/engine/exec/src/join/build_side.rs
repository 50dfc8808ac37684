//! A join's build side, or a part of it, in memory.

use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::compute::concat;
use datafusion_common::Result;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use planwright_hashing::{JoinIndex, MAX_BYTES, RuntimeFilter};

use super::spec::{Join, NAME, Selection, Unpaired};
use crate::errors::{external, out_of_memory};
use crate::operator::columns_at;
use crate::resources::size::{batch_bytes, bytes_in, overhead};

/// The build side's batches, with memory reserved for indexing them.
pub(super) struct BuildBuffer {
    pub batches: Vec<RecordBatch>,
    held: MemoryReservation,
}

pub(super) struct BuildSide {
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
    pub index: JoinIndex,
    /// Whether each row has found a match, if the join asks.
    marks: Vec<AtomicBool>,
    _held: MemoryReservation,
}

impl BuildBuffer {
    pub fn new(join: &Join) -> BuildBuffer {
        let held = MemoryConsumer::new(NAME).with_can_spill(true).register(join.run.pool());
        BuildBuffer { batches: Vec::new(), held }
    }

    pub fn try_add(&mut self, join: &Join, batch: &RecordBatch) -> Result<()> {
        let keys = join.build_keys.iter().map(|&at| batch.column(at));
        let texts: usize = keys.filter(|key| !key.data_type().is_primitive()).map(bytes_in).sum();
        let index = batch.num_rows() * (1 + JoinIndex::bytes_per_row(join.layout.lanes()));
        // The batches are copied into one, and the index's buffer of texts grows by doubling.
        let bytes = 2 * (batch_bytes(batch) + texts) + index + overhead(batch);
        if self.held.size() + bytes > 2 * MAX_BYTES {
            return Err(external(out_of_memory("a join's build side is too large for one table")));
        }
        self.held.try_grow(bytes)?;
        self.batches.push(batch.clone());
        Ok(())
    }

    /// With `is_whole`, it is all of the build side, and so fills the runtime filters.
    pub fn build(self, join: &Join, is_whole: bool) -> Result<BuildSide> {
        let rows = self.batches.iter().map(RecordBatch::num_rows).sum();
        let fields = join.build_schema.fields();
        let mut pieces = vec![Vec::new(); fields.len()];
        for batch in self.batches {
            pieces.iter_mut().zip(batch.into_parts().1).for_each(|(all, piece)| all.push(piece));
        }
        let whole = |(pieces, field): (Vec<ArrayRef>, &arrow::datatypes::FieldRef)| {
            if pieces.is_empty() {
                return Ok(new_empty_array(field.data_type()));
            }
            concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())
        };
        let columns: Vec<_> =
            pieces.into_iter().zip(fields).map(whole).collect::<Result<_, _>>()?;
        let keys = columns_at(&columns, &join.build_keys);
        for target in join.filter_targets.iter().filter(|it| is_whole && rows as u64 <= it.rows) {
            let filter = RuntimeFilter::of(&keys[target.key])?;
            if join.filters_held.try_grow(filter.bytes()).is_ok() {
                target.slot.get_or_init(|| filter);
            }
        }
        let index = JoinIndex::new(&keys, &join.strict, rows)?;
        let marked = if join.emits.build == Unpaired::None { 0 } else { rows };
        self.held.resize(columns.iter().map(bytes_in).sum::<usize>() + index.bytes() + marked);
        let marks = (0..marked).map(|_| AtomicBool::new(false)).collect();
        Ok(BuildSide { columns, rows, index, marks, _held: self.held })
    }
}

impl BuildSide {
    #[inline]
    pub fn is_marked(&self, row: u32) -> bool {
        self.marks[row as usize].load(Ordering::Relaxed)
    }

    #[inline]
    pub fn mark(&self, row: u32) {
        // A needless store would take the cache line from the other threads.
        if !self.is_marked(row) {
            self.marks[row as usize].store(true, Ordering::Relaxed);
        }
    }

    /// The rows that the join gives by themselves, once all probing is done.
    pub fn unpaired_rows<'a>(
        &'a self,
        join: &'a Join,
    ) -> impl Iterator<Item = Result<RecordBatch>> + 'a {
        let mut next = 0;
        std::iter::from_fn(move || {
            let is_emitted = |&row: &u32| join.emits.build.includes(self.is_marked(row));
            let given = (next..self.marks.len() as u32).filter(is_emitted);
            let rows: Vec<u32> = given.take(join.run.batching.rows).collect();
            let selection = |count: usize| Selection {
                build: Some((&self.columns, &rows[..count])),
                probe: None,
            };
            let count = join.output.fitting(selection(rows.len()), join.run.context.max_bytes);
            next = rows[..count].last()? + 1;
            Some(join.output.assemble(selection(count), &|row| self.is_marked(row)))
        })
    }
}
