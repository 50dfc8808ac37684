//! A run folder: a manifest, an append-only journal, the plans that it names, and the changes.

mod changes;
mod history;
mod journal;
mod manifest;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use planwright_base::files::private::{self, close_to_others};
use planwright_base::files::{FileError, require_regular};
use planwright_base::problem::{Problem, Warning};
use planwright_base::run_kind::{JOURNAL, PLANS, RunKind};
use planwright_base::secrets::without_passwords;
use planwright_base::{now, short_hash};
use planwright_model::backend::Environment;
use planwright_plan::tree::Plan;

use self::changes::{Changes, Fixes};
pub use self::history::{Attempt, History};
use self::journal::Line;
pub use self::manifest::Task;
use self::manifest::{FORMAT, Manifest, Sitting, Workload};
use crate::{ChangeSet, Event, LockFile, Outcome, Status};

const START_AFRESH: &str = "tune into a new folder with --out to start afresh";

/// Only one process can have a folder open.
pub struct RunFolder {
    path: PathBuf,
    journal: File,
    finished: HashMap<String, Outcome>,
    /// The tasks that this sitting has brought to an outcome.
    ended: HashSet<String>,
    /// With this sitting, which reaches the disk once it has a workload.
    manifest: Manifest,
    opened: Instant,
}

impl RunFolder {
    /// Starts a run, or takes up the one that the folder holds.
    pub fn open(path: &Path, environment: &Environment) -> Result<RunFolder, FileError> {
        RunKind::Tune.claim(path)?;
        let journal_path = path.join(JOURNAL);
        require_regular(&journal_path)?;
        let failed = |error| FileError::io("open", &journal_path, error);
        let journal = private::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&journal_path)
            .map_err(failed)?;
        if let Err(TryLockError::WouldBlock) = journal.try_lock() {
            return Err(FileError::Unusable(Problem::new(
                format!("another planwright is running in {}", path.display()),
                "wait for it to end, or name another folder with --out",
            )));
        }
        // A folder of format 1 or 2 is open to all.
        let plans = File::open(path.join(PLANS)).ok();
        plans.iter().chain([&journal]).try_for_each(close_to_others).map_err(failed)?;
        let is_new = journal.metadata().map_err(failed)?.len() == 0;
        let mut manifest = open_manifest(path, environment, is_new)?;
        let (environment, warnings, tasks) = (environment.clone(), Vec::new(), Vec::new());
        manifest.workload = Some(Workload { environment, warnings, tasks, lock: None });
        manifest.sittings.push(Sitting { started_at: now(), seconds: None });
        let (finished, opened) = (replay(&journal, &journal_path)?, Instant::now());
        let ended = HashSet::new();
        Ok(RunFolder { path: path.to_owned(), journal, finished, ended, manifest, opened })
    }

    /// Keeps warnings that concern the whole workload.
    pub fn warn(&mut self, warnings: &[Warning]) {
        self.manifest.workload.iter_mut().for_each(|it| it.warnings.extend_from_slice(warnings));
    }

    /// Keeps which lock takes the fixes.
    pub fn note_lock(&mut self, lock: &LockFile) {
        let path = lock.path().to_str().map(String::from);
        self.manifest.workload.iter_mut().for_each(|it| it.lock.clone_from(&path));
    }

    /// Adds to this sitting's workload. Any changes were proven for another, so they go.
    pub fn begin(&mut self, tasks: Vec<Task>) -> Result<(), FileError> {
        Changes::default().write(&self.path)?;
        if let Some(workload) = &mut self.manifest.workload {
            let again: HashSet<&String> = tasks.iter().map(|it| &it.task).collect();
            workload.tasks.retain(|it| !again.contains(&it.task));
            workload.tasks.extend(tasks);
        }
        self.write_sitting(None)
    }

    /// Keeps how long this sitting has taken.
    pub fn end(&mut self) -> Result<(), FileError> {
        // A sitting that never began must not take the place of the one before.
        match self.manifest.workload.as_ref().is_some_and(|it| it.tasks.is_empty()) {
            true => Ok(()),
            false => self.write_sitting(Some(self.opened.elapsed().as_secs_f64())),
        }
    }

    fn write_sitting(&mut self, seconds: Option<f64>) -> Result<(), FileError> {
        self.manifest.sittings.last_mut().into_iter().for_each(|it| it.seconds = seconds);
        self.manifest.write(&self.path)
    }

    /// How the task ended, if an earlier run judged it.
    pub fn finished(&self, task: &str) -> Option<&Outcome> {
        self.finished.get(task)
    }

    pub fn record(&mut self, task: &str, mut event: Event) -> Result<(), FileError> {
        let ends_task = matches!(event, Event::Finished { .. });
        // Thousands may end unfinished at once, and a crash loses nothing with them.
        let must_last =
            matches!(&event, Event::Finished { outcome } if outcome.status != Status::Unfinished);
        if let Event::Finished { outcome } = &mut event
            && !outcome.was_measured()
        {
            // Such as a stray ALTER ROLE. It is never resumed, so its exact text is not needed.
            outcome.statement.sql = without_passwords(&outcome.statement.sql);
        }
        self.ended.extend(ends_task.then(|| task.to_owned()));
        let append = || {
            let (task, sitting) = (task.to_owned(), self.manifest.sittings.len().checked_sub(1));
            let mut line = serde_json::to_vec(&Line { at: now(), task, sitting, event })?;
            line.push(b'\n');
            self.journal.write_all(&line)?;
            if must_last { self.journal.sync_data() } else { Ok(()) }
        };
        append().map_err(|error| FileError::io("write", &self.path.join(JOURNAL), error))
    }

    /// Keeps the set, and the fixes that need it. `outcomes` are this sitting's, in the workload's order.
    pub fn save_changes(&self, set: &ChangeSet, outcomes: &[Outcome]) -> Result<(), FileError> {
        let listed = self.manifest.workload.iter().flat_map(|it| &it.tasks);
        let mut ended = listed.filter(|it| it.reused || self.ended.contains(&it.task));
        let fixes = |outcome: &Outcome| {
            let task = ended.find(|it| it.name == outcome.statement.name)?.task.clone();
            let (changed, prefers_changed) = (outcome.changed.clone(), outcome.prefers_changed);
            (!changed.is_empty()).then_some((task, Fixes { changed, prefers_changed }))
        };
        let tasks = outcomes.iter().filter_map(fixes).collect();
        Changes { set: set.clone(), tasks }.write(&self.path)
    }

    /// Returns the name by which events refer to the plan.
    pub fn save_plan(&self, plan: &Plan) -> Result<String, FileError> {
        let folder = self.path.join(PLANS);
        let json = fs::create_dir_all(&folder)
            .and_then(|()| Ok(serde_json::to_vec(plan)?))
            .map_err(|error| FileError::io("write", &folder, error))?;
        let name = short_hash([&json]);
        private::write(&folder.join(format!("{name}.json")), &json)?;
        Ok(name)
    }
}

