//! A run folder as a report sees it: each statement once, with the attempt that counts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use planwright_base::files::json::{MAX_NESTING, parse};
use planwright_base::files::{FileError, open_file, read_stored};
use planwright_base::problem::Warning;
use planwright_base::run_kind::{JOURNAL, PLANS};
use planwright_model::backend::Environment;
use planwright_model::traffic::Traffic;
use planwright_plan::tree::Plan;

use super::changes::Changes;
use super::journal::{self, Line};
use super::manifest::{Manifest, Task};
use crate::{ChangeSet, Event, Outcome};

const MAX_PLAN_BYTES: u64 = 64 << 20;

pub struct History {
    path: PathBuf,
    pub started_at: String,
    pub environment: Environment,
    pub warnings: Vec<Warning>,
    /// The lock that took the fixes, as the user named it. An older folder does not say.
    pub lock: Option<String>,
    /// Of all sittings together.
    pub seconds: f64,
    pub sittings: usize,
    /// The last sitting's workload, in its order.
    pub statements: Vec<Attempt>,
    /// Tasks of earlier sittings that are no part of that workload.
    pub left_out: usize,
    /// The last sitting's. Each outcome has its fixes that need them.
    pub changes: ChangeSet,
}

/// One go at one statement.
#[derive(Default)]
pub struct Attempt {
    pub name: String,
    /// All but the last, whose outcome follows.
    pub events: Vec<Event>,
    /// `None` if the run was stopped, or has not come that far.
    pub outcome: Option<Outcome>,
    task: String,
    sitting: Option<usize>,
}

