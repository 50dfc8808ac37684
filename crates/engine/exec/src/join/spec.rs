//! What a hash join matches and emits, and how its rows are put together.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, new_null_array};
use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use planwright_hashing::{Layout, gather};
use planwright_planner::{JoinKind, Side};
use planwright_types::Evaluator;

use crate::lower::runtime_filters::RuntimeFilterTarget;
use crate::operator::batch;
use crate::run::Run;

pub(super) const NAME: &str = "a join";

pub(super) struct Join {
    pub run: Arc<Run>,
    pub emits: Emits,
    pub build_schema: SchemaRef,
    pub build_keys: Vec<usize>,
    pub probe_keys: Vec<usize>,
    pub strict: Vec<bool>,
    pub layout: Layout,
    pub residual: Option<Residual>,
    pub output: Columns,
    pub filter_targets: Vec<RuntimeFilterTarget>,
    /// Runtime filters last as long as the plan.
    pub filters_held: MemoryReservation,
}

/// What a pair with equal keys must pass as well.
pub(super) struct Residual {
    pub columns: Columns,
    pub condition: Evaluator,
}

#[derive(Clone, Copy)]
pub(crate) struct Emits {
    pub pairs: bool,
    pub build: Unpaired,
    pub probe: Unpaired,
}

/// Which of a side's rows are emitted without a row of the other side.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unpaired {
    None,
    Matched,
    Unmatched,
    All,
}

impl Emits {
    pub fn of(kind: &JoinKind, build: Side) -> Emits {
        let (pairs, left, right) = match kind {
            JoinKind::Inner => (true, Unpaired::None, Unpaired::None),
            JoinKind::Left => (true, Unpaired::Unmatched, Unpaired::None),
            JoinKind::Full => (true, Unpaired::Unmatched, Unpaired::Unmatched),
            JoinKind::Semi => (false, Unpaired::Matched, Unpaired::None),
            JoinKind::Anti => (false, Unpaired::Unmatched, Unpaired::None),
            JoinKind::Mark(_) => (false, Unpaired::All, Unpaired::None),
        };
        let (build, probe) = if build == Side::Left { (left, right) } else { (right, left) };
        Emits { pairs, build, probe }
    }
}

impl Unpaired {
    pub fn includes(self, is_matched: bool) -> bool {
        self == Unpaired::All
            || self == if is_matched { Unpaired::Matched } else { Unpaired::Unmatched }
    }
}

pub(super) struct Columns {
    pub origins: Vec<Origin>,
    pub schema: SchemaRef,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Build(usize),
    Probe(usize),
    Mark,
}

/// Rows to put together: for each side, its columns and rows in them. An absent side is NULL.
#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    pub build: Option<(&'a [ArrayRef], &'a [u32])>,
    pub probe: Option<(&'a [ArrayRef], &'a [u32])>,
}

impl<'a> Selection<'a> {
    fn rows(&self) -> &'a [u32] {
        self.build.or(self.probe).map_or(&[], |(_, rows)| rows)
    }

    fn source(&self, origin: Origin) -> Option<(&'a ArrayRef, &'a [u32])> {
        match origin {
            Origin::Build(at) => self.build.map(|(columns, rows)| (&columns[at], rows)),
            Origin::Probe(at) => self.probe.map(|(columns, rows)| (&columns[at], rows)),
            Origin::Mark => None,
        }
    }
}

impl Columns {
    /// How many of the first rows take no more than `room` bytes. One always does.
    pub fn fitting(&self, selection: Selection, room: usize) -> usize {
        let mut count = selection.rows().len();
        loop {
            let sources = self.origins.iter().filter_map(|&origin| selection.source(origin));
            let bytes: usize =
                sources.map(|(array, rows)| gather::bytes(array, &rows[..count])).sum();
            if bytes <= room || count == 1 {
                return count;
            }
            count = (count * (room / 8 * 7) / bytes).max(1);
        }
    }

    /// `is_matched` tells the mark of a row of the one side that is there.
    pub fn assemble(
        &self,
        selection: Selection,
        is_matched: &dyn Fn(u32) -> bool,
    ) -> Result<RecordBatch> {
        let count = selection.rows().len();
        let is_whole = selection.probe.is_some_and(|(columns, rows)| {
            columns.first().is_some_and(|it| it.len() == count)
                && rows.iter().copied().eq(0..count as u32)
        });
        let column = |(&origin, field): (&Origin, &arrow::datatypes::FieldRef)| {
            Ok(match (origin, selection.source(origin)) {
                (Origin::Probe(_), Some((array, _))) if is_whole => array.clone(),
                (_, Some((array, rows))) => gather::rows(array, rows)?,
                (Origin::Mark, _) => {
                    let marks = selection.rows().iter().map(|&row| is_matched(row));
                    Arc::new(BooleanArray::new(marks.collect(), None))
                }
                (_, None) => new_null_array(field.data_type(), count),
            })
        };
        let arrays = self.origins.iter().zip(self.schema.fields()).map(column);
        Ok(batch(&self.schema, arrays.collect::<Result<_>>()?, count)?)
    }
}