fn open_manifest(
    folder: &Path,
    environment: &Environment,
    is_new: bool,
) -> Result<Manifest, FileError> {
    let manifest = match Manifest::read(folder)? {
        None if !is_new => return Err(Manifest::missing(folder)),
        None => Manifest {
            format: FORMAT,
            planwright: env!("CARGO_PKG_VERSION").to_owned(),
            started_at: now(),
            environment: environment.clone(),
            sittings: Vec::new(),
            workload: None,
        },
        Some(found) if found.environment.database != environment.database => {
            let (theirs, ours) = (&found.environment.database, &environment.database);
            let cause = format!("{} holds a run on {theirs}, not on {ours}", folder.display());
            return Err(FileError::bad_input(cause, START_AFRESH));
        }
        Some(found) if found.format == FORMAT => return Ok(found),
        // The older lines are valid as they are, but those to come may not be.
        Some(found) => Manifest { format: FORMAT, ..found },
    };
    manifest.write(folder).map(|()| manifest)
}

/// Gives the outcomes that were measured, and leaves the journal ready for more lines.
fn replay(mut journal: &File, path: &Path) -> Result<HashMap<String, Outcome>, FileError> {
    let mut finished = HashMap::new();
    let sound_length = journal::read(journal, path, |line| {
        if let Some(Line { task, event: Event::Finished { outcome }, .. }) = line
            && outcome.was_measured()
        {
            finished.insert(task, *outcome);
        }
    })?;
    let mended = sound_length.map_or(Ok(()), |length| journal.set_len(length));
    mended
        .and_then(|()| journal.write_all(b"\n"))
        .map_err(|error| FileError::io("write", path, error))?;
    Ok(finished)
}
