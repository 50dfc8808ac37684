//! `planwright generate`

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use indicatif::ProgressBar;
use planwright_agent::workloads::{self, GenerateError, GenerateOptions, Generated, sql_folder};
use planwright_model::traffic::CAPTURED;
use serde_json::json;

use crate::arguments::{count_up_to, duration, path};
use crate::database::DatabaseOptions;
use crate::failure::{Exit, Failure};
use crate::terminal;

#[derive(Args)]
pub struct Generate {
    /// The folder to write, one file a statement; they hold values from the tables
    #[arg(long, value_name = "DIR", value_parser = path)]
    out: PathBuf,
    /// How many statements
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = count_up_to(100_000))]
    count: usize,
    /// A statement has one table more than it has joins
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count_up_to(30))]
    min_joins: usize,
    /// [default: 4, or --min-joins if that is more]
    #[arg(long, value_name = "N", value_parser = count_up_to(30))]
    max_joins: Option<usize>,
    /// Draw from these tables alone
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,
    /// A key that is neither declared nor clear from its name; may be repeated
    #[arg(long = "key", value_name = "A.X=B.Y")]
    keys: Vec<String>,
    /// Leave out a statement that is quicker than this
    #[arg(long, value_name = "TIME", value_parser = duration)]
    min_time: Option<Duration>,
    /// Leave out a statement that is slower than this
    #[arg(long, default_value = "10s", value_parser = duration)]
    timeout: Duration,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub fn run(arguments: &Generate) -> Result<Exit, Failure> {
    let Generate { out, count, min_joins, seed, .. } = arguments;
    sql_folder::require_unused(out)?;
    let options = GenerateOptions {
        count: *count,
        joins: *min_joins..=arguments.max_joins.unwrap_or(4.max(*min_joins)),
        tables: arguments.tables.clone(),
        keys: arguments.keys.clone(),
        time: arguments.min_time.unwrap_or_default()..=arguments.timeout,
        seed: *seed,
    };
    let (mut database, bar) =
        (arguments.database.open_and_warn()?, ProgressBar::new(*count as u64));
    let progress = &mut |done| bar.set_position(done as u64);
    let generated = workloads::generate(database.backend(), &options, progress);
    bar.finish_and_clear();
    let Generated { statements, shortfall } = generated.map_err(|error| match error {
        GenerateError::BadOptions(problem) => Failure::from(problem),
        GenerateError::Backend(error) => error.into(),
    })?;
    match shortfall {
        Some(problem) if statements.is_empty() => return Err(Failure::could_not_run(problem)),
        Some(problem) => terminal::explain("warning", &problem),
        None => {}
    }
    let width = count.to_string().len().max(4);
    let names = (1..).map(|n| format!("q{n:0width$}"));
    // The mark keeps their literals out of the lock.
    let texts = statements.iter().map(|sql| format!("{CAPTURED}\n{sql}"));
    sql_folder::write(out, names.zip(texts))?;
    let (written, out) = (statements.len(), out.to_string_lossy());
    let text = format!("Wrote {written} statements to {out}.\n");
    terminal::print_results(arguments.json, json!({"statements": written, "out": out}), &text)?;
    Ok(Exit::Done)
}
