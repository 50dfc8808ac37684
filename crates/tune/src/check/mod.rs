//! Keeps watch over the lock: is each plan still applied, and does its proof still hold?

mod applied;

use std::fmt;

use planwright_plan::backend::{Backend, BackendError};
use planwright_plan::problem::{Problem, Warning, WarningCode};
use planwright_store::{Entry, Lock, LockFile};
use serde::Serialize;

use crate::deploy::{Coverage, Undo};
use crate::rerun::{Rerun, rerun};
use crate::staleness::assess;
use crate::{Options, Stage, TuneError, Watcher};

/// The gravest comes last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Holds,
    NotApplied,
    Stale,
    Regressed,
    Different,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Standing::Holds => "holds",
            Standing::NotApplied => "not_applied",
            Standing::Stale => "stale",
            Standing::Regressed => "regressed",
            Standing::Different => "different",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Runs no statement.
    Look,
    /// Proves each plan again, and renews an entry whose grounds have changed if it wins.
    Race,
    /// Also takes those that no longer win out of the lock and the hint table.
    Retire,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub status: Standing,
    #[serde(flatten)]
    pub problem: Problem,
}

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub name: String,
    pub status: Standing,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    pub in_hint_table: bool,
    /// The application's mean times before the apply and since, and its calls since.
    pub before_ms: Option<f64>,
    pub since_ms: Option<f64>,
    pub calls_since: Option<u64>,
    pub coverage: Option<Coverage>,
    /// From a new race that the plan won.
    pub speedup: Option<f64>,
    pub renewed: bool,
    pub retired: bool,
}

impl Checked {
    fn find(&mut self, status: Standing, problems: impl IntoIterator<Item = Problem>) {
        self.findings.extend(problems.into_iter().map(|problem| Finding { status, problem }));
    }

    fn concluded(mut self) -> Checked {
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
        Checked { status: self.findings.first().map(|it| it.status).unwrap_or_default(), ..self }
    }
}

/// `options.time` is for each statement.
pub fn check(
    backend: &mut dyn Backend,
    (lock, file): (&Lock, &LockFile),
    entries: &[&Entry],
    (depth, options): (Depth, Options),
    watcher: &mut dyn Watcher,
) -> Result<Vec<Checked>, TuneError> {
    let environment = backend.environment().clone();
    let options = options.calibrated(lock, &environment);
    let mut all = Vec::new();
    for (&entry, mut checked) in entries.iter().zip(applied::look(backend, lock, entries)?) {
        watcher.stage(&entry.statement(), Stage::Checking);
        let found = assess(backend, entry)?;
        let has_moved = !found.stale.is_empty() || !entry.is_proven_on(&environment);
        checked.find(Standing::Stale, found.stale);
        checked.find(Standing::NotApplied, found.ignored);
        checked.warnings.extend(found.warnings);
        if depth >= Depth::Race && found.runs {
            match race(backend, entry, options, watcher, &mut checked)? {
                Sequel::Renew(new) if has_moved => {
                    file.update(|lock| lock.replace(entry, Some(*new)))?;
                    checked.findings.retain(|finding| finding.status != Standing::Stale);
                    checked.renewed = true;
                }
                Sequel::Retire if depth == Depth::Retire => {
                    retire(backend, file, entry, &mut checked)?
                }
                _ => {}
            }
        } else if !entry.is_proven_on(&environment) {
            let message =
                format!("it was proven on {}; --race proves it here", entry.environment.database);
            checked.warnings.push(Warning::new(WarningCode::ProvenElsewhere, message));
        }
        all.push(checked.concluded());
        all.last().inspect(|it| watcher.passed(&it.name, &it.status.to_string()));
    }
    Ok(all)
}

