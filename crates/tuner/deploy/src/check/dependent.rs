//! The fixes that need changes, and the plans that they replace.

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::Backend;
use planwright_proof::TuneError;
use planwright_proof::staleness::Assessment;
use planwright_proof::validity::{unread, why_invalid};
use planwright_store::{Allowed, Entry, Lock, LockFile};

use super::{Checked, Depth, Standing, race, undo};
use crate::deploy::migration::lacking;
use crate::deploy::{Form, Rules};

/// A rewrite rests on its constraints, whether or not its changes are made. It is never raced alone.
pub(super) fn rewrite(
    backend: &mut dyn Backend,
    file: &LockFile,
    entry: &Entry,
    (depth, allowed): (Depth, Allowed),
) -> Result<Checked, TuneError> {
    let mut checked = Checked::of(entry);
    match why_invalid(backend, entry) {
        Ok(invalid) => {
            let is_lost = !invalid.is_empty() || entry.why_edited().is_some();
            checked.find(Standing::Stale, invalid);
            if is_lost && depth == Depth::Retire {
                race::retire(backend, file, entry, &mut checked)?;
            }
        }
        Err(error) => checked.find(Standing::Stale, [unread(error)?]),
    }
    if !checked.retired {
        checked.judge(entry, Form::Patch, Rules::among(&[]).breach(entry, Form::Patch, allowed));
    }
    Ok(checked)
}

/// Once the changes that were recommended over a fix are made, that its grounds have moved is no news.
/// Only a row in the hint table or a stash is known to keep it in use.
pub(super) fn note_if_superseded(
    backend: &mut dyn Backend,
    lock: &Lock,
    entry: &Entry,
    found: &mut Assessment,
    checked: &mut Checked,
) -> Result<(), TuneError> {
    let Some(better) = lock.dependent_beside(entry) else { return Ok(()) };
    if !found.runs || !lacking(backend, lock, better)?.is_empty() {
        return Ok(());
    }
    found.stale.clear();
    found.ignored.clear();
    let names = better.names_of_needs().join(", ");
    if !checked.is_deployed() {
        let message = format!(
            "the fix with {names} has taken its place; wherever it is deployed, use what export --as sql prints"
        );
        checked.warnings.push(Warning::new(WarningCode::Superseded, message));
    } else if better.row_text() != entry.row_text() {
        let cause = format!("its rows hold the statement to a plan from before {names}");
        found.stale.push(Problem::new(
            cause,
            format!("{} --only {}", undo(entry.destination()), entry.name),
        ));
    }
    Ok(())
}
