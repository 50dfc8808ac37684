//! Evaluates expressions on batches.

mod arithmetic;
mod branches;
mod compare;
mod input;
mod logic;
mod membership;
mod node;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt32Array, new_empty_array};
use arrow::compute::take;

pub(crate) use compare::between;
pub use compare::{compare, key};
use input::Input;
use node::Node;

use crate::{ColumnId, Expr, Result, Value, Zone, rows};

/// What stays the same throughout one statement.
#[derive(Debug, Clone, Copy)]
pub struct Context {
    pub zone: Zone,
    /// Microseconds since the epoch.
    pub now: i64,
    /// A kernel whose result would be larger gives `Error::too_large`, before it takes the memory.
    pub max_bytes: usize,
}

impl Context {
    /// For work that depends on no statement.
    pub const PLAIN: Context = Context { zone: Zone::UTC, now: 0, max_bytes: usize::MAX };
}

#[derive(Debug, Clone)]
pub enum Datum {
    Array(ArrayRef),
    /// One element, which stands for every row.
    Scalar(ArrayRef),
}

impl Datum {
    pub fn into_array(self, rows: usize, context: &Context) -> Result<ArrayRef> {
        match self {
            Datum::Scalar(value) if rows != 1 => {
                let bytes = rows::payload(&value, 0..1).saturating_mul(rows);
                rows::check_size(bytes, context.max_bytes)?;
                Ok(take(&value, &UInt32Array::from(vec![0; rows]), None)?)
            }
            Datum::Array(array) | Datum::Scalar(array) => Ok(array),
        }
    }

    /// The elements that it holds: one for each row, or one for all.
    pub(crate) fn held(&self) -> &ArrayRef {
        let (Datum::Array(array) | Datum::Scalar(array)) = self;
        array
    }

    fn stands_for_all(&self) -> bool {
        matches!(self, Datum::Scalar(_))
    }

    /// Another array in the same role.
    pub(crate) fn holding(&self, array: ArrayRef) -> Datum {
        if self.stands_for_all() { Datum::Scalar(array) } else { Datum::Array(array) }
    }
}

impl arrow::array::Datum for Datum {
    fn get(&self) -> (&dyn Array, bool) {
        (self.held().as_ref(), self.stands_for_all())
    }
}

/// An expression made ready for batches of one layout. Cheap to call, `Send` and `Sync`.
#[derive(Debug)]
pub struct Evaluator(Node);

impl Evaluator {
    /// `layout` names the columns of the batches, in order.
    pub fn new(expr: &Expr, layout: &[ColumnId]) -> Result<Evaluator> {
        Node::new(expr, layout).map(Evaluator)
    }

    /// Whether it may be evaluated for rows that do not need it.
    pub fn never_fails(&self) -> bool {
        self.0.never_fails()
    }

    pub fn evaluate(&self, batch: &RecordBatch, context: &Context) -> Result<ArrayRef> {
        match batch.num_rows() {
            0 => Ok(new_empty_array(&self.0.ty.arrow())),
            rows => {
                let input = Input::new(batch.columns(), rows, context);
                self.0.evaluate(&input)?.into_array(rows, context)
            }
        }
    }

    /// For a condition: which rows it is true of, with no NULLs. In an AND, a term is not
    /// evaluated for rows that an earlier one made false or NULL.
    pub fn select(&self, batch: &RecordBatch, context: &Context) -> Result<BooleanArray> {
        match batch.num_rows() {
            0 => Ok(Vec::<bool>::new().into()),
            rows => Ok(logic::select(&self.0, &Input::new(batch.columns(), rows, context))?.into()),
        }
    }
}

/// The value of an expression without columns. It is NULL if a parameter's value is not given.
pub fn constant(expr: &Expr, context: &Context) -> Result<Value> {
    if expr.is_unbound() {
        return Ok(Value::null(expr.ty.clone()));
    }
    let value = Node::new(expr, &[])?.evaluate(&Input::new(&[], 1, context))?;
    Ok(Value { ty: expr.ty.clone(), array: value.held().clone() })
}
