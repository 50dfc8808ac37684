//! Parquet.
//!
//! HUGEINT and UHUGEINT, such as a sum of integers, may have 39 digits, and DuckDB rounds so wide a
//! decimal to a DOUBLE. So they are stored with 38 where they fit. The Arrow schema in the footer
//! keeps their own type, for the engine.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use planwright_engine::Rows;
use planwright_engine::arrow::array::{ArrayRef, RecordBatch};
use planwright_engine::arrow::compute::{CastOptions, cast_with_options};
use planwright_engine::arrow::datatypes::{DataType, Field, FieldRef, Schema};

use super::{WriteError, distinct_names};

const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 32 << 20;

pub(super) fn write(
    mut rows: Rows,
    out: &mut (impl Write + Send),
    too_wide: &mut BTreeSet<String>,
) -> Result<(), WriteError> {
    let fields = rows.schema().fields().clone();
    if let Some(field) =
        fields.iter().find(|field| matches!(field.data_type(), DataType::Interval(_)))
    {
        let cause = format!("Parquet cannot hold the interval {} exactly", field.name());
        return Err(WriteError::unsupported(cause, "cast it to VARCHAR, or select its epoch()"));
    }
    let renamed = |(field, name): (&FieldRef, String)| field.as_ref().clone().with_name(name);
    let schema =
        Schema::new(fields.iter().zip(distinct_names(&rows)).map(renamed).collect::<Vec<_>>());
    // A column's type is settled before its first row is written. Where the first batch misleads,
    // the caller begins again with the longer `too_wide`.
    let first = rows.next().transpose()?;
    let mut stored = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        let narrow = narrowed(field);
        if first.as_ref().is_some_and(|batch| convert(batch.column(index), &narrow).is_none()) {
            too_wide.insert(field.name().clone());
        }
        stored.push(if too_wide.contains(field.name()) { field.as_ref().clone() } else { narrow });
    }
    let stored = Arc::new(Schema::new(stored));
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .build();
    add_encoded_arrow_schema_to_metadata(&schema, &mut properties);
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer =
        ArrowWriter::try_new_with_options(out, stored.clone(), options).map_err(io::Error::from)?;
    for batch in first.map(Ok).into_iter().chain(rows) {
        let columns = batch?.into_parts().1.into_iter().zip(stored.fields());
        let columns = columns.map(|(array, field)| {
            convert(&array, field).ok_or_else(|| WriteError::TooWide(field.name().clone()))
        });
        let batch = RecordBatch::try_new(stored.clone(), columns.collect::<Result<_, _>>()?)
            .map_err(io::Error::other)?;
        writer.write(&batch).map_err(io::Error::from)?;
        if writer.memory_size() > GROUP_BYTES {
            writer.flush().map_err(io::Error::from)?;
        }
    }
    Ok(writer.close().map(drop).map_err(io::Error::from)?)
}

fn narrowed(field: &Field) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Decimal256(..) => DataType::Decimal128(38, 0),
        DataType::List(item) => DataType::List(Arc::new(narrowed(item))),
        other => other.clone(),
    })
}

fn convert(array: &ArrayRef, field: &Field) -> Option<ArrayRef> {
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, field.data_type(), &strictly).ok()
}
