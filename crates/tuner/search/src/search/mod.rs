//! The built-in search. Planning is cheap and running is expensive, so proposers fill a pool with plans,
//! a cost model with true counts ranks them, and only the most promising run. Each run corrects
//! the model, and each new leader draws new proposals.

mod choice;
mod minimize;
mod plateau;
mod pool;
mod proposers;
mod simplify;

use std::collections::HashMap;
use std::fmt;

use itertools::Itertools;
use planwright_base::problem::Warning;
use planwright_measure::TIE;
use planwright_model::proposer::Proposer;
use planwright_model::work::Prices;
use planwright_plan::action::PlanAction;
use planwright_proof::episode::{DEFAULT, Episode, TrialId};
use planwright_proof::options::{from_ms, ms};
use planwright_proof::{TuneError, rejection};
use planwright_store::Misestimate;
use rand::SeedableRng;
use rand::rngs::StdRng;

use self::plateau::Plateau;
use self::pool::{Offer, Pool, Promising};
use self::proposers::{Context, Winners};
use crate::cause;
use crate::cost::PriceFit;
use crate::counts::{Counts, KeyCache, QueryGraph, SharedCounts, sides_of};

// The values are guesses.

/// A round of proposals may plan for as long as this many runs of the leader take, or this long if
/// that is more, but for no more than this share of the search's time.
const RUNS_OF_PLANNING: f64 = 15.0;
const MIN_PLANNING_MS: f64 = 250.0;
const PLANNING_SHARE: f64 = 1.0 / 3.0;
/// Later rounds start from leaders that differ less and less.
const MAX_ROUNDS: usize = 6;
/// Runs between two rounds of proposals, so that a leader that is soon beaten draws none.
const RUNS_PER_ROUND: usize = 3;
/// The search goes on while a plan is expected to gain this much, times the square of the plans run:
/// about 1% after a dozen.
const MIN_GAIN: f64 = 0.00008;
/// For a run this long, the gain must be twice that.
const EXPENSIVE_MS: f64 = 1000.0;
/// A quicker plan is always run again to count its rows.
const CHEAP_MS: f64 = 300.0;
/// Plans that may run into the timeout, while none has finished. Each takes the whole timeout.
const MAX_TIMEOUTS: usize = 6;
/// Winners that may turn out to harm some values, before the search gives up.
const MAX_HARMFUL_WINNERS: usize = 6;
/// Of the actions that give a harmful plan, this many are tried for one that does no harm.
const MAX_OTHER_ACTIONS: usize = 12;

/// What one statement's search leaves for the next.
#[derive(Default)]
pub(crate) struct WorkloadState {
    counts: SharedCounts,
    keys: KeyCache,
    prices: PriceFit,
    winners: Winners,
    pub credits: HashMap<Proposer, Credit>,
    pub tracer: Option<Tracer>,
}

impl WorkloadState {
    pub fn true_counts(&mut self, episode: &mut Episode) -> Result<Counts<'_>, TuneError> {
        true_counts(episode, &mut self.keys, &mut self.counts)
    }
}

/// Gets each decision in words, which name a plan by its fingerprint.
type Tracer = Box<dyn Fn(fmt::Arguments)>;

/// Evaluates its arguments only if there is a tracer.
macro_rules! trace {
    ($search:expr, $($words:tt)*) => {
        if let Some(tracer) = $search.tracer {
            tracer(format_args!($($words)*));
        }
    };
}

/// What a proposer did for a workload.
#[derive(Debug, Clone, Copy, Default)]
pub struct Credit {
    /// The distinct actions that it offered, and those of them that gave a plan.
    pub actions: usize,
    pub valid_actions: usize,
    /// The plans that ran because it was the first to reach them.
    pub plans: usize,
    /// The search's winners that it reached, and those that no other did.
    pub winners: usize,
    pub sole_winners: usize,
}

#[derive(Default)]
pub(crate) struct SearchResult {
    pub winner: TrialId,
    pub misestimates: Vec<Misestimate>,
    pub advice: Vec<String>,
    /// Why the default stays, if that is a driver's doing.
    pub reason: Option<String>,
    pub warnings: Vec<Warning>,
    /// Whether the budget or the time ran out.
    pub is_spent: bool,
}

