//! Evaluates expressions on batches.

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use chrono_tz::Tz;

use crate::{ColumnId, Expr, Result, Value};

/// What stays the same throughout one statement.
#[derive(Debug, Clone, Copy)]
pub struct Context {
    pub zone: Tz,
    /// Microseconds since the epoch.
    pub now: i64,
    /// A kernel whose result would be larger gives `Error::too_large`, before it takes the memory.
    pub max_bytes: usize,
}

#[derive(Debug, Clone)]
pub enum Datum {
    Array(ArrayRef),
    /// One element, which stands for every row.
    Scalar(ArrayRef),
}

impl Datum {
    pub fn into_array(self, _rows: usize, _context: &Context) -> Result<ArrayRef> {
        todo!()
    }
}

/// An expression made ready for batches of one layout. Cheap to call, `Send` and `Sync`.
#[derive(Debug)]
pub struct Evaluator {}

impl Evaluator {
    /// `layout` names the columns of the batches, in order.
    pub fn new(_expr: &Expr, _layout: &[ColumnId]) -> Result<Evaluator> {
        todo!()
    }

    pub fn evaluate(&self, _batch: &RecordBatch, _context: &Context) -> Result<ArrayRef> {
        todo!()
    }

    /// For a condition: which rows it is true of, with no NULLs. In an AND, a term is not
    /// evaluated for rows that an earlier one made false or NULL.
    pub fn select(&self, _batch: &RecordBatch, _context: &Context) -> Result<BooleanArray> {
        todo!()
    }
}

/// The value of an expression without columns.
pub fn constant(_expr: &Expr, _context: &Context) -> Result<Value> {
    todo!()
}
