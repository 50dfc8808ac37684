//! A query's rows as a table, CSV, JSON, Parquet or a workbook, written as they come.

mod caution;
mod parquet;
mod table;
mod text;
mod xlsx;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use clap::ValueEnum;
use planwright_base::problem::Problem;
use planwright_engine::Rows;

use self::caution::Cautions;
use crate::failure::Failure;
use crate::terminal;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    /// An array with an object for each row
    Json,
    /// One object a line
    Jsonl,
    /// Needs --output
    Parquet,
    /// A workbook for a spreadsheet; needs --output
    Xlsx,
}

enum Stopped {
    Query(planwright_engine::Error),
    Output(io::Error),
    /// This column was begun in Parquet with 38 digits, and a value has 39.
    TooWide(String),
}

impl From<planwright_engine::Error> for Stopped {
    fn from(error: planwright_engine::Error) -> Stopped {
        Stopped::Query(error)
    }
}

impl From<io::Error> for Stopped {
    fn from(error: io::Error) -> Stopped {
        Stopped::Output(error)
    }
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "ndjson" => Some(Format::Jsonl),
            "txt" => Some(Format::Table),
            extension => Format::from_str(extension, true).ok(),
        }
    }

    /// Except for Parquet, the rows must come as text.
    fn write(
        self,
        rows: Rows,
        null: Option<&str>,
        out: impl Write + Send,
        cautions: &mut Cautions,
    ) -> Result<(), Stopped> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match self {
            Format::Table => table::write(rows, null.unwrap_or("NULL"), &mut out),
            Format::Csv => text::csv(rows, null.unwrap_or(""), &mut out, &mut cautions.formulas),
            Format::Json | Format::Jsonl => text::json(rows, self == Format::Json, &mut out),
            Format::Parquet => parquet::write(rows, &mut out, &mut cautions.too_wide),
            Format::Xlsx => xlsx::write(rows, &mut out, &mut cautions.kept_as_text),
        }?;
        Ok(out.flush()?)
    }
}

pub fn to_stdout(rows: Rows, format: Format, null: Option<&str>) -> Result<(), Failure> {
    deliver("the output", |cautions| format.write(rows, null, io::stdout(), cautions))
}

/// The file gets the whole result, or stays as it was. `run` gives the rows, anew each time.
pub fn to_file(
    run: impl Fn() -> Result<Rows, planwright_engine::Error>,
    format: Format,
    null: Option<&str>,
    path: &Path,
) -> Result<(), Failure> {
    // As `/dev/stdout` is, even where it leads to a file.
    let is_open_elsewhere =
        planwright_base::files::destination(path).is_ok_and(|it| it.starts_with("/proc"));
    deliver(&path.display().to_string(), |cautions| {
        loop {
            let (rows, mut is_draft) = (run()?, false);
            let write = |file: &File| {
                is_draft = file.metadata()?.is_file() && !is_open_elsewhere;
                format.write(rows, null, file, cautions)
            };
            match planwright_base::files::replace_with(path, write) {
                // What has gone into a pipe cannot be taken back.
                Err(Stopped::TooWide(column))
                    if is_draft && !cautions.too_wide.contains(&column) =>
                {
                    cautions.too_wide.insert(column);
                }
                ended => return ended,
            }
        }
    })
}

fn deliver(
    target: &str,
    write: impl FnOnce(&mut Cautions) -> Result<(), Stopped>,
) -> Result<(), Failure> {
    let mut cautions = Cautions::default();
    write(&mut cautions).or_else(|stopped| stopped.outcome(target))?;
    for Problem { cause, next } in cautions.problems() {
        terminal::note(&terminal::advice("warning", &cause, &next));
    }
    Ok(())
}

impl Stopped {
    /// The format cannot hold the result.
    fn unfit(cause: impl Into<String>, next: &str) -> Stopped {
        planwright_engine::Error::new(planwright_engine::ErrorKind::Unsupported, cause, next).into()
    }

    fn outcome(self, target: &str) -> Result<(), Failure> {
        match self {
            Stopped::Query(error) => Err(error.into()),
            Stopped::TooWide(column) => Stopped::unfit(
                format!(
                    "a value of {column} has 39 digits, and the rows before it went out with 38"
                ),
                "write to a file, or cast the column to BIGNUM, which is stored as text",
            )
            .outcome(target),
            // A reader that has seen enough, such as `head`, is no error.
            Stopped::Output(error) if is_closed_pipe(&error) => Ok(()),
            Stopped::Output(error) => Err(Failure::could_not_run(Problem::new(
                format!("cannot write {target}: {error}"),
                "check the path, its permissions and the free space",
            ))),
        }
    }
}

/// Parquet's writer wraps the error in one of its own.
fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe)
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
