//! Functions that compare the items of lists.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, Int32Array};

use super::general::comparator;
use super::lists::{Lists, count, item_type, one_item, rearrange, typed};
use super::registry::Param::{Any, AnyList, Is};
use super::registry::{Call, Registry};
use super::rows::{nulls, parts};
use crate::{Context, Datum, Error, Expr, Kernel, Result, Type, Value, build};

pub fn register(registry: &mut Registry) {
    let text = Is(Type::Varchar);
    let names = "list_contains list_has array_contains array_has contains";
    registry.generic(names, &[AnyList, Any], |call| {
        Ok(with_item(call)?.lenient(Type::Boolean, Arc::new(contains)))
    });
    let names = "list_position list_indexof array_position array_indexof";
    registry.generic(names, &[AnyList, Any], |call| {
        let kernel: Kernel =
            Arc::new(|args, rows, _| Ok(Arc::new(Int32Array::from(search(args, rows)?))));
        Ok(with_item(call)?.lenient(Type::Integer, kernel))
    });
    let ordered = [AnyList, text.clone(), text];
    for arity in 1..=3 {
        registry.generic("list_sort array_sort", &ordered[..arity], sort);
    }
    registry.generic("list_reverse_sort array_reverse_sort", &[AnyList], |mut call| {
        call.args.push(Value::text("DESC").into());
        sort(call)
    });
    registry
        .generic("list_has_any array_has_any &&", &[AnyList, AnyList], |call| overlap(call, false));
    registry
        .generic("list_has_all array_has_all @>", &[AnyList, AnyList], |call| overlap(call, true));
    registry.generic("list_min", &[AnyList], |call| extreme(call, Ordering::Less));
    registry.generic("list_max", &[AnyList], |call| extreme(call, Ordering::Greater));
    registry.generic("list_count", &[AnyList], |call| {
        count(call, |lists, row| lists.present(row).count())
    });
}

fn sort(call: Call) -> Result<Expr> {
    let choice = |at: usize, [no, yes]: [&str; 2]| {
        if !call.has_value(at) {
            return Ok(false);
        }
        match call.constant(at)?.as_text().map(str::to_uppercase) {
            Some(word) if word == no || word == yes => Ok(word == yes),
            _ => Err(Error::invalid(
                "the order of list_sort is unknown",
                format!("give '{no}' or '{yes}'"),
            )),
        }
    };
    let (descending, nulls_first) =
        (choice(1, ["ASC", "DESC"])?, choice(2, ["NULLS LAST", "NULLS FIRST"])?);
    rearrange(call, move |args| {
        let items = Lists::new(&args[0]).array.values().clone();
        let compare = comparator(&items, &items)?;
        Ok(Box::new(move |span, _, picked| {
            let start = picked.len();
            picked.extend(span.map(|at| (0, at)));
            picked[start..].sort_by(|&(_, a), &(_, b)| {
                let reversed =
                    if items.is_null(a) || items.is_null(b) { nulls_first } else { descending };
                if reversed { compare(b, a) } else { compare(a, b) }
            });
        }))
    })
}

/// Casts a list and a value to one type of item.
fn with_item(call: Call) -> Result<Call> {
    let item = build::common_type([&Value::null(item_type(&call.args[0])?).into(), &call.args[1]])?;
    call.cast(1, &item)?.cast(0, &Type::list(item))
}

fn contains(args: &[Datum], rows: usize, _: &Context) -> Result<ArrayRef> {
    let (lists, (wanted, mask)) = (Lists::new(&args[0]), parts(&args[1]));
    // An empty list is known to lack even a NULL.
    let known =
        |row| lists.is_valid(row) && (wanted.is_valid(row & mask) || lists.span(row).is_empty());
    let places = search(args, rows)?.into_iter().enumerate();
    Ok(Arc::new(BooleanArray::from_iter(
        places.map(|(row, at)| known(row).then_some(at.is_some())),
    )))
}

/// The first place of the value in each list. NULL finds NULL.
fn search(args: &[Datum], rows: usize) -> Result<Vec<Option<i32>>> {
    let (lists, (wanted, mask)) = (Lists::new(&args[0]), parts(&args[1]));
    let compare = comparator(lists.array.values(), wanted)?;
    let place = |row| lists.span(row).position(|at| compare(at, row & mask).is_eq());
    Ok((0..rows).map(|row| place(row).map(|at| at as i32 + 1)).collect())
}

/// Whether the first list has `all` of the second's items, or else any. NULL items do not count.
fn overlap(call: Call, all: bool) -> Result<Expr> {
    let call = typed(call)?.0;
    let ty = build::common_type(&call.args)?;
    let kernel: Kernel = Arc::new(move |args, rows, _| {
        let (lists, wanted) = (Lists::new(&args[0]), Lists::new(&args[1]));
        let compare = comparator(lists.array.values(), wanted.array.values())?;
        let found = (0..rows).map(|row| {
            let mut each =
                wanted.present(row).map(|item| lists.span(row).any(|at| compare(at, item).is_eq()));
            if all { each.all(|has| has) } else { each.any(|has| has) }
        });
        Ok(Arc::new(BooleanArray::new(found.collect(), nulls(args, rows))))
    });
    Ok(call.cast_all(&ty)?.strict(Type::Boolean, false, kernel))
}

fn extreme(mut call: Call, wins: Ordering) -> Result<Expr> {
    if matches!(item_type(&call.args[0])?, Type::List(_)) {
        call.args = call.args.into_iter().map(build::as_sorted).collect();
    }
    one_item(call, move |args, rows| {
        let lists = Lists::new(&args[0]);
        let compare = comparator(lists.array.values(), lists.array.values())?;
        let better = |best, at| if compare(at, best) == wins { at } else { best };
        Ok((0..rows).map(|row| lists.present(row).reduce(better)).collect())
    })
}
