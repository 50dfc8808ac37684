//! Compares results whose floats may differ in their last digits, by sorting them on disk.
//!
//! Rows are paired in sorted order, so a pairing that exists may be missed where floats nearly
//! tie. That calls equal results different, never the reverse.

use std::cmp::Ordering;
use std::io::{self, Read, Write};

use extsort::{ExternalSorter, PushExternalSorter, Sortable};
use itertools::{EitherOrBoth, Itertools};
use planwright_model::backend::RowSink;
use planwright_model::digest::{Row, RowOrder, encode};

pub(super) const RELATIVE_TOLERANCE: f64 = 1e-9;
const SEGMENT_BYTES: usize = 8 << 20;

/// Some columns of a row: a hash of what must match exactly, and the finite floats.
pub(super) struct Record {
    position: u64,
    exact: [u8; 16],
    floats: Vec<f64>,
}

impl Record {
    pub fn new<'a>(
        position: u64,
        values: impl Iterator<Item = (Option<&'a [u8]>, bool)>,
    ) -> Record {
        let (mut exact, mut floats) = (Vec::new(), Vec::new());
        for (value, is_float) in values {
            match value.filter(|_| is_float).and_then(finite) {
                Some(float) => {
                    // Adding zero makes -0 sort with 0.
                    floats.push(float + 0.0);
                    encode(Some(b"float"), &mut exact);
                }
                None => encode(value, &mut exact),
            }
        }
        Record { position, exact: blake3::hash(&exact).as_bytes().as_chunks().0[0], floats }
    }

    pub fn order(&self, other: &Record) -> Ordering {
        let floats = || self.floats.partial_cmp(&other.floats).unwrap_or(Ordering::Equal);
        (self.position, self.exact).cmp(&(other.position, other.exact)).then_with(floats)
    }

    pub fn is_close_to(&self, other: &Record) -> bool {
        let close =
            |(a, b): (&f64, &f64)| (a - b).abs() <= RELATIVE_TOLERANCE * a.abs().max(b.abs());
        self.exact == other.exact && self.floats.iter().zip(&other.floats).all(close)
    }
}

impl Sortable for Record {
    fn encode<W: Write>(&self, out: &mut W) -> io::Result<()> {
        out.write_all(&self.position.to_le_bytes())?;
        out.write_all(&self.exact)?;
        out.write_all(&(self.floats.len() as u32).to_le_bytes())?;
        self.floats.iter().try_for_each(|float| out.write_all(&float.to_le_bytes()))
    }

    fn decode<R: Read>(input: &mut R) -> io::Result<Record> {
        let (position, exact) = (u64::from_le_bytes(take(input)?), take(input)?);
        let count = u32::from_le_bytes(take(input)?);
        let floats = (0..count).map(|_| take(input).map(f64::from_le_bytes)).try_collect()?;
        Ok(Record { position, exact, floats })
    }
}

pub(super) fn finite(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok().filter(|float: &f64| float.is_finite())
}

pub(super) fn take<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

/// It holds a fixed number of bytes, in records that have so many floats.
pub(super) fn external_sorter(floats: usize) -> ExternalSorter {
    let record_bytes = size_of::<Record>() + 16 * (floats + 2);
    ExternalSorter::new().with_segment_size(SEGMENT_BYTES / record_bytes)
}

type Sorter = PushExternalSorter<Record, fn(&Record, &Record) -> Ordering>;

fn sorter(floats: usize) -> Sorter {
    external_sorter(floats).pushed_by(Record::order)
}

pub(super) struct FloatSink {
    order: RowOrder,
    float_columns: Vec<bool>,
    rows: u64,
    /// Whole rows, in any order.
    multiset: Sorter,
    /// The columns that ORDER BY fixes, by position.
    sequence: Sorter,
    spilled: io::Result<()>,
}

impl FloatSink {
    pub fn new(order: &RowOrder) -> FloatSink {
        FloatSink::with_columns(order.clone(), &[])
    }

