//! Functions of lists. Places count from 1, and negative ones from the end.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Int64Array, ListArray, StringBuilder, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::interleave;
use arrow::datatypes::Field;

use super::call;
use super::registry::Param::{Any, AnyList, Is, Rest};
use super::registry::{Call, Registry};
use super::rows::{Input, Text, fits, nulls, parts, valid_rows};
use super::text::{between, length};
use crate::rows::payload;
use crate::{Context, Datum, Error, Expr, Kernel, Result, Type, Value, build};

pub fn register(registry: &mut Registry) {
    let (text, place) = (Is(Type::Varchar), Is(Type::BigInt));
    registry.generic("list_value list_pack", &[Rest], list_value);
    registry.generic("array_extract list_extract list_element", &[AnyList, place], extract);
    for (name, place) in [("list_first", 1), ("list_last", -1)] {
        registry.generic(name, &[AnyList], move |mut call| {
            call.args.push(Value::bigint(place).into());
            extract(call)
        });
    }
    registry.generic("array_slice list_slice", &[AnyList, Any, Any, Is(Type::BigInt)], slice);
    registry.generic("array_length", &[AnyList, Is(Type::BigInt)], |mut it| {
        if it.has_value(1) && it.constant(1)?.as_i128() != Some(1) {
            return Err(Error::unsupported("array_length of a dimension other than 1"));
        }
        call("array_length", it.args.drain(..1).collect(), &it.context)
    });
    registry.generic("flatten", &[AnyList], flatten);
    registry.generic("array_slice list_slice", &[Any, Any, Any], slice);
    registry.generic("array_length length len", &[AnyList], |call| {
        count(call, |lists, row| lists.span(row).len())
    });
    registry.generic("list_reverse array_reverse", &[AnyList], |call| {
        rearrange(call, |_| {
            Ok(Box::new(|span, _, picked| picked.extend(span.rev().map(|at| (0, at)))))
        })
    });
    registry.generic("list_concat list_cat array_concat array_cat", &[AnyList, Rest], |call| {
        concat(call, false)
    });
    registry.generic("list_append array_append array_push_back", &[AnyList, Any], |call| {
        concat_item(call, 1)
    });
    registry.generic("list_prepend array_prepend", &[Any, AnyList], |call| concat_item(call, 0));
    registry.generic("array_to_string", &[AnyList, text], |mut call| {
        if call.constant(1)?.is_null() {
            call.args[1] = Value::text(",").into();
        }
        Ok(join(call.cast(0, &Type::list(Type::Varchar))?, Some("")))
    });
}

pub fn item_type(list: &Expr) -> Result<Type> {
    match &list.ty {
        Type::List(item) => Ok(Type::clone(item)),
        Type::Null | Type::Unknown(_) => Ok(Type::Null),
        other => Err(Error::invalid(format!("{other} is not a list"), "pass a list")),
    }
}

/// Makes a list of a bare NULL as the first argument, and gives the type of the items.
pub fn typed(call: Call) -> Result<(Call, Type)> {
    let item = item_type(&call.args[0])?;
    Ok((call.cast(0, &Type::list(item.clone()))?, item))
}

pub struct Lists<'a> {
    pub array: &'a ListArray,
    mask: usize,
}

impl Lists<'_> {
    pub fn new(arg: &Datum) -> Lists<'_> {
        let (array, mask) = parts(arg);
        Lists { array: array.as_list(), mask }
    }

    pub fn is_valid(&self, row: usize) -> bool {
        self.array.is_valid(row & self.mask)
    }

    /// Where the row's items that are not NULL lie.
    pub fn present(&self, row: usize) -> impl Iterator<Item = usize> {
        self.span(row).filter(|at| self.array.values().is_valid(*at))
    }

    /// Where the row's items lie. It is empty for NULL.
    pub fn span(&self, row: usize) -> Range<usize> {
        let (row, offsets) = (row & self.mask, self.array.value_offsets());
        if self.array.is_null(row) {
            0..0
        } else {
            offsets[row] as usize..offsets[row + 1] as usize
        }
    }
}

/// A source, and a place in it.
type Picked = Vec<(usize, usize)>;

pub fn pick(sources: &[&dyn Array], picked: &Picked, context: &Context) -> Result<ArrayRef> {
    fits(picked.iter().map(|(source, at)| payload(sources[*source], *at..at + 1)).sum(), context)?;
    Ok(interleave(sources, picked)?)
}

