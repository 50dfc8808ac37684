//! Samples a command, and sorts its time into buckets.

mod flame;
mod image;
mod perf;
mod rules;
mod samples;
mod summary;
mod tracer;
mod unattributed;
mod unwind;
mod waiting;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use planwright_base::problem::{Problem, Warning, WarningCode};
use samples::Recording;
use serde::Serialize;

use crate::process::{Ending, Invocation, Purpose, RunOptions};
use crate::secrets::Secrets;
use crate::stored::Machine;
use crate::{BenchError, machine};
pub use rules::Rules;
pub use summary::{Background, Bucket, Function, Summary};

/// Below this, a share can be off by more than ten points.
const FEW_SAMPLES: usize = 100;
const NOTABLE_WAITING: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampler {
    Perf,
    Ptrace,
}

pub struct Job<'a> {
    pub command: &'a [String],
    /// Absolute.
    pub folder: &'a Path,
    pub rules: &'a Rules,
    /// `None` is perf where it works.
    pub sampler: Option<Sampler>,
    /// Samples a second, of each running thread.
    pub frequency: u32,
    pub timeout: Duration,
    pub interrupt: &'a AtomicBool,
}

#[derive(Serialize)]
pub struct Profile {
    pub command: String,
    pub sampler: Sampler,
    #[serde(flatten)]
    pub summary: Summary,
    /// `None` if the command did not exit by itself.
    pub exit_code: Option<i32>,
    pub interrupted: bool,
    pub environment: Machine,
    pub warnings: Vec<Warning>,
    /// The end of the command's standard error.
    #[serde(skip)]
    pub stderr: String,
    /// Microseconds for each stack, as a flame graph takes them.
    #[serde(skip)]
    folded: BTreeMap<String, u64>,
}

/// A command that is cut short, by Ctrl-C or its timeout, still has a profile.
pub fn run(job: Job) -> Result<Profile, BenchError> {
    let (secrets, invocation) = (Secrets::inherited(), Invocation::of(job.command, job.folder));
    let command = secrets.redact(&shell_words::join(job.command));
    let unstarted = |ending| {
        let next = "give a program and its arguments after --; for a pipeline, use sh -c '…'";
        Problem::new(secrets.redact(&format!("the command {ending}")), next)
    };
    invocation.command(None).map_err(unstarted)?;
    let mut environment = machine::describe(job.folder, job.interrupt);
    let options =
        RunOptions { purpose: Purpose::Recording, timeout: job.timeout, interrupt: job.interrupt };
    let sampler = choose(&job, options)?;
    let recording = match sampler {
        Sampler::Perf => perf::record(&invocation, job.frequency, options)?,
        Sampler::Ptrace => tracer::record(&invocation, job.frequency, options)?,
    };
    let Recording { samples, ending, stderr, mut warnings } = recording;
    environment.load[1] = machine::load();
    let (summary, folded) = summary::of(&samples, job.rules);
    if ending != Ending::Exited(0) {
        let message = format!("the command {ending}, so this profile may not cover all its work");
        warnings.push(Warning::new(WarningCode::DidNotSucceed, message));
    }
    let is_busy = environment.load[0].is_some_and(|load| load >= environment.cores as f64 / 2.0);
    if sampler == Sampler::Perf && is_busy && summary.waiting > NOTABLE_WAITING {
        let message = "the machine is busy, and perf counts a wait for a core as waiting, which \
                       lowers every bound; try --sampler ptrace, or a quieter machine";
        warnings.push(Warning::new(WarningCode::BusyMachine, message));
    }
    if summary.samples < FEW_SAMPLES {
        let message = format!(
            "with under {FEW_SAMPLES} samples, a share can be off by more than ten points; give the \
             command more work, or raise --frequency"
        );
        warnings.push(Warning::new(WarningCode::FewSamples, message));
    }
    warnings.extend(unattributed::warning(&summary, job.rules));
    Ok(Profile {
        command,
        sampler,
        summary,
        exit_code: if let Ending::Exited(code) = ending { Some(code) } else { None },
        interrupted: ending == Ending::Interrupted,
        environment,
        warnings,
        stderr: secrets.redact(&stderr.last_lines().unwrap_or_default()),
        folded,
    })
}

fn choose(job: &Job, options: RunOptions) -> Result<Sampler, BenchError> {
    if job.sampler == Some(Sampler::Ptrace) {
        return Ok(Sampler::Ptrace);
    }
    match perf::why_unavailable(job.folder, job.frequency, options)? {
        None => Ok(Sampler::Perf),
        Some(_) if job.sampler.is_none() => Ok(Sampler::Ptrace),
        Some(why) => Err(BenchError::CouldNotRun(Problem::new(
            format!("perf does not work here: {why}"),
            "leave --sampler out, to use the sampler that needs no privileges",
        ))),
    }
}
