//! Turns a function of one row into a kernel.
//!
//! The Rust types name the SQL types. `Option` in a result allows NULL, and `Result` marks the
//! function as one that can fail. There is one loop for each signature, not for each function.

use std::fmt::{Display, Write};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, BooleanBuilder, ListBuilder,
    PrimitiveBuilder, StringArray, StringBuilder,
};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int32Type, Int64Type,
    IntervalMonthDayNano, IntervalMonthDayNanoType, Time64MicrosecondType,
    TimestampMicrosecondType,
};

use crate::{Context, Datum, Kernel, Result, Type};

pub struct Text;
pub struct Blob;
pub struct Date;
pub struct Time;
pub struct Timestamp;
pub struct TimestampTz;
/// Its `nanoseconds` are microseconds.
pub type Interval = IntervalMonthDayNano;
/// A list of texts.
pub struct Texts;

/// The context, and buffers for one row's result. They are empty when a row starts.
pub struct Row {
    pub context: Context,
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Row {
    pub fn collect(&mut self, chars: impl Iterator<Item = char>) -> &str {
        self.text.extend(chars);
        &self.text
    }

    pub fn show(&mut self, value: impl Display) -> &str {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{value}");
        &self.text
    }
}

/// An error if a result of this size passes the budget, or what Arrow's offsets can address.
pub fn fits(bytes: usize, context: &Context) -> Result<()> {
    crate::rows::check_size(bytes, context.max_bytes)
}

/// The array, and a mask that turns a row's number into its place there.
pub fn parts(arg: &Datum) -> (&ArrayRef, usize) {
    match arg {
        Datum::Array(array) => (array, usize::MAX),
        Datum::Scalar(array) => (array, 0),
    }
}

/// The rows in which some argument is NULL.
pub fn nulls(args: &[Datum], rows: usize) -> Option<NullBuffer> {
    args.iter().fold(None, |so_far, arg| match arg {
        Datum::Array(array) => NullBuffer::union(so_far.as_ref(), array.nulls()),
        Datum::Scalar(array) if array.is_null(0) => Some(NullBuffer::new_null(rows)),
        Datum::Scalar(_) => so_far,
    })
}

pub fn valid_rows(args: &[Datum], rows: usize) -> impl Iterator<Item = usize> {
    let nulls = nulls(args, rows);
    (0..rows).filter(move |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)))
}

/// One argument, or a tuple of them.
pub trait Input: 'static {
    type Item<'a>;
    type Reader;
    fn types() -> Vec<Type>;
    fn reader(args: &[Datum]) -> Self::Reader;
    fn get(reader: &Self::Reader, row: usize) -> Self::Item<'_>;
}

pub trait Output: 'static {
    type Item<'a>;
    type Builder;
    const CAN_FAIL: bool = false;
    fn ty() -> Type;
    fn builder(rows: usize) -> Self::Builder;
    fn push(
        builder: &mut Self::Builder,
        item: Option<Self::Item<'_>>,
        context: &Context,
    ) -> Result<()>;
    fn finish(builder: Self::Builder) -> ArrayRef;
}

type Each<A, R> =
    dyn for<'a> Fn(<A as Input>::Item<'a>, &'a mut Row) -> <R as Output>::Item<'a> + Send + Sync;

/// `each` is not called for a row in which an argument is NULL, and may leave out the last arguments.
pub fn kernel<A: Input, R: Output>(
    each: impl for<'a> Fn(A::Item<'a>, &'a mut Row) -> R::Item<'a> + Send + Sync + 'static,
) -> Kernel {
    shared_loop::<A, R>(Box::new(each))
}

/// Takes its two arguments in the other order.
pub fn swapped(kernel: Kernel) -> Kernel {
    Arc::new(move |args, rows, context| kernel(&[args[1].clone(), args[0].clone()], rows, context))
}

fn shared_loop<A: Input, R: Output>(each: Box<Each<A, R>>) -> Kernel {
    Arc::new(move |args, rows, context| {
        let (reader, nulls, mut builder) = (A::reader(args), nulls(args, rows), R::builder(rows));
        let mut buffer = Row { context: *context, text: String::new(), bytes: Vec::new() };
        for row in 0..rows {
            buffer.text.clear();
            buffer.bytes.clear();
            let valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            let item = if valid { Some(each(A::get(&reader, row), &mut buffer)) } else { None };
            R::push(&mut builder, item, context)?;
        }
        Ok(R::finish(builder))
    })
}

macro_rules! primitives {
    ($($marker:ty, $item:ty, $arrow:ty, $ty:ident;)*) => {$(
        impl Input for $marker {
            type Item<'a> = $item;
            type Reader = (ScalarBuffer<$item>, usize);
            fn types() -> Vec<Type> {
                vec![Type::$ty]
            }
            fn reader(args: &[Datum]) -> Self::Reader {
                let (array, mask) = parts(&args[0]);
                (array.as_primitive::<$arrow>().values().clone(), mask)
            }
            fn get((values, mask): &Self::Reader, row: usize) -> $item {
                values[row & mask]
            }
        }

        impl Output for $marker {
            type Item<'a> = $item;
            type Builder = PrimitiveBuilder<$arrow>;
            fn ty() -> Type {
                Type::$ty
            }
            fn builder(rows: usize) -> Self::Builder {
                PrimitiveBuilder::with_capacity(rows).with_data_type(Type::$ty.arrow())
            }
            fn push(builder: &mut Self::Builder, item: Option<$item>, _: &Context) -> Result<()> {
                builder.append_option(item);
                Ok(())
            }
            fn finish(mut builder: Self::Builder) -> ArrayRef {
                Arc::new(builder.finish())
            }
        }
    )*};
}

