//! What is proven about the values of a column or an expression.

use crate::{ColumnId, Context, Expr, Value};

/// Bounds hold for every value that is not NULL. They need not be reached.
#[derive(Debug, Clone, PartialEq)]
pub struct Range {
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub may_be_null: bool,
    pub may_have_value: bool,
}

impl Range {
    pub const ANY: Range = Range { min: None, max: None, may_be_null: true, may_have_value: true };

    /// Covers both. They are of one type.
    pub fn union(&self, _other: &Range) -> Range {
        todo!()
    }
}

pub fn range_of(_expr: &Expr, _columns: &dyn Fn(ColumnId) -> Range, _context: &Context) -> Range {
    todo!()
}

/// False only if the condition is true of no row within these ranges.
pub fn may_be_true(_condition: &Expr, _columns: &dyn Fn(ColumnId) -> Range, _context: &Context) -> bool {
    todo!()
}

/// Clears `checked` wherever the result is proven to fit.
pub fn drop_proven_checks(_expr: &mut Expr, _columns: &dyn Fn(ColumnId) -> Range, _context: &Context) {
    todo!()
}
