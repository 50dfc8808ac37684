//! Holds only the rows around a RANGE frame, however long its partition is.
//!
//! That takes frames that move forward with the rows. Nearly all do, but a month before March 31st
//! at one o'clock is earlier than a month before the 30th at two. So each frame is checked, and one
//! that may reach past the rows held is refused.

use std::ops::Range;

use planwright_types::{Context, Error, ErrorKind, Expr, Result};

use super::chunk::Chunk;
use super::frames::Frames;
use super::{NODE_ROWS, Window};
use crate::{Bound, FrameUnit, SortKey, WindowCall, WindowFunction};

impl WindowCall {
    pub fn can_slide(&self) -> bool {
        let WindowFunction::Aggregate(call) = &self.function else { return false };
        let is_folded =
            !call.drops_duplicates() && call.name != "mode" && !call.name.starts_with("quantile");
        let bounds = [&self.frame.start, &self.frame.end];
        is_folded
            && self.frame.unit == FrameUnit::Range
            && !bounds.contains(&&Bound::Unbounded)
            && bounds != [&Bound::CurrentRow; 2]
    }
}

impl Window {
    /// For a call that `can_slide`.
    pub fn sliding(
        partition: &[Expr],
        order: &[SortKey],
        call: &WindowCall,
        context: &Context,
    ) -> Result<Window> {
        let window = Window::new(partition, order, std::iter::once(call), context)?;
        Ok(Window { needed_from: Some(0), ..window })
    }

    /// As `load`.
    pub(super) fn slide(&mut self, needed_from: usize) -> Result<bool> {
        let Chunk { layout, rows, is_last, .. } = &self.chunk;
        let (all, is_last) = (layout.rows, *is_last);
        // Waiting until there are half as many rows again keeps the copying linear.
        if self.settled == all || (!is_last && all - rows.end < rows.len() / 2 + 1) {
            return Ok(false);
        }
        let (closed, before) = (layout.last_partition(), self.settled);
        self.hold_from(needed_from.max(rows.start).max(layout.partition_start(before)))?;
        let (chunk, frames) = (&self.chunk, self.frames()?);
        let mut open = if is_last { all..all } else { closed.max(before)..all };
        while !open.is_empty() {
            let middle = open.start.midpoint(open.end);
            match frames.extents(chunk, middle..middle + 1)?[0].end < all {
                true => open.start = middle + 1,
                false => open.end = middle,
            }
        }
        let next = open.start.min(all - 1);
        let first = frames.extents(chunk, next..next + 1)?[0].start.min(next);
        self.needed_from = Some(first.saturating_sub(NODE_ROWS) / NODE_ROWS * NODE_ROWS);
        self.settled = open.start;
        Ok(self.settled > before)
    }

    pub(super) fn require_whole_frames(&self, rows: Range<usize>) -> Result<()> {
        let Chunk { layout, rows: held, is_last, .. } = &self.chunk;
        let extents = self.frames()?.extents(&self.chunk, rows.clone())?;
        for (place, extent) in layout.places(rows).zip(extents) {
            let may_start_earlier =
                extent.start <= held.start && place.partition.start < held.start;
            let may_end_later =
                extent.end >= held.end && place.partition.end >= held.end && !is_last;
            if may_start_earlier || may_end_later {
                let cause =
                    "a window's partition does not fit in memory, and its frame jumps about";
                return Err(Error::new(ErrorKind::Resources, cause, "raise the memory budget"));
            }
        }
        Ok(())
    }

    fn frames(&self) -> Result<&Frames> {
        let frames = self.calls.first().and_then(|planned| planned.call.frames());
        frames.ok_or_else(|| Error::internal("a sliding window has no frames"))
    }
}
