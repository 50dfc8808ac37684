//! Copies chosen rows out of an array.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryArray, RecordBatch, RecordBatchOptions, StringArray,
    UInt32Array, make_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::{ArrowNativeType, DataType, SchemaRef};
use arrow::error::ArrowError;

use crate::{Result, words};

/// Copying one or two of these, whatever a text's length, is quicker than a call that copies just
/// enough.
const BLOCK: usize = 32;

pub fn rows(array: &dyn Array, rows: &[u32]) -> Result<ArrayRef> {
    if matches!(array.data_type(), DataType::Boolean | DataType::List(_)) {
        return take(array, &UInt32Array::from(rows.to_vec()), None);
    }
    let nulls = array.nulls().map(|valid| {
        let is_valid = |at: usize| valid.is_valid(rows[at] as usize);
        NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), is_valid))
    });
    with_nulls(array, rows, nulls.filter(|nulls| nulls.null_count() > 0))
}

/// For a caller that knows which of the rows are NULL. Not for booleans or lists.
pub fn with_nulls(array: &dyn Array, rows: &[u32], nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    fn fixed<T: ArrowNativeType>(array: &dyn Array, rows: &[u32]) -> Buffer {
        let values = words::native::<T>(&array.to_data(), 1);
        let values: &[T] = &values;
        Buffer::from_vec(rows.iter().map(|&row| values[row as usize]).collect())
    }
    let buffer = match (array.data_type(), array.data_type().primitive_width()) {
        (DataType::Utf8, _) => {
            let texts = texts(&array.as_string::<i32>().clone().into(), rows, nulls)?;
            return Ok(Arc::new(StringArray::try_from_binary(texts)?));
        }
        (DataType::Binary, _) => return Ok(Arc::new(texts(array.as_binary(), rows, nulls)?)),
        (DataType::Decimal128(..), _) => fixed::<i128>(array, rows),
        (_, Some(4)) => fixed::<u32>(array, rows),
        (_, Some(8)) => fixed::<u64>(array, rows),
        _ => take(array, &UInt32Array::from(rows.to_vec()), None)?.to_data().buffers()[0].clone(),
    };
    let data = ArrayData::builder(array.data_type().clone()).len(rows.len());
    Ok(make_array(data.add_buffer(buffer).nulls(nulls).build()?))
}

fn texts(array: &BinaryArray, rows: &[u32], nulls: Option<NullBuffer>) -> Result<BinaryArray> {
    let (source, bounds) = (array.value_data(), array.value_offsets());
    let mut total = 0usize;
    let mut offsets = vec![0; rows.len() + 1];
    for (end, &row) in offsets[1..].iter_mut().zip(rows) {
        let length = bounds[row as usize + 1].wrapping_sub(bounds[row as usize]);
        total = total.wrapping_add(length as usize);
        *end = total as i32;
    }
    if i32::try_from(total).is_err() {
        return Err(ArrowError::OffsetOverflowError(total));
    }
    let mut bytes = vec![0; total + BLOCK];
    for ((&start, &end), &row) in offsets.iter().zip(&offsets[1..]).zip(rows) {
        let length = end.wrapping_sub(start) as usize;
        copy(&source[bounds[row as usize] as usize..], &mut bytes[start as usize..], length);
    }
    bytes.truncate(total);
    BinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls)
}

/// For texts that all have `width` bytes, and rows that are not NULL.
pub fn of_one_width(array: &dyn Array, rows: &[u32], width: usize) -> Result<ArrayRef> {
    let source = array.to_data().buffers()[1].clone();
    let (source, total) = (source.as_slice(), rows.len() * width);
    i32::try_from(total).map_err(|_| ArrowError::OffsetOverflowError(total))?;
    let bytes: Vec<u8> = match width {
        1 => rows.iter().map(|&row| source[row as usize]).collect(),
        _ => {
            let mut bytes = vec![0; total];
            for (at, &row) in rows.iter().enumerate() {
                let [from, to] = [row as usize, at].map(|it| it.wrapping_mul(width));
                copy(&source[from..], &mut bytes[to..], width);
            }
            bytes
        }
    };
    let offsets = OffsetBuffer::from_repeated_length(width, rows.len());
    let texts = BinaryArray::try_new(offsets, bytes.into(), None)?;
    Ok(match array.data_type() {
        DataType::Utf8 => Arc::new(StringArray::try_from_binary(texts)?),
        _ => Arc::new(texts),
    })
}

/// Copies `length` bytes, and may overwrite some more.
#[inline(always)]
pub fn copy(from: &[u8], to: &mut [u8], length: usize) {
    if let (..=BLOCK, Some(from), Some(to)) =
        (length, from.first_chunk(), to.first_chunk_mut::<BLOCK>())
    {
        *to = *from;
    } else if let (true, Some(from), Some(to)) =
        (length <= 2 * BLOCK, from.first_chunk(), to.first_chunk_mut::<{ 2 * BLOCK }>())
    {
        *to = *from;
    } else {
        to[..length].copy_from_slice(&from[..length]);
    }
}

/// Appends the first `length` bytes.
#[inline(always)]
pub(crate) fn append(from: &[u8], to: &mut Vec<u8>, length: usize) {
    let end = to.len().wrapping_add(length);
    match from.first_chunk::<BLOCK>() {
        Some(block) if length <= BLOCK => to.extend_from_slice(block),
        _ => to.extend_from_slice(&from[..length]),
    }
    to.truncate(end);
}

/// What a copy of these rows takes.
pub fn bytes(array: &dyn Array, rows: &[u32]) -> usize {
    let length = |offsets: &[i32], row: u32| {
        offsets[row as usize + 1].wrapping_sub(offsets[row as usize]) as usize
    };
    let texts = |offsets| rows.iter().map(|&row| length(offsets, row) + 4).sum();
    match array.data_type() {
        DataType::Utf8 => texts(array.as_string::<i32>().value_offsets()),
        DataType::Binary => texts(array.as_binary::<i32>().value_offsets()),
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let of_row = |&row: &u32| {
                let first = lists.value_offsets()[row as usize] as u32;
                let items = first..first + length(lists.value_offsets(), row) as u32;
                4 + bytes(lists.values(), &items.collect::<Vec<_>>())
            };
            rows.iter().map(of_row).sum()
        }
        fixed => rows.len() * fixed.primitive_width().unwrap_or(1),
    }
}

/// Unlike `RecordBatch::try_new`, this allows no columns at all.
pub fn batch(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), arrays, &options)
}