/// Lists of the items that `fill` picks for each row.
fn gather(
    sources: &[&dyn Array],
    rows: usize,
    nulls: Option<NullBuffer>,
    context: &Context,
    fill: &dyn Fn(usize, &mut Picked),
) -> Result<ArrayRef> {
    let (mut picked, mut offsets) = (Picked::new(), vec![0]);
    for row in 0..rows {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            fill(row, &mut picked);
        }
        fits(size_of_val(&picked[..]), context)?;
        offsets.push(picked.len() as i32);
    }
    assemble(pick(sources, &picked, context)?, offsets, nulls)
}

pub fn assemble(items: ArrayRef, offsets: Vec<i32>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, OffsetBuffer::new(offsets.into()), items, nulls)?))
}

fn list_value(call: Call) -> Result<Expr> {
    if call.args.is_empty() {
        let array = assemble(new_null_array(&Type::Null.arrow(), 0), vec![0, 0], None)?;
        return Ok(Value { ty: Type::list(Type::Null), array }.into());
    }
    let item = build::item_type(&call.args)?;
    let kernel: Kernel = Arc::new(|args, rows, context| {
        let sources: Vec<_> = args.iter().map(|arg| parts(arg).0.as_ref()).collect();
        gather(&sources, rows, None, context, &|row, picked| {
            picked.extend(args.iter().map(|arg| row & parts(arg).1).enumerate());
        })
    });
    Ok(call.cast_all(&item)?.lenient(Type::list(item), kernel))
}

/// A strict function that counts some of a list's items.
pub fn count(
    call: Call,
    of_row: impl Fn(&Lists, usize) -> usize + Send + Sync + 'static,
) -> Result<Expr> {
    let kernel: Kernel = Arc::new(move |args, rows, _| {
        let lists = Lists::new(&args[0]);
        let counts = (0..rows).map(|row| of_row(&lists, row) as i64);
        Ok(Arc::new(Int64Array::new(counts.collect(), nulls(args, rows))))
    });
    Ok(typed(call)?.0.strict(Type::BigInt, false, kernel))
}

/// A strict function that gives one of a list's items. `choose` says where each row's lies.
pub fn one_item(
    call: Call,
    choose: impl Fn(&[Datum], usize) -> Result<Vec<Option<usize>>> + Send + Sync + 'static,
) -> Result<Expr> {
    let (call, item) = typed(call)?;
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let picked = choose(args, rows)?.into_iter().map(|at| at.map_or((1, 0), |at| (0, at)));
        let items = Lists::new(&args[0]).array.values();
        pick(&[items, &new_null_array(items.data_type(), 1)], &picked.collect(), context)
    });
    Ok(call.strict(item, false, kernel))
}

fn extract(call: Call) -> Result<Expr> {
    one_item(call, |args, rows| {
        let (lists, places, mut found) =
            (Lists::new(&args[0]), i64::reader(&args[1..]), vec![None; rows]);
        for row in valid_rows(args, rows) {
            let (mut span, place) = (lists.span(row), i64::get(&places, row));
            let skipped = (place.unsigned_abs() as usize).wrapping_sub(1);
            found[row] = if place < 0 { span.nth_back(skipped) } else { span.nth(skipped) };
        }
        Ok(found)
    })
}

fn flatten(call: Call) -> Result<Expr> {
    let (call, list) = typed(call)?;
    if !matches!(list, Type::List(_)) {
        return Err(Error::invalid(
            format!("a list of {list} cannot be flattened"),
            "pass a list of lists",
        ));
    }
    let kernel: Kernel = Arc::new(|args, rows, context| {
        let outer = Lists::new(&args[0]);
        let inner = Lists { array: outer.array.values().as_list(), mask: usize::MAX };
        gather(&[inner.array.values()], rows, nulls(args, rows), context, &|row, picked| {
            picked.extend(outer.span(row).flat_map(|list| inner.span(list)).map(|at| (0, at)));
        })
    });
    Ok(call.strict(list, false, kernel))
}

/// The places from 0 that a slice covers. Both of its ends are included.
fn covered(length: i64, first: i64, last: i64) -> Range<i64> {
    let start = if first < 0 { length + first } else { first - 1 };
    let end = if last < 0 { length + last + 1 } else { last };
    start.clamp(0, length)..end.clamp(0, length)
}