/// Rows that are deployed on this database, although their entry has left the lock.
pub fn orphans(backend: &dyn Backend, lock: &Lock) -> Vec<Checked> {
    let deployed = lock.deployments.iter().filter(|it| it.has_identity_of(backend.environment()));
    let orphans = deployed.filter(|record| !lock.entries.iter().any(|entry| record.is_of(entry)));
    let checked = orphans.map(|record| {
        let mut checked =
            Checked { name: record.name.clone(), in_hint_table: true, ..Checked::default() };
        let cause = "it is deployed, but the lock no longer holds its proof";
        checked.find(
            Standing::Stale,
            [Problem::new(cause, "tune it again, or take it out with export --undo")],
        );
        checked.concluded()
    });
    checked.collect()
}

enum Sequel {
    Renew(Box<Entry>),
    Retire,
    None,
}

fn race(
    backend: &mut dyn Backend,
    entry: &Entry,
    options: Options,
    watcher: &mut dyn Watcher,
    checked: &mut Checked,
) -> Result<Sequel, TuneError> {
    const RETIRE: &str = "run check --retire, then tune again";
    let (status, problem, sequel) = match rerun(backend, entry, options, watcher).map(|it| it.0) {
        Ok(Rerun::Wins(new)) if new.is_verified() || !entry.is_verified() => {
            checked.speedup = Some(new.evidence.speedup);
            checked.warnings.extend(
                new.warnings
                    .iter()
                    .filter(|it| {
                        matches!(it.code, WarningCode::HarmsValue | WarningCode::HarmsConstant)
                    })
                    .cloned(),
            );
            return Ok(Sequel::Renew(new));
        }
        Ok(Rerun::Wins(_)) => {
            let cause = "the default plan timed out, so the rows were not compared";
            (Standing::Stale, Problem::new(cause, "raise --timeout"), Sequel::None)
        }
        Ok(Rerun::Unclear(cause)) => (
            Standing::Stale,
            Problem::new(cause, "race it again at a quiet hour, or tune again"),
            Sequel::None,
        ),
        Ok(Rerun::Needless(cause)) => {
            (Standing::Stale, Problem::new(cause, RETIRE), Sequel::Retire)
        }
        Ok(Rerun::Harmful(cause)) => {
            (Standing::Regressed, Problem::new(cause, RETIRE), Sequel::Retire)
        }
        Ok(Rerun::Different(cause)) => {
            (Standing::Different, Problem::new(cause, RETIRE), Sequel::Retire)
        }
        Err(error) => {
            (Standing::Stale, error.of_statement()?.at("it could not be raced"), Sequel::None)
        }
    };
    // The race is the advice of the other findings, and has been run.
    checked
        .findings
        .iter_mut()
        .filter(|it| it.status == Standing::Stale)
        .for_each(|it| it.problem.next = problem.next.clone());
    checked.findings.insert(0, Finding { status, problem });
    Ok(sequel)
}

/// The entry stays if its rows do.
fn retire(
    backend: &mut dyn Backend,
    file: &LockFile,
    entry: &Entry,
    checked: &mut Checked,
) -> Result<(), TuneError> {
    let lock = file.prepare()?;
    let undone =
        if lock.deployments.iter().any(|it| it.is_of(entry) && it.may_be_on(backend.environment()))
        {
            Undo::of_records(backend, &lock, |record| record.is_of(entry))
                .and_then(|undo| undo.apply(backend, file))
        } else if checked.in_hint_table {
            let cause = "the lock has no record of its rows";
            Err(BackendError::Refused(Problem::new(
                cause,
                "delete them with export --undo --overwrite --apply",
            ))
            .into())
        } else {
            Ok(())
        };
    match undone {
        Ok(()) => {
            file.update(|lock| lock.replace(entry, None))?;
            let next = "remove its hint wherever it is a comment, then tune again";
            checked.findings.iter_mut().for_each(|finding| finding.problem.next = next.to_owned());
            checked.retired = true;
        }
        Err(error) => {
            checked.find(Standing::Stale, [error.of_statement()?.at("it could not be retired")])
        }
    }
    Ok(())
}
