//! `planwright record`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use planwright_agent::training::{Ending, Recorder, Teacher, TrajectoryFile};
use planwright_proof::{Options, Summary};
use planwright_store::{LockFile, RunFolder};
use serde_json::json;

use super::demo::scratch_in;
use super::tune::{explain_unmeasured, nothing_judged};
use crate::arguments::{DEFAULTS, Timeout, count_up_to, duration, path};
use crate::database::DatabaseOptions;
use crate::failure::{Exit, Failure};
use crate::model::ModelOptions;
use crate::progress::Progress;
use crate::{input, terminal};

#[derive(Args)]
pub struct Record {
    /// SQL files, and folders of them
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    /// The file to add to; the statements that it has are skipped
    #[arg(long, value_name = "FILE", value_parser = path)]
    out: PathBuf,
    /// Distinct plans that the teacher may run for each statement, the default included
    #[arg(long, value_name = "PLANS", default_value_t = 8, value_parser = count_up_to(1000))]
    budget: usize,
    /// For the whole workload
    #[arg(long, default_value = "24h", value_parser = duration)]
    time: Duration,
    #[command(flatten)]
    timeout: Timeout,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    database: DatabaseOptions,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(arguments: &Record) -> Result<Exit, Failure> {
    let start = Instant::now();
    let Record { budget, time, timeout: Timeout { timeout }, .. } = *arguments;
    let options = Options { budget, time, timeout, ..DEFAULTS };
    let statements = input::workload(&arguments.workload)?;
    let teacher = match arguments.model.model(budget)? {
        Some(model) => Teacher::Model(Box::new(model)),
        None => Teacher::Search { withhold_values: arguments.model.withhold_values },
    };
    let mut recorder = Recorder::new(teacher, TrajectoryFile::open(&arguments.out)?);
    let (skipped, new): (Vec<_>, Vec<_>) = statements.into_iter().partition(|it| recorder.has(it));
    let (mut database, scratch) =
        (arguments.database.open_and_warn()?, scratch_in(&std::env::temp_dir())?);
    let lock = LockFile::at(&scratch.path().join("record.lock"));
    let folder = &mut RunFolder::open(scratch.path(), database.backend().environment())?;
    let mut progress = Progress::new(new.len(), Some(time));
    let report = recorder.record(database.backend(), &new, options, (&lock, folder), &mut progress);
    drop(progress);

    explain_unmeasured(&report.outcomes);
    let empty_handed = nothing_judged(&report.outcomes).filter(|_| skipped.is_empty());
    if let Some(failure) = report.stopped.map(Failure::from).or(empty_handed) {
        return Err(failure);
    }
    let count = |ending| recorder.endings.iter().filter(|it| **it == ending).count();
    let (all, won, kept) = (recorder.endings.len(), count(Ending::Won), count(Ending::Kept));
    let (unsound, skipped) = (all - won - kept, skipped.len());
    let document = json!({
        "trajectories": all, "won": won, "kept": kept, "unsound": unsound, "skipped": skipped,
        "geomean": Summary::of(&report.outcomes).geomean, "seconds": start.elapsed().as_secs_f64(),
    });
    let text = format!(
        "Recorded {all} trajectories: {won} won, {kept} kept the default, {unsound} unsound. \
             Skipped {skipped} that were there.\n"
    );
    terminal::print_results(arguments.json, document, &text)?;
    Ok(Exit::Done)
}
