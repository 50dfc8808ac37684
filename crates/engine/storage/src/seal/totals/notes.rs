//! Finds notes below a table, which a spreadsheet pads to the width of its rows.

use super::MAX_LINES_NAMED;
use super::labels::{Shape, Wording};

/// Rows at the end with text in the first cell alone, below rows that all have more.
#[derive(Default)]
pub struct Notes {
    lines: Vec<u64>,
    is_marked: bool,
    has_full_rows: bool,
    /// Such rows, gaps or sentences are also among the data.
    has_lone_cells: bool,
    has_gaps: bool,
    has_sentences: bool,
}

impl Notes {
    pub fn take<'a>(
        &mut self,
        line: u64,
        mut cells: impl Iterator<Item = Option<&'a str>>,
        follows_gap: bool,
    ) {
        let first = cells.next().flatten();
        let is_lone = cells.all(|cell| cell.is_none());
        match first {
            None if is_lone => {}
            // As in a file of one column.
            _ if is_lone && !self.has_full_rows => self.has_lone_cells = true,
            Some(text) if is_lone && Shape::of(first) != Shape::Key => {
                self.lines.extend((self.lines.len() < MAX_LINES_NAMED).then_some(line));
                self.is_marked |= (follows_gap && !self.has_gaps)
                    || (reads_as_note(text) && !self.has_sentences)
                    || (!self.has_lone_cells && Wording::of(text) == Wording::Alone);
            }
            _ => {
                self.has_lone_cells |= is_lone || !self.lines.is_empty();
                self.has_full_rows |= !is_lone;
                self.has_gaps |= follows_gap;
                self.has_sentences = self.has_sentences || first.is_some_and(reads_as_note);
                self.lines.clear();
            }
        }
    }

    pub fn lines(&self) -> &[u64] {
        if self.is_marked && self.has_full_rows && !self.has_lone_cells { &self.lines } else { &[] }
    }
}

/// As `Source: the shop`, `* estimated` and `End of the report` do.
fn reads_as_note(cell: &str) -> bool {
    cell.contains(": ")
        || cell.contains('：')
        || cell.starts_with(['*', '#', '(', '©'])
        || cell.split_whitespace().count() > 3
}
