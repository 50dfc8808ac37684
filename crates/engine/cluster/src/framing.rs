//! Batches as they travel: with a column that marks a last, empty row.
//!
//! A shard counts as whole only once that row has come, however its stream ends.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use planwright_exec::operator::batch;

pub(crate) fn schema(rows: &Schema) -> SchemaRef {
    let mark = Arc::new(Field::new("is_end", DataType::Boolean, false));
    Arc::new(Schema::new(rows.fields().iter().cloned().chain([mark]).collect::<Vec<_>>()))
}

pub(crate) fn wrap(frames: &SchemaRef, rows: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let marks: ArrayRef = Arc::new(BooleanArray::from(BooleanBuffer::new_unset(rows.num_rows())));
    RecordBatch::try_new(frames.clone(), [rows.columns(), &[marks]].concat())
}

pub(crate) fn end(frames: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let mut arrays: Vec<_> =
        frames.fields().iter().map(|it| new_null_array(it.data_type(), 1)).collect();
    arrays.pop();
    arrays.push(Arc::new(BooleanArray::from(vec![true])));
    RecordBatch::try_new(frames.clone(), arrays)
}

/// `None` for the end.
pub(crate) fn open(
    rows: &SchemaRef,
    frame: RecordBatch,
) -> Result<Option<RecordBatch>, ArrowError> {
    let (_, mut arrays, count) = frame.into_parts();
    if arrays
        .pop()
        .is_some_and(|marks| marks.as_boolean_opt().is_some_and(|it| it.true_count() > 0))
    {
        return Ok(None);
    }
    batch(rows, arrays, count).map(Some)
}
