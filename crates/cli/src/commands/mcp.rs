//! `planwright mcp`

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use planwright_agent::mcp::Server;
use planwright_model::statement::Statement;
use planwright_proof::{Options, Stage, Watcher};
use planwright_store::{LockFile, Outcome};

use super::tune::new_run_folder;
use crate::arguments::{DEFAULTS, LOCK, Timeout, count_up_to, duration, path};
use crate::database::DatabaseOptions;
use crate::failure::{Exit, Failure};
use crate::model::WITHHOLD_HELP;
use crate::{input, signals, terminal};

#[derive(Args)]
pub struct Mcp {
    /// SQL files and folders, whose statements a client can start by name
    workload: Vec<PathBuf>,
    /// The run folder [default: a new one in planwright-runs]
    #[arg(long, value_name = "DIR", value_parser = path)]
    out: Option<PathBuf>,
    /// Where proven plans go; its other entries stay
    #[arg(long, value_name = "FILE", default_value = LOCK, value_parser = path)]
    lock: PathBuf,
    /// Plans in an episode: the default, and the candidates, valid or not
    #[arg(long, value_name = "PLANS", default_value_t = DEFAULTS.budget, value_parser = count_up_to(10_000))]
    budget: usize,
    /// For one episode; its candidates get half
    #[arg(long, default_value = "2h", value_parser = duration)]
    time: Duration,
    #[command(flatten)]
    timeout: Timeout,
    /// Let a plan use more parallel workers than the default does
    #[arg(long)]
    allow_parallel: bool,
    #[arg(long, help = WITHHOLD_HELP)]
    withhold_values: bool,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub fn run(arguments: &Mcp) -> Result<Exit, Failure> {
    let Mcp { budget, time, timeout: Timeout { timeout }, allow_parallel, withhold_values, .. } =
        *arguments;
    let options = Options { budget, time, timeout, allow_parallel, ..DEFAULTS };
    let (statements, lock) =
        (&input::workload(&arguments.workload)?, &LockFile::at(&arguments.lock));
    lock.read()?;
    let out = &arguments.out.clone().unwrap_or_else(new_run_folder);
    let (mut database, interrupt) = (arguments.database.open_and_warn()?, signals::catch()?);
    let server = Server { statements, options, withhold_values, lock, out };
    server.serve(database.backend(), &mut Log, &interrupt)?;
    Ok(Exit::Done)
}

/// Clients keep a server's standard error as its log.
struct Log;

impl Watcher for Log {
    fn stage(&mut self, _: &Statement, _: Stage) {}

    fn finished(&mut self, outcome: &Outcome, _: bool) {
        terminal::line(&format!("{}: {}", outcome.statement.name, outcome.status));
    }
}
