//! Tries each statement's proposals on that statement alone, and keeps those that speed it up.

use std::time::Instant;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::backend::{BackendError, Wanted};
use planwright_model::change::Proposal;
use planwright_proof::options::from_ms;
use planwright_proof::{TuneError, rejection};
use planwright_rewrite::Rewriter;

use super::lab::{CandidateId, Lab, Set};
use super::pick::{Pick, clearly_beats};
use super::subject::{OWN, Subject, Text};

// The values are guesses.

/// After the first round, each looks at what the best plan so far still wastes.
const MAX_ROUNDS: usize = 3;
const LATER_PROPOSALS: usize = 4;
/// Rewrites that did not win by themselves, but may open the way to an index.
const MAX_NEW_REWRITES: usize = 2;
const PROPOSALS_OF_REWRITE: usize = 3;
/// A run that counts a plan's rows may take this multiple of its time, and this much more.
const OBSERVING: f64 = 2.0;
const OBSERVING_MS: f64 = 100.0;
/// A slower plan is not run to its end. The backend then goes by estimates, and by counts of its own.
const MAX_OBSERVED_MS: f64 = 10_000.0;

#[derive(Default)]
pub(super) struct Screened {
    /// Each candidate that sped a statement up, after that statement's place.
    pub gains: Vec<(usize, CandidateId)>,
    /// Each with the place of the statement that it was for.
    pub untested: Vec<(usize, Proposal)>,
    /// Those that could not be built.
    pub failed: Vec<(Proposal, Problem)>,
}

impl Screened {
    pub fn useful(&self) -> Set {
        self.gains.iter().map(|it| it.1).collect()
    }
}

pub(super) struct Screen<'s, 'a> {
    pub lab: &'s mut Lab<'a>,
    pub found: &'s mut Screened,
    pub wanted: Wanted,
    /// No further proposal is tried from then on, but for a statement's first.
    pub until: Instant,
}

impl Screen<'_, '_> {
    pub fn statement(&mut self, subject: &mut Subject) -> Result<(), TuneError> {
        if self.lab.site.sandbox.is_some() && self.wanted.kinds.rewrite && self.wanted.kinds.index {
            add_rewrites(self.lab, subject)?;
        }
        let mut best: Option<(CandidateId, Pick)> = None;
        let mut proposals = Vec::new();
        for text in (0..subject.texts.len()).filter(|&it| !subject.texts[it].is_steered()) {
            let most = if text == OWN { usize::MAX } else { PROPOSALS_OF_REWRITE };
            let own = self.proposals(subject, text, &Set::new())?;
            proposals.extend(own.into_iter().filter(|it| text == OWN || has_index(it)).take(most));
        }
        for _ in 0..MAX_ROUNDS {
            let leader = best.as_ref().map(|it| it.0);
            for (count, proposal) in std::mem::take(&mut proposals).into_iter().enumerate() {
                let is_late = self.is_late() && (count > 0 || leader.is_some());
                if !self.lab.site.can_try(&proposal.changes) || is_late {
                    self.found.untested.extend(leader.is_none().then_some((subject.at, proposal)));
                } else if let Some((id, pick)) =
                    self.try_out(subject, proposal, best.as_ref().filter(|_| leader.is_some()))?
                    && best.as_ref().is_none_or(|it| pick.ms < it.1.ms)
                {
                    best = Some((id, pick));
                }
            }
            let Some((id, pick)) = best.clone().filter(|it| Some(it.0) != leader) else { break };
            if self.is_late() || self.lab.site.sandbox.is_none() {
                break;
            }
            let (earlier, later) =
                (self.lab.candidates[id].clone(), self.proposals(subject, pick.text, &pick.uses)?);
            proposals =
                later.into_iter().take(LATER_PROPOSALS).map(|it| joined(&earlier, it)).collect();
        }
        Ok(())
    }

    fn is_late(&self) -> bool {
        self.lab.options.clock.now() >= self.until
    }

