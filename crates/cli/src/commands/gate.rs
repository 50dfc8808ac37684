//! `planwright gate`

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use planwright_base::files::write_atomically;
use planwright_base::now;
use planwright_deploy::gate::{self, GateError};
use planwright_model::redact::Redactor;
use planwright_proof::Options;
use planwright_report::text;
use planwright_report::{gate as report, redact};
use planwright_store::gate::{GateResult, Record, Status};
use planwright_store::{LockFile, output_file};
use serde_json::json;

use super::report::suggest;
use crate::arguments::{DEFAULTS, Timeout, path};
use crate::database::{self, Access};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::progress::Progress;
use crate::{input, terminal};

#[derive(Args)]
pub struct Gate {
    /// SQL files, and folders of them
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    /// The server or the folder as it is today
    #[arg(long, value_name = "DB")]
    baseline: String,
    /// The one that is to replace it
    #[arg(long, value_name = "DB")]
    candidate: String,
    /// The planwright binary that reads the baseline's folder [default: this one]
    #[arg(long, value_name = "FILE")]
    baseline_binary: Option<PathBuf>,
    /// The one that reads the candidate's [default: this one]
    #[arg(long, value_name = "FILE")]
    candidate_binary: Option<PathBuf>,
    /// Also race this lock's plans on the candidate, and say keep, retire or retune
    #[arg(long, value_name = "FILE", value_parser = path)]
    lock: Option<PathBuf>,
    /// Clients that run each statement at the same moment
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    clients: u8,
    #[command(flatten)]
    timeout: Timeout,
    /// Keep the run here, for planwright report
    #[arg(long, value_name = "DIR", value_parser = path)]
    out: Option<PathBuf>,
    /// Also write the result for a pull request
    #[arg(long, value_name = "FILE", value_parser = path)]
    markdown: Option<PathBuf>,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE", value_parser = path)]
    junit: Option<PathBuf>,
    /// Also print the first rows that differ; only you can then read a file that takes them
    #[arg(long)]
    show_values: bool,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(arguments: &Gate) -> Result<Exit, Failure> {
    let statements = input::whole_workload(&arguments.workload)?;
    let lock = arguments.lock.as_deref().map(|it| LockFile::at(it).require()).transpose()?;
    let out = arguments.out.as_deref();
    out.map(Record::prepare).transpose()?;
    for file in [&arguments.markdown, &arguments.junit].into_iter().flatten() {
        output_file::check(file, out)?;
    }
    // Starting a process takes time, so both sides do it or neither.
    let has_binary = arguments.baseline_binary.is_some() || arguments.candidate_binary.is_some();
    let own = std::env::current_exe().ok().filter(|_| has_binary);
    // Every statement is judged, so a captured role is taken only if it sent them all.
    let access = Some(arguments.access.for_workload(&statements))
        .filter(|access| statements.iter().all(|it| access.covers(it)))
        .unwrap_or_else(|| arguments.access.clone());
    let opener = |flag: &str, db: &str, binary: &Option<PathBuf>| {
        let binary = binary.as_deref().or(own.as_deref());
        let opener = database::opener(db, binary, &access, &arguments.limits);
        opener.map_err(|failure| Failure { problem: failure.problem.at(flag), ..failure })
    };
    let baseline = opener("--baseline", &arguments.baseline, &arguments.baseline_binary)?;
    let candidate = opener("--candidate", &arguments.candidate, &arguments.candidate_binary)?;
    let terms =
        (Options { timeout: arguments.timeout.timeout, ..DEFAULTS }, arguments.clients.into());
    let progress = || Progress::new(statements.len(), None);
    let (started, clock) = (now(), Instant::now());
    let result =
        gate::gate([&*baseline, &*candidate], &statements, lock.as_ref(), terms, &mut progress());
    let result = result.map_err(|error| match error {
        GateError::Mismatched(problem) => problem.into(),
        GateError::Unsteady(problem) => Failure::could_not_run(problem),
        GateError::Tune(error) => error.into(),
    })?;
    let mut record = Record::new(started, clock.elapsed().as_secs_f64(), result);
    // Before the printing, so that a closed terminal does not cost the run.
    let kept = out.map(|out| record.write(out).map(|()| out)).transpose();
    let redactors = Vec::from_iter(statements.iter().map(Redactor::of));
    // What is printed ends up in a build's log.
    match arguments.show_values {
        true => terminal::keep_private()?,
        false if statements.iter().any(|it| it.traffic.captured) => {
            redact::gate(&mut record.result, &redactors);
        }
        false => redact::gate_rows(&mut record.result),
    }
    print(&record.result, arguments.json)?;
    // These files are made to be passed around.
    redact::gate(&mut record.result, &redactors);
    let written = write_files(arguments, &record.result);
    let kept = kept.map(|out| out.into_iter().for_each(suggest)).map_err(Failure::from);
    let exit = if record.result.passed { Exit::Done } else { Exit::Finding };
    Ok(written.and(kept).map_or_else(|failure| failure.report(), |()| exit))
}

fn print(result: &GateResult, json: bool) -> Result<(), Failure> {
    let (table, conclusion) = (text::table(report::rows(result), 3), report::conclusion(result));
    let rows = String::from_iter(result.queries.iter().map(report::examples_as_text));
    let text = format!("{table}{rows}\n{}{conclusion}\n", report::net(result));
    terminal::print_results(json, json!(result), &text)?;
    for query in &result.queries {
        let label = match query.status() {
            Status::Passed => "note",
            Status::NotJudged => "not judged",
            Status::Failed => "failed",
        };
        report::notes(query)
            .iter()
            .for_each(|note| terminal::line(&format!("{label}: {}: {note}", query.name)));
    }
    terminal::warn(None, &result.warnings);
    Ok(())
}

fn write_files(arguments: &Gate, result: &GateResult) -> Result<(), Failure> {
    if let Some(file) = &arguments.markdown {
        write_atomically(file, report::as_markdown(result).as_bytes())?;
    }
    if let Some(file) = &arguments.junit {
        write_atomically(file, &report::as_junit(result).map_err(Failure::bug)?)?;
    }
    Ok(())
}
