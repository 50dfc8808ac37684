//! `planwright seal`

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use planwright_base::printable;
use planwright_base::problem::Problem;
use planwright_engine::{DateOrder, DecimalMark, JsonLayout, Repeated, SealOptions};
use planwright_report::figures::counted;

use crate::arguments::one_of;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::{engine, terminal};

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
    /// Add a file's rows even if they were sealed before
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    pub limits: Limits,
}

/// What settles a file that can be read in two ways.
#[derive(Args)]
struct Reading {
    /// Of text that is not Unicode, such as windows-1251 or shift_jis
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Between the fields of CSV: a sign, or the word tab [default: found from the file]
    #[arg(long, value_name = "SIGN", value_parser = delimiter)]
    delimiter: Option<char>,
    /// The lines of CSV above the header [default: found from the file]
    #[arg(long, value_name = "LINES")]
    skip: Option<u64>,
    /// Leave out the rows on these lines, such as units or subtotals
    #[arg(long, value_name = "LINE,...", value_delimiter = ',')]
    skip_line: Vec<u64>,
    /// Leave out so many rows at the end, such as totals
    #[arg(long, value_name = "ROWS")]
    skip_last: Option<u64>,
    /// Seal rows that look like totals, notes or the header as data
    #[arg(long)]
    all_data: bool,
    /// What the keys of a JSON object name, in pandas' words
    #[arg(long, value_name = "LAYOUT", value_parser = one_of([
        ("records", JsonLayout::Records, "The cells of one row"),
        ("columns", JsonLayout::Columns, "Whole columns"),
        ("index", JsonLayout::Index, "Whole rows"),
    ]))]
    orient: Option<JsonLayout>,
    /// The key of a JSON object that has the array of rows
    #[arg(long, value_name = "KEY", conflicts_with = "orient")]
    rows_in: Option<String>,
    /// How to read 01/02/2026
    #[arg(long, value_name = "ORDER", value_parser = one_of([
        ("day-first", DateOrder::DayFirst, ""), ("month-first", DateOrder::MonthFirst, ""),
    ]))]
    dates: Option<DateOrder>,
    /// The decimal mark of numbers in CSV and JSON strings; the other mark may group thousands
    #[arg(long, value_name = "MARK", value_parser = one_of([
        ("point", DecimalMark::Point, ""), ("comma", DecimalMark::Comma, ""),
    ]))]
    decimal: Option<DecimalMark>,
    /// Drop this sign from beside numbers, such as '$' or kg; may be repeated
    #[arg(long, value_name = "SIGN", value_parser = NonEmptyStringValueParser::new())]
    unit: Vec<String>,
    /// Read this value as NULL, such as n/a; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Keep a column as it is written; may be repeated
    #[arg(long, value_name = "COLUMN")]
    as_text: Vec<String>,
    /// Seal a line of delimiters alone as a row of NULLs
    #[arg(long)]
    keep_empty_rows: bool,
    /// Give a column of the file its name in the table; may be repeated
    #[arg(long, value_name = "IN_FILE=IN_TABLE", value_parser = rename)]
    rename: Vec<(String, String)>,
    /// Add new columns even where others are missing
    #[arg(long)]
    new_columns: bool,
}

impl Reading {
    fn options(&self) -> SealOptions {
        let mut options = SealOptions::default();
        options.delimiter = self.delimiter;
        options.encoding = self.encoding.clone();
        options.skip = self.skip;
        options.skip_lines = self.skip_line.clone();
        options.skip_last = self.skip_last.unwrap_or(0);
        options.all_data = self.all_data;
        options.json_layout = self.rows_in.clone().map(JsonLayout::Under).or(self.orient.clone());
        options.dates = self.dates;
        options.decimal = self.decimal;
        options.units = self.unit.clone();
        options.nulls = self.null.clone();
        options.renames = self.rename.clone();
        options.new_columns = self.new_columns;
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

fn rename(text: &str) -> Result<(String, String), &'static str> {
    let names = text.rsplit_once('=').filter(|(_, new)| !new.is_empty());
    let (old, new) = names.ok_or("give the name in the file, =, and the name in the table")?;
    Ok((old.to_owned(), new.to_owned()))
}

pub fn run(arguments: &Seal) -> Result<Exit, Failure> {
    let Seal { files, db, table, again, reading, limits } = arguments;
    std::fs::create_dir_all(db).map_err(|error| {
        let cause = format!("cannot create {}: {error}", db.display());
        Failure::could_not_run(Problem::new(cause, "name a folder that can be written with --db"))
    })?;
    let (engine, cancel) = engine::open(db, limits)?;
    let mut options = reading.options();
    options.again = *again;
    // The engine refuses any other zone.
    options.times_are_utc = limits.timezone.is_some();
    let sealed = engine.seal_with(table, files, &options, &cancel)?;
    for Repeated { file, same_as, .. } in &sealed.repeated {
        terminal::line(&format!(
            "warning: {} adds nothing: its rows are already sealed, as {same_as}; --again adds them anyway",
            file.display()
        ));
    }
    sealed.warnings.iter().for_each(|warning| terminal::line(&format!("warning: {warning}")));
    let (rows, segments) =
        (counted(sealed.rows as usize, "row"), counted(sealed.segments.len(), "segment"));
    terminal::print(&format!("Sealed {rows} into {segments} of {}.\n", printable(table)))?;
    Ok(Exit::Done)
}
