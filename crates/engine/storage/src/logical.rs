//! The Parquet types that DuckDB tells apart from the text, bytes or times that hold them.

use arrow::datatypes::{DataType, TimeUnit};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::ColumnDescriptor;
use planwright_types::Logical;

use crate::format::value_of;

/// `decoded` is the Arrow type of the whole column.
pub fn of(leaf: &ColumnDescriptor, decoded: &DataType) -> Option<Logical> {
    match decoded {
        DataType::List(item) => of(leaf, item.data_type()),
        DataType::Timestamp(TimeUnit::Nanosecond, None) => Some(Logical::TimestampNs),
        DataType::Timestamp(TimeUnit::Nanosecond, Some(_)) => Some(Logical::TimestampTzNs),
        DataType::Time64(TimeUnit::Nanosecond) => Some(Logical::TimeNs),
        _ => (leaf.converted_type() == ConvertedType::JSON).then_some(Logical::Json),
    }
}

/// The name of the column's type, if reading it as what holds it would give other values.
pub fn unsupported(leaf: &ColumnDescriptor, geometries: &[String]) -> Option<&'static str> {
    match leaf.logical_type_ref() {
        Some(LogicalType::Uuid) => Some("UUID"),
        Some(LogicalType::Time(time)) if time.is_adjusted_to_u_t_c => Some("TIME WITH TIME ZONE"),
        Some(LogicalType::Geometry { .. }) => Some("GEOMETRY"),
        Some(LogicalType::Geography { .. }) => Some("GEOGRAPHY"),
        _ if geometries.contains(&leaf.path().string()) => Some("GEOMETRY"),
        _ => (leaf.converted_type() == ConvertedType::BSON).then_some("BSON"),
    }
}

/// The columns that GeoParquet's item in the footer declares to be geometries.
pub fn geometries(metadata: &ParquetMetaData) -> Vec<String> {
    let geo = value_of(metadata, "geo").and_then(|json| serde_json::from_str(json).ok());
    let geo: serde_json::Value = geo.unwrap_or_default();
    geo["columns"].as_object().into_iter().flat_map(|columns| columns.keys().cloned()).collect()
}
