//! Values of a fixed width as 64-bit words, and back.

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BooleanArray, make_array};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};

use crate::Result;

/// How many words a value takes. `None` if its width varies.
pub fn count(ty: &DataType) -> Option<usize> {
    if *ty == DataType::Boolean { Some(1) } else { Some(ty.primitive_width()?.div_ceil(8)) }
}

pub fn native<T: ArrowNativeType>(data: &ArrayData, each: usize) -> ScalarBuffer<T> {
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset() * each, data.len() * each)
}

/// For a type of one word. An integer's word is the same whatever its type.
pub fn single(array: &dyn Array) -> ScalarBuffer<u64> {
    fn widened<T: ArrowNativeType + Into<i64>>(data: &ArrayData) -> ScalarBuffer<u64> {
        native::<T>(data, 1).iter().map(|&value| value.into() as u64).collect()
    }
    let data = array.to_data();
    match (array.data_type().primitive_width(), array.data_type().is_unsigned_integer()) {
        (None, _) => array.as_boolean().values().iter().map(u64::from).collect(),
        (Some(1), false) => widened::<i8>(&data),
        (Some(1), true) => widened::<u8>(&data),
        (Some(2), false) => widened::<i16>(&data),
        (Some(2), true) => widened::<u16>(&data),
        (Some(4), false) => widened::<i32>(&data),
        (Some(4), true) => widened::<u32>(&data),
        _ => native(&data, 1),
    }
}

/// The first word of each value, then the second, and so on.
pub fn split(array: &dyn Array, count: usize) -> Vec<ScalarBuffer<u64>> {
    if count == 1 {
        return vec![single(array)];
    }
    let all = native::<u64>(&array.to_data(), count);
    (0..count).map(|word| all.chunks_exact(count).map(|value| value[word]).collect()).collect()
}

/// `words` has each value's words together.
pub fn join(words: Vec<u64>, ty: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let Some(width) = ty.primitive_width() else {
        let values = words.iter().map(|&word| word != 0).collect();
        return Ok(std::sync::Arc::new(BooleanArray::new(values, nulls)));
    };
    let rows = words.len() / width.div_ceil(8);
    let buffer = match width {
        1 => Buffer::from_vec(words.iter().map(|&word| word as u8).collect()),
        2 => Buffer::from_vec(words.iter().map(|&word| word as u16).collect()),
        4 => Buffer::from_vec(words.iter().map(|&word| word as u32).collect()),
        _ => Buffer::from_vec(words),
    };
    let data = ArrayData::builder(ty.clone()).len(rows).add_buffer(buffer).nulls(nulls);
    Ok(make_array(data.align_buffers(true).build()?))
}
