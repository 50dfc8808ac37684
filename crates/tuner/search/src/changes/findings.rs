//! Puts what the advisor found into the form in which it is stored and shown.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_base::now;
use planwright_model::change::{Change, Definition, Proposal};
use planwright_model::fix::Kinds;
use planwright_model::redact::Redactor;
use planwright_model::sandbox::WriteCost;
use planwright_model::statement::Statement;
use planwright_proof::TuneError;
use planwright_store::{
    ChangeSet, Effect, Entry, Outcome, ProvenChange, Rejected, Status, Untested,
};

use super::choose::Obstacle;
use super::lab::{CandidateId, Lab, Set};
use super::screen::Screened;
use super::subject::Subject;
use super::survey::Survey;
use super::verdict::Passed;

/// Of a statement's untested proposals, this many are shown.
const UNTESTED_EACH: usize = 2;
/// A quicker statement gets none.
const WORTH_ADVICE_MS: f64 = 1.0;

/// Only those that some fix needs.
pub(super) fn proven(
    lab: &mut Lab,
    survey: &Survey,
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
        // Those of a candidate are not about the extension or the ANALYZE that comes with it.
        let is_companion =
            matches!(change.definition, Definition::Analyze { .. } | Definition::Extension { .. });
        let own = sources.clone().flat_map(|it| it.caveats.clone()).filter(|_| !is_companion);
        let (mut caveats, why) =
            (own.unique().collect_vec(), sources.map(|it| &it.why).unique().join("; "));
        let unjudged = survey
            .subjects
            .iter()
            .filter(|it| passed.not_judged.contains(&it.at) && it.may_feel(&change));
        let left_out = survey.left_out.iter().copied().filter(|it| may_concern(&change, it));
        match unjudged.map(|it| it.statement).chain(left_out).map(|it| &it.name).join(", ") {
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

/// By the text alone, for a statement that the server has not read.
fn may_concern(change: &Change, statement: &Statement) -> bool {
    let names = |sql: &str| code_tokens(sql).filter_map(|it| it.name()).collect_vec();
    change.table().map_or(change.setting().is_some(), |table| {
        names(&table.name).iter().all(|it| names(&statement.sql).contains(it))
    })
}

/// Adds to `others` those of `more` that are not `recommended`.
pub(super) fn add_others(
    others: &mut Vec<ProvenChange>,
    more: Vec<ProvenChange>,
    recommended: &[ProvenChange],
) {
    for new in more.into_iter().filter(|new| recommended.iter().all(|it| it.change != new.change)) {
        match others.iter_mut().find(|it| it.change == new.change) {
            Some(known) => known.statements.extend(new.statements),
            None => others.push(new),
        }
    }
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
    let is_judged =
        |it: &&Subject| passed.fixes.contains_key(&it.at) || !passed.not_judged.contains(&it.at);
    subjects
        .iter()
        .filter(|_| !passed.set.is_empty())
        .filter(is_judged)
        .filter_map(effect)
        .collect()
}

/// Also gives the changes among them that do harm.
pub(super) fn rejected(
    lab: &Lab,
    screened: &Screened,
    obstacles: &BTreeMap<CandidateId, Obstacle>,
    offered: &ChangeSet,
    subjects: &[Subject],
) -> (Vec<Rejected>, Vec<Change>) {
    let (mut all, mut harmful) = (Vec::new(), Vec::new());
    let is_withheld = |change: &Change| offered.find(&change.name).is_none();
    for (&id, obstacle) in obstacles {
        let (Obstacle::Harm(reason) | Obstacle::Other(reason)) = obstacle;
        let changes = lab.changes(&Set::from([id]));
        if let Obstacle::Harm(_) = obstacle {
            harmful.extend(changes.iter().filter(|it| is_withheld(it)).cloned());
        }
        all.push(Rejected { changes, reason: reason.clone() });
    }
    all.extend(screened.failed.iter().map(|(it, problem)| Rejected {
        changes: it.changes.clone(),
        reason: format!("it could not be made: {problem}"),
    }));
    all.retain(|it| it.changes.iter().any(is_withheld));
    // A server's error quotes the value that it fails on.
    for redactor in subjects.iter().filter_map(|it| Redactor::if_captured(it.statement)) {
        all.iter_mut().for_each(|it| it.reason = redactor.prose(&it.reason));
    }
    (all, harmful)
}

/// Those that may save most come first. A statement that got a change has had its answer.
pub(super) fn untested(
    screened: &Screened,
    outcomes: &[Outcome],
    passed: &Passed,
) -> Vec<Untested> {
    let ms = |at: usize| {
        let measured =
            outcomes[at].proven().map(|it| it.evidence.tuned_ms).or(outcomes[at].default_ms);
        measured.or(outcomes[at].statement.traffic.recorded_ms())
    };
    let cost = |at: usize| outcomes[at].statement.traffic.weight() * ms(at).unwrap_or_default();
    let open = screened.untested.iter().filter(|(at, proposal)| {
        let is_worth = proposal.changes.iter().all(|it| it.index().is_none())
            || ms(*at).is_none_or(|it| it >= WORTH_ADVICE_MS);
        is_worth && !passed.fixes.contains_key(at)
    });
    let saving = |(at, own): &(usize, Vec<&(usize, Proposal)>)| {
        cost(*at) * own.iter().map(|it| it.1.promise).fold(0.0, f64::max)
    };
    let mut all: Vec<Untested> = Vec::new();
    for (at, own) in open
        .into_group_map_by(|it| it.0)
        .into_iter()
        .sorted_by(|a, b| saving(b).total_cmp(&saving(a)).then(a.0.cmp(&b.0)))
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

/// Adds the statement's recommended fix and its other one, as far as they need changes.
pub(super) fn conclude(lab: &Lab, outcome: &mut Outcome, [recommended, other]: [Option<Entry>; 2]) {
    let tried = lab.candidates.iter().filter_map(|it| it.changes.first());
    outcome.advice.retain(|line| !tried.clone().any(|it| line.starts_with(&it.sql())));
    if outcome.status == Status::Kept && outcome.next.is_none() {
        let Kinds { steering, rewrite, .. } = lab.options.fixes;
        let own = outcome.reason.take().filter(|_| steering || rewrite);
        let ours =
            (lab.site.sandbox.is_some() || own.is_none()).then_some("no change is proven for it");
        outcome.reason = Some(own.as_deref().into_iter().chain(ours).join("; "));
    }
    let (is_preferred, mut fixes) =
        (recommended.is_some(), Vec::from_iter(recommended.into_iter().chain(other)));
    fixes.extend(fixes.iter().find_map(as_own_settings).filter(|_| outcome.entry.is_none()));
    outcome.add_changed(fixes, is_preferred);
}

/// A role's setting that wins for a statement, as that statement's own `SET LOCAL`. The proof ran it so.
fn as_own_settings(fix: &Entry) -> Option<Entry> {
    let settings: Option<Vec<_>> = fix.needs.iter().map(Change::as_setting).collect();
    let settings = settings?.into_iter().chain(fix.settings.clone()).collect();
    Some(Entry { settings, needs: Vec::new(), ..fix.clone() }.with_checksum())
}
