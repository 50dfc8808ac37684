//! Evaluates window functions over a sorted stream.
//!
//! Only the calls' arguments are held, and only while some call can still reach them. Whenever
//! more rows are settled, those held become one chunk, however many partitions it has.

mod chunk;
mod folded;
mod frames;
mod layout;
mod ordered;
mod plan;
mod positional;
mod running;
mod sliding;
mod source;
mod totals;
mod tree;

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;
use chunk::{Chunk, Columns, Reach};
use plan::{Planned, Planner};
use planwright_types::{Context, Error, Expr, Result};

use crate::{SortKey, WindowCall};
pub(crate) use folded::Folded;
pub(crate) use source::Source;

/// The largest node of a tree that a frame can cover while rows are streamed.
const NODE_ROWS: usize = 4096;

pub(crate) trait Call: Send {
    /// Shows the columns that no chunk keeps.
    fn arrive(&mut self, _: &Chunk, _rows: Range<usize>, _passing: &[ArrayRef]) -> Result<()> {
        Ok(())
    }

    /// The chunk has other rows now.
    fn load(&mut self, _: &Chunk) -> Result<()> {
        Ok(())
    }

    /// Each call's rows follow those of the call before.
    fn evaluate(&mut self, chunk: &Chunk, rows: Range<usize>) -> Result<ArrayRef>;

    /// Set for a call that can slide.
    fn frames(&self) -> Option<&frames::Frames> {
        None
    }

    /// The bytes that it holds, apart from what it builds for a chunk.
    fn size(&self) -> usize {
        0
    }
}

pub struct Window {
    /// The keys of PARTITION BY, those of ORDER BY if peers matter, the chunk's columns, and the
    /// passing ones.
    inputs: Vec<Expr>,
    partition_keys: usize,
    keys: usize,
    calls: Vec<Planned>,
    reach: Reach,
    chunk: Chunk,
    /// For each column, the arrays that came after the chunk.
    arrived: Vec<Vec<ArrayRef>>,
    /// The bytes of the chunk's columns, and of `arrived`.
    bytes: [usize; 2],
    /// The rows up to these have been given out, have results, and can get them from the chunk.
    pulled: usize,
    evaluated: usize,
    settled: usize,
    /// For each call, the results from `pulled` to `evaluated`.
    results: Vec<Vec<ArrayRef>>,
    /// Set if it slides: the first row that later frames should need.
    needed_from: Option<usize>,
}

