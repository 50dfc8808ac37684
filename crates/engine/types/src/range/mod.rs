//! What is proven about the values of a column or an expression.

mod analysis;
mod arithmetic;
mod conditions;
mod monotone;

use std::cmp::Ordering;

use arrow::array::make_comparator;
use arrow::compute::SortOptions;

use crate::{ColumnId, Context, Expr, Kind, Type, Value};
use analysis::Analysis;

/// Bounds hold for every value that is not NULL. They need not be reached.
///
/// The order is SQL's, so NaN is above every other float: a float that may be NaN has no `max`.
#[derive(Debug, Clone, PartialEq)]
pub struct Range {
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub may_be_null: bool,
    pub may_have_value: bool,
}

impl Range {
    pub const ANY: Range = Range { min: None, max: None, may_be_null: true, may_have_value: true };
    pub const NULL: Range =
        Range { min: None, max: None, may_be_null: true, may_have_value: false };
    /// Of no rows at all.
    pub const EMPTY: Range =
        Range { min: None, max: None, may_be_null: false, may_have_value: false };

    /// Of this value alone.
    pub fn of(value: &Value) -> Range {
        if value.is_null() {
            return Range::NULL;
        }
        let bound = Some(value.clone());
        Range { min: bound.clone(), max: bound, may_be_null: false, may_have_value: true }
    }

    /// Covers both. They are of one type.
    pub fn union(&self, other: &Range) -> Range {
        let may_be_null = self.may_be_null || other.may_be_null;
        if !self.may_have_value || !other.may_have_value {
            return Range { may_be_null, ..if self.may_have_value { self } else { other }.clone() };
        }
        let outer = |ours: &Option<Value>, theirs: &Option<Value>, side| {
            if order(ours, theirs)? == side { ours.clone() } else { theirs.clone() }
        };
        Range {
            min: outer(&self.min, &other.min, Ordering::Less),
            max: outer(&self.max, &other.max, Ordering::Greater),
            may_be_null,
            may_have_value: true,
        }
    }
}

/// SQL's order of two bounds, where both are known and their type's order is simple.
fn order(left: &Option<Value>, right: &Option<Value>) -> Option<Ordering> {
    let (left, right) = (left.as_ref()?, right.as_ref()?);
    match left.ty {
        _ if left.ty != right.ty => None,
        Type::Interval | Type::List(_) => None,
        Type::Float | Type::Double => {
            let (left, right) = (left.as_f64()?, right.as_f64()?);
            Some(left.partial_cmp(&right).unwrap_or(left.is_nan().cmp(&right.is_nan())))
        }
        _ => Some(make_comparator(&left.array, &right.array, SortOptions::default()).ok()?(0, 0)),
    }
}

pub fn range_of(expr: &Expr, columns: &dyn Fn(ColumnId) -> Range, context: &Context) -> Range {
    Analysis { columns, context }.of(expr).range
}

/// False only if the condition is true of no row within these ranges.
///
/// A term that may raise an error proves nothing, since skipping the rows would hide the error.
pub fn may_be_true(
    condition: &Expr,
    columns: &dyn Fn(ColumnId) -> Range,
    context: &Context,
) -> bool {
    let mut terms = condition.args.iter().map(|term| may_be_true(term, columns, context));
    match condition.kind {
        Kind::And => terms.all(|possible| possible),
        Kind::Or => terms.any(|possible| possible),
        _ => {
            let facts = Analysis { columns, context }.of(condition);
            facts.may_fail || facts.range.may_be(true)
        }
    }
}

/// True only if the condition is true of every row within these ranges, and raises no error.
pub fn is_always_true(
    condition: &Expr,
    columns: &dyn Fn(ColumnId) -> Range,
    context: &Context,
) -> bool {
    let facts = Analysis { columns, context }.of(condition);
    !(facts.may_fail || facts.range.may_be_null || facts.range.may_be(false))
}

/// Clears `checked` wherever the result is proven to fit.
pub fn drop_proven_checks(expr: &mut Expr, columns: &dyn Fn(ColumnId) -> Range, context: &Context) {
    Analysis { columns, context }.drop_checks(expr);
}
