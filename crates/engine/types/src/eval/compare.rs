//! Comparisons, and keys: the one form that Arrow can compare for values that DuckDB finds equal.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, make_comparator};
use arrow::compute::kernels::cmp;
use arrow::compute::{SortOptions, and_kleene};
use arrow::datatypes::{
    DataType, Float32Type, Float64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
};

use crate::cast::calendar::MICROS_PER_DAY;
use crate::{CompareOp, Datum, Result, rows};

/// The two are of one type. Two scalars give one row.
pub fn compare(op: CompareOp, left: &Datum, right: &Datum) -> Result<BooleanArray> {
    compare_keys(op, &left.holding(key(left.held())?), &right.holding(key(right.held())?))
}

pub(super) fn compare_keys(op: CompareOp, left: &Datum, right: &Datum) -> Result<BooleanArray> {
    if left.held().data_type().is_nested() {
        return compare_lists(op, left, right);
    }
    let kernel = match op {
        CompareOp::Eq => cmp::eq,
        CompareOp::NotEq => cmp::neq,
        CompareOp::Lt => cmp::lt,
        CompareOp::LtEq => cmp::lt_eq,
        CompareOp::Gt => cmp::gt,
        CompareOp::GtEq => cmp::gt_eq,
        CompareOp::Distinct => cmp::distinct,
        CompareOp::NotDistinct => cmp::not_distinct,
    };
    Ok(kernel(left, right)?)
}

/// Inside a list, NULL equals NULL and is the greatest value.
fn compare_lists(op: CompareOp, left: &Datum, right: &Datum) -> Result<BooleanArray> {
    let options = SortOptions { descending: false, nulls_first: false };
    let order = make_comparator(left.held(), right.held(), options)?;
    let rows = if left.stands_for_all() { right } else { left }.held().len();
    let results = (0..rows).map(|row| {
        let [a, b] = [left, right].map(|side| if side.stands_for_all() { 0 } else { row });
        match op {
            CompareOp::Distinct => Some(order(a, b).is_ne()),
            CompareOp::NotDistinct => Some(order(a, b).is_eq()),
            _ if left.held().is_null(a) || right.held().is_null(b) => None,
            CompareOp::Eq => Some(order(a, b).is_eq()),
            CompareOp::NotEq => Some(order(a, b).is_ne()),
            CompareOp::Lt => Some(order(a, b).is_lt()),
            CompareOp::LtEq => Some(order(a, b).is_le()),
            CompareOp::Gt => Some(order(a, b).is_gt()),
            CompareOp::GtEq => Some(order(a, b).is_ge()),
        }
    });
    Ok(results.collect())
}

/// `value` is no scalar, unless all are.
pub fn between(value: &Datum, low: &Datum, high: &Datum) -> Result<ArrayRef> {
    let above = compare(CompareOp::GtEq, value, low)?;
    Ok(Arc::new(and_kleene(&above, &compare(CompareOp::LtEq, value, high)?)?))
}

/// Equal values get equal bits: one zero, one NaN, which is greatest, and intervals in full months.
pub fn key(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Float32 => {
            let key = |it: f32| if it.is_nan() { f32::NAN.abs() } else { it + 0.0 };
            Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float32Type>(key))
        }
        DataType::Float64 => {
            let key = |it: f64| if it.is_nan() { f64::NAN.abs() } else { it + 0.0 };
            Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(key))
        }
        DataType::Interval(_) => {
            let intervals = array.as_primitive::<IntervalMonthDayNanoType>();
            Arc::new(intervals.unary::<_, IntervalMonthDayNanoType>(carried))
        }
        DataType::List(_) => Arc::new(rows::map_items(array.as_list(), &key)?),
        _ => array.clone(),
    })
}

/// A month counts as 30 days. Each field takes all that it can hold, and leaves the rest to the next.
fn carried(interval: IntervalMonthDayNano) -> IntervalMonthDayNano {
    let clamp = |count: i64| count.clamp(i32::MIN.into(), i32::MAX.into());
    let micros = interval.nanoseconds;
    let all_days = i64::from(interval.months) * 30
        + i64::from(interval.days)
        + micros.div_euclid(MICROS_PER_DAY);
    let months = clamp(all_days.div_euclid(30));
    let days = clamp(all_days - months * 30);
    let spilled = (all_days - months * 30 - days).wrapping_mul(MICROS_PER_DAY);
    let micros = spilled.wrapping_add(micros.rem_euclid(MICROS_PER_DAY));
    IntervalMonthDayNano::new(months as i32, days as i32, micros)
}
