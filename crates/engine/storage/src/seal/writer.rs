//! Writes segments: the columns, their shadow columns, and what the footer says of them.

use std::cmp::Ordering;
use std::fs::File;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use planwright_types::{Error, Packing, Result, Type, external, packed};

use super::budget::Budget;
use super::columns::Target;
use super::stage::{Stage, unwritable};
use crate::format::{self, CREATED_BY, HIDDEN, ShadowColumn};
use crate::{checksums, in_utc};

const GROUP_ROWS: usize = 122_880;
/// Enough for a hash of 256 bits in hex, and for such an integer in decimal.
const BOUND_BYTES: usize = 100;

pub struct Writer<'a> {
    stage: &'a Stage,
    budget: Budget,
    pub segments: usize,
    /// Added to the footer of each segment that ends while it is set.
    pub metadata: Vec<KeyValue>,
    types: Vec<Type>,
    schema: SchemaRef,
    shadows: Vec<(ShadowColumn, MinMax)>,
    open: Option<ArrowWriter<File>>,
}

impl<'a> Writer<'a> {
    pub fn new(stage: &'a Stage, budget: Budget) -> Writer<'a> {
        let schema = Arc::new(Schema::empty());
        Writer {
            stage,
            budget,
            segments: 0,
            metadata: Vec::new(),
            types: Vec::new(),
            schema,
            shadows: Vec::new(),
            open: None,
        }
    }

    /// Starts on an input, which gets segments of its own.
    pub fn begin(&mut self, targets: &[Target]) -> Result<()> {
        if let Some(target) = targets.iter().find(|target| target.ty == Type::Interval) {
            let cause =
                format!("the column {} is an INTERVAL, which cannot be sealed", target.name);
            return Err(Error::invalid(cause, "copy the Parquet file into the table's folder"));
        }
        let fields = targets.iter().map(|it| external::export_field(&it.name, &it.ty, &in_utc()));
        let mut fields: Vec<Field> = fields.collect();
        self.shadows.clear();
        for (text, target) in targets.iter().enumerate() {
            let Some(packing) = target.packing else { continue };
            self.shadows.push((
                ShadowColumn { text, packed: fields.len(), packing, bounds: Vec::new() },
                MinMax::Unseen,
            ));
            fields.push(Field::new(format!("{HIDDEN}{}", target.name), DataType::Binary, true));
        }
        self.types = targets.iter().map(|target| target.ty.clone()).collect();
        self.schema = Arc::new(Schema::new(fields));
        Ok(())
    }

    pub fn write(&mut self, arrays: Vec<ArrayRef>) -> Result<()> {
        let exported = arrays
            .iter()
            .zip(&self.types)
            .map(|(array, ty)| external::export(array, ty, &in_utc()));
        let mut columns: Vec<ArrayRef> = exported.collect::<Result<_>>()?;
        for (shadow, min_max) in &mut self.shadows {
            let texts = arrays[shadow.text].as_string();
            columns.push(Arc::new(packed::pack(texts, shadow.packing)));
            if shadow.packing == Packing::Integer {
                min_max.include(texts);
            }
        }
        let batch = RecordBatch::try_new(self.schema.clone(), columns)?;
        let mut writer = self.open.take().map_or_else(|| self.create(), Ok)?;
        writer.write(&batch).map_err(|error| self.failed(error))?;
        if writer.in_progress_rows() >= GROUP_ROWS
            || writer.memory_size() >= self.budget.group_bytes()
        {
            self.end_group(&mut writer)?;
        }
        let is_full =
            writer.flushed_row_groups().len() >= self.budget.segment_groups(batch.num_columns());
        self.open = Some(writer);
        if is_full { self.end(false) } else { Ok(()) }
    }

    /// Ends the segment, if one is begun or `even_if_empty`.
    pub fn end(&mut self, even_if_empty: bool) -> Result<()> {
        let mut writer = match self.open.take() {
            Some(writer) => writer,
            None if even_if_empty => self.create()?,
            None => return Ok(()),
        };
        self.end_group(&mut writer)?;
        let shadows = self.shadows.iter_mut().map(|(shadow, _)| ShadowColumn {
            bounds: std::mem::take(&mut shadow.bounds),
            ..*shadow
        });
        let pairs = format::write(shadows.collect(), writer.flushed_row_groups())?;
        for pair in pairs.into_iter().chain(self.metadata.iter().cloned()) {
            writer.append_key_value_metadata(pair);
        }
        let mut finish = || -> Result<(), ParquetError> {
            let metadata = writer.finish()?;
            checksums::add(writer.inner(), metadata.row_groups())?;
            Ok(writer.inner().sync_all()?)
        };
        finish().map_err(|error| self.failed(error))?;
        self.segments += 1;
        Ok(())
    }

    fn end_group(&mut self, writer: &mut ArrowWriter<File>) -> Result<()> {
        if writer.in_progress_rows() == 0 {
            return Ok(());
        }
        for (shadow, min_max) in &mut self.shadows {
            shadow.bounds.push(match std::mem::replace(min_max, MinMax::Unseen) {
                MinMax::Between(bounds) => Some(bounds),
                MinMax::Unseen | MinMax::Unknown => None,
            });
        }
        writer.flush().map_err(|error| self.failed(error))
    }

    fn create(&self) -> Result<ArrowWriter<File>> {
        let mut properties = WriterProperties::builder()
            .set_created_by(CREATED_BY.into())
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(
                self.budget.has_room_for_dictionaries(self.schema.fields().len()),
            )
            // `write` ends each group itself, to record its bounds.
            .set_max_row_group_row_count(None)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_statistics_truncate_length(Some(BOUND_BYTES))
            .set_offset_index_disabled(true);
        for (shadow, _) in &self.shadows {
            let name = self.schema.field(shadow.packed).name().as_str();
            properties =
                properties.set_column_statistics_enabled(name.into(), EnabledStatistics::None);
        }
        let has_extensions =
            self.schema.flattened_fields().iter().any(|it| it.extension_type_name().is_some());
        let options = ArrowWriterOptions::new().with_properties(properties.build());
        let options = options.with_skip_arrow_metadata(!has_extensions);
        let file = File::create_new(self.stage.segment(self.segments)).map_err(ParquetError::from);
        let writer = file
            .and_then(|file| ArrowWriter::try_new_with_options(file, self.schema.clone(), options));
        writer.map_err(|error| self.failed(error))
    }

    fn failed(&self, error: ParquetError) -> Error {
        unwritable(&self.stage.segment(self.segments), error)
    }
}

/// The least and greatest of a row group's integers.
enum MinMax {
    Unseen,
    Between([String; 2]),
    /// One is very long, or has a plus sign or a leading zero.
    Unknown,
}

impl MinMax {
    fn include(&mut self, integers: &StringArray) {
        for text in integers.iter().flatten() {
            let is_plain = text == "0" || !text.trim_start_matches('-').starts_with(['0', '+']);
            match self {
                _ if !is_plain || text.len() > BOUND_BYTES => *self = MinMax::Unknown,
                MinMax::Unseen => *self = MinMax::Between([text.into(), text.into()]),
                MinMax::Between([least, _]) if order(text, least).is_lt() => text.clone_into(least),
                MinMax::Between([_, greatest]) if order(text, greatest).is_gt() => {
                    text.clone_into(greatest)
                }
                _ => {}
            }
        }
    }
}

fn order(left: &str, right: &str) -> Ordering {
    match (left.starts_with('-'), right.starts_with('-')) {
        (false, false) => (left.len(), left).cmp(&(right.len(), right)),
        (true, true) => (right.len(), right).cmp(&(left.len(), left)),
        (left, right) => right.cmp(&left),
    }
}