impl History {
    pub fn read(path: &Path) -> Result<History, FileError> {
        let manifest = Manifest::read(path)?.ok_or_else(|| Manifest::missing(path))?;
        let journal_path = path.join(JOURNAL);
        let file = open_file(&journal_path)?.ok_or_else(|| {
            let cause = format!("{} is missing", journal_path.display());
            FileError::bad_input(cause, "copy the whole run folder")
        })?;
        let (mut attempts, mut times) = (Vec::new(), SittingTimes::default());
        journal::read(&file, &journal_path, |line| {
            times.note(line.as_ref());
            line.into_iter().for_each(|line| add(&mut attempts, line));
        })?;
        let spans = times.spans(&manifest);
        let all_tasks = attempts.iter().map(|it| it.task.clone()).collect::<HashSet<_>>();
        let sitting = manifest.sittings.len().checked_sub(1);
        let lock = manifest.workload.as_ref().and_then(|it| it.lock.clone());
        let (environment, warnings, mut statements) = match manifest.workload {
            Some(it) => (it.environment, it.warnings, listed(attempts, it.tasks, sitting)),
            None => (manifest.environment, Vec::new(), latest(attempts)),
        };
        let Changes { set, mut tasks } = Changes::read(path)?;
        for attempt in &mut statements {
            if let Some((outcome, fixes)) =
                attempt.outcome.as_mut().zip(tasks.remove(&attempt.task))
            {
                outcome.add_changed(fixes.changed, fixes.prefers_changed);
            }
        }
        let shown: HashSet<&String> = statements.iter().map(|it| &it.task).collect();
        Ok(History {
            path: path.to_owned(),
            started_at: manifest.started_at,
            environment,
            warnings,
            lock,
            seconds: spans.iter().sum(),
            sittings: spans.len(),
            left_out: all_tasks.iter().filter(|task| !shown.contains(task)).count(),
            statements,
            changes: set,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The plan that an event names, or why it cannot be had.
    pub fn plan(&self, name: &str) -> Result<Plan, String> {
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(format!("{name} is not the name of a plan"));
        }
        let file = format!("{PLANS}/{name}.json");
        match read_stored(&self.path.join(&file), MAX_PLAN_BYTES) {
            Err(error) => Err(error.into_problem().cause),
            Ok(None) => Err(format!("{file} is missing")),
            Ok(Some(text)) => {
                parse(&text, MAX_NESTING).map_err(|error| format!("{file} is damaged: {error}"))
            }
        }
    }
}

/// One statement is tuned at a time, so an attempt's lines follow each other.
fn add(attempts: &mut Vec<Attempt>, Line { task, sitting, event, .. }: Line) {
    let goes_on = |it: &mut Attempt| {
        (&it.task, it.sitting) == (&task, sitting)
            && it.outcome.is_none()
            && !matches!(event, Event::Started { .. })
    };
    let mut attempt =
        attempts.pop_if(goes_on).unwrap_or(Attempt { task, sitting, ..Attempt::default() });
    match event {
        Event::Finished { outcome } => {
            attempt.name = outcome.statement.name.clone();
            attempt.outcome = Some(*outcome);
        }
        Event::Started { ref name, .. } => {
            attempt.name = name.clone();
            attempt.events.push(event);
        }
        _ => attempt.events.push(event),
    }
    attempts.push(attempt);
}

/// For each task, the attempt whose outcome `tune` gave.
fn listed(attempts: Vec<Attempt>, tasks: Vec<Task>, sitting: Option<usize>) -> Vec<Attempt> {
    let reused: HashSet<&String> = tasks.iter().filter(|it| it.reused).map(|it| &it.task).collect();
    let counts = |it: &Attempt| match reused.contains(&it.task) {
        true => it.outcome.as_ref().is_some_and(Outcome::was_measured),
        false => it.sitting == sitting,
    };
    let mut counting: HashMap<String, Attempt> =
        attempts.into_iter().filter(counts).map(|it| (it.task.clone(), it)).collect();
    let attempt = |Task { task, name, traffic, .. }: Task| {
        let mut attempt = counting.remove(&task).unwrap_or_default();
        if let Some(outcome) = &mut attempt.outcome {
            // An older manifest does not say what was captured.
            let captured = traffic.captured || outcome.statement.traffic.captured;
            outcome.statement.traffic = Traffic { captured, ..traffic };
        }
        Attempt { name, task, ..attempt }
    };
    tasks.into_iter().map(attempt).collect()
}

/// Without a list of the workload, an attempt replaces an earlier one of the same name.
fn latest(mut attempts: Vec<Attempt>) -> Vec<Attempt> {
    let mut seen = HashSet::new();
    attempts.reverse();
    attempts.retain(|it| !it.name.is_empty() && seen.insert(it.name.clone()));
    attempts.reverse();
    let place = |it: &Outcome| (it.statement.file.clone(), it.statement.line);
    attempts.sort_by_cached_key(|it| (it.outcome.is_none(), it.outcome.as_ref().map(place)));
    attempts
}

/// The journal's times, for the sittings whose length the manifest lacks.
#[derive(Default)]
struct SittingTimes {
    last_lines: BTreeMap<usize, String>,
    /// The first and last line of each sitting that the manifest does not list.
    unlisted: Vec<[String; 2]>,
    is_in_sitting: bool,
}

impl SittingTimes {
    fn note(&mut self, line: Option<&Line>) {
        match (line, self.unlisted.last_mut().filter(|_| self.is_in_sitting)) {
            (None, _) => {}
            (Some(Line { at, sitting: Some(sitting), .. }), _) => {
                self.last_lines.insert(*sitting, at.clone());
            }
            (Some(line), Some([_, last])) => last.clone_from(&line.at),
            (Some(line), None) => self.unlisted.push([line.at.clone(), line.at.clone()]),
        }
        self.is_in_sitting = line.is_some();
    }

    /// The seconds of each sitting. Where they come from times to the second, they are rounded up.
    fn spans(&self, manifest: &Manifest) -> Vec<f64> {
        let between = |first: &str, last: &str| {
            let [first, last] = [first, last].map(|at| humantime::parse_rfc3339(at).ok());
            let span = first.zip(last).and_then(|(first, last)| last.duration_since(first).ok());
            span.unwrap_or_default().as_secs_f64() + 1.0
        };
        let unlisted = self.unlisted.iter().enumerate().map(|(index, [first, last])| {
            between(if index == 0 { &manifest.started_at } else { first }, last)
        });
        let listed = manifest.sittings.iter().enumerate().map(|(index, it)| {
            let last = self.last_lines.get(&index).unwrap_or(&it.started_at);
            it.seconds.map_or_else(|| between(&it.started_at, last), |seconds| seconds.max(0.0))
        });
        unlisted.chain(listed).collect()
    }
}
