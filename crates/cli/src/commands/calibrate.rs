//! `planwright calibrate`

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use planwright_base::now;
use planwright_base::problem::Problem;
use planwright_base::secrets::without_passwords;
use planwright_model::redact::Redactor;
use planwright_proof::calibrate;
use planwright_report::figures::{percent, time};
use planwright_store::LockFile;
use planwright_store::calibrate::{Calibrated, Noise, Record};
use serde_json::json;

use crate::arguments::{LOCK, Timeout, path};
use crate::database::{self, Access, Database};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::progress::Progress;
use crate::{table, terminal, workload};

#[derive(Args)]
pub struct Calibrate {
    /// SQL files, and folders of them
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    #[arg(long, help = database::HELP)]
    db: String,
    /// Where the result is kept for tune and check; its plans stay
    #[arg(long, value_name = "FILE", default_value = LOCK, value_parser = path)]
    lock: PathBuf,
    /// Keep the run here, for planwright report
    #[arg(long, value_name = "DIR", value_parser = path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    timeout: Timeout,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

pub fn calibrate(arguments: &Calibrate) -> Result<Exit, Failure> {
    let statements = workload::read(&arguments.workload)?;
    let lock = LockFile::at(&arguments.lock);
    lock.read()?;
    arguments.out.as_deref().map(Record::prepare).transpose()?;
    let mut database = Database::open(&arguments.db, &arguments.access, &arguments.limits)?;
    let (backend, timeout) = (database.backend(), arguments.timeout.timeout);
    let (started, clock) = (now(), Instant::now());
    let mut found = calibrate::calibrate(
        backend,
        &statements,
        timeout,
        &mut Progress::unlimited(statements.len()),
    )?;
    for (noise, statement) in found.queries.iter_mut().zip(&statements) {
        if let Some(problem) = noise.problem.as_mut().filter(|_| statement.traffic.captured) {
            problem.cause = Redactor::of(statement).prose(&problem.cause);
        }
    }
    for Noise { name, problem, .. } in &found.queries {
        if let Some(Problem { cause, next }) = problem {
            terminal::note(&terminal::advice("warning", &format!("{name}: {cause}"), next));
        }
    }
    let Some(record) = found.record(&backend.environment().database) else {
        let exit = if found.queries.iter().any(|it| it.is_obstructed) {
            Exit::CouldNotRun
        } else {
            Exit::BadInput
        };
        return Err(Failure::new(
            exit,
            Problem::new("no statement could be measured", "see the reason given for each"),
        ));
    };
    if arguments.json {
        terminal::print_json(&json!(found))
    } else {
        terminal::print(&text(&found))
    }?;
    found
        .causes
        .iter()
        .for_each(|cause| terminal::note(&format!("likely cause: {}", cause.message)));
    let kept = lock.update(|lock| {
        lock.calibrations.retain(|it| it.database != record.database);
        lock.calibrations.push(record);
    });
    let run = Record {
        started,
        seconds: clock.elapsed().as_secs_f64(),
        environment: backend.environment().clone(),
        result: found,
        sql: statements.iter().map(|statement| without_passwords(&statement.sql)).collect(),
    };
    let keep = |out| run.write(out).map(|()| super::report::suggest(out));
    let kept = kept.and(arguments.out.as_deref().map(keep).transpose());
    Ok(kept.map_or_else(|error| Failure::from(error).report(), |_| Exit::Done))
}

fn text(found: &Calibrated) -> String {
    let percent = |rate: Option<f64>| rate.map_or("not measured".to_owned(), percent);
    let row = |noise: &Noise| {
        let seen = Vec::from_iter(noise.causes.iter().map(|cause| cause.words())).join(", ");
        [
            noise.name.clone(),
            noise.median_ms.map(time).unwrap_or_default(),
            percent(noise.noop_error_rate),
            seen,
        ]
    };
    let header = ["query", "median", "no-op errors", "seen"].map(String::from);
    format!(
        "{}\nThree pairs of runs call a statement different from itself in {} of trials on average, and {} at the \
         90th percentile.\nWith this lock, a race on this server takes at least {} pairs.\n",
        table::plain([header].into_iter().chain(found.queries.iter().map(row)), 1),
        percent(found.mean_noop_error_rate),
        percent(found.p90_noop_error_rate),
        found.pairs.unwrap_or_default(),
    )
}
