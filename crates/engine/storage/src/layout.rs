//! A file's columns, typed as DuckDB types them, and how each is decoded.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, IntervalMonthDayNanoArray, StringArray};
use arrow::datatypes::{DataType, Field, Fields, IntervalMonthDayNano, TimeUnit};
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels,
    parquet_to_arrow_schema,
};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type as Node, TypePtr};
use planwright_types::{Error, Logical, Result, Type, external};

use crate::format::{HIDDEN, value_of};
use crate::logical;

pub struct Layout {
    pub columns: Vec<StoredColumn>,
    schema: TypePtr,
    arrow_schema: Option<String>,
    geometries: Vec<String>,
}

/// What becomes of a decimal of more than 38 digits, which DuckDB rounds to a DOUBLE.
#[derive(Clone, Copy)]
pub enum WideDecimals {
    Refused,
    AsText,
}

pub struct StoredColumn {
    pub name: String,
    pub ty: Result<Type>,
    pub logical: Option<Logical>,
    /// Its chunks, among those of a row group.
    pub leaves: Range<usize>,
    /// What `external::import` is given.
    pub field: Field,
    /// Decodes text as views of its pages, so that a dictionary is not yet expanded.
    pub decoder: Option<FieldLevels>,
}

impl Layout {
    pub fn of(metadata: &ParquetMetaData, wide: WideDecimals) -> Result<Layout, ParquetError> {
        let file = metadata.file_metadata();
        let exported = arrow_schema(metadata).and_then(|_| {
            parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata()).ok()
        });
        let nodes = file.schema().get_fields();
        let names = unique_names(nodes.iter().map(|node| node.name()));
        let geometries = logical::geometries(metadata);
        let mut columns: Vec<StoredColumn> = Vec::new();
        for (index, (node, name)) in nodes.iter().zip(names).enumerate() {
            let original = alone(node.clone())?;
            let start = columns.last().map_or(0, |last| last.leaves.end);
            let leaves = start..start + original.num_columns();
            let exported = exported.as_ref().and_then(|schema| schema.fields().get(index));
            let (ty, field, decoder) =
                match describe(&original, exported.map(Arc::as_ref), &geometries, wide) {
                    Ok((ty, field, decoder)) => (Ok(ty), field, Some(decoder)),
                    Err(error) => (Err(error), Field::new(&name, DataType::Binary, true), None),
                };
            let logical =
                original.columns().first().and_then(|it| logical::of(it, field.data_type()));
            columns.push(StoredColumn { name, ty, logical, leaves, field, decoder });
        }
        let schema = file.schema_descr().root_schema_ptr();
        let arrow_schema = arrow_schema(metadata).map(str::to_owned);
        Ok(Layout { columns, schema, arrow_schema, geometries })
    }

    pub fn describes(&self, metadata: &ParquetMetaData) -> bool {
        *self.schema == *metadata.file_metadata().schema()
            && self.arrow_schema.as_deref() == arrow_schema(metadata)
            && self.geometries == logical::geometries(metadata)
    }
}

impl StoredColumn {
    pub fn is_hidden(&self) -> bool {
        self.name.starts_with(HIDDEN)
    }

    /// What the decoder gave, as an array of `ty`.
    pub fn import(&self, decoded: &ArrayRef) -> Result<ArrayRef> {
        let is_ready = |ty: &Type| {
            let is_checked = matches!(ty, Type::Interval | Type::UHugeInt | Type::List(_));
            !is_checked && *decoded.data_type() == ty.arrow()
        };
        if self.field.metadata().is_empty() && self.ty.as_ref().is_ok_and(is_ready) {
            return Ok(decoded.clone());
        }
        if let (Ok(Type::Interval), Some(bytes)) = (&self.ty, decoded.as_fixed_size_binary_opt()) {
            return Ok(Arc::new(
                bytes.iter().map(|it| interval(it?)).collect::<IntervalMonthDayNanoArray>(),
            ));
        }
        if let (Ok(Type::Varchar), DataType::Decimal256(..)) = (&self.ty, decoded.data_type()) {
            let texts = arrow::compute::cast(decoded, &DataType::Utf8)?;
            return Ok(Arc::new(trim_trailing_zeros(texts.as_string())));
        }
        external::import(&arrow::compute::cast(decoded, self.field.data_type())?, &self.field)
    }
}

/// Decimals as text, with `10.50` as `10.5` and `10.00` as `10`.
pub fn trim_trailing_zeros(decimals: &StringArray) -> StringArray {
    let trimmed = decimals.iter().map(|text| match text?.split_once('.') {
        Some(("", fraction)) if fraction.bytes().all(|digit| digit == b'0') => Some("0"),
        Some(_) => Some(text?.trim_end_matches('0').trim_end_matches('.')),
        None => text,
    });
    trimmed.collect()
}

/// Names that differ by more than case: a repeated `a` becomes `a_1`.
pub fn unique_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (mut taken, mut suffixes) = (HashSet::new(), HashMap::new());
    let unique = |name: &str| {
        let suffix: &mut u64 = suffixes.entry(name.to_ascii_lowercase()).or_default();
        let mut candidate = name.to_owned();
        while !taken.insert(candidate.to_ascii_lowercase()) {
            *suffix += 1;
            candidate = format!("{name}_{suffix}");
        }
        candidate
    };
    names.into_iter().map(unique).collect()
}

