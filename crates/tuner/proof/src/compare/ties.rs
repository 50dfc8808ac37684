//! Tells whether a page of rows is one that a sorted result with ties allows.
//!
//! Rows that tie form a run. Each row of the page must come from the run that covers its position,
//! and no row may be used twice.

use std::collections::{HashMap, HashSet};

use planwright_model::backend::RowSink;
use planwright_model::digest::{Row, RowOrder, encode};

/// A page is kept in memory, as hashes.
pub const MAX_PAGE_ROWS: u64 = 2_000_000;

type Hash = [u8; 16];

/// Floats count to twelve digits, so that a sum that was added up in another order still matches.
fn hash(row: &Row, float_columns: &[bool], counts: impl Fn(usize) -> bool) -> Hash {
    let mut encoded = Vec::new();
    for (column, &value) in row.iter().enumerate().filter(|(column, _)| counts(*column)) {
        let float = value.filter(|_| float_columns[column]);
        let float = float.and_then(|text| str::from_utf8(text).ok()?.parse::<f64>().ok());
        let rounded = float.map(|float| format!("{:.11e}", float + 0.0));
        encode(rounded.as_deref().map(str::as_bytes).or(value), &mut encoded);
    }
    blake3::hash(&encoded).as_bytes().as_chunks().0[0]
}

#[derive(Default)]
pub struct Page {
    float_columns: Vec<bool>,
    hashes: Vec<Hash>,
    rows: u64,
}

impl RowSink for Page {
    fn begin(&mut self, float_columns: &[bool]) {
        *self = Page { float_columns: float_columns.to_vec(), ..Page::default() };
    }

    fn row(&mut self, row: &Row) {
        self.rows += 1;
        if self.rows <= MAX_PAGE_ROWS {
            self.hashes.push(hash(row, &self.float_columns, |_| true));
        }
    }
}

impl Page {
    pub fn has_rows(&self, rows: u64) -> bool {
        self.rows == rows && rows <= MAX_PAGE_ROWS
    }

    pub fn width(&self) -> usize {
        self.float_columns.len()
    }
}

/// Takes the whole result, whose first columns are the page's.
pub struct Runs<'a> {
    page: &'a Page,
    /// The position of the page's first row.
    offset: u64,
    order: &'a RowOrder,
    on_page: HashSet<Hash>,
    float_columns: Vec<bool>,
    /// The run at hand: its keys, its positions, and those of its rows that the page has.
    keys: Hash,
    positions: std::ops::Range<u64>,
    available: HashMap<Hash, u64>,
    /// The rows of the page that were found in their runs.
    matched: u64,
}

impl<'a> Runs<'a> {
    pub fn new(page: &'a Page, offset: u64, order: &'a RowOrder) -> Runs<'a> {
        let on_page = page.hashes.iter().copied().collect();
        let (float_columns, keys, positions, available, matched) = Default::default();
        Runs { page, offset, order, on_page, float_columns, keys, positions, available, matched }
    }

    pub fn allow_the_page(mut self) -> bool {
        self.end_run();
        self.matched == self.page.rows
    }

    fn end_run(&mut self) {
        let on_page = |position: u64| {
            position.saturating_sub(self.offset).min(self.page.hashes.len() as u64) as usize
        };
        let mut available = std::mem::take(&mut self.available);
        for row in &self.page.hashes[on_page(self.positions.start)..on_page(self.positions.end)] {
            if let Some(left @ 1..) = available.get_mut(row) {
                *left -= 1;
                self.matched += 1;
            }
        }
        self.positions.start = self.positions.end;
    }
}

impl RowSink for Runs<'_> {
    fn begin(&mut self, float_columns: &[bool]) {
        *self = Runs::new(self.page, self.offset, self.order);
        self.float_columns = float_columns.to_vec();
    }

    fn row(&mut self, row: &Row) {
        let keys = hash(row, &self.float_columns, |column| self.order.fixes(column));
        if keys != self.keys {
            self.end_run();
            self.keys = keys;
        }
        self.positions.end += 1;
        let shown = hash(row, &self.float_columns, |column| column < self.page.width());
        if self.on_page.contains(&shown) {
            *self.available.entry(shown).or_default() += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result is a, then b, c and d, which tie, then e. Each letter of `page` is a row.
    fn allows(offset: u64, page: &str) -> bool {
        let (mut sink, order) = (Page::default(), RowOrder::Columns(vec![1]));
        sink.begin(&[false]);
        page.as_bytes().chunks(1).for_each(|value| sink.row(&[Some(value)]));
        let mut runs = Runs::new(&sink, offset, &order);
        runs.begin(&[false, false]);
        for row in [b"a1", b"b2", b"c2", b"d2", b"e3"] {
            runs.row(&[Some(&row[..1]), Some(&row[1..])]);
        }
        runs.allow_the_page()
    }

    #[test]
    fn only_rows_that_tie_may_change_places() {
        for (offset, page) in [(0, "ab"), (0, "adc"), (0, "adcbe"), (2, "b"), (3, "ce")] {
            assert!(allows(offset, page), "{offset} {page}");
        }
        for (offset, page) in
            [(0, "bc"), (0, "ba"), (0, "abb"), (0, "ae"), (2, "a"), (4, "ee"), (0, "ax")]
        {
            assert!(!allows(offset, page), "{offset} {page}");
        }
    }
}
