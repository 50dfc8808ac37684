//! What `seal` adds to a Parquet footer.

use parquet::file::metadata::{KeyValue, ParquetMetaData, RowGroupMetaData};
use planwright_types::{Error, Packing, Result};
use serde::{Deserialize, Serialize};

use crate::file::ListedFile;
use crate::file_error;

const FORMAT: u64 = 2;
const FIRST_WITH_CHECKSUMS: u64 = 2;
const FORMAT_KEY: &str = "planwright.format";
/// Stored files call a shadow column a twin.
const SHADOWS_KEY: &str = "planwright.twins";
pub const CREATED_BY: &str = concat!("planwright version ", env!("CARGO_PKG_VERSION"));
/// Begins the name of a shadow column. Such a column never shows, whoever wrote the file.
pub const HIDDEN: &str = "__planwright_";

/// A hidden column that holds another one's text in packed form.
#[derive(Serialize, Deserialize)]
pub struct ShadowColumn {
    /// Positions among the file's columns.
    pub text: usize,
    pub packed: usize,
    #[serde(with = "PackingName")]
    pub packing: Packing,
    /// For each row group whose values are all plainly written integers: the minimum and maximum.
    pub bounds: Vec<Option<[String; 2]>>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Packing", rename_all = "lowercase")]
enum PackingName {
    Address,
    Integer,
}

#[derive(Serialize, Deserialize)]
struct ShadowColumns {
    chunks: String,
    #[serde(rename = "twins")]
    shadows: Vec<ShadowColumn>,
}

pub fn require_known(file: &str, format: u64, newest: u64) -> Result<()> {
    if format <= newest {
        return Ok(());
    }
    let cause =
        format!("{file} has format {format}, and this planwright reads up to format {newest}");
    Err(file_error(cause, "upgrade planwright"))
}

pub fn write(shadows: Vec<ShadowColumn>, groups: &[RowGroupMetaData]) -> Result<[KeyValue; 2]> {
    let shadows = serde_json::to_string(&ShadowColumns { chunks: digest(groups), shadows })
        .map_err(Error::internal)?;
    Ok([
        KeyValue::new(FORMAT_KEY.into(), FORMAT.to_string()),
        KeyValue::new(SHADOWS_KEY.into(), shadows),
    ])
}

/// The shadow columns that can be trusted. Another tool may copy the footer's keys while it changes
/// the text, so they count only in a file that we wrote, with every chunk where we put it.
pub fn read(
    file: &ListedFile,
    metadata: &ParquetMetaData,
    has_checksums: bool,
) -> Result<Vec<ShadowColumn>> {
    let Some(format) = value_of(metadata, FORMAT_KEY) else { return Ok(Vec::new()) };
    let format = format.parse().map_err(|_| file.damaged("its format is not a number"))?;
    require_known(&file.name, format, FORMAT)?;
    let is_ours =
        metadata.file_metadata().created_by().is_some_and(|by| by.starts_with("planwright"));
    if is_ours && format >= FIRST_WITH_CHECKSUMS && !has_checksums {
        return Err(file.damaged("its checksums are missing"));
    }
    let shadows = value_of(metadata, SHADOWS_KEY)
        .and_then(|json| serde_json::from_str::<ShadowColumns>(json).ok());
    let trusted =
        |shadows: &ShadowColumns| Ok(is_ours && shadows.chunks == digest(metadata.row_groups()));
    match shadows {
        Some(shadows) if file.decode(|| trusted(&shadows))? => Ok(shadows.shadows),
        _ => Ok(Vec::new()),
    }
}

pub fn value_of<'a>(metadata: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    let pairs = metadata.file_metadata().key_value_metadata()?;
    pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
}

pub fn digest(groups: &[RowGroupMetaData]) -> String {
    let mut bytes = Vec::new();
    for chunk in groups.iter().flat_map(RowGroupMetaData::columns) {
        let (start, length) = chunk.byte_range();
        for number in [start, length, chunk.num_values() as u64, chunk.uncompressed_size() as u64] {
            bytes.extend(number.to_le_bytes());
        }
    }
    blake3::hash(&bytes).to_hex()[..16].to_owned()
}