primitives! {
    i8, i8, Int8Type, TinyInt;
    i32, i32, Int32Type, Integer;
    i64, i64, Int64Type, BigInt;
    i128, i128, Decimal128Type, HugeInt;
    f32, f32, Float32Type, Float;
    f64, f64, Float64Type, Double;
    Date, i32, Date32Type, Date;
    Time, i64, Time64MicrosecondType, Time;
    Timestamp, i64, TimestampMicrosecondType, Timestamp;
    TimestampTz, i64, TimestampMicrosecondType, TimestampTz;
    Interval, Interval, IntervalMonthDayNanoType, Interval;
}

macro_rules! byte_strings {
    ($($marker:ty, $item:ty, $array:ty, $builder:ty, $ty:ident;)*) => {$(
        impl Input for $marker {
            type Item<'a> = &'a $item;
            type Reader = ($array, usize);
            fn types() -> Vec<Type> {
                vec![Type::$ty]
            }
            fn reader(args: &[Datum]) -> Self::Reader {
                let (array, mask) = parts(&args[0]);
                (<$array>::clone(array.as_bytes()), mask)
            }
            fn get((values, mask): &Self::Reader, row: usize) -> &$item {
                values.value(row & mask)
            }
        }

        impl Output for $marker {
            type Item<'a> = &'a $item;
            type Builder = $builder;
            fn ty() -> Type {
                Type::$ty
            }
            fn builder(rows: usize) -> $builder {
                <$builder>::with_capacity(rows, 0)
            }
            fn push(builder: &mut $builder, item: Option<&$item>, context: &Context) -> Result<()> {
                fits(builder.values_slice().len() + item.map_or(0, |item| item.len()), context)?;
                builder.append_option(item);
                Ok(())
            }
            fn finish(mut builder: $builder) -> ArrayRef {
                let mut array = builder.finish();
                array.shrink_to_fit();
                Arc::new(array)
            }
        }
    )*};
}

byte_strings! {
    Text, str, StringArray, StringBuilder, Varchar;
    Blob, [u8], BinaryArray, BinaryBuilder, Blob;
}

macro_rules! tuples {
    ($($($part:ident $at:tt),*;)*) => {$(
        impl<$($part: Input),*> Input for ($($part),*) {
            type Item<'a> = ($($part::Item<'a>),*);
            type Reader = ($($part::Reader),*);
            fn types() -> Vec<Type> {
                [$($part::types()),*].concat()
            }
            fn reader(args: &[Datum]) -> Self::Reader {
                ($($part::reader(&args[$at..])),*)
            }
            fn get(reader: &Self::Reader, row: usize) -> Self::Item<'_> {
                ($($part::get(&reader.$at, row)),*)
            }
        }
    )*};
}

tuples! {
    A 0, B 1;
    A 0, B 1, C 2;
    A 0, B 1, C 2, D 3;
    A 0, B 1, C 2, D 3, E 4, F 5;
}

impl Output for bool {
    type Item<'a> = bool;
    type Builder = BooleanBuilder;
    fn ty() -> Type {
        Type::Boolean
    }
    fn builder(rows: usize) -> BooleanBuilder {
        BooleanBuilder::with_capacity(rows)
    }
    fn push(builder: &mut BooleanBuilder, item: Option<bool>, _: &Context) -> Result<()> {
        builder.append_option(item);
        Ok(())
    }
    fn finish(mut builder: BooleanBuilder) -> ArrayRef {
        Arc::new(builder.finish())
    }
}

impl Output for Texts {
    type Item<'a> = Box<dyn Iterator<Item = Option<&'a str>> + 'a>;
    type Builder = (ListBuilder<StringBuilder>, usize);
    fn ty() -> Type {
        Type::list(Type::Varchar)
    }
    fn builder(rows: usize) -> Self::Builder {
        (ListBuilder::with_capacity(StringBuilder::new(), rows), 0)
    }
    fn push(
        (lists, bytes): &mut Self::Builder,
        item: Option<Self::Item<'_>>,
        context: &Context,
    ) -> Result<()> {
        let valid = item.is_some();
        for text in item.into_iter().flatten() {
            *bytes += size_of::<i32>() + text.map_or(0, str::len);
            fits(*bytes, context)?;
            lists.values().append_option(text);
        }
        lists.append(valid);
        Ok(())
    }
    fn finish((mut lists, _): Self::Builder) -> ArrayRef {
        Arc::new(lists.finish())
    }
}

macro_rules! wrappers {
    ($($wrapper:ident, $can_fail:expr, |$item:ident| $unwrap:expr;)*) => {$(
        impl<R: Output> Output for $wrapper<R> {
            type Item<'a> = $wrapper<R::Item<'a>>;
            type Builder = R::Builder;
            const CAN_FAIL: bool = $can_fail;
            fn ty() -> Type {
                R::ty()
            }
            fn builder(rows: usize) -> R::Builder {
                R::builder(rows)
            }
            fn push(builder: &mut R::Builder, $item: Option<Self::Item<'_>>, context: &Context) -> Result<()> {
                R::push(builder, $unwrap, context)
            }
            fn finish(builder: R::Builder) -> ArrayRef {
                R::finish(builder)
            }
        }
    )*};
}

wrappers! {
    Option, R::CAN_FAIL, |item| item.flatten();
    Result, true, |item| item.transpose()?;
}
