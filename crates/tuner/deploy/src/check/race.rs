//! Proves a locked plan again, and keeps what that shows in the lock.

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::Destination;
use planwright_proof::rerun::{Rerun, rerun};
use planwright_proof::{Options, TuneError, Watcher};
use planwright_store::patch::patched_file;
use planwright_store::{Entry, LockFile, RewriteIndex, ValueCheck};

use super::{Checked, Depth, Finding, Standing};
use crate::deploy::Undo;

/// Gives the entry as the lock then holds it.
pub(super) fn prove_again(
    backend: &mut dyn Backend,
    (mut entry, file): (Entry, &LockFile),
    (depth, options): (Depth, Options),
    watcher: &mut dyn Watcher,
    checked: &mut Checked,
) -> Result<Entry, TuneError> {
    const RETIRE: &str = "run check --retire, then tune again";
    let (status, problem, has_lost) = match rerun(backend, &entry, options, watcher).map(|it| it.0)
    {
        Ok(Rerun::Wins(new)) if new.is_verified() || !entry.is_verified() => {
            return renew(backend, file, (entry, *new), checked);
        }
        Ok(Rerun::Wins(_)) => {
            let cause = "the default plan timed out, so the rows were not compared";
            (Standing::Stale, Problem::new(cause, "raise --timeout"), false)
        }
        Ok(Rerun::Unclear(cause)) => {
            let next = "race it again at a quiet hour, or tune again";
            (Standing::Stale, Problem::new(cause, next), false)
        }
        Ok(Rerun::Needless(cause)) => (Standing::Stale, Problem::new(cause, RETIRE), true),
        Ok(Rerun::Harmful(cause)) => (Standing::Regressed, Problem::new(cause, RETIRE), true),
        Ok(Rerun::Different(cause)) => (Standing::Different, Problem::new(cause, RETIRE), true),
        Err(error) => {
            let problem = entry.without_captured_values(error.of_statement()?);
            (Standing::Stale, problem.at("it could not be raced"), false)
        }
    };
    // Harm on another database says nothing against the proof on its own.
    if status >= Standing::Regressed && entry.is_proven_on(backend.environment()) {
        let harmed = as_harmed(&entry, &problem.cause);
        file.update(|lock| lock.replace(&entry, Some(harmed.clone())))?;
        entry = harmed;
    }
    // The other findings advise a race. That has now been run, so they take its advice.
    let stale = checked.findings.iter_mut().filter(|it| it.status == Standing::Stale);
    stale.for_each(|it| it.problem.next = problem.next.clone());
    checked.findings.insert(0, Finding { status, problem });
    if has_lost && depth == Depth::Retire {
        retire(backend, file, &entry, checked)?;
    }
    Ok(entry)
}

/// Replaces the entry only if it was stale, edited or proven elsewhere, or its findings changed.
fn renew(
    backend: &dyn Backend,
    file: &LockFile,
    (old, new): (Entry, Entry),
    checked: &mut Checked,
) -> Result<Entry, TuneError> {
    checked.speedup = Some(new.evidence.speedup);
    let findings = |Entry { evidence, .. }: &Entry| {
        (evidence.row_check, evidence.other_parameters, evidence.other_literals)
    };
    let is_stale = |finding: &Finding| finding.status == Standing::Stale;
    checked.renewed = checked.findings.iter().any(is_stale)
        || !old.is_proven_on(backend.environment())
        || old.why_edited().is_some()
        || findings(&old) != findings(&new);
    if !checked.renewed {
        return Ok(old);
    }
    file.update(|lock| lock.replace(&old, Some(new.clone())))?;
    checked.findings.retain(|finding| !is_stale(finding));
    Ok(new)
}

/// From then on it is refused, until it wins a race or is tuned again.
fn as_harmed(entry: &Entry, cause: &str) -> Entry {
    let mut harmed = entry.clone();
    harmed.evidence.other_parameters = ValueCheck::Harmed;
    harmed.warnings.retain(|warning| warning.code != WarningCode::HarmsValue);
    harmed.warnings.push(Warning::new(WarningCode::HarmsValue, cause));
    harmed
}

/// The entry stays if its rows do, or if a file holds its new text.
pub(super) fn retire(
    backend: &mut dyn Backend,
    file: &LockFile,
    entry: &Entry,
    checked: &mut Checked,
) -> Result<(), TuneError> {
    let lock = file.prepare()?;
    let records = lock.deployments.iter();
    let records = records.filter(|it| it.is_of(entry) && it.may_be_on(backend.environment()));
    let mut destinations = Vec::from(Destination::ALL);
    destinations.retain(|it| records.clone().any(|record| record.destination == *it));
    let undone = if entry.rewrite.is_some() {
        let index =
            RewriteIndex::of(&Vec::from_iter(lock.all_fixes().filter(|it| it.rewrite.is_some())));
        patched_file(entry, &index, file).map_or(Ok(()), |path| {
            let cause = format!("{} holds its text, which this entry guards", path.display());
            let next = "take the patch back first, as with git apply -R";
            Err(BackendError::Refused(Problem::new(cause, next)).into())
        })
    } else if !destinations.is_empty() {
        destinations.into_iter().try_for_each(|it| Undo::retire(backend, file, (entry, it)))
    } else if checked.is_deployed() {
        let cause = "the lock has no record of its rows";
        let next = "delete them with export --undo --overwrite --apply";
        Err(BackendError::Refused(Problem::new(cause, next)).into())
    } else {
        Ok(())
    };
    match undone {
        Ok(()) => {
            file.update(|lock| lock.replace(entry, None))?;
            let next = match entry.rewrite {
                Some(_) => {
                    "go back to the statement's own text wherever it was replaced, then tune again"
                }
                None if !entry.settings.is_empty() => {
                    "remove its SET LOCAL lines wherever you have them, then tune again"
                }
                None => "remove its hint wherever it is a comment, then tune again",
            };
            checked.findings.iter_mut().for_each(|finding| finding.problem.next = next.to_owned());
            checked.retired = true;
        }
        Err(error) => {
            checked.find(Standing::Stale, [error.of_statement()?.at("it could not be retired")])
        }
    }
    Ok(())
}