    fn proposals(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Vec<Proposal>, TuneError> {
        let observes = self.lab.site.sandbox.is_some() || self.wanted.max_work_memory.is_some();
        let mut limit = None;
        if observes {
            let run_ms =
                self.lab.measure(subject, text, set)?.ms.min(self.lab.default_ms(subject)?);
            let limit_ms = if run_ms < MAX_OBSERVED_MS {
                OBSERVING * run_ms + OBSERVING_MS
            } else {
                OBSERVING_MS
            };
            limit = Some(from_ms(limit_ms).min(self.lab.options.timeout));
        }
        let variant = self.lab.variant(subject, text, set)?;
        let mut session = subject.open(self.lab.site.backend())?;
        let mut all = Vec::new();
        for sample in subject.samples() {
            let wanted = Wanted { limit, ..self.wanted };
            all.extend(rejection(session.proposals(&variant, sample, wanted))?.unwrap_or_default());
        }
        *self.lab.executions.entry(subject.at).or_default() += session.executions();
        // Statistics first, since they cost least to live with.
        all.sort_by(|a, b| has_index(a).cmp(&has_index(b)).then(b.promise.total_cmp(&a.promise)));
        Ok(all.into_iter().unique_by(|it| it.changes.clone()).collect())
    }

    /// The candidate and the best that the statement gets from it, if that clearly beats the default
    /// and the `leader`.
    fn try_out(
        &mut self,
        subject: &Subject,
        proposal: Proposal,
        leader: Option<&(CandidateId, Pick)>,
    ) -> Result<Option<(CandidateId, Pick)>, TuneError> {
        if self.found.failed.iter().any(|it| it.0.changes == proposal.changes) {
            return Ok(None);
        }
        let left = self.lab.options.clock.until(self.lab.end);
        let found = match self.lab.site.prepare(&proposal.changes, left) {
            Ok(true) => self.best_use(subject, proposal)?,
            Ok(false) => {
                self.found.untested.push((subject.at, proposal));
                None
            }
            Err(BackendError::Rejected { problem, .. } | BackendError::Obstructed(problem)) => {
                self.found.failed.push((proposal, problem));
                None
            }
            Err(fatal) => return Err(fatal.into()),
        };
        let found =
            found.filter(|(_, pick)| leader.is_none_or(|it| clearly_beats(pick.ms, it.1.ms)));
        self.found.gains.extend(found.as_ref().map(|it| (subject.at, it.0)));
        self.lab.site.keep_only(&self.lab.changes(&self.found.useful()))?;
        Ok(found)
    }

    fn best_use(
        &mut self,
        subject: &Subject,
        proposal: Proposal,
    ) -> Result<Option<(CandidateId, Pick)>, TuneError> {
        let set = Set::from([self.lab.add(proposal.clone())]);
        let mut best: Option<Pick> = None;
        for text in 0..subject.texts.len() {
            if self.lab.uses(subject, text, &set)?.is_empty() {
                continue;
            }
            let pick = self.lab.pick_of(subject, text, &set)?;
            let unchanged_ms = self.lab.measure(subject, text, &Set::new())?.ms;
            let rival_ms = unchanged_ms.min(self.lab.default_ms(subject)?);
            if clearly_beats(pick.ms, rival_ms) && best.as_ref().is_none_or(|it| pick.ms < it.ms) {
                best = Some(pick);
            }
        }
        let Some(pick) = best else { return Ok(None) };
        let Some(plans) = self.lab.plans(subject, pick.text, &set)? else { return Ok(None) };
        let mut used = proposal;
        used.changes.retain(|it| it.index().is_none() || self.lab.is_in(it, &plans));
        let id = self.lab.add(used);
        Ok(Some((id, Pick { uses: Set::from([id]), ..pick })))
    }
}

fn has_index(proposal: &Proposal) -> bool {
    proposal.changes.iter().any(|it| it.index().is_some())
}

/// A later round's proposal may be of use only beside the earlier one.
fn joined(earlier: &Proposal, later: Proposal) -> Proposal {
    Proposal {
        changes: earlier.changes.iter().cloned().chain(later.changes).unique().collect(),
        why: [&earlier.why, &later.why].into_iter().unique().join("; "),
        caveats: earlier.caveats.iter().cloned().chain(later.caveats).unique().collect(),
        promise: later.promise,
    }
}

fn add_rewrites(lab: &mut Lab, subject: &mut Subject) -> Result<(), TuneError> {
    // The database's own catalog, which has no trial index.
    let Some(server) = lab.site.database.semantics() else { return Ok(()) };
    let mut rewrites = || -> Result<Vec<Text>, BackendError> {
        let Ok(rewriter) = Rewriter::new(server, &subject.statement.sql)? else {
            return Ok(Vec::new());
        };
        let mut all = rewriter.expand(server, &rewriter.original())?;
        all.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        let finished = all.iter().take(MAX_NEW_REWRITES).map(|it| rewriter.finish(server, it));
        finished.flatten_ok().map_ok(Text::of_rewrite).collect()
    };
    for text in rewrites().or_else(|error| error.of_statement().map(|_| Vec::new()))? {
        if subject.texts.iter().all(|it| !it.variant.has_text_of(&text.variant)) {
            subject.texts.push(text);
            if let Err(error) = subject.open(lab.site.backend()).map(drop) {
                error.of_statement()?;
                subject.texts.pop();
            }
        }
    }
    Ok(())
}
