//! `planwright replay`, which is hidden: `profile --db` samples it, in a process of its own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use planwright_base::problem::Problem;
use planwright_bench::profile::Profile;
use planwright_report::figures::{counted, megabytes};
use serde_json::{Value, json};

use crate::arguments::duration;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;

/// The engine's own default, which is passed on so that the profile states what it ran with.
const DEFAULT_MEMORY: u64 = 2 << 30;

#[derive(Args)]
pub struct Replay {
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    #[arg(long)]
    db: PathBuf,
    #[arg(long, value_parser = duration)]
    time: Duration,
    #[command(flatten)]
    limits: Limits,
}

#[cfg(feature = "engine")]
pub fn run(Replay { workload, db, time, limits }: &Replay) -> Result<Exit, Failure> {
    let statements = crate::input::workload(workload)?;
    let ((engine, cancel), mut exit) = (crate::engine::open(db, limits)?, Exit::Done);
    planwright_glue::replay::replay(&engine, &cancel, statements, *time, &mut |error| {
        crate::terminal::explain("failed", &Failure::from(error).problem);
        exit = Exit::Finding;
    })?;
    Ok(exit)
}

impl Replay {
    pub fn new(db: &Path, workload: &[PathBuf], time: Duration, limits: &Limits) -> Replay {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let limits = Limits {
            memory: limits.memory.or(Some(DEFAULT_MEMORY)),
            threads: limits.threads.or(Some(cores)),
            spill: limits.spill.clone().or_else(|| (!limits.no_spill).then(std::env::temp_dir)),
            ..limits.clone()
        };
        Replay { workload: workload.to_vec(), db: db.to_owned(), time, limits }
    }

    /// The command line that runs this.
    pub fn command(&self) -> Result<Vec<String>, Failure> {
        if cfg!(not(feature = "engine")) {
            let next = "install a build with the default features, or profile a command after --";
            return Err(Failure::bad_input("this build has no engine", next));
        }
        let own = std::env::current_exe().map_err(|error| {
            let cause = format!("cannot find planwright's own file: {error}");
            Failure::could_not_run(Problem::new(cause, "check that /proc is mounted"))
        })?;
        let Limits { memory, threads, spill, spill_limit, no_spill, timezone } = &self.limits;
        let text = |path: &PathBuf| path.display().to_string();
        let size = |bytes: u64| format!("{}KB", bytes as f64 / 1024.0);
        let flags = [
            ("db", Some(text(&self.db))),
            ("time", Some(format!("{}ms", self.time.as_millis()))),
            ("memory", memory.map(size)),
            ("threads", threads.map(|threads| threads.to_string())),
            ("spill", spill.as_ref().map(text)),
            ("spill-limit", spill_limit.map(size)),
            ("timezone", timezone.clone()),
        ];
        let mut words = vec![text(&own), "replay".to_owned()];
        words.extend(flags.into_iter().filter_map(|(name, it)| Some(format!("--{name}={}", it?))));
        words.extend(no_spill.then(|| "--no-spill".to_owned()));
        words.push("--".to_owned());
        words.extend(self.workload.iter().map(text));
        Ok(words)
    }

    /// What stopped the sampled process before it had run anything, as it reported it.
    pub fn failure(profile: &Profile) -> Option<Failure> {
        let exits = [Exit::BadInput, Exit::CouldNotRun];
        let exit = exits.into_iter().find(|&exit| profile.exit_code == Some(exit as i32))?;
        let said = |label| profile.stderr.lines().rev().find_map(|line| line.strip_prefix(label));
        let cause = said("error:").unwrap_or(&profile.stderr).trim();
        let next = said("next:").unwrap_or("try the workload with planwright query").trim();
        Some(Failure::new(exit, Problem::new(cause, next)))
    }

    pub fn describe(&self) -> String {
        let Limits { memory, threads, spill, .. } = &self.limits;
        format!(
            "The engine on {}, with {}, {} and {}",
            self.db.display(),
            megabytes(memory.unwrap_or_default()),
            counted(threads.unwrap_or_default(), "thread"),
            spill
                .as_ref()
                .map_or("no spilling".to_owned(), |it| format!("spill in {}", it.display()))
        )
    }

    pub fn as_json(&self) -> Value {
        let Limits { memory, threads, spill, .. } = &self.limits;
        let spill = spill.as_ref().map(|folder| folder.to_string_lossy());
        json!({"db": self.db.to_string_lossy(), "memory_bytes": memory, "threads": threads, "spill": spill})
    }
}