fn slice(mut call: Call) -> Result<Expr> {
    if let Type::Unknown(_) = call.args[0].ty {
        call.args[0] = build::coerce(call.args[0].clone(), &Type::Varchar)?;
    }
    let call = call.cast(1, &Type::BigInt)?.cast(2, &Type::BigInt)?;
    if call.args[0].ty == Type::Varchar {
        return Ok(call.rows::<(Text, i64, i64), Text>(|(text, first, last), _| {
            let places = covered(length(text), first, last);
            between(text, places.start, places.end)
        }));
    }
    let step = if call.args.len() > 3 { call.constant(3)?.as_i128().unwrap_or(1) } else { 1 };
    if step == 0 {
        return Err(Error::invalid("the step of a slice is 0", "give another step"));
    }
    let stride = step.unsigned_abs() as usize;
    rearrange(call, move |args| {
        let ends = <(i64, i64)>::reader(&args[1..]);
        Ok(Box::new(move |span, row, picked| {
            let (first, last) = <(i64, i64)>::get(&ends, row);
            let (first, last) = if step < 0 { (last, first) } else { (first, last) };
            let places =
                covered(span.len() as i64, first, last).map(|at| (0, span.start + at as usize));
            if step < 0 {
                picked.extend(places.rev().step_by(stride))
            } else {
                picked.extend(places.step_by(stride))
            }
        }))
    })
}

/// Picks from the items of one row.
type Choose = Box<dyn Fn(Range<usize>, usize, &mut Picked)>;

/// A strict function that gives a list some of its own items.
pub fn rearrange(
    call: Call,
    prepare: impl Fn(&[Datum]) -> Result<Choose> + Send + Sync + 'static,
) -> Result<Expr> {
    if call.args[0].ty == Type::Null {
        return Ok(Value::null(Type::Null).into());
    }
    let (call, item) = typed(call)?;
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let (lists, choose) = (Lists::new(&args[0]), prepare(args)?);
        let fill = |row, picked: &mut Picked| choose(lists.span(row), row, picked);
        gather(&[lists.array.values()], rows, nulls(args, rows), context, &fill)
    });
    Ok(call.strict(Type::list(item), false, kernel))
}

/// Unless it is `strict`, a NULL counts as an empty list.
pub fn concat(call: Call, strict: bool) -> Result<Expr> {
    call.args.iter().try_for_each(|arg| item_type(arg).map(drop))?;
    let ty = build::common_type(&call.args)?;
    if ty == Type::Null {
        return Ok(Value::null(ty).into());
    }
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let lists: Vec<_> = args.iter().map(Lists::new).collect();
        let sources: Vec<_> = lists.iter().map(|it| it.array.values().as_ref()).collect();
        gather(&sources, rows, nulls(args, rows).filter(|_| strict), context, &|row, picked| {
            for (source, list) in lists.iter().enumerate() {
                picked.extend(list.span(row).map(|at| (source, at)));
            }
        })
    });
    let call = call.cast_all(&ty)?;
    Ok(if strict { call.strict(ty, false, kernel) } else { call.lenient(ty, kernel) })
}

fn concat_item(mut call: Call, at: usize) -> Result<Expr> {
    let item = list_value(Call { name: "list_value", args: vec![call.args.remove(at)], ..call })?;
    call.args.insert(at, item);
    concat(Call { name: "list_concat", ..call }, false)
}

/// Joins a list of texts with a separator. A list of nothing but NULLs gives NULL.
pub fn join(call: Call, if_empty: Option<&'static str>) -> Expr {
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let (lists, separators) = (Lists::new(&args[0]), Text::reader(&args[1..]));
        let (items, mut out, mut joined) =
            (lists.array.values().as_string::<i32>(), StringBuilder::new(), String::new());
        for row in 0..rows {
            let mut texts = lists.present(row).map(|at| items.value(at));
            let empty = lists.is_valid(row) && lists.span(row).is_empty();
            let first = texts.next().filter(|_| separators.0.is_valid(row & separators.1));
            first.unwrap_or("").clone_into(&mut joined);
            for text in texts {
                joined.extend([Text::get(&separators, row), text]);
                fits(out.values_slice().len() + joined.len(), context)?;
            }
            out.append_option(if empty { if_empty } else { first.and(Some(&joined)) });
        }
        Ok(Arc::new(out.finish()))
    });
    call.lenient(Type::Varchar, kernel)
}
