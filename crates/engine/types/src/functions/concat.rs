//! Joins texts end to end.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, StringArray, StringBuilder,
};

use super::lists;
use super::registry::Param::{Any, Is, Rest};
use super::registry::{Call, Registry};
use super::rows::{fits, nulls, parts};
use crate::{Context, Datum, Expr, Kernel, Result, Type, Value, build};

pub fn register(registry: &mut Registry) {
    let is_list = |arg: &Expr| matches!(arg.ty, Type::List(_));
    registry.generic("||", &[Any, Any], move |call| {
        if call.args.iter().any(|arg| arg.ty == Type::Null) {
            return Ok(Value::null(Type::Null).into());
        }
        if call.args.iter().any(is_list) {
            return lists::concat(call, true);
        }
        let ty = if call.args.iter().all(|arg| arg.ty == Type::Blob) {
            Type::Blob
        } else {
            Type::Varchar
        };
        Ok(call.cast_all(&ty)?.strict(
            ty,
            false,
            Arc::new(|args, rows, context| concat(args, rows, context, true)),
        ))
    });
    registry.generic("concat", &[Any, Rest], move |call| {
        if call.args.iter().any(is_list) {
            return lists::concat(call, false);
        }
        let kernel: Kernel = Arc::new(|args, rows, context| concat(args, rows, context, false));
        Ok(call.cast_all(&Type::Varchar)?.lenient(Type::Varchar, kernel))
    });
    registry.generic("concat_ws", &[Is(Type::Varchar), Any, Rest], move |mut call| {
        for at in 1..call.args.len() {
            if is_list(&call.args[at]) {
                let texts = build::cast(call.args[at].clone(), &Type::list(Type::Varchar), false)?;
                let args = vec![texts, call.args[0].clone()];
                call.args[at] =
                    lists::join(Call { name: "string_agg", args, context: call.context }, None);
            }
        }
        Ok(call.cast_all(&Type::Varchar)?.lenient(Type::Varchar, Arc::new(concat_with_separator)))
    });
}

/// Of texts, or of blobs. Unless it is `strict`, a NULL counts as empty.
fn concat(args: &[Datum], rows: usize, context: &Context, strict: bool) -> Result<ArrayRef> {
    let as_bytes = |array: &ArrayRef| match array.as_string_opt::<i32>() {
        Some(texts) => BinaryArray::from(texts.clone()),
        None => array.as_binary().clone(),
    };
    let columns: Vec<_> =
        args.iter().map(parts).map(|(array, mask)| (as_bytes(array), mask)).collect();
    let sizes = columns.iter().map(|(array, mask)| {
        let bytes = (array.offsets().last().unwrap_or(&0) - array.offsets()[0]) as usize;
        if *mask == 0 { bytes * rows } else { bytes }
    });
    let bytes = sizes.sum();
    fits(bytes, context)?;
    let nulls = nulls(args, rows).filter(|_| strict);
    let (mut out, mut joined) = (BinaryBuilder::with_capacity(rows, bytes), Vec::new());
    for row in 0..rows {
        joined.clear();
        for (array, mask) in columns.iter().filter(|(array, mask)| array.is_valid(row & mask)) {
            joined.extend_from_slice(array.value(row & mask));
        }
        out.append_option(
            nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(&joined),
        );
    }
    match parts(&args[0]).0.as_string_opt::<i32>() {
        Some(_) => Ok(Arc::new(StringArray::try_from_binary(out.finish())?)),
        None => Ok(Arc::new(out.finish())),
    }
}

fn concat_with_separator(args: &[Datum], rows: usize, context: &Context) -> Result<ArrayRef> {
    let columns: Vec<_> =
        args.iter().map(parts).map(|(array, mask)| (array.as_string::<i32>(), mask)).collect();
    let (mut out, mut joined) = (StringBuilder::with_capacity(rows, 0), String::new());
    for row in 0..rows {
        let mut texts = columns
            .iter()
            .map(|(array, mask)| array.is_valid(row & mask).then(|| array.value(row & mask)));
        let separator = texts.next().flatten();
        joined.clear();
        for (at, text) in texts.flatten().enumerate() {
            joined.extend([separator.filter(|_| at > 0).unwrap_or(""), text]);
            fits(out.values_slice().len() + joined.len(), context)?;
        }
        out.append_option(separator.and(Some(&joined)));
    }
    Ok(Arc::new(out.finish()))
}
