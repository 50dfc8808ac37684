//! The rows in each row's frame.

use std::ops::Range;

use arrow::array::{Array, DynComparator, make_comparator};
use arrow::compute::SortOptions;
use planwright_types::{Context, Error, Result, build};

use super::chunk::{Chunk, Columns, Number, Reach};
use super::layout::Place;
use crate::{Bound, Exclude, Frame, FrameUnit, SortKey};

/// The rows before those that EXCLUDE takes out, the current row if it stays, and those after.
pub(super) type Span = [Range<usize>; 3];

#[derive(Clone, Copy)]
enum Edge {
    Unbounded,
    CurrentRow,
    /// So many rows or groups away.
    Count {
        offset: Number,
        preceding: bool,
    },
    /// Where the column `key` reaches the row's value in the column `limit`.
    Value {
        key: usize,
        limit: usize,
        options: SortOptions,
        preceding: bool,
    },
}

pub(crate) struct Frames {
    unit: FrameUnit,
    start: Edge,
    end: Edge,
    exclude: Exclude,
}

impl Frames {
    pub(super) fn new(
        frame: &Frame,
        order: &[SortKey],
        columns: &mut Columns,
        context: &Context,
    ) -> Result<Frames> {
        let mut edge = |bound: &Bound| -> Result<Edge> {
            let preceding = matches!(bound, Bound::Preceding(_));
            Ok(match (bound, order) {
                (Bound::Unbounded, _) => Edge::Unbounded,
                (Bound::CurrentRow, _) => Edge::CurrentRow,
                (Bound::Preceding(offset) | Bound::Following(offset), _)
                    if frame.unit != FrameUnit::Range =>
                {
                    Edge::Count { offset: columns.number(offset, context), preceding }
                }
                (Bound::Preceding(limit) | Bound::Following(limit), [key, ..]) => Edge::Value {
                    key: columns.add(build::key(build::cast(key.expr.clone(), &limit.ty, false)?)),
                    limit: columns.add(build::key(limit.clone())),
                    options: key.options(),
                    preceding,
                },
                _ => return Err(Error::internal("a RANGE frame has lost its ORDER BY")),
            })
        };
        let (start, end) = (edge(&frame.start)?, edge(&frame.end)?);
        Ok(Frames { unit: frame.unit, start, end, exclude: frame.exclude })
    }

    /// Whether each frame of a partition is the one before, with some rows added at the end.
    pub fn only_grow(&self) -> bool {
        let steady = matches!(
            self.end,
            Edge::Unbounded | Edge::CurrentRow | Edge::Count { offset: Number::Constant(_), .. }
        );
        matches!(self.start, Edge::Unbounded) && steady && self.exclude == Exclude::NoOthers
    }

    /// `running` says that the call keeps what it needs of the frame before.
    pub(super) fn reach(&self, running: bool) -> Reach {
        let reach = |edge| match (edge, self.unit) {
            (Edge::CurrentRow, FrameUnit::Rows) => Reach::Rows(0),
            (Edge::Count { offset, .. }, FrameUnit::Rows) => Reach::of(offset),
            (Edge::CurrentRow, _) if running => Reach::Peers(0),
            _ => Reach::Partition,
        };
        match self.exclude {
            Exclude::Group | Exclude::Ties => Reach::Partition,
            _ if running => reach(self.end),
            _ => reach(self.start).and(reach(self.end)),
        }
    }

    /// The rows from the start of each row's frame to its end, as far as the chunk shows them.
    pub fn extents(&self, chunk: &Chunk, rows: Range<usize>) -> Result<Vec<Range<usize>>> {
        let spans = self.spans(chunk, rows)?.into_iter();
        Ok(spans.map(|[before, _, after]| before.start..after.end).collect())
    }

