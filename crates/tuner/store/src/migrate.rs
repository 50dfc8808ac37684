//! Raises what formats 1 and 2 of the lock and the run folder hold to format 3.

use planwright_base::problem::WarningCode;
use planwright_model::statement::{Statement, statement_key};
use planwright_model::traffic::Traffic;
use planwright_plan::hint::is_compiled_from;

use crate::{Entry, Event, Lock, RowCheck, Status, ValueCheck};

pub(crate) fn lock(lock: &mut Lock) {
    for old in &mut lock.entries {
        let new = entry(old.clone());
        let records = lock.deployments.iter_mut().filter(|it| it.is_of(old));
        records.for_each(|record| record.key.clone_from(&new.key));
        *old = new;
    }
}

/// A resumed journal has lines of several formats. Only those of format 3 have a checksum.
pub(crate) fn event(event: &mut Event) {
    let Event::Finished { outcome } = event else { return };
    // Up to format 3, that is how a statement ended that the time did not reach.
    if outcome.status == Status::Kept && outcome.obstructed {
        outcome.status = Status::Unfinished;
    }
    let Statement { name, traffic, .. } = &mut outcome.statement;
    traffic.captured |= was_captured(name, traffic);
    if let Some(old) = outcome.entry.as_mut().filter(|it| it.evidence.raced.is_empty()) {
        **old = entry((**old).clone());
    }
}

/// These formats say in warnings what was not compared, and what was harmed.
fn entry(mut entry: Entry) -> Entry {
    let warns = |code| entry.warnings.iter().any(|warning| warning.code == code);
    let check = |code| if warns(code) { ValueCheck::Harmed } else { ValueCheck::Unharmed };
    entry.evidence.row_check = if warns(WarningCode::RowsNotCompared) {
        RowCheck::NotCompared
    } else if warns(WarningCode::RowsMayVary) {
        RowCheck::MayVary
    } else {
        RowCheck::Same
    };
    entry.evidence.allow_parallel = warns(WarningCode::MoreCores);
    // Format 1 has no identities, and tried no other values.
    let was_probed = !entry.environment.identity.is_empty();
    if was_probed || entry.parameter_types.is_empty() {
        entry.evidence.other_parameters = check(WarningCode::HarmsValue);
    }
    if was_probed && entry.samples.len() > 1 {
        entry.evidence.other_literals = check(WarningCode::HarmsConstant);
    }
    // A key that does not fit its text stays, and has the lock refused.
    if entry.key == statement_key(&entry.sql) {
        entry.traffic.captured = was_captured(&entry.name, &entry.traffic);
        entry.key = entry.statement().key();
    }
    if is_as_raced(&entry) { entry.with_checksum() } else { entry }
}

/// These formats have no checksum, but an edit of the steering leaves it at odds with the action.
fn is_as_raced(Entry { hint, settings, action, .. }: &Entry) -> bool {
    if settings.is_empty() {
        return is_compiled_from(hint, action);
    }
    let raced = action.settings.iter().map(|(name, value)| (name.clone(), value.to_string()));
    hint.is_empty() && *settings == raced.collect()
}

/// `capture` counts calls, and ends a name in eight hexadecimal digits.
fn was_captured(name: &str, traffic: &Traffic) -> bool {
    let is_hash = |end: &str| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_named_so = name.rsplit_once('_').is_some_and(|(_, end)| is_hash(end));
    !traffic.query_ids.is_empty() || (traffic.calls.is_some() && is_named_so)
}
