//! How much memory values take.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use datafusion_physical_plan::spill::get_record_batch_memory_size;

/// Of the rows that the array shows, though it may be a slice of a larger one.
pub(crate) fn bytes_in(array: &ArrayRef) -> usize {
    match array.data_type().primitive_width() {
        Some(width) => array.len() * width,
        None => {
            let data = array.to_data();
            data.get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
        }
    }
}

/// What a batch takes besides its values.
pub(crate) fn overhead(batch: &RecordBatch) -> usize {
    256 * (1 + batch.num_columns())
}

/// What keeping the batch takes: all of its buffers, even if it shows only a slice of them.
pub(crate) fn held_bytes(batch: &RecordBatch) -> usize {
    get_record_batch_memory_size(batch) + overhead(batch)
}

pub(crate) fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(bytes_in).sum()
}

pub(crate) fn widest_value(array: &ArrayRef) -> usize {
    let longest = |offsets: &[i32]| {
        offsets.windows(2).map(|ends| (ends[1] - ends[0]) as usize).max().unwrap_or(0)
    };
    match array.data_type() {
        DataType::Utf8 => size_of::<i32>() + longest(array.as_string::<i32>().offsets()),
        DataType::Binary => size_of::<i32>() + longest(array.as_binary::<i32>().offsets()),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            let items = longest(list.offsets()).saturating_mul(widest_value(list.values()));
            size_of::<i32>() + items.min(bytes_in(list.values()))
        }
        fixed => fixed.primitive_width().unwrap_or(1),
    }
}
