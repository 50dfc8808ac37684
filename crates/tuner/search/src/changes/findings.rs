//! Puts what the advisor found into the form in which it is stored and shown.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::now;
use planwright_model::change::Change;
use planwright_model::redact::Redactor;
use planwright_model::sandbox::WriteCost;
use planwright_proof::TuneError;
use planwright_store::{Effect, Entry, Outcome, ProvenChange, Rejected, Untested};

use super::choose::Obstacle;
use super::lab::{CandidateId, Lab, Set};
use super::screen::Screened;
use super::subject::Subject;
use super::verdict::Passed;

/// Of a statement's untested proposals, this many are shown.
const UNTESTED_EACH: usize = 2;
/// A quicker statement gets none.
const WORTH_ADVICE_MS: f64 = 1.0;

/// Only those that some fix needs.
pub(super) fn proven(
    lab: &mut Lab,
    subjects: &[Subject],
    passed: &Passed,
    writes: &BTreeMap<String, Vec<WriteCost>>,
) -> Result<Vec<ProvenChange>, TuneError> {
    let mut all = Vec::new();
    for change in lab.changes(&passed.set) {
        let sources = passed
            .set
            .iter()
            .map(|&id| &lab.candidates[id])
            .filter(|it| it.changes.contains(&change));
        let mut caveats = sources.clone().flat_map(|it| it.caveats.clone()).unique().collect_vec();
        let why = sources.map(|it| &it.why).unique().join("; ");
        let unjudged =
            subjects.iter().filter(|it| passed.not_judged.contains(&it.at) && it.may_feel(&change));
        match unjudged.map(|it| &it.statement.name).join(", ") {
            names if names.is_empty() => {}
            names => caveats.push(format!("what it does to {names} could not be judged in full")),
        }
        let makes_redundant = match &mut lab.site.sandbox {
            Some(sandbox) if change.index().is_some() => sandbox.makes_redundant(&change)?,
            _ => Vec::new(),
        };
        let users = passed.fixes.values().filter(|it| it.needs.contains(&change));
        let built = lab.site.built(&change);
        all.push(ProvenChange {
            why,
            statements: users.map(|it| it.name.clone()).collect(),
            bytes: built.map(|it| it.bytes),
            build_ms: built.map(|it| it.ms),
            writes: writes.get(&change.name).cloned().unwrap_or_default(),
            makes_redundant,
            caveats,
            proven_at: now(),
            environment: lab.site.database.environment().clone(),
            change,
        });
    }
    Ok(all)
}

pub(super) fn effects(subjects: &[Subject], outcomes: &[Outcome], passed: &Passed) -> Vec<Effect> {
    let effect = |subject: &Subject| {
        let evidence = passed.fixes.get(&subject.at).map(|it| &it.evidence);
        let before_ms = evidence.map(|it| it.default_ms).or(outcomes[subject.at].default_ms)?;
        let after_ms = evidence.map_or(before_ms, |it| it.tuned_ms);
        Some(Effect {
            statement: subject.statement.name.clone(),
            weight: subject.weight(),
            before_ms,
            after_ms,
        })
    };
    subjects.iter().filter(|_| !passed.set.is_empty()).filter_map(effect).collect()
}

pub(super) fn rejected(
    lab: &Lab,
    screened: &Screened,
    obstacles: &BTreeMap<CandidateId, Obstacle>,
    offered: &[&Change],
    subjects: &[Subject],
) -> Vec<Rejected> {
    let words = |obstacle: &Obstacle| match obstacle {
        Obstacle::Harms(name, words) => format!("with it, {name} {words}"),
        Obstacle::TooLarge => "it does not fit in --max-index-size beside the others".to_owned(),
        Obstacle::Other(words) => words.clone(),
    };
    let blocked = obstacles.iter().map(|(&id, it)| (lab.changes(&Set::from([id])), words(it)));
    let failed = screened
        .failed
        .iter()
        .map(|(it, problem)| (it.changes.clone(), format!("it could not be made: {problem}")));
    // A server's error quotes the value that it fails on.
    let redactors =
        subjects.iter().filter_map(|it| Redactor::if_captured(it.statement)).collect_vec();
    let all = blocked
        .chain(failed)
        .filter(|(changes, _)| !changes.iter().all(|it| offered.contains(&it)));
    all.map(|(changes, reason)| Rejected {
        changes,
        reason: redactors.iter().fold(reason, |text, it| it.prose(&text)),
    })
    .collect()
}

/// Those of the costliest statements first. A statement that got a change has had its answer.
pub(super) fn untested(
    screened: &Screened,
    outcomes: &[Outcome],
    passed: &Passed,
) -> Vec<Untested> {
    let ms = |at: usize| {
        outcomes[at].proven().map(|it| it.evidence.tuned_ms).or(outcomes[at].default_ms)
    };
    let cost = |at: usize| outcomes[at].statement.traffic.weight() * ms(at).unwrap_or_default();
    let open = screened.untested.iter().filter(|(at, proposal)| {
        let is_worth = proposal.changes.iter().all(|it| it.index().is_none())
            || ms(*at).is_none_or(|it| it >= WORTH_ADVICE_MS);
        is_worth && !passed.fixes.contains_key(at)
    });
    let mut all: Vec<Untested> = Vec::new();
    for (at, own) in open
        .into_group_map_by(|it| it.0)
        .into_iter()
        .sorted_by(|a, b| cost(b.0).total_cmp(&cost(a.0)).then(a.0.cmp(&b.0)))
    {
        let name = &outcomes[at].statement.name;
        let likeliest =
            own.into_iter().map(|it| &it.1).sorted_by(|a, b| b.promise.total_cmp(&a.promise));
        for proposal in likeliest.unique_by(|it| &it.changes).take(UNTESTED_EACH) {
            match all.iter_mut().find(|it| it.changes == proposal.changes) {
                Some(known) => known.statements.push(name.clone()),
                None => all.push(Untested {
                    changes: proposal.changes.clone(),
                    why: proposal.why.clone(),
                    statements: vec![name.clone()],
                }),
            }
        }
    }
    all
}

/// A role's setting that wins for a statement, as that statement's own `SET LOCAL`. The proof ran it so.
pub(super) fn as_own_settings(fix: &Entry) -> Option<Entry> {
    let settings: Option<Vec<_>> = fix.needs.iter().map(Change::as_setting).collect();
    let settings = settings?.into_iter().chain(fix.settings.clone()).collect();
    Some(Entry { settings, needs: Vec::new(), ..fix.clone() }.with_checksum())
}