    pub fn spans(&self, chunk: &Chunk, rows: Range<usize>) -> Result<Vec<Span>> {
        let comparator = |edge| match edge {
            Edge::Value { key, limit, options, .. } => {
                make_comparator(&chunk.columns[key], &chunk.columns[limit], options).map(Some)
            }
            _ => Ok(None),
        };
        let comparators = [comparator(self.start)?, comparator(self.end)?];
        let mut spans = Vec::with_capacity(rows.len());
        for place in chunk.layout.places(rows) {
            let start = self.locate(chunk, &place, false, comparators[0].as_ref())?;
            let end = self.locate(chunk, &place, true, comparators[1].as_ref())?.max(start);
            let inside =
                |rows: Range<usize>| rows.start.clamp(start, end)..rows.end.clamp(start, end);
            let current = inside(place.row..place.row + 1);
            let gap = match self.exclude {
                Exclude::NoOthers => end..end,
                Exclude::CurrentRow => current.clone(),
                Exclude::Group | Exclude::Ties => inside(chunk.layout.peers(&place)),
            };
            let kept = if self.exclude == Exclude::Ties { current } else { end..end };
            spans.push([start..gap.start, kept, gap.end..end]);
        }
        Ok(spans)
    }

    /// The frame's first row, or with `is_end` the row after its last.
    #[inline]
    fn locate(
        &self,
        chunk: &Chunk,
        place: &Place,
        is_end: bool,
        compare: Option<&DynComparator>,
    ) -> Result<usize> {
        let shift = match (if is_end { self.end } else { self.start }, compare) {
            (Edge::Unbounded, _) if is_end => return Ok(place.partition.end),
            (Edge::Unbounded, _) => return Ok(place.partition.start),
            (Edge::Count { offset, preceding }, _) => {
                let offset =
                    offset.at(chunk, place.row).filter(|&it| it >= 0).ok_or_else(bad_offset)?;
                if preceding { -offset } else { offset }
            }
            (Edge::Value { limit, preceding, .. }, Some(compare))
                if chunk.columns[limit].is_valid(place.row - chunk.rows.start) =>
            {
                let row = place.row - chunk.rows.start;
                let own = compare(row, row);
                if own.is_ne() && own.is_lt() == preceding {
                    return Err(bad_offset());
                }
                let is_before =
                    |at| compare(at, row).is_lt() || (is_end && compare(at, row).is_eq());
                return Ok(
                    chunk.rows.start + search(chunk.within(&place.partition), row, is_before)
                );
            }
            _ => 0,
        };
        let moved = |from: usize, within: &Range<usize>| {
            let to = (from + usize::from(is_end)).saturating_add_signed(shift as isize);
            to.clamp(within.start, within.end)
        };
        Ok(match self.unit {
            FrameUnit::Rows => moved(place.row, &place.partition),
            _ => chunk.layout.group_start(moved(place.group, &place.groups)),
        })
    }
}

/// The first of `rows` that is not before the edge. It is likely to be near `from`.
fn search(mut rows: Range<usize>, from: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut probe, mut stride) = (from, 1usize);
    while !rows.is_empty() {
        let middle = rows.start + rows.len() / 2;
        if !rows.contains(&probe) {
            probe = middle;
        }
        if is_before(probe) {
            rows.start = probe + 1;
            probe = probe.saturating_add(stride);
        } else {
            rows.end = probe;
            probe = probe.wrapping_sub(stride);
        }
        stride = stride.saturating_mul(4);
    }
    rows.start
}

fn bad_offset() -> Error {
    Error::value("the offset of a window's frame is negative or NULL", "make it zero or more")
}

/// Follows a frame as it moves, for calls that can take rows out again.
#[derive(Default)]
pub(super) struct Cursor(Span);

impl Cursor {
    /// Calls `change` with each row's index and whether it enters, entering rows first.
    pub fn move_to(&mut self, chunk: &Chunk, span: &Span, mut change: impl FnMut(usize, bool)) {
        let span = span.each_ref().map(|rows| chunk.within(rows));
        for (with, without, enters) in [(&span, &self.0, true), (&self.0, &span, false)] {
            for (with, without) in with.iter().zip(without) {
                let before = with.start..with.end.min(without.start);
                let after = with.start.max(without.end)..with.end;
                before.chain(after).for_each(|row| change(row, enters));
            }
        }
        self.0 = span;
    }
}