pub(crate) fn search(
    episode: &mut Episode,
    state: &mut WorkloadState,
    locked: Option<&PlanAction>,
) -> Result<SearchResult, TuneError> {
    let WorkloadState { counts, keys, prices, winners, credits, tracer } = state;
    let mut counts = true_counts(episode, keys, counts)?;
    let starting = counts.query.facts.prices;
    let mut search = Search {
        pool: Pool::new(episode, &mut counts),
        counts,
        prices: prices.prices(&starting),
        winners,
        rng: StdRng::seed_from_u64(0),
        screened: DEFAULT,
        tracer,
        episode,
    };
    search.observe(DEFAULT)?;
    let unhinted = search.episode.statement.has_hint().then(PlanAction::default);
    search.try_action(Proposer::Unhinted, unhinted)?;
    let locked = search.try_action(Proposer::Locked, locked.cloned())?;
    let winner = search.harmless_winner(locked)?;

    let Search { episode, pool, mut counts, .. } = search;
    for (candidate, trial) in pool.tried() {
        let time = episode.trials()[trial].result.ms();
        time.into_iter().for_each(|ms| prices.learn(&starting, candidate.priced(), ms));
    }
    pool.add_credits(winner, credits);
    let (misestimates, mut advice) =
        cause::misestimates(episode.trials()[DEFAULT].planned.plan(), &mut counts);
    if winner != DEFAULT {
        let won = &episode.trials()[winner].planned;
        winners.add(&counts.query.graph, won);
        advice.extend(cause::setting(pool.of_trial(winner).actions().chain([won.action()])));
    }
    Ok(SearchResult { winner, misestimates, advice, ..SearchResult::default() })
}

fn true_counts<'k>(
    episode: &mut Episode,
    keys: &mut KeyCache,
    shared: &'k mut SharedCounts,
) -> Result<Counts<'k>, TuneError> {
    let sample = episode.sample();
    let facts = rejection(episode.session.join_facts(sample))?.unwrap_or_default();
    let query = QueryGraph::new(episode.analysis().graph.clone(), facts);
    let read = keys.read_all(episode, &query.facts)?;
    let mut counts = Counts::new(query, read, episode.trials()[DEFAULT].planned.plan(), shared);
    // A driver, or the search for rewrites, may have had rows counted already.
    let plans = episode.trials().iter().map(|trial| trial.planned.plan());
    plans.filter(|plan| plan.root.observed.is_some()).for_each(|plan| counts.learn(plan));
    Ok(counts)
}

struct Search<'s, 'w, 'a, 'j> {
    episode: &'s mut Episode<'a, 'j>,
    counts: Counts<'s>,
    pool: Pool,
    prices: Prices,
    winners: &'w Winners,
    rng: StdRng,
    /// The last leader that was seen to spare the guarded values.
    screened: TrialId,
    tracer: &'w Option<Tracer>,
}

impl Search<'_, '_, '_, '_> {
    fn try_action(
        &mut self,
        proposer: Proposer,
        action: Option<PlanAction>,
    ) -> Result<Option<TrialId>, TuneError> {
        let Some(action) = action else { return Ok(None) };
        match self.pool.offer(self.episode, &mut self.counts, Offer { proposer, action })? {
            Some(at) => self.run(at),
            None => Ok(None),
        }
    }

    /// If every winner does harm, the first, so that its proof can say where.
    fn harmless_winner(&mut self, locked: Option<TrialId>) -> Result<TrialId, TuneError> {
        let mut first_harmful = None;
        for _ in 0..MAX_HARMFUL_WINNERS {
            self.screened = DEFAULT;
            self.screen_leaders()?;
            let reason = self.explore()?;
            trace!(self, "stop: {reason}");
            let mut winner = choice::choose(self.episode, &self.pool, &mut self.counts, locked)?;
            if winner == DEFAULT {
                break;
            }
            minimize::minimize(self.episode, winner, self.pool.of_trial(winner).actions())?;
            if Some(winner) != locked {
                winner = self.simplest(winner)?;
            }
            if !self.episode.does_harm(&self.episode.variant(winner, false))? {
                return Ok(winner);
            }
            trace!(self, "harmful: {}", self.pool.of_trial(winner));
            first_harmful.get_or_insert(winner);
            if !self.episode.has_guarded_values() || !self.restates_harmlessly(winner)? {
                self.episode.bar(winner);
            }
        }
        Ok(first_harmful.unwrap_or(DEFAULT))
    }

