//! The engine's folder: tables of Parquet segments, views, and `planwright.toml`.
//!
//! Internal to planwright. It knows nothing of SQL text or plans.

mod checksums;
mod config;
mod estimate;
mod file;
mod fingerprint;
mod folder;
mod footer;
mod format;
mod layout;
mod listing;
mod logical;
mod merge;
mod pages;
mod partitions;
mod s3;
mod scan;
mod seal;
mod statistics;
mod table;

use planwright_base::problem::Problem;
use planwright_types::cast::cast;
use planwright_types::{Context, Error, ErrorKind, Result, Type, Value};

pub use folder::{Entry, Folder};
pub use scan::{RowGroupReader, RuntimeFilterSlot, Scan, ScanRequest};
pub use seal::{DateOrder, DecimalMark, JsonLayout, Repeated, SealOptions, Sealed, seal_with};
pub use table::Table;

/// For conversions of what is stored, which never depend on a statement's time zone.
fn in_utc() -> Context {
    Context { zone: Default::default(), now: 0, max_bytes: i32::MAX as usize }
}

fn cast_stored(value: &Value, ty: &Type) -> Result<Value> {
    Ok(Value { ty: ty.clone(), array: cast(&value.array, &value.ty, ty, false, &in_utc())? })
}

fn file_error(cause: impl Into<String>, next: impl Into<String>) -> Error {
    Error::new(ErrorKind::File, cause, next)
}

fn invalid(problem: Problem) -> Error {
    Error::invalid(problem.cause, problem.next)
}
