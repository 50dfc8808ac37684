//! Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use planwright_engine::Rows;
use planwright_engine::arrow::array::RecordBatch;
use planwright_engine::arrow::datatypes::{DataType, FieldRef, Schema};

use super::{Stopped, distinct_names};

const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 32 << 20;

pub(super) fn write(rows: Rows, out: &mut (impl Write + Send)) -> Result<(), Stopped> {
    let fields = rows.schema().fields().clone();
    if let Some(field) =
        fields.iter().find(|field| matches!(field.data_type(), DataType::Interval(_)))
    {
        let cause = format!("Parquet cannot hold the interval {} exactly", field.name());
        return Err(Stopped::unfit(cause, "cast it to VARCHAR, or select its epoch()"));
    }
    let renamed = |(field, name): (&FieldRef, String)| field.as_ref().clone().with_name(name);
    let schema = Arc::new(Schema::new(
        fields.iter().zip(distinct_names(&rows)).map(renamed).collect::<Vec<_>>(),
    ));
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_ROWS));
    let mut writer = ArrowWriter::try_new(out, schema.clone(), Some(properties.build()))
        .map_err(io::Error::from)?;
    for batch in rows {
        let batch = RecordBatch::try_new(schema.clone(), batch?.into_parts().1)
            .map_err(io::Error::other)?;
        writer.write(&batch).map_err(io::Error::from)?;
        if writer.memory_size() > GROUP_BYTES {
            writer.flush().map_err(io::Error::from)?;
        }
    }
    Ok(writer.close().map(drop).map_err(io::Error::from)?)
}
