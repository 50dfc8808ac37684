//! `planwright calibrate`

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use planwright_base::now;
use planwright_base::secrets::without_passwords;
use planwright_model::redact::Redactor;
use planwright_proof::calibrate;
use planwright_report::calibrate::as_text;
use planwright_store::LockFile;
use planwright_store::calibrate::Record;
use serde_json::json;

use crate::arguments::{LOCK, Timeout, path};
use crate::database::DatabaseOptions;
use crate::failure::{Exit, Failure};
use crate::progress::Progress;
use crate::{input, terminal};

#[derive(Args)]
pub struct Calibrate {
    /// SQL files, and folders of them
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    #[command(flatten)]
    database: DatabaseOptions,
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
}

pub fn run(arguments: &Calibrate) -> Result<Exit, Failure> {
    let statements = input::workload(&arguments.workload)?;
    let lock = LockFile::at(&arguments.lock);
    lock.read()?;
    arguments.out.as_deref().map(Record::prepare).transpose()?;
    let mut database = arguments.database.open()?;
    let (backend, timeout) = (database.backend(), arguments.timeout.timeout);
    let (started, clock) = (now(), Instant::now());
    let mut progress = Progress::new(statements.len(), None);
    let mut found = calibrate::calibrate(backend, &statements, timeout, &mut progress)?;
    drop(progress);
    for (noise, statement) in found.queries.iter_mut().zip(&statements) {
        if let Some(problem) = &mut noise.problem {
            Redactor::if_captured(statement).inspect(|redactor| redactor.problem(problem));
            terminal::explain("warning", &problem.clone().at(&noise.name));
        }
    }
    let Some(record) = found.record(&backend.environment().database) else {
        let is_obstructed = found.queries.iter().any(|it| it.is_obstructed);
        return Err(Failure::of_all_statements("measured", is_obstructed));
    };
    terminal::print_results(arguments.json, json!(found), &as_text(&found))?;
    found.causes.iter().for_each(|it| terminal::note(&format!("likely cause: {}", it.message)));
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
