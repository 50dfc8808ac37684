//! Functions of arguments of any type.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, DynComparator, Float64Array, make_comparator};
use arrow::compute::SortOptions;
use rand::Rng;

use super::lists::pick;
use super::registry::Param::{Any, Rest};
use super::registry::{Call, Registry};
use super::rows::{Text, kernel, parts};
use crate::{CompareOp, Datum, Error, Expr, Kernel, Result, Type, Value, build, eval};

pub fn register(registry: &mut Registry) {
    registry.generic("nullif", &[Any, Any], |call| {
        let [value, other] = call.into_args()?;
        let equal = build::compare(CompareOp::Eq, value.clone(), other)?;
        build::case(vec![(equal, Value::null(Type::Null).into())], Some(value))
    });
    registry.generic("if", &[Any, Any, Any], |call| {
        let [condition, then, otherwise] = call.into_args()?;
        build::case(vec![(build::condition(condition)?, then)], Some(otherwise))
    });
    registry.generic("ifnull", &[Any, Any], |call| build::coalesce(call.args));
    registry.generic("coalesce", &[Any, Rest], |call| build::coalesce(call.args));
    registry.generic("greatest", &[Any, Rest], |call| extreme(call, Ordering::Greater));
    registry.generic("least", &[Any, Rest], |call| extreme(call, Ordering::Less));
    registry.generic("typeof", &[Any], |call| Ok(Value::text(&call.args[0].ty.to_string()).into()));
    registry.typed("error", &[Type::Varchar], |call| {
        let raise = kernel::<Text, Result<i32>>(|cause, _| {
            Err(Error::value(cause, "the statement called error()"))
        });
        // Volatile, so that it is not folded out of the branch that guards it.
        Ok(call.volatile(Type::Null, true, raise))
    });
    registry.typed("random", &[], |call| {
        let draw: Kernel = Arc::new(|_, rows, _| {
            let mut source = rand::rng();
            Ok(Arc::new(Float64Array::from_iter_values((0..rows).map(|_| source.random()))))
        });
        Ok(call.volatile(Type::Double, false, draw))
    });
}

/// Compares an element of `left` with one of `right` as SQL does, with NULL last and equal to itself.
pub fn comparator(left: &ArrayRef, right: &ArrayRef) -> Result<DynComparator> {
    let options = SortOptions { descending: false, nulls_first: false };
    Ok(make_comparator(&eval::key(left)?, &eval::key(right)?, options)?)
}

/// NULLs are passed over.
fn extreme(call: Call, wins: Ordering) -> Result<Expr> {
    let ty = build::common_type(&call.args)?;
    // Here alone DuckDB compares intervals field by field: 2 days are more than 49 hours.
    let by_fields = *ty.innermost() == Type::Interval;
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let first = args[0].clone().into_array(rows, context)?;
        args[1..].iter().try_fold(first, |best, next: &Datum| {
            let (next, mask) = parts(next);
            let compare = match by_fields {
                true => make_comparator(next, &best, SortOptions::default())?,
                false => comparator(next, &best)?,
            };
            let better = |row: usize| {
                next.is_valid(row & mask) && (best.is_null(row) || compare(row & mask, row) == wins)
            };
            let places = (0..rows).map(|row| if better(row) { (1, row & mask) } else { (0, row) });
            pick(&[&best, next], &places.collect(), context)
        })
    });
    let mut call = call.cast_all(&ty)?;
    if call.args.len() > 1 {
        call.args = call.args.into_iter().map(build::as_sorted).collect();
    }
    Ok(call.lenient(ty, kernel))
}