impl Window {
    /// Keys that are equal in SQL must be equal in their bits, as those of `build::key` are.
    pub fn new<'a>(
        partition: &[Expr],
        order: &[SortKey],
        calls: impl Iterator<Item = &'a WindowCall> + Clone,
        context: &Context,
    ) -> Result<Window> {
        let mut inputs = partition.to_vec();
        if calls.clone().any(WindowCall::tells_peers) {
            inputs.extend(order.iter().map(|key| key.expr.clone()));
        }
        let mut planner =
            Planner { columns: Columns::default(), passing: Columns::default(), order, context };
        let calls = calls.map(|call| planner.plan(call)).collect::<Result<Vec<_>>>()?;
        Ok(Window {
            partition_keys: partition.len(),
            keys: inputs.len(),
            arrived: vec![Vec::new(); planner.columns.0.len()],
            inputs: [inputs, planner.columns.0, planner.passing.0].concat(),
            reach: calls.iter().fold(Reach::Rows(0), |reach, call| reach.and(call.reach)),
            results: vec![Vec::new(); calls.len()],
            calls,
            chunk: Chunk::default(),
            bytes: [0; 2],
            pulled: 0,
            evaluated: 0,
            settled: 0,
            needed_from: None,
        })
    }

    pub fn inputs(&self) -> &[Expr] {
        &self.inputs
    }

    /// Takes the values of `inputs` for the next rows.
    pub fn push(&mut self, inputs: &[ArrayRef], rows: usize) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        let (keys, columns) = inputs.split_at(self.keys);
        let (columns, passing) = columns.split_at(self.arrived.len());
        let new = self.chunk.layout.rows..self.chunk.layout.rows + rows;
        self.chunk.layout.extend(keys, self.partition_keys, rows)?;
        self.bytes[1] += bytes(columns)?;
        self.arrived.iter_mut().zip(columns).for_each(|(arrays, it)| arrays.push(it.clone()));
        self.calls.iter_mut().try_for_each(|it| it.call.arrive(&self.chunk, new.clone(), passing))
    }

    /// No more rows will come.
    pub fn close(&mut self) {
        self.chunk.is_last = true;
    }

    /// The bytes that it holds, and that the next `pull` may take to work with.
    pub fn size(&self) -> usize {
        let rows = self.chunk.layout.rows - self.chunk.rows.start;
        let row_bytes: usize = self.calls.iter().map(|call| call.row_bytes).sum();
        let copies = self.calls.iter().map(|call| call.copies).sum::<usize>().max(1);
        let held =
            self.chunk.layout.size() + self.calls.iter().map(|it| it.call.size()).sum::<usize>();
        held + rows * row_bytes + (self.bytes[0] + self.bytes[1]) * (1 + copies)
    }

    /// Each call's results for the next `rows` rows, of which there is at least one. `None` if
    /// they depend on rows that are still to come; then ask again for the same number.
    pub fn pull(&mut self, rows: usize) -> Result<Option<Vec<ArrayRef>>> {
        let end = self.pulled + rows;
        while self.evaluated < end {
            if self.evaluated == self.settled && !self.load()? {
                return Ok(None);
            }
            let rows = self.evaluated..end.min(self.settled);
            if self.needed_from.is_some() {
                self.require_whole_frames(rows.clone())?;
            }
            for (planned, results) in self.calls.iter_mut().zip(&mut self.results) {
                results.push(planned.call.evaluate(&self.chunk, rows.clone())?);
            }
            self.evaluated = rows.end;
        }
        self.pulled = end;
        self.results.iter_mut().map(join).collect::<Result<_>>().map(Some)
    }

    /// Makes the next chunk, if that settles more rows.
    fn load(&mut self) -> Result<bool> {
        if let Some(needed_from) = self.needed_from {
            return self.slide(needed_from);
        }
        let Chunk { layout, is_last, .. } = &self.chunk;
        let within_reach = layout.rows.saturating_sub(self.reach.rows());
        let settled = match self.reach {
            _ if *is_last => layout.rows,
            Reach::Peers(_) => within_reach.min(layout.last_group()),
            _ => within_reach,
        };
        let settled = settled.max(layout.last_partition());
        if settled <= self.settled {
            return Ok(false);
        }
        let first = self.settled.saturating_sub(self.reach.rows());
        // A tree's nodes then hold the same rows, wherever the batches end.
        let first = (first - first % NODE_ROWS).max(layout.partition_start(self.settled));
        self.settled = settled;
        self.hold_from(first).map(|()| true)
    }

    /// Makes a chunk of all the rows from this one on.
    fn hold_from(&mut self, first: usize) -> Result<()> {
        let Chunk { layout, rows, columns, .. } = &mut self.chunk;
        layout.forget_before(first);
        for (arrays, column) in self.arrived.iter_mut().zip(columns.drain(..)) {
            arrays.insert(0, column.slice(first - rows.start, rows.end - first));
        }
        *columns = self.arrived.iter_mut().map(join).collect::<Result<_>>()?;
        *rows = first..layout.rows;
        self.bytes = [bytes(columns)?, 0];
        self.calls.iter_mut().try_for_each(|planned| planned.call.load(&self.chunk))
    }
}

fn bytes(arrays: &[ArrayRef]) -> Result<usize> {
    arrays.iter().map(|array| Ok(array.to_data().get_slice_memory_size()?)).sum()
}

/// Takes the arrays, of which there is at least one, as one.
fn join(arrays: &mut Vec<ArrayRef>) -> Result<ArrayRef> {
    let mut arrays = std::mem::take(arrays);
    if arrays.len() > 1 && arrays[0].is_empty() {
        arrays.remove(0);
    }
    Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// `take`, unless one long value chosen again and again would pass `max_bytes`.
fn repeat_rows(values: &ArrayRef, rows: &UInt64Array, max_bytes: usize) -> Result<ArrayRef> {
    let (offsets, width) = match values.data_type() {
        DataType::Utf8 => (values.as_string::<i32>().value_offsets(), 1),
        DataType::Binary => (values.as_binary::<i32>().value_offsets(), 1),
        DataType::List(_) => {
            let items = values.as_list::<i32>().values();
            let width = items.get_buffer_memory_size() / items.len().max(1);
            (values.as_list::<i32>().value_offsets(), width)
        }
        _ => return Ok(take(values, rows, None)?),
    };
    let lengths =
        rows.iter().flatten().map(|row| offsets[row as usize + 1] - offsets[row as usize]);
    match lengths.map(|length| length as usize * width).sum() {
        bytes if bytes > max_bytes => Err(Error::too_large(bytes)),
        _ => Ok(take(values, rows, None)?),
    }
}
