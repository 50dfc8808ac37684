//! Every distinct plan that the proposers have reached, with its cost.

use std::collections::{HashMap, HashSet};
use std::fmt;

use itertools::Itertools;
use planwright_model::work::Prices;
use planwright_plan::action::{PlanAction, SettingValue};
use planwright_plan::settings::Knob;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Planned, TrialId};
use planwright_proof::options::ms;

use super::{Credit, Proposer};
use crate::cost::{Normal, PlanCost, Priced, TimeModel};
use crate::counts::Counts;

/// A run takes a share of the budget however short it is, worth this many runs of the leader. A guess.
const MIN_RUN_COST: f64 = 0.5;
/// A plan that won for a similar statement may be good for a reason that the model lacks, so the
/// logarithm of its time is lowered by this. A guess.
const SIMILAR_BONUS: f64 = 0.15;

pub(super) struct Candidate {
    pub planned: Planned,
    pub cost: PlanCost,
    pub trial: Option<TrialId>,
    /// In the order in which they reached it.
    pub offers: Vec<Offer>,
}

pub(super) struct Offer {
    pub proposer: Proposer,
    pub action: PlanAction,
}

/// The untried plan with the most expected gain for the time that running it takes.
pub(super) struct Promising {
    pub at: usize,
    pub time: Normal,
    /// The logarithm of a speed-up over the best so far.
    pub gain: f64,
    /// Of running it, in runs of the leader.
    pub cost: f64,
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.planned.plan().fingerprint())
    }
}

impl Candidate {
    pub fn actions(&self) -> impl Iterator<Item = &PlanAction> {
        self.offers.iter().map(|offer| &offer.action)
    }

    pub fn proposers(&self) -> impl Iterator<Item = Proposer> {
        self.offers.iter().map(|offer| offer.proposer)
    }

    pub fn priced(&self) -> Priced<'_> {
        Priced { cost: &self.cost, planning_ms: self.planned.plan().planning_ms }
    }
}

#[derive(Default)]
pub(super) struct Pool {
    /// The default comes first.
    pub candidates: Vec<Candidate>,
    by_fingerprint: HashMap<String, usize>,
    offered: HashSet<String>,
    /// Of the actions alone, until [`Pool::add_credits`].
    credits: HashMap<Proposer, Credit>,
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
            let action = trial.planned.action().clone();
            candidate.offers.push(Offer { proposer: Proposer::Driver, action });
        }
        pool
    }

    /// Plans the action. Gives its candidate, unless it is declined or was offered before.
    pub fn offer(
        &mut self,
        episode: &mut Episode,
        counts: &mut Counts,
        Offer { proposer, mut action }: Offer,
    ) -> Result<Option<usize>, TuneError> {
        if self.needs_genetic {
            action.settings.remove(Knob::GeneticSearch.name());
        }
        if self.needs_limits {
            action.settings.retain(|name, value| !raises_limit(episode, name, value));
        }
        if proposer != Proposer::Locked {
            action = episode.abilities().adapt(action.without_contradictions());
        }
        if !episode.abilities().allow(&action) || !self.offered.insert(format!("{action:?}")) {
            return Ok(None);
        }
        let start = episode.options.clock.now();
        let planned = episode.propose(proposer.name(), &action)?;
        let credit = self.credits.entry(proposer).or_default();
        credit.actions += 1;
        credit.valid_actions += usize::from(planned.is_some());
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
        self.candidates[at].offers.push(Offer { proposer, action });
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
        let cost = PlanCost::of(planned.plan(), counts, 1.0);
        self.candidates.push(Candidate { planned, cost, trial: None, offers: Vec::new() });
        self.candidates.len() - 1
    }

    pub fn update_costs(&mut self, counts: &mut Counts) {
        for candidate in &mut self.candidates {
            candidate.cost = PlanCost::of(candidate.planned.plan(), counts, 1.0);
        }
    }

    pub fn tried(&self) -> impl Iterator<Item = (&Candidate, TrialId)> {
        self.candidates.iter().filter_map(|candidate| Some((candidate, candidate.trial?)))
    }

    pub fn of_trial(&self, trial: TrialId) -> &Candidate {
        self.candidates.iter().find(|it| it.trial == Some(trial)).unwrap_or(&self.candidates[0])
    }

    /// The candidate that the action has reached.
    pub fn reached_by(&self, action: &PlanAction) -> Option<usize> {
        self.candidates.iter().position(|it| it.actions().contains(action))
    }

    pub fn add_credits(&self, winner: TrialId, credits: &mut HashMap<Proposer, Credit>) {
        for (&proposer, own) in &self.credits {
            let credit = credits.entry(proposer).or_default();
            credit.actions += own.actions;
            credit.valid_actions += own.valid_actions;
        }
        for (candidate, trial) in self.tried().skip(1) {
            let proposers = candidate.proposers().unique().collect_vec();
            for (place, &proposer) in proposers.iter().enumerate() {
                let credit = credits.entry(proposer).or_default();
                credit.plans += usize::from(place == 0);
                credit.winners += usize::from(trial == winner);
                credit.sole_winners += usize::from(trial == winner && proposers.len() == 1);
            }
        }
    }

    pub fn model(&self, episode: &Episode, prices: Prices) -> TimeModel {
        let runs = self.tried().map(|(it, trial)| (it.priced(), &episode.trials()[trial].result));
        TimeModel::new(prices, runs)
    }

    pub fn most_promising(&self, model: &mut TimeModel, best_ms: f64) -> Option<Promising> {
        let untried = self.candidates.iter().enumerate().filter(|(_, it)| it.trial.is_none());
        let weighed = untried.map(|(at, candidate)| {
            let mut time = model.predict(candidate.priced());
            if candidate.proposers().any(|proposer| proposer == Proposer::Similar) {
                time.mean -= SIMILAR_BONUS;
            }
            let cost = MIN_RUN_COST + (time.mean.exp() / best_ms).min(1.0);
            Promising { at, time, gain: time.expected_improvement(best_ms.ln()), cost }
        });
        weighed.max_by(|a, b| (a.gain / a.cost).total_cmp(&(b.gain / b.cost)))
    }
}

fn raises_limit(episode: &Episode, name: &str, value: &SettingValue) -> bool {
    let wanted = value.to_string().parse::<f64>().ok();
    let mut limits = [Knob::JoinCollapseLimit, Knob::FromCollapseLimit].into_iter();
    limits.any(|limit| name == limit.name() && wanted > episode.abilities().value(limit))
}
