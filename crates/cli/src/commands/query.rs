//! `planwright query`

use std::path::{Path, PathBuf};

use clap::Args;
use planwright_base::files::lands_in;
use planwright_base::psql;
use planwright_engine::{Parameter, Query};
use planwright_glue::locked_plans::LockedPlans;
use planwright_output::{self as output, Format};
use planwright_store::output_file;

use crate::arguments::one_of;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::{engine, input, terminal};

#[derive(Args)]
pub struct Arguments {
    /// A SELECT, in DuckDB's dialect
    #[arg(required_unless_present = "file", conflicts_with = "file", allow_hyphen_values = true)]
    pub sql: Option<String>,
    /// Read the statement from this file
    #[arg(short, long)]
    pub file: Option<PathBuf>,
    /// The folder with the tables and views
    #[arg(long, value_name = "DIR")]
    pub db: PathBuf,
    /// The value of the next of $1, $2, ...: a number or text, as its place needs; may be repeated
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    pub parameters: Vec<String>,
    /// [default: table, or what the name of --output ends in]
    #[arg(long, value_parser = one_of([
        ("table", Format::Table, ""),
        ("csv", Format::Csv, ""),
        ("json", Format::Json, "An array with an object for each row"),
        ("jsonl", Format::Jsonl, "One object a line"),
        ("parquet", Format::Parquet, "Needs --output"),
        ("xlsx", Format::Xlsx, "A workbook for a spreadsheet; needs --output"),
    ]))]
    pub format: Option<Format>,
    /// What stands for NULL in a table, in CSV and in --param
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Option<String>,
    /// Write the whole result to this file outside --db, or leave it as it was
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Use the plan that this lock has for the statement, while its proof holds
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,
    #[command(flatten)]
    pub workers: engine::Workers,
    /// Print the plan instead of running it
    #[arg(long, conflicts_with = "output")]
    pub explain: bool,
    #[command(flatten)]
    pub limits: Limits,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let format = format(arguments)?;
    arguments.output.iter().try_for_each(|file| check_output(file, arguments))?;
    let sql = match &arguments.file {
        Some(path) => psql::read(&input::text(path)?).sql,
        None => arguments.sql.clone().unwrap_or_default(),
    };
    let (engine, cancel) = engine::open(&arguments.db, &arguments.limits)?;
    let parameter = |text: &String| {
        Some(text.clone())
            .filter(|text| Some(text) != arguments.null.as_ref())
            .map(Parameter::Untyped)
    };
    let mut query =
        arguments.parameters.iter().map(parameter).fold(Query::new(&sql), Query::parameter);
    if let Some(path) = &arguments.lock {
        let steering = LockedPlans::read(path, &engine, &cancel)?.steering(&sql);
        if let Some(why) = &steering.warning {
            terminal::explain("warning", why);
        }
        query = steering.hint.into_iter().fold(query, Query::hint);
    }
    let placed = |error: planwright_engine::Error| match &arguments.file {
        Some(path) => error.at(path.display()),
        None => error,
    };
    if arguments.explain {
        terminal::print(&engine.explain(query).map_err(placed)?)?;
        return Ok(Exit::Done);
    }
    let query = arguments.workers.share(query)?;
    let query = if format == Format::Parquet { query } else { query.as_text() };
    let query = query.cancel_by(cancel);
    let run = || {
        let rows = engine.query(query.clone()).map_err(placed)?;
        rows.warnings().iter().for_each(|warning| terminal::line(&format!("warning: {warning}")));
        Ok(rows)
    };
    let null = arguments.null.as_deref();
    let warnings = match &arguments.output {
        Some(path) => output::to_file(&run, format, null, path),
        None => output::to_stream(run()?, format, null, &mut std::io::stdout()),
    }?;
    warnings.iter().for_each(|warning| terminal::explain("warning", warning));
    Ok(Exit::Done)
}

/// A query changes nothing that it, or a later one, reads.
fn check_output(file: &Path, arguments: &Arguments) -> Result<(), Failure> {
    let refuse = |what: &str, next: &str| {
        let cause = format!("--output {} is {what}", file.display());
        Err(Failure::bad_input(cause, next))
    };
    if lands_in(file, &arguments.db) {
        let next = "name a file outside it; to add the rows to a table, seal that file";
        return refuse("in the folder of --db", next);
    }
    for (option, input) in [("--file", &arguments.file), ("--lock", &arguments.lock)] {
        if input.as_ref().is_some_and(|input| lands_in(file, input)) {
            return refuse(&format!("the file of {option}"), "name another file");
        }
    }
    Ok(output_file::check(file, None)?)
}

fn format(arguments: &Arguments) -> Result<Format, Failure> {
    let bad = Failure::bad_input;
    match (arguments.format, &arguments.output) {
        (Some(Format::Parquet), None) => Err(bad("Parquet needs a file", "add --output FILE")),
        (Some(Format::Xlsx), None) => Err(bad("a workbook needs a file", "add --output FILE")),
        (Some(format), _) => Ok(format),
        (None, None) => Ok(Format::Table),
        (None, Some(path)) => Format::of_file(path).ok_or_else(|| {
            let next = "end it in .csv, .json, .parquet or .xlsx, or add --format";
            bad("the name of --output does not tell its format", next)
        }),
    }
}
