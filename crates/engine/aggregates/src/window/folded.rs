//! Runs a fold over each row's frame.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use planwright_types::{Error, Result};

use super::Call;
use super::chunk::Chunk;
use super::frames::{Cursor, Frames, Span};
use super::running::Running;
use super::source::{Occurrences, Source};
use super::tree::Tree;
use crate::folds::{Fold, State};

pub(crate) struct Folded<F: Fold> {
    fold: Arc<F>,
    source: Source,
    tree: Option<Tree<F>>,
    running: Running<F>,
    /// For DISTINCT over frames that move. The tree counts one row for each value in the frame.
    values: Option<(Occurrences, Cursor)>,
}

impl<F: Fold> Folded<F> {
    pub fn new(fold: Arc<F>, source: Source) -> Folded<F> {
        Folded { fold, source, tree: None, running: Running::new(0), values: None }
    }

    fn state(&mut self, chunk: &Chunk, span: &Span) -> Result<F::State> {
        let tree = self.tree.as_mut().ok_or_else(|| Error::internal("a window has no rows"))?;
        let mut state = F::State::EMPTY;
        if self.source.frames.only_grow() {
            let is_sorted = self.source.is_sorted;
            return self.running.grow_to(&span[0], &self.fold, tree, chunk, is_sorted).cloned();
        }
        let Some((values, cursor)) = &mut self.values else {
            for rows in span.iter().filter(|rows| !rows.is_empty()) {
                tree.gather(&self.fold, &mut state, 0, chunk.within(rows))?;
            }
            return Ok(state);
        };
        cursor.move_to(chunk, span, |row, enters| {
            if let Some((first, 0, _) | (first, _, 0)) = values.change(row, enters) {
                tree.set_counted(first, enters);
            }
        });
        if span.iter().any(|rows| !rows.is_empty()) {
            let rows = chunk.layout.partition_start(span[0].start)..span[2].end;
            tree.gather(&self.fold, &mut state, 0, chunk.within(&rows))?;
        }
        Ok(state)
    }
}

impl<F: Fold> Call for Folded<F> {
    fn frames(&self) -> Option<&Frames> {
        Some(&self.source.frames)
    }

    fn load(&mut self, chunk: &Chunk) -> Result<()> {
        (self.tree, self.values) = (None, None);
        let mut counted = self.source.counted(chunk);
        if !self.source.distinct.is_empty() {
            let values = Occurrences::new(chunk, &chunk.pick(&self.source.distinct), &counted)?;
            let growing = self.source.frames.only_grow();
            counted = (0..counted.len()).map(|row| growing && values.is_first(row)).collect();
            self.values = (!growing).then(|| (values, Cursor::default()));
        }
        let input = self.fold.input(&chunk.pick(&self.source.inputs), chunk.rows.clone())?;
        self.tree = Some(Tree::new(input, counted));
        Ok(())
    }

    fn evaluate(&mut self, chunk: &Chunk, rows: Range<usize>) -> Result<ArrayRef> {
        let spans = self.source.frames.spans(chunk, rows)?;
        let (mut states, mut choices, mut bytes) = (Vec::new(), Vec::new(), 0);
        for alike in spans.chunk_by(|left, right| left == right) {
            let state = self.state(chunk, &alike[0])?;
            bytes += state.heap() * alike.len();
            if bytes > self.source.max_bytes {
                return Err(Error::too_large(bytes));
            }
            choices.resize(choices.len() + alike.len(), states.len() as u32);
            states.push(state);
        }
        let results = self.fold.finish(&states)?;
        if states.len() == spans.len() {
            return Ok(results);
        }
        Ok(take(&results, &UInt32Array::from(choices), None)?)
    }
}