/// DuckDB ignores Arrow's schema. It is read only where it may name our own extension types.
fn arrow_schema(metadata: &ParquetMetaData) -> Option<&str> {
    let writer = metadata.file_metadata().created_by()?;
    value_of(metadata, ARROW_SCHEMA_META_KEY)
        .filter(|_| writer.starts_with("parquet-rs") || writer.starts_with("planwright"))
}

fn describe(
    original: &SchemaDescriptor,
    exported: Option<&Field>,
    geometries: &[String],
    wide: WideDecimals,
) -> Result<(Type, Field, FieldLevels)> {
    let node = &original.root_schema().get_fields()[0];
    let refuse = |what: &str| {
        Error::unsupported(format!("the Parquet type {what} of column {}", node.name()))
    };
    let undecodable = |error: ParquetError| refuse(&format!("({error})"));
    let [leaf] = original.columns() else { return Err(refuse("STRUCT or MAP")) };
    let is_interval = leaf.converted_type() == ConvertedType::INTERVAL;
    if let Some(name) = logical::unsupported(leaf, geometries) {
        return Err(refuse(name));
    }
    if is_interval && leaf.path().parts().len() + leaf.max_rep_level() as usize > 1 {
        return Err(refuse("INTERVAL[]"));
    }
    let schema = relabel(node).and_then(alone).map_err(undecodable)?;
    let plain = parquet_to_arrow_schema(&schema, None).map_err(undecodable)?;
    let plain = plain.fields().first().ok_or_else(|| refuse("STRUCT"))?;
    let is_ours = |field: &&Field| names_our_type(field);
    let (field, decoded) = match exported.filter(is_ours) {
        Some(field) => (field.clone(), field.clone()),
        None => {
            let field = retype(plain, &|ty| as_duckdb(ty, leaf));
            let decoded = retype(&field, &as_view);
            (field, decoded)
        }
    };
    let ty = match (external::import_type(&field), field.data_type(), wide) {
        _ if is_interval => Type::Interval,
        (Err(_), DataType::Decimal256(..), WideDecimals::AsText) => Type::Varchar,
        (ty, ..) => ty?,
    };
    let hint = Fields::from(vec![decoded]);
    let decoder = parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), Some(&hint));
    Ok((ty, field, decoder.map_err(undecodable)?))
}

fn names_our_type(field: &Field) -> bool {
    field.extension_type_name().is_some_and(|name| name.starts_with("planwright"))
        || matches!(field.data_type(), DataType::List(item) if names_our_type(item))
}

fn alone(node: TypePtr) -> Result<SchemaDescriptor, ParquetError> {
    let root = Node::group_type_builder("schema").with_fields(vec![node]).build()?;
    Ok(SchemaDescriptor::new(Arc::new(root)))
}

/// Arrow's reader drops an interval's months, and checks only what is labelled a string for UTF-8.
fn relabel(node: &TypePtr) -> Result<TypePtr, ParquetError> {
    let info = node.get_basic_info();
    let primitive = |physical| {
        Node::primitive_type_builder(info.name(), physical).with_repetition(info.repetition())
    };
    Ok(Arc::new(match info.converted_type() {
        _ if node.is_group() => Node::GroupType {
            basic_info: info.clone(),
            fields: node.get_fields().iter().map(relabel).collect::<Result<_, _>>()?,
        },
        ConvertedType::INTERVAL => {
            primitive(Physical::FIXED_LEN_BYTE_ARRAY).with_length(12).build()?
        }
        ConvertedType::ENUM | ConvertedType::JSON => {
            primitive(Physical::BYTE_ARRAY).with_converted_type(ConvertedType::UTF8).build()?
        }
        _ => return Ok(node.clone()),
    }))
}

fn retype(field: &Field, change: &dyn Fn(&DataType) -> DataType) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::List(item) => DataType::List(Arc::new(retype(item, change))),
        other => change(other),
    })
}

fn as_duckdb(ty: &DataType, leaf: &ColumnDescriptor) -> DataType {
    match ty {
        _ if leaf.physical_type() == Physical::INT96 => {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        }
        DataType::Timestamp(unit, _) if leaf.logical_type_ref().is_none() => {
            DataType::Timestamp(*unit, None)
        }
        other => other.clone(),
    }
}

fn as_view(ty: &DataType) -> DataType {
    match ty {
        DataType::Utf8 => DataType::Utf8View,
        DataType::Binary => DataType::BinaryView,
        other => other.clone(),
    }
}

fn interval(bytes: &[u8]) -> Option<IntervalMonthDayNano> {
    let &[months, days, milliseconds] = bytes.as_chunks().0 else { return None };
    let microseconds = i64::from(u32::from_le_bytes(milliseconds)) * 1000;
    Some(IntervalMonthDayNano::new(
        i32::from_le_bytes(months),
        i32::from_le_bytes(days),
        microseconds,
    ))
}
