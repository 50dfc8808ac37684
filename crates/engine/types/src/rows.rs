//! Builds and reads arrays row by row, for casts and the evaluator.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanBufferBuilder, ListArray, PrimitiveArray,
    StringArray, UInt32Array,
};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Field};

use crate::{Error, Result};

/// The input's NULLs, and the rows that gave no result.
struct Failures<'a> {
    input: &'a dyn Array,
    valid: Option<BooleanBufferBuilder>,
}

impl Failures<'_> {
    #[cold]
    fn add(&mut self, row: usize) {
        let all_valid = || {
            let mut valid = BooleanBufferBuilder::new(self.input.len());
            valid.append_n(self.input.len(), true);
            valid
        };
        self.valid.get_or_insert_with(all_valid).set_bit(row, false);
    }

    fn nulls(self) -> Option<NullBuffer> {
        let failed = self.valid.map(|mut valid| NullBuffer::new(valid.finish()));
        NullBuffer::union(self.input.nulls(), failed.as_ref())
    }
}

/// NULL where the input is, or `value` gives none. It is called for the input's NULL rows too.
pub fn primitives<T: ArrowPrimitiveType>(
    input: &dyn Array,
    mut value: impl FnMut(usize) -> Option<T::Native>,
) -> PrimitiveArray<T> {
    let mut failures = Failures { input, valid: None };
    let values = (0..input.len()).map(|row| {
        value(row).unwrap_or_else(|| {
            failures.add(row);
            T::default_value()
        })
    });
    let values: Vec<_> = values.collect();
    PrimitiveArray::new(values.into(), failures.nulls())
}

/// NULL where the input is, or `write` gives false. It is not called for the input's NULL rows.
pub fn binaries(
    input: &dyn Array,
    max_bytes: usize,
    write: &mut dyn FnMut(usize, &mut Vec<u8>) -> Result<bool>,
) -> Result<BinaryArray> {
    let mut failures = Failures { input, valid: None };
    let (mut bytes, mut offsets) = (Vec::new(), Vec::with_capacity(input.len() + 1));
    offsets.push(0);
    let nulls = input.nulls();
    for row in 0..input.len() {
        let start = bytes.len();
        if nulls.is_none_or(|nulls| nulls.is_valid(row)) && !write(row, &mut bytes)? {
            bytes.truncate(start);
            failures.add(row);
        }
        check_size(bytes.len(), max_bytes)?;
        offsets.push(bytes.len() as i32);
    }
    bytes.shrink_to_fit();
    Ok(BinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), failures.nulls())?)
}

pub fn texts(
    input: &dyn Array,
    max_bytes: usize,
    mut write: impl FnMut(usize, &mut Vec<u8>),
) -> Result<ArrayRef> {
    let written = binaries(input, max_bytes, &mut |row, out| {
        write(row, out);
        Ok(true)
    });
    Ok(Arc::new(StringArray::try_from_binary(written?)?))
}

#[inline]
pub fn check_size(bytes: usize, max_bytes: usize) -> Result<()> {
    if bytes > max_bytes.min(i32::MAX as usize) { Err(Error::too_large(bytes)) } else { Ok(()) }
}

/// The bytes that these rows' texts and list items take.
pub fn payload(array: &dyn Array, rows: Range<usize>) -> usize {
    let span = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match array.data_type() {
        DataType::Utf8 => span(array.as_string::<i32>().value_offsets()).len(),
        DataType::Binary => span(array.as_binary::<i32>().value_offsets()).len(),
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let items = span(list.value_offsets());
            let width = item.data_type().primitive_width().unwrap_or(4);
            items.len() * width + payload(list.values(), items)
        }
        _ => 0,
    }
}

/// The same lists with other items. `change` sees no item that a slice or a NULL hides.
pub fn map_items(
    lists: &ListArray,
    change: &dyn Fn(&ArrayRef) -> Result<ArrayRef>,
) -> Result<ListArray> {
    let bounds = lists.value_offsets();
    let shown =
        |row| if lists.is_valid(row) { bounds[row] as u32..bounds[row + 1] as u32 } else { 0..0 };
    let offsets = OffsetBuffer::<i32>::from_lengths((0..lists.len()).map(|row| shown(row).len()));
    let items = if offsets[lists.len()] as usize == lists.values().len() {
        change(lists.values())?
    } else {
        let shown = UInt32Array::from_iter_values((0..lists.len()).flat_map(shown));
        change(&take(lists.values(), &shown, None)?)?
    };
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(ListArray::try_new(field, offsets, items, lists.nulls().cloned())?)
}

/// Each value of an array as the bytes that hold it.
pub enum Bytes {
    Fixed(Buffer, usize),
    Varying(BinaryArray),
}

impl Bytes {
    /// `None` for booleans and lists.
    pub fn of(array: &dyn Array) -> Option<Bytes> {
        Some(match array.data_type() {
            DataType::Utf8 => Bytes::Varying(array.as_string::<i32>().clone().into()),
            DataType::Binary => Bytes::Varying(array.as_binary().clone()),
            other => {
                let (width, data) = (other.primitive_width()?, array.to_data());
                Bytes::Fixed(data.buffers().first()?.slice(data.offset() * width), width)
            }
        })
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        match self {
            Bytes::Fixed(buffer, width) => &buffer[row * width..][..*width],
            Bytes::Varying(array) => array.value(row),
        }
    }
}
