//! Builds, verifies and times a matrix of programs and variants.

mod artifact;
mod build;
mod chain;
mod diff;
mod file;
mod gate;
mod matrix;
mod output;
mod pass;
mod quick;
mod ratios;
mod runner;
mod scan;
mod session;
mod setup;
mod spool;
mod template;
mod toolchain;
mod verify;
mod warnings;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use matrix::{MAX_RUNS, Matrix, Options};
pub use quick::Quick;

use crate::stored::{Record, Status};
use crate::{BenchError, machine};
use session::Session;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Build,
    Verify,
    Measure,
}

pub struct Job<'a> {
    pub matrix: &'a Matrix,
    /// Measuring also verifies whatever has changed since it was last verified.
    pub phases: &'a [Phase],
    pub out: Option<&'a Path>,
    /// Removes all but the artifact from each build's folder.
    pub purge: bool,
    pub interrupt: &'a AtomicBool,
    /// Is told each step as it begins.
    pub progress: &'a dyn Fn(Step),
    pub echo: Option<Echo<'a>>,
}

/// Is given what each command prints, as it comes.
pub type Echo<'a> = &'a dyn Fn(Stream, &[u8]);

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub enum Step<'a> {
    Building(&'a str),
    Verifying(&'a str),
    /// The first change from one setup to another.
    TakingTurns,
    /// Counted from 1.
    Round(usize),
}

/// Ctrl-C is no error: the record then has what was measured before it.
pub fn run(job: Job) -> Result<Record, BenchError> {
    let started = Instant::now();
    let mut session = Session::open(job)?;
    let ended = run_phases(&mut session);
    match setup::clean_up(&mut session).and(ended) {
        Err(BenchError::Interrupted) => session.record.interrupted = true,
        ended => ended?,
    }
    let Session { job, mut record, folder, .. } = session;
    explain_the_untimed(&mut record);
    record.seconds = started.elapsed().as_secs_f64();
    record.environment.load[1] = machine::load();
    if job.phases.contains(&Phase::Measure) {
        ratios::judge(&mut record, job.matrix);
        warnings::add(&mut record, job.matrix);
        folder.iter().try_for_each(|folder| folder.write_record(&record))?;
    }
    Ok(record)
}

fn run_phases(session: &mut Session) -> Result<(), BenchError> {
    let programs = build::all(session)?;
    if session.job.phases.iter().all(|phase| *phase == Phase::Build) {
        return Ok(());
    }
    let mut groups = Vec::new();
    for built in programs {
        groups.extend(verify::program(session, built)?);
    }
    if session.job.phases.contains(&Phase::Measure) {
        pass::run(session, groups)?;
    }
    Ok(())
}

fn explain_the_untimed(record: &mut Record) {
    let entries = record.programs.iter_mut().flat_map(|program| &mut program.entries);
    for entry in entries.filter(|entry| entry.status == Status::NotRun) {
        let reason = match (entry.left_out, record.interrupted, entry.verified) {
            (true, ..) => "it was not selected",
            (_, true, _) => "interrupted before it was timed",
            (_, _, true) => "verified, and not yet timed",
            _ => "built, and not yet verified",
        };
        entry.reason.get_or_insert_with(|| reason.to_owned());
    }
}
