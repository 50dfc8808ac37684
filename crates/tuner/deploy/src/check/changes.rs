//! Whether each of the lock's changes is there, valid and used.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::change::{Change, Definition};
use planwright_model::change_state::{ChangeState, Presence};
use planwright_proof::Options;
use planwright_store::{Entry, Lock, LockedChange};
use serde::Serialize;

use super::saving::{Saving, Seen, observe};
use super::{Finding, Standing};
use crate::deploy::Request;
use crate::deploy::migration::{is_named, refusal, state_of};

#[derive(Debug, Serialize)]
pub struct CheckedChange {
    pub name: String,
    pub kind: &'static str,
    pub status: Standing,
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// The name under which the database has the same definition, if that is not the change's own.
    pub found_as: Option<String>,
    pub bytes: Option<u64>,
    /// On this server, since its counters were reset.
    pub scans: Option<u64>,
    pub statements: Vec<Served>,
    pub retired: bool,
}

/// A statement whose fix needs the change.
#[derive(Debug, Serialize)]
pub struct Served {
    pub name: String,
    pub is_rewrite: bool,
    /// For an index, whether a sample's plan reads it. For another change, whether the statement gets
    /// the plan that was proven, or else is no faster. `None` if that cannot be told.
    pub is_used: Option<bool>,
    #[serde(flatten)]
    pub saving: Saving,
}

/// Runs each statement whose changes are all made.
pub fn changes(
    backend: &mut dyn Backend,
    lock: &Lock,
    request: &Request,
    options: Options,
) -> Result<Vec<CheckedChange>, BackendError> {
    let mut states = Vec::new();
    // All are read before a statement runs, which would count as a scan.
    for locked in lock.changes_for(backend.environment()) {
        states.push((locked, state_of(backend, locked)?));
    }
    let wanted = states.iter().filter(|it| is_named(it.0, request)).collect_vec();
    let mut seen = Vec::new();
    for fix in lock.dependent_for(backend.environment()) {
        let needs = states.iter().filter(|it| fix.depends_on(it.0.change()));
        let made = needs.filter(|it| it.1.may_be_made() && lock.why_unproven(it.0).is_none());
        let made = made.map(|it| it.0.change()).collect_vec();
        if wanted.iter().any(|it| fix.depends_on(it.0.change())) {
            seen.push((fix, observe(backend, fix, &made, options)?));
        }
    }
    Ok(wanted.into_iter().map(|(locked, state)| judge(lock, locked, state, &seen)).collect())
}

fn judge(
    lock: &Lock,
    locked: &LockedChange,
    state: &ChangeState,
    seen: &[(&Entry, Seen)],
) -> CheckedChange {
    let (change, mut findings) = (locked.change(), Vec::new());
    let mut find = |status, problem| findings.push(Finding { status, problem });
    match (refusal(lock, locked), &locked.missing_values) {
        (Some(problem), Some(_)) => find(Standing::Unchecked, problem),
        (Some(problem), None) => find(Standing::Refused, problem),
        (None, _) => {}
    }
    of_presence(locked, &state.presence).into_iter().for_each(|it| find(it.0, it.1));

    let seen = seen.iter().filter(|it| it.0.depends_on(change)).collect_vec();
    let served = |(fix, seen): &&(&Entry, Seen)| Served {
        name: fix.name.clone(),
        is_rewrite: fix.rewrite.is_some(),
        is_used: is_used(change, state, seen),
        saving: seen.saving,
    };
    let statements = seen.iter().map(served).collect_vec();
    for (fix, seen) in seen.iter().filter(|_| state.may_be_made()) {
        seen.finding
            .iter()
            .for_each(|(status, problem)| find(*status, problem.clone().at(&fix.name)));
    }
    // Only a statement that has all its changes can tell.
    let is_idle = |it: &Served| it.is_used == Some(false) && it.saving.now_ms.is_some();
    if !statements.is_empty() && statements.iter().all(is_idle) {
        let (cause, next) = match change.index() {
            Some(_) => (
                "the plan of none of its statements reads it",
                "analyze its table and check again; or tune again",
            ),
            None => (
                "its statements neither get the plan that was proven, nor are faster",
                "tune again",
            ),
        };
        find(Standing::Unused, Problem::new(cause, next));
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    CheckedChange {
        name: change.name.clone(),
        kind: change.kind(),
        status: findings.first().map(|it| it.status).unwrap_or_default(),
        findings,
        found_as: state.other_name.clone(),
        bytes: state.bytes,
        scans: state.scans,
        statements,
        retired: false,
    }
}

fn is_used(
    change: &Change,
    state: &ChangeState,
    Seen { plans, saving, .. }: &Seen,
) -> Option<bool> {
    let plans = plans.as_ref().filter(|_| state.may_be_made())?;
    match change.definition {
        Definition::Index(_) => Some(plans.indexes.iter().any(|it| state.index_names.contains(it))),
        Definition::Extension { .. } => None,
        _ if plans.has_proven_plan => Some(true),
        // Another sample of the rows may give another plan that is as good.
        _ => (saving.now_ms.is_some() && !saving.is_clear()).then_some(false),
    }
}

fn of_presence(locked: &LockedChange, presence: &Presence) -> Option<(Standing, Problem)> {
    let name = locked.name();
    let only = if locked.is_made { format!(" --only {name}") } else { String::new() };
    let migrate = format!("run what export --as migration{only} prints");
    Some(match presence {
        Presence::Made => return None,
        Presence::Missing => {
            let cause = if locked.is_made {
                "it was made, and is gone"
            } else {
                "the database does not have it"
            };
            let next = format!("{migrate}; or give it up with check --retire --only {name}");
            (Standing::NotMade, Problem::new(cause, next))
        }
        Presence::Invalid(cause) => (
            Standing::Invalid,
            Problem::new(cause, format!("unless the migration is still running, {migrate}")),
        ),
        Presence::Differs(cause) => {
            (Standing::NotMade, Problem::new(cause, format!("rename that one, then {migrate}")))
        }
        Presence::Unknown(cause) => {
            (Standing::Unchecked, Problem::new(cause, "check on the primary, as the table's owner"))
        }
    })
}
