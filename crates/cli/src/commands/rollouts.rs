//! `planwright rollouts`

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clap::Args;
use planwright_agent::RolloutLimits;
use planwright_agent::rollouts::{Connect, Environment, send_lines};
use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_proof::Options;
use serde_json::json;

use crate::arguments::{DEFAULTS, MAX_DURATION, Timeout, count_up_to};
use crate::database::{Access, Database, DatabaseOptions};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::model::WITHHOLD_HELP;
use crate::{input, signals, terminal};

const POLL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Rollouts {
    /// SQL files, and folders of them
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    /// A PostgreSQL server or a folder; repeat it for a pool of copies
    #[arg(long, required_unless_present = "db_from_env")]
    db: Vec<String>,
    /// As --db, from this environment variable, which other users cannot read; may be repeated
    #[arg(long, value_name = "NAME")]
    db_from_env: Vec<String>,
    /// Candidates in a rollout, valid or not
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = count_up_to(1000))]
    candidates: usize,
    /// The model's messages in a rollout [default: twice the candidates, plus 6]
    #[arg(long, value_name = "N", value_parser = count_up_to(10_000))]
    turns: Option<usize>,
    /// Fresh pairs of runs behind each speed-up
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count_up_to(100))]
    pairs: usize,
    #[command(flatten)]
    timeout: Timeout,
    #[arg(long, help = WITHHOLD_HELP)]
    withhold_values: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(arguments: &Rollouts) -> Result<Exit, Failure> {
    let Rollouts {
        candidates, turns, pairs, timeout: Timeout { timeout }, withhold_values, ..
    } = *arguments;
    let statements = input::workload(&arguments.workload)?;
    let hidden = arguments.db_from_env.iter().map(|name| variable(name));
    let databases = arguments.db.iter().cloned().map(Ok).chain(hidden);
    let pool = databases.map(|db| member(&db?, arguments)).collect::<Result<_, _>>()?;
    terminal::keep_private()?;
    let options = Options { time: MAX_DURATION, timeout, ..DEFAULTS };
    let limits = RolloutLimits::new(candidates, turns, withhold_values);
    let mut environment = Environment::new(statements, pool, options, limits, pairs)?;
    let (interrupt, (sender, lines)) = (signals::catch()?, mpsc::sync_channel(0));
    // A read of standard input would outlast Ctrl-C.
    let read = move || send_lines(io::stdin().lock(), &sender);
    std::thread::Builder::new().spawn(read).map_err(|error| {
        let cause = format!("cannot start a thread: {error}");
        Failure::could_not_run(Problem::new(cause, "free some memory"))
    })?;
    while !interrupt.load(Ordering::Relaxed) {
        let reply = match lines.recv_timeout(POLL) {
            Ok(Ok(line)) if line.trim_ascii().is_empty() => continue,
            Ok(Ok(line)) => environment.answer(&line),
            Ok(Err(problem)) => json!({"error": problem}),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(Exit::Done),
        };
        terminal::print(&format!("{reply}\n"))?;
    }
    Err(BackendError::Interrupted.into())
}

/// The name is not quoted, since it may be a URL that was given by mistake.
fn variable(name: &str) -> Result<String, Failure> {
    std::env::var(name).map_err(|_| {
        let next = "set it to the database, and give its name without a $";
        Failure::bad_input("--db-from-env names a variable that is not set", next)
    })
}

/// Connects once now, so that a wrong `--db` ends the command.
fn member(db: &str, arguments: &Rollouts) -> Result<(String, Connect), Failure> {
    let (access, limits) = (arguments.access.clone(), arguments.limits.clone());
    let database = DatabaseOptions { db: db.to_owned(), access, limits };
    let name = database.open_and_warn()?.backend().environment().database.clone();
    let connect = move || database.open().map(Database::into_backend).map_err(|it| it.problem);
    Ok((name, Arc::new(connect)))
}
