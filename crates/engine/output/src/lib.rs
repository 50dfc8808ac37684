//! A query's rows as a table, CSV, JSON, Parquet or a workbook, written as they come.
//!
//! Internal to planwright. No public function is generic, so that the loops over rows are compiled
//! here, with this crate's optimization.

mod parquet;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod warnings;
mod xlsx;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use planwright_base::files::{destination, replace_with};
use planwright_base::problem::Problem;
use planwright_engine::{Error, ErrorKind, Rows};

use self::warnings::Warnings;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Table,
    Csv,
    Json,
    Jsonl,
    Parquet,
    Xlsx,
}

enum WriteError {
    Query(Error),
    Output(io::Error),
    /// This column was begun in Parquet with 38 digits, and a value has 39.
    TooWide(String),
}

impl From<Error> for WriteError {
    fn from(error: Error) -> WriteError {
        WriteError::Query(error)
    }
}

impl From<io::Error> for WriteError {
    fn from(error: io::Error) -> WriteError {
        WriteError::Output(error)
    }
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Format> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "table" | "txt" => Format::Table,
            "csv" => Format::Csv,
            "json" => Format::Json,
            "jsonl" | "ndjson" => Format::Jsonl,
            "parquet" => Format::Parquet,
            "xlsx" => Format::Xlsx,
            _ => return None,
        })
    }

    /// Except for Parquet, the rows must come as text.
    fn write(
        self,
        rows: Rows,
        null: Option<&str>,
        out: &mut (dyn Write + Send),
        warnings: &mut Warnings,
    ) -> Result<(), WriteError> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match self {
            Format::Table => table::write(rows, null.unwrap_or("NULL"), &mut out),
            Format::Csv => text::csv(rows, null.unwrap_or(""), &mut out, &mut warnings.formulas),
            Format::Json | Format::Jsonl => text::json(rows, self == Format::Json, &mut out),
            Format::Parquet => parquet::write(rows, &mut out, &mut warnings.too_wide),
            Format::Xlsx => xlsx::write(rows, &mut out, &mut warnings.kept_as_text),
        }?;
        Ok(out.flush()?)
    }
}

/// Gives warnings of what another program would get wrong in the result.
pub fn to_stream(
    rows: Rows,
    format: Format,
    null: Option<&str>,
    out: &mut (dyn Write + Send),
) -> Result<Vec<Problem>, Error> {
    let mut warnings = Warnings::default();
    format.write(rows, null, out, &mut warnings).or_else(|error| error.outcome("the output"))?;
    Ok(warnings.problems().collect())
}

/// As [`to_stream`], but the file gets the whole result or stays as it was. `run` starts the query,
/// and may be called again.
pub fn to_file(
    run: &dyn Fn() -> Result<Rows, Error>,
    format: Format,
    null: Option<&str>,
    path: &Path,
) -> Result<Vec<Problem>, Error> {
    // As `/dev/stdout` is, even where it leads to a file.
    let is_open_elsewhere = destination(path).is_ok_and(|it| it.starts_with("/proc"));
    let mut warnings = Warnings::default();
    loop {
        let (rows, mut is_draft) = (run()?, false);
        let write = |mut file: &File| {
            is_draft = file.metadata()?.is_file() && !is_open_elsewhere;
            format.write(rows, null, &mut file, &mut warnings)
        };
        match replace_with(path, write) {
            // What has gone into a pipe cannot be taken back.
            Err(WriteError::TooWide(column))
                if is_draft && !warnings.too_wide.contains(&column) =>
            {
                warnings.too_wide.insert(column);
            }
            ended => {
                ended.or_else(|error| error.outcome(&path.display().to_string()))?;
                return Ok(warnings.problems().collect());
            }
        }
    }
}

impl WriteError {
    /// The format cannot hold the result.
    fn unsupported(cause: impl Into<String>, next: &str) -> WriteError {
        Error::new(ErrorKind::Unsupported, cause, next).into()
    }

    fn outcome(self, target: &str) -> Result<(), Error> {
        match self {
            WriteError::Query(error) => Err(error),
            WriteError::TooWide(column) => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "a value of {column} has 39 digits, and the rows before it went out with 38"
                ),
                "write to a file, or cast the column to BIGNUM, which is stored as text",
            )),
            // A reader that has seen enough, such as `head`, is no error.
            WriteError::Output(error) if is_closed_pipe(&error) => Ok(()),
            WriteError::Output(error) => Err(Error::new(
                ErrorKind::Resources,
                format!("cannot write {target}: {error}"),
                "check the path, its permissions and the free space",
            )),
        }
    }
}

/// Parquet's writer wraps the error in one of its own.
fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        || error.source().is_some_and(is_closed_pipe)
}

/// JSON and Parquet need names that differ. As in DuckDB, a second `a` becomes `a_1`.
fn distinct_names(rows: &Rows) -> Vec<String> {
    let mut taken = std::collections::HashSet::new();
    let distinct = |name: &String| {
        let numbered = (1..).map(|n| format!("{name}_{n}"));
        std::iter::once(name.clone()).chain(numbered).find(|it| taken.insert(it.to_lowercase()))
    };
    names(rows).iter().filter_map(distinct).collect()
}

fn names(rows: &Rows) -> Vec<String> {
    rows.schema().fields().iter().map(|field| field.name().clone()).collect()
}

fn is_number(type_name: &str) -> bool {
    let kinds = ["INT", "INTEGER", "BIGNUM", "FLOAT", "DOUBLE", ")"];
    kinds.iter().any(|kind| type_name.ends_with(kind))
}