    /// Bars leaders until one rests on no other workers, and spares the guarded values.
    fn screen_leaders(&mut self) -> Result<(), TuneError> {
        while ![DEFAULT, self.screened].contains(&self.episode.best()) {
            let leader = self.episode.best();
            let variant = self.episode.variant(leader, false);
            let workers = |trial: TrialId| self.episode.trials()[trial].planned.plan().workers();
            let rests_on_workers = workers(leader) != workers(DEFAULT)
                && self.episode.rests_on_workers(&variant, self.episode.case)?;
            if !rests_on_workers
                && (self.episode.spares_guarded(&variant)? || self.restates_harmlessly(leader)?)
            {
                self.screened = leader;
            } else {
                self.episode.bar(leader);
            }
        }
        Ok(())
    }

    /// Actions that give one plan here may give different ones for other values: a forced index
    /// holds for all of them, and a changed cost only tips the close calls.
    fn restates_harmlessly(&mut self, trial: TrialId) -> Result<bool, TuneError> {
        let harmful = self.episode.trials()[trial].planned.action().clone();
        let actions = self.pool.of_trial(trial).actions().filter(|it| **it != harmful);
        let actions = actions.sorted_by_key(|it| (!it.is_settings_only(), it.hints()));
        for action in actions.take(MAX_OTHER_ACTIONS) {
            if !self.episode.search_time_left().is_zero() && self.episode.restate(trial, action)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Proposes and runs plans, and gives the reason why it stopped.
    fn explore(&mut self) -> Result<&'static str, TuneError> {
        let (mut rounds, mut runs_since, mut proposed_at_ms) = (0, RUNS_PER_ROUND, f64::INFINITY);
        let (mut plateau, clock) = (Plateau::default(), self.episode.options.clock);
        while !self.episode.is_spent() {
            if self.is_hopeless() {
                return Ok("every plan has timed out");
            }
            let best_ms = self.episode.best_ms();
            let plans = self.episode.trials().len() as f64;
            let min_gain = MIN_GAIN * plans * plans * (1.0 + best_ms / EXPENSIVE_MS);
            let next =
                self.pool.most_promising(&mut self.pool.model(self.episode, self.prices), best_ms);
            if let Some(Promising { at, time, gain, cost }) = next {
                let plan = &self.pool.candidates[at];
                trace!(self, "most promising: {plan} at {time}");
                trace!(
                    self,
                    "  gain {gain:.5} ({min_gain:.5} needed), at a cost of {cost:.2} runs"
                );
            }
            let next =
                next.filter(|it| it.gain >= min_gain && !plateau.rules_out(self.episode, it.gain));
            let has_new_leader = best_ms * TIE < proposed_at_ms && rounds < MAX_ROUNDS;
            if has_new_leader && (runs_since >= RUNS_PER_ROUND || next.is_none()) {
                self.propose(rounds == 0)?;
                (rounds, runs_since, proposed_at_ms) = (rounds + 1, 0, best_ms);
            } else if let Some(Promising { at, gain, .. }) = next {
                if self.recount(at) {
                    continue;
                }
                let start = clock.now();
                self.run_within(at, plateau.ceiling_ms(self.episode, gain))?;
                let spent_ms = ms(clock.since(start));
                self.screen_leaders()?;
                plateau.add(self.episode, best_ms, spent_ms);
                runs_since += 1;
            } else {
                return Ok("no plan is worth a run");
            }
        }
        Ok("the budget or the time is spent")
    }

    /// True if that changed what the plans are expected to take.
    fn recount(&mut self, at: usize) -> bool {
        let joins = self.pool.candidates[at].planned.plan().joins(&self.counts.query.graph);
        let has_changed = self.counts.recount(joins.iter().filter_map(sides_of));
        if has_changed {
            self.pool.update_costs(&mut self.counts);
        }
        has_changed
    }

    fn is_hopeless(&self) -> bool {
        let trials = self.episode.trials();
        trials.len() >= MAX_TIMEOUTS && trials.iter().all(|trial| trial.result.ms().is_none())
    }

    fn run(&mut self, at: usize) -> Result<Option<TrialId>, TuneError> {
        self.run_within(at, f64::INFINITY)
    }

    fn run_within(&mut self, at: usize, ms: f64) -> Result<Option<TrialId>, TuneError> {
        let candidate = &mut self.pool.candidates[at];
        if let (None, Some(Offer { proposer, .. })) = (candidate.trial, candidate.offers.first()) {
            let run = |it: &mut Episode| it.run(proposer.name(), candidate.planned.clone());
            candidate.trial = self.episode.with_ceiling(ms, run)?;
        }
        Ok(candidate.trial)
    }

    /// Runs a plan again to count its rows, unless it is slow and they are known.
    fn observe(&mut self, trial: TrialId) -> Result<(), TuneError> {
        let Some(time) = self.episode.trials()[trial].result.ms() else { return Ok(()) };
        let terms = self.pool.of_trial(trial).cost.terms.iter();
        let joins = terms.map(|term| term.operator.relations).filter(|set| !set.is_empty());
        let is_known = joins.unique().all(|set| self.counts.of(set).is_known());
        if (time < CHEAP_MS || !is_known)
            && let Some(plan) = self.episode.observe(trial)?
        {
            self.counts.learn(plan);
            self.pool.update_costs(&mut self.counts);
        }
        Ok(())
    }

    /// The proposers take turns, so that each gets some actions planned if planning is slow.
    fn propose(&mut self, is_first: bool) -> Result<(), TuneError> {
        let (best, best_ms) = (self.episode.best(), self.episode.best_ms());
        self.observe(best)?;
        let mut context = Context {
            analysis: self.episode.analysis(),
            leader: &self.episode.trials()[best].planned,
            cost: &self.pool.of_trial(best).cost,
            leader_ms: best_ms,
            prices: self.pool.model(self.episode, self.prices).prices(),
            counts: &mut self.counts,
            winners: self.winners,
            rng: &mut self.rng,
            is_first,
            abilities: self.episode.abilities(),
            needs_genetic: self.pool.needs_genetic,
            allow_parallel: self.episode.options.allow_parallel,
        };
        let enabled =
            Proposer::SEARCHING.into_iter().filter(|&it| Some(it) != self.episode.options.without);
        let turns = enabled.flat_map(|proposer| {
            let actions = proposers::propose(proposer, &mut context).into_iter().enumerate();
            actions.map(move |(turn, action)| (turn, proposer, action))
        });
        let turns = turns.sorted_by_key(|(turn, ..)| *turn).collect_vec();
        self.pool.update_costs(&mut self.counts);
        let allowed = (RUNS_OF_PLANNING * best_ms).max(MIN_PLANNING_MS);
        let clock = self.episode.options.clock;
        let allowed = allowed.min(PLANNING_SHARE * ms(self.episode.search_time_left()));
        trace!(self, "{} actions are proposed, with {allowed:.1} ms to plan them", turns.len());
        let end = clock.now() + from_ms(allowed);
        for (turn, proposer, action) in turns {
            if self.episode.is_spent() || (turn > 0 && clock.now() >= end) {
                break;
            }
            let known = self.pool.candidates.len();
            self.pool.offer(self.episode, &mut self.counts, Offer { proposer, action })?;
            if let Some(new) = self.pool.candidates.get(known) {
                let name = proposer.name();
                trace!(self, "  {name}: {new} costs {:.3} ms", new.cost.ms(&self.prices));
            }
        }
        Ok(())
    }
}