    fn with_columns(order: RowOrder, float_columns: &[bool]) -> FloatSink {
        let floats = float_columns.iter().filter(|&&is_float| is_float).count();
        FloatSink {
            order,
            float_columns: float_columns.to_vec(),
            rows: 0,
            multiset: sorter(floats),
            sequence: sorter(floats),
            spilled: Ok(()),
        }
    }

    pub fn matches(self, other: FloatSink) -> io::Result<bool> {
        self.spilled.and(other.spilled)?;
        Ok(all_close(self.multiset, other.multiset)? && all_close(self.sequence, other.sequence)?)
    }

    fn spill(&mut self, row: &Row) -> io::Result<()> {
        let values = || row.iter().copied().zip(self.float_columns.iter().copied());
        self.multiset.push(Record::new(0, values()))?;
        if (0..row.len()).any(|column| self.order.fixes(column)) {
            let fixed = values().enumerate().filter(|(column, _)| self.order.fixes(*column));
            self.sequence.push(Record::new(self.rows, fixed.map(|(_, value)| value)))?;
        }
        Ok(())
    }
}

fn all_close(first: Sorter, second: Sorter) -> io::Result<bool> {
    for pair in first.done()?.zip_longest(second.done()?) {
        let EitherOrBoth::Both(a, b) = pair else { return Ok(false) };
        if !a?.is_close_to(&b?) {
            return Ok(false);
        }
    }
    Ok(true)
}

impl RowSink for FloatSink {
    fn begin(&mut self, float_columns: &[bool]) {
        *self = FloatSink::with_columns(self.order.clone(), float_columns);
    }

    fn row(&mut self, row: &Row) {
        if self.spilled.is_ok() {
            self.spilled = self.spill(row);
        }
        self.rows += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is `text,float`; an empty float is NULL.
    fn close<S: AsRef<str>>(order: RowOrder, first: &[S], second: &[S]) -> bool {
        let [first, second] = [first, second].map(|rows| {
            let mut sink = FloatSink::new(&order);
            sink.begin(&[false, true]);
            for (text, float) in rows.iter().map(|row| row.as_ref().split_once(',').unwrap()) {
                sink.row(&[
                    Some(text.as_bytes()),
                    Some(float.as_bytes()).filter(|f| !f.is_empty()),
                ]);
            }
            sink
        });
        first.matches(second).unwrap()
    }

    const ANY: RowOrder = RowOrder::Columns(Vec::new());

    #[test]
    fn only_the_last_digits_of_a_float_may_differ() {
        assert!(close(ANY, &["a,12332410.157143349", "b,-0"], &["b,0", "a,12332410.157145578"]));
        assert!(close(ANY, &["a,NaN", "b,"], &["a,NaN", "b,"]));
        for (first, second) in [
            ("a,1", "a,1.00000001"),
            ("a,1", "b,1"),
            ("1.0,1", "1.0000000000001,1"),
            ("a,0", "a,"),
            ("a,NaN", "a,1"),
            ("a,Infinity", "a,1e308"),
            ("a,Infinity", "a,-Infinity"),
        ] {
            assert!(!close(ANY, &[first], &[second]), "{first} and {second}");
        }
        assert!(!close(ANY, &["a,1", "a,1", "a,2"], &["a,1", "a,2", "a,2"]));
        assert!(!close(ANY, &["a,1"], &["a,1", "a,1"]));
    }

    #[test]
    fn order_counts_as_far_as_it_is_fixed() {
        let by_float = || RowOrder::Columns(vec![1]);
        assert!(close(by_float(), &["a,1", "b,1", "c,2"], &["b,1", "a,1", "c,2"]));
        assert!(!close(by_float(), &["a,1", "c,2"], &["c,2", "a,1"]));
        assert!(!close(RowOrder::Total, &["a,1", "b,1"], &["b,1", "a,1"]));
    }

    #[test]
    fn a_result_that_spills_is_compared_to_its_last_row() {
        let rows: Vec<String> = (0..100_000).map(|n| format!("a,{n}")).collect();
        let mut other: Vec<String> = rows.iter().rev().cloned().collect();
        assert!(close(ANY, &rows, &other));
        other[0] = "a,100001".to_owned();
        assert!(!close(ANY, &rows, &other));
    }
}
