//! Every distinct plan that the proposers have reached, with its work tallied.

use std::collections::{HashMap, HashSet};

use planwright_model::work::Prices;
use planwright_plan::action::{PlanAction, SettingValue};
use planwright_plan::settings::Knob;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Planned, TrialId};
use planwright_proof::options::ms;

use super::Proposer;
use crate::cost::{Belief, Priced, Tally};
use crate::counts::Counts;

pub(super) struct Candidate {
    pub planned: Planned,
    pub tally: Tally,
    pub trial: Option<TrialId>,
    /// In the order in which they reached it, each with its action.
    pub ways: Vec<(Proposer, PlanAction)>,
}

impl Candidate {
    pub fn priced(&self) -> Priced<'_> {
        Priced { tally: &self.tally, planning_ms: self.planned.plan().planning_ms }
    }
}

#[derive(Default)]
pub(super) struct Pool {
    /// The default comes first.
    pub candidates: Vec<Candidate>,
    by_fingerprint: HashMap<String, usize>,
    offered: HashSet<String>,
    /// Each distinct action's proposer, and whether it gave a plan.
    pub validity: Vec<(Proposer, bool)>,
    /// Whether the planner's full search of a large join has proved too slow.
    pub needs_genetic: bool,
    /// Whether even its genetic search has, under raised collapse limits.
    needs_limits: bool,
}

impl Pool {
    pub fn new(episode: &Episode, counts: &mut Counts) -> Pool {
        let mut pool = Pool::default();
        pool.add(episode.trials()[DEFAULT].planned.clone(), counts, 0.0);
        pool.candidates[0].trial = Some(DEFAULT);
        for (id, trial) in episode.trials().iter().enumerate().skip(1) {
            let at = pool.add(trial.planned.clone(), counts, episode.best_ms());
            let candidate = &mut pool.candidates[at];
            candidate.trial.get_or_insert(id);
            candidate.ways.push((Proposer::Driver, trial.planned.action().clone()));
        }
        pool
    }

    /// Plans the action. Gives its candidate, unless it is declined or was offered before.
    pub fn offer(
        &mut self,
        episode: &mut Episode,
        counts: &mut Counts,
        (proposer, mut action): (Proposer, PlanAction),
    ) -> Result<Option<usize>, TuneError> {
        if self.needs_genetic {
            action.settings.remove(Knob::GeneticSearch.name());
        }
        if self.needs_limits {
            action.settings.retain(|name, value| !raises_limit(episode, name, value));
        }
        if !episode.abilities().allow(&action) || !self.offered.insert(format!("{action:?}")) {
            return Ok(None);
        }
        let start = episode.options.clock.now();
        let planned = episode.propose(proposer.name(), &action)?;
        self.validity.push((proposer, planned.is_some()));
        let Some(planned) = planned else {
            if ms(episode.options.clock.since(start)) > episode.best_ms() {
                let is_full = action.turns(Knob::GeneticSearch);
                let mut settings = action.settings.iter();
                self.needs_genetic |= is_full;
                self.needs_limits |=
                    !is_full && settings.any(|it| raises_limit(episode, it.0, it.1));
            }
            return Ok(None);
        };
        let action = planned.action().clone();
        let at = self.add(planned, counts, episode.best_ms());
        self.candidates[at].ways.push((proposer, action));
        Ok(Some(at))
    }

    fn add(&mut self, planned: Planned, counts: &mut Counts, best_ms: f64) -> usize {
        let fingerprint = planned.plan().fingerprint();
        if let Some(&at) = self.by_fingerprint.get(&fingerprint) {
            let known = &mut self.candidates[at];
            let is_sooner = planned.plans_sooner_than(&known.planned, best_ms);
            let is_shorter = planned.action().hints() < known.planned.action().hints()
                && !known.planned.plans_sooner_than(&planned, best_ms);
            if known.trial.is_none() && (is_sooner || is_shorter) {
                known.planned = planned;
                return at;
            } else if !is_sooner {
                return at;
            }
        }
        self.by_fingerprint.insert(fingerprint, self.candidates.len());
        let tally = Tally::of(planned.plan(), counts, 1.0);
        self.candidates.push(Candidate { planned, tally, trial: None, ways: Vec::new() });
        self.candidates.len() - 1
    }

    pub fn tally_again(&mut self, counts: &mut Counts) {
        for candidate in &mut self.candidates {
            candidate.tally = Tally::of(candidate.planned.plan(), counts, 1.0);
        }
    }

    pub fn tried(&self) -> impl Iterator<Item = (&Candidate, TrialId)> {
        self.candidates.iter().filter_map(|candidate| Some((candidate, candidate.trial?)))
    }

    pub fn of_trial(&self, trial: TrialId) -> &Candidate {
        self.candidates.iter().find(|it| it.trial == Some(trial)).unwrap_or(&self.candidates[0])
    }

    pub fn belief(&self, episode: &Episode, prices: Prices) -> Belief {
        Belief::new(
            prices,
            self.tried().map(|(it, trial)| (it.priced(), &episode.trials()[trial].result)),
        )
    }

    /// The plan with the most expected gain for the time that running it takes, and that gain, as
    /// the logarithm of a speed-up over the best so far.
    pub fn most_promising(&self, belief: &mut Belief, best_ms: f64) -> Option<(usize, f64)> {
        /// A run takes a share of the budget, however short it is.
        const MIN_COST: f64 = 0.5;
        /// A plan that won for a similar statement may be good for a reason that the model lacks.
        const HAS_WON_BEFORE: f64 = 0.15;
        let untried = self.candidates.iter().enumerate().filter(|(_, it)| it.trial.is_none());
        let weighed = untried.map(|(at, candidate)| {
            let mut time = belief.predict(candidate.priced());
            if candidate.ways.iter().any(|(proposer, _)| *proposer == Proposer::Similar) {
                time.mean -= HAS_WON_BEFORE;
            }
            let cost = MIN_COST + (time.mean.exp() / best_ms).min(1.0);
            (at, time.expected_shortfall(best_ms.ln()), cost)
        });
        weighed.max_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2))).map(|(at, gain, _)| (at, gain))
    }
}

fn raises_limit(episode: &Episode, name: &str, value: &SettingValue) -> bool {
    let wanted = value.to_string().parse::<f64>().ok();
    let mut limits = [Knob::JoinCollapseLimit, Knob::FromCollapseLimit].into_iter();
    limits.any(|limit| name == limit.name() && wanted > episode.abilities().value(limit))
}
