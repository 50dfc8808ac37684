//! Keeps watch over the lock: is each plan still applied, and does its proof still hold?

mod applied;
mod changes;
mod dependent;
mod race;
mod saving;

use std::fmt;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::Backend;
use planwright_model::hint_table::Destination;
use planwright_proof::staleness::assess;
use planwright_proof::{Options, Stage, TuneError, Watcher};
use planwright_store::{Allowed, Entry, Lock, LockFile};
use serde::Serialize;

pub use self::changes::{CheckedChange, Served, changes};
use crate::deploy::{Coverage, Form, Rules};

fn undo(destination: Destination) -> String {
    format!("take its rows out with {} --undo --apply", destination.export())
}

/// The gravest comes last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Holds,
    /// Nothing was found wrong, but not all could be checked.
    Unchecked,
    NotApplied,
    /// This and the next two are for changes.
    NotMade,
    Unused,
    Invalid,
    Stale,
    /// `export` refuses it, so it should not be deployed.
    Refused,
    Regressed,
    Different,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Runs no statement.
    Look,
    /// Proves each plan again, and renews a stale entry that still wins.
    Race,
    /// Also takes those that no longer win out of the lock, the hint table and the stash.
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
    /// A statement may be listed twice: for its steering, and for its rewrite.
    pub is_rewrite: bool,
    /// The changes without which a rewrite is not proven.
    pub needs: Vec<String>,
    pub status: Standing,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    pub in_hint_table: bool,
    pub in_stash: bool,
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
    fn named(name: &str) -> Checked {
        Checked { name: name.to_owned(), ..Checked::default() }
    }

    fn of(entry: &Entry) -> Checked {
        let needs = entry.needs.iter().map(|it| it.name.clone()).collect();
        Checked { is_rewrite: entry.rewrite.is_some(), needs, ..Checked::named(&entry.name) }
    }

    pub fn is_deployed(&self) -> bool {
        self.in_hint_table || self.in_stash
    }

    fn note_row_in(&mut self, destination: Destination) {
        match destination {
            Destination::HintTable => self.in_hint_table = true,
            Destination::Stash => self.in_stash = true,
        }
    }

    fn find(&mut self, status: Standing, problems: impl IntoIterator<Item = Problem>) {
        self.findings.extend(problems.into_iter().map(|problem| Finding { status, problem }));
    }

    fn report(&mut self, status: Standing, cause: &str, next: &str) {
        self.find(status, [Problem::new(cause, next)]);
    }

    fn judge(&mut self, entry: &Entry, form: Form, breach: Option<Problem>) {
        match (breach, form.destination()) {
            (None, _) => self.warnings.extend(entry.open_questions(self.is_deployed())),
            (Some(Problem { cause, next }), Some(destination)) => {
                self.report(Standing::Refused, &cause, &format!("{}; {next}", undo(destination)));
            }
            (breach, _) => self.find(Standing::Refused, breach),
        }
    }

    /// The engine takes a plan for any folder with the same tables. A server's hint table does not.
    fn note_proof_elsewhere(&mut self, entry: &Entry, form: Form) {
        let cause = format!("it was proven on another database, {}", entry.environment.database);
        let problem = Problem::new(cause, "run check --race, which proves it here");
        match form {
            Form::Engine => {
                self.warnings.push(Warning::new(WarningCode::ProvenElsewhere, problem.to_string()));
            }
            Form::Comment | Form::Patch => self.find(Standing::Unchecked, [problem]),
            Form::HintTable | Form::Advice => self.find(Standing::Refused, [problem]),
        }
    }

    fn concluded(mut self) -> Checked {
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
        Checked { status: self.findings.first().map(|it| it.status).unwrap_or_default(), ..self }
    }
}

