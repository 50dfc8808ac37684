//! The engine's folder: tables of Parquet segments, views, and `planwright.toml`.
//!
//! Internal to planwright. It knows nothing of SQL text or plans.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow::array::RecordBatch;
use planwright_values::table::{ScanColumn, TableInfo};
use planwright_values::{Context, Expr, Result};

/// `Send` and `Sync`. It remembers the footers that it has read, within `cache_bytes`.
pub struct Folder {}

impl Folder {
    pub fn open(_path: &Path, _cache_bytes: usize) -> Result<Folder> {
        todo!()
    }

    /// The tables and views that it has now.
    pub fn names(&self) -> Result<Vec<String>> {
        todo!()
    }

    /// A table has the files that are there now, and keeps to them.
    pub fn find(&self, _name: &str) -> Result<Option<Entry>> {
        todo!()
    }
}

pub enum Entry {
    Table(Arc<Table>),
    View { sql: String, file: String },
}

pub struct Table {
    pub info: Arc<TableInfo>,
}

#[derive(Debug, Clone)]
pub struct ScanRequest {
    pub columns: Vec<ScanColumn>,
    /// Applied in order.
    pub filters: Vec<Expr>,
    /// Positions in `columns` of those that the batches have.
    pub output: Vec<usize>,
    pub prune: bool,
    pub batch_rows: usize,
    pub batch_bytes: usize,
    pub context: Context,
}

/// `Send` and `Sync`. Its parts can be read at the same time; in order, they are the table's rows.
pub struct Scan {}

impl Table {
    pub fn scan(self: &Arc<Table>, _request: ScanRequest) -> Result<Scan> {
        todo!()
    }
}

impl Scan {
    /// The row groups that pruning left.
    pub fn parts(&self) -> usize {
        todo!()
    }

    /// The most memory that reading a part holds at once.
    pub fn bytes_needed(&self, _part: usize) -> usize {
        todo!()
    }

    /// Arrays have the types of `Type::arrow`. A batch may be empty, so that no call takes long.
    pub fn read(self: &Arc<Scan>, _part: usize) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
        todo!()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sealed {
    pub rows: u64,
    pub segments: Vec<PathBuf>,
}

/// Adds the files' rows to a table as new segments: all of them, or none.
pub fn seal(_folder: &Path, _table: &str, _files: &[PathBuf], _cancel: &AtomicBool) -> Result<Sealed> {
    todo!()
}
