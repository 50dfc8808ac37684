//! `planwright seal`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planwright_engine::{DateOrder, DecimalMark, SealOptions};
use planwright_plan::problem::Problem;
use planwright_report::figures::counted;

use crate::engine;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::terminal;

#[derive(Args)]
pub struct Seal {
    /// CSV, JSON lines or Parquet; may be gzipped
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// The engine's folder; it is created if need be
    #[arg(long, value_name = "DIR")]
    pub db: PathBuf,
    /// The table to create, or to add to
    #[arg(long, value_name = "NAME")]
    pub table: String,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    pub limits: Limits,
}

/// What settles a file that can be read in two ways.
#[derive(Args)]
struct Reading {
    /// Between the fields of CSV: a sign, or the word tab [default: found from the file]
    #[arg(long, value_name = "SIGN", value_parser = delimiter)]
    delimiter: Option<char>,
    /// The lines of CSV above the header [default: found from the file]
    #[arg(long, value_name = "LINES")]
    skip: Option<u64>,
    /// How to read 01/02/2026
    #[arg(long, value_name = "ORDER")]
    dates: Option<Dates>,
    /// The decimal mark of numbers in CSV; the other mark may group thousands
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// Keep a column as it is written; may be repeated
    #[arg(long, value_name = "COLUMN")]
    as_text: Vec<String>,
    /// Seal a line of delimiters alone as a row of NULLs
    #[arg(long)]
    keep_empty_rows: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dates {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, ValueEnum)]
enum Decimal {
    Point,
    Comma,
}

impl Reading {
    fn options(&self) -> SealOptions {
        let mut options = SealOptions::default();
        options.delimiter = self.delimiter;
        options.skip = self.skip;
        options.dates = self.dates.map(|order| match order {
            Dates::DayFirst => DateOrder::DayFirst,
            Dates::MonthFirst => DateOrder::MonthFirst,
        });
        options.decimal = self.decimal.map(|mark| match mark {
            Decimal::Point => DecimalMark::Point,
            Decimal::Comma => DecimalMark::Comma,
        });
        options.as_text = self.as_text.clone();
        options.keep_empty_rows = self.keep_empty_rows;
        options
    }
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | r"\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "give one sign, such as ';', or the word tab"),
    }
}

pub fn seal(arguments: &Seal) -> Result<Exit, Failure> {
    let Seal { files, db, table, reading, limits } = arguments;
    std::fs::create_dir_all(db).map_err(|error| {
        let cause = format!("cannot create {}: {error}", db.display());
        Failure::could_not_run(Problem::new(cause, "name a folder that can be written with --db"))
    })?;
    let (engine, cancel) = engine::open(db, limits)?;
    let sealed = engine.seal_with(table, files, &reading.options(), &cancel)?;
    for warning in &sealed.warnings {
        terminal::note(&format!("warning: {}", terminal::inert(warning)));
    }
    let (rows, segments) =
        (counted(sealed.rows as usize, "row"), counted(sealed.segments.len(), "segment"));
    terminal::print(&format!("Sealed {rows} into {segments} of {}.\n", terminal::inert(table)))?;
    Ok(Exit::Done)
}
