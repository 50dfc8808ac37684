//! The rows that calls can see, and how far around a row they must see.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use planwright_types::{Context, Expr, eval};

use super::layout::Layout;

#[derive(Default)]
pub(crate) struct Chunk {
    pub(super) layout: Layout,
    /// The rows that `columns` hold.
    pub(super) rows: Range<usize>,
    pub(super) columns: Vec<ArrayRef>,
    pub(super) is_last: bool,
}

impl Chunk {
    pub(super) fn pick(&self, columns: &[usize]) -> Vec<ArrayRef> {
        columns.iter().map(|&at| self.columns[at].clone()).collect()
    }

    /// The part of `rows` that is held, as indices into the columns.
    pub(super) fn within(&self, rows: &Range<usize>) -> Range<usize> {
        let index = |row: usize| row.clamp(self.rows.start, self.rows.end) - self.rows.start;
        index(rows.start)..index(rows.end)
    }
}

/// The expressions that become a chunk's columns.
#[derive(Default)]
pub(super) struct Columns(pub Vec<Expr>);

impl Columns {
    pub fn add(&mut self, expr: Expr) -> usize {
        expr.place_in(&mut self.0)
    }

    pub fn number(&mut self, expr: &Expr, context: &Context) -> Number {
        // A constant that fails must do so only if there is a row.
        match expr.is_constant().then(|| eval::constant(expr, context).ok()).flatten() {
            Some(value) => Number::Constant(value.as_i128().map(|number| number as i64)),
            None => Number::Column(self.add(expr.clone())),
        }
    }
}

/// A BIGINT argument or offset.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Constant(Option<i64>),
    Column(usize),
}

impl Number {
    pub fn at(self, chunk: &Chunk, row: usize) -> Option<i64> {
        match self {
            Number::Constant(number) => number,
            Number::Column(at) => {
                let (numbers, row) =
                    (chunk.columns[at].as_primitive::<Int64Type>(), row - chunk.rows.start);
                numbers.is_valid(row).then(|| numbers.value(row))
            }
        }
    }
}

/// What a call must see of a partition to settle one row. Later variants cover earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// This many rows on either side.
    Rows(usize),
    /// This many rows on either side, and the row's later peers.
    Peers(usize),
    Partition,
}

impl Reach {
    /// Rows within reach are copied for each batch, so a long reach is not worth streaming.
    pub fn of(offset: Number) -> Reach {
        match offset {
            Number::Constant(Some(rows @ -10_000..=10_000)) => {
                Reach::Rows(rows.unsigned_abs() as usize)
            }
            _ => Reach::Partition,
        }
    }

    pub fn rows(self) -> usize {
        match self {
            Reach::Rows(rows) | Reach::Peers(rows) => rows,
            Reach::Partition => usize::MAX,
        }
    }

    pub fn and(self, other: Reach) -> Reach {
        match self.max(other) {
            Reach::Peers(_) => Reach::Peers(self.rows().max(other.rows())),
            widest => widest,
        }
    }
}
