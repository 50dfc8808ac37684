//! What planning knows of a table.

use crate::range::Range;
use crate::{Column, Logical, Packing, Result, Type};

#[derive(Debug, PartialEq)]
pub struct TableInfo {
    pub name: String,
    pub rows: u64,
    pub columns: Vec<ColumnInfo>,
}

#[derive(Debug, PartialEq)]
pub struct ColumnInfo {
    pub name: String,
    /// An error if the engine cannot read the column. Only a statement that uses it fails.
    pub ty: Result<Type>,
    /// What a statement sees in place of `ty`, or of its innermost items.
    pub logical: Option<Logical>,
    /// Proven by the statistics of every segment.
    pub range: Range,
    /// An estimate of the distinct values, where the segments give one.
    pub distinct: Option<f64>,
    /// About how much memory a value takes.
    pub bytes: f64,
    /// Set if most rows are stored in this form too, so that reading it is cheap.
    pub packing: Option<Packing>,
}

/// A column that a scan reads. If its type is `Packed`, the scan gives that form of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScanColumn {
    pub column: Column,
    /// Into [`TableInfo::columns`].
    pub index: usize,
}
