//! The command that compares the engine with DuckDB.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use planwright_crosscheck::{Fuzz, LocalWorkers, Speed, rewrite_gains, tpch, transfers};
use planwright_crosscheck::{Oracle, Tally, ask, cases_in, judge, sample_folder, switched_off};
use planwright_engine::{Engine, Options};

#[derive(Parser)]
enum Command {
    /// Run files of statements on both, and print where they disagree
    Differ(Differ),
    /// Run generated statements on both, and print where they disagree
    Fuzz(Fuzz),
    /// Time the engine, DuckDB and stock DataFusion, once the answers agree
    Speed(Speed),
    /// Write the TPC-H tables
    Tpch {
        folder: PathBuf,
        #[arg(long, default_value_t = 1.0)]
        scale: f64,
    },
    /// Generate token transfers, sealed, with their views, in a new folder
    Transfers {
        folder: PathBuf,
        #[arg(long, default_value_t = 5_000_000)]
        rows: u64,
        #[arg(long, default_value_t = 2000)]
        segments: u64,
    },
    /// Time each view of a folder with each rewrite on and off
    Rewrites {
        folder: PathBuf,
        /// Views to time [default: all]
        views: Vec<String>,
        #[arg(long, default_value_t = 3)]
        pairs: usize,
    },
}

#[derive(Args)]
struct Differ {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// An engine's folder [default: the tables of cases/folder.sql]
    #[arg(long)]
    db: Option<PathBuf>,
    /// Rewrites to switch off
    #[arg(long, value_delimiter = ',')]
    off: Vec<String>,
    /// The engine's budget, in MB
    #[arg(long, default_value_t = 2048)]
    memory: usize,
    /// Share the work among this many workers, each with that budget
    #[arg(long)]
    workers: Option<usize>,
    /// The time zone of both
    #[arg(long, default_value = "UTC")]
    timezone: String,
    /// Print each plan
    #[arg(long)]
    explain: bool,
}

fn main() -> ExitCode {
    let all_agree = match Command::parse() {
        Command::Differ(arguments) => differ(&arguments),
        Command::Fuzz(fuzz) => fuzz.report(),
        Command::Speed(speed) => passed(speed.report()),
        Command::Tpch { folder, scale } => passed(tpch::generate(&folder, scale).map(|()| true)),
        Command::Transfers { folder, rows, segments } => {
            passed(transfers::generate(&folder, rows, segments).map(|()| true))
        }
        Command::Rewrites { folder, views, pairs } => {
            passed(rewrite_gains::measure(&folder, pairs, &views))
        }
    };
    ExitCode::from(u8::from(!all_agree))
}

fn passed(result: Result<bool, Box<dyn std::error::Error>>) -> bool {
    result.inspect_err(|error| eprintln!("error: {error}")).unwrap_or(false)
}

fn differ(arguments: &Differ) -> bool {
    let sample = arguments.db.is_none().then(sample_folder);
    let folder =
        arguments.db.as_deref().or(sample.as_ref().map(|it| it.path())).expect("one of them");
    let rewrites = switched_off(&arguments.off).expect("names of rewrites");
    let options = Options::default().threads(2).memory(arguments.memory << 20).rewrites(rewrites);
    let options = options.timezone(&arguments.timezone);
    let workers = arguments
        .workers
        .map(|count| LocalWorkers::start(count, folder, &options).expect("workers"));
    let engine = Engine::open(folder, options).expect("an engine");
    let mut oracle = if sample.is_some() { Oracle::on(folder) } else { Oracle::reading(folder) };
    oracle.set_up(&format!("SET TimeZone = '{}'", arguments.timezone));
    let mut tally = Tally::default();
    for case in arguments.files.iter().flat_map(|file| cases_in(file)) {
        if arguments.explain {
            println!(
                "{}\n{}",
                case.sql,
                engine.explain(&case.sql).unwrap_or_else(|error| error.to_string())
            );
        }
        let query = workers.as_ref().map_or_else(|| (&case.sql).into(), |it| it.query(&case.sql));
        let verdict = judge(&case.sql, ask(&engine, query), oracle.ask(&case.sql));
        tally.add(&case.place, &case.sql, case.expected, verdict);
    }
    println!("{tally}");
    tally.agrees() && tally.same + tally.both_fail + tally.refused > 0
}