/// `options.time` is for each statement. `allowed` is for plans that the lock has no record of.
pub fn check(
    backend: &mut dyn Backend,
    (lock, file): (&Lock, &LockFile),
    entries: &[&Entry],
    (depth, options, allowed): (Depth, Options, Allowed),
    watcher: &mut dyn Watcher,
) -> Result<Vec<Checked>, TuneError> {
    let environment = backend.environment().clone();
    let options = options.calibrated(lock, &environment);
    let (rules, has_hint_table) = (Rules::among(entries), backend.hint_table().is_some());
    let mut all = Vec::new();
    for (&entry, (mut checked, recorded)) in
        entries.iter().zip(applied::look(backend, lock, entries)?)
    {
        watcher.stage(&entry.statement(), Stage::Checking);
        if !entry.needs.is_empty() {
            all.push(dependent::rewrite(backend, file, entry, (depth, allowed))?.concluded());
            all.last().inspect(|it| watcher.passed(&it.name, &it.status.to_string()));
            continue;
        }
        let mut found = assess(backend, entry, &lock.changes_apart_from(entry))?;
        if depth == Depth::Look {
            dependent::note_if_superseded(backend, lock, entry, &mut found, &mut checked)?;
        }
        let public = |problem| entry.without_captured_values(problem);
        let is_invalid = !found.invalid.is_empty();
        // The others advise a race, which cannot help then.
        let next = found.invalid.first().map(|it| it.next.clone());
        let advised = |it: Problem| Problem { next: next.clone().unwrap_or(it.next), ..it };
        checked.find(Standing::Stale, found.invalid);
        checked.find(Standing::Stale, found.stale.into_iter().map(public).map(advised));
        checked.find(Standing::NotApplied, found.ignored.into_iter().map(public));
        checked.warnings.extend(found.warnings);
        let what =
            if depth == Depth::Look { "its plan was not checked" } else { "it was not raced" };
        checked.find(Standing::Unchecked, entry.missing_values.clone().map(|it| it.at(what)));
        let mut entry = entry.clone();
        // A race would pass an edited or an invalid rewrite that happens to give the same rows today.
        if is_invalid || (checked.is_rewrite && entry.why_edited().is_some()) {
            if depth == Depth::Retire {
                race::retire(backend, file, &entry, &mut checked)?;
            }
        } else if depth >= Depth::Race && found.runs {
            entry =
                race::prove_again(backend, (entry, file), (depth, options), watcher, &mut checked)?;
        }
        if !checked.retired {
            let (form, allowed) = match (has_hint_table, checked.is_deployed()) {
                _ if checked.is_rewrite => (Form::Patch, allowed),
                (false, _) => (Form::Engine, Allowed::default()),
                (true, false) => (Form::Comment, allowed.or(recorded)),
                (true, true) => (Form::of(entry.destination()), allowed.or(recorded)),
            };
            checked.judge(&entry, form, rules.breach(&entry, form, allowed));
            if !entry.is_proven_on(&environment) {
                checked.note_proof_elsewhere(&entry, form);
            }
        }
        all.push(checked.concluded());
        all.last().inspect(|it| watcher.passed(&it.name, &it.status.to_string()));
    }
    Ok(all)
}

/// Rows that are deployed on this database, although their entry has left the lock.
pub fn orphans(backend: &dyn Backend, lock: &Lock) -> Vec<Checked> {
    let deployed = lock.deployments.iter().filter(|it| it.has_identity_of(backend.environment()));
    let orphans = deployed.filter(|record| {
        !lock.entries.iter().any(|it| record.is_of(it) && record.destination == it.destination())
    });
    let checked = orphans.unique_by(|record| (&record.key, &record.search_path)).map(|record| {
        let mut checked = Checked::named(&record.name);
        checked.note_row_in(record.destination);
        let cause = "it is deployed, but the lock no longer holds its proof";
        checked.report(
            Standing::Stale,
            cause,
            &format!("tune it again, or {}", undo(record.destination)),
        );
        checked.concluded()
    });
    checked.collect()
}
