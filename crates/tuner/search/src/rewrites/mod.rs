//! The search for a rewrite. Rules compose into many texts, so they are ranked, and only the most
//! promising run. The leader is expanded further, and then gets a plan search of its own.

mod finalists;
mod pool;
mod rank;
mod rules;

use std::time::Instant;

use itertools::Itertools;
use planwright_measure::TIE;
use planwright_model::proposer::Proposer;
use planwright_plan::action::PlanAction;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Limits, TrialId};
use planwright_store::Entry;

pub(crate) use self::finalists::Finalists;
use self::pool::{ORIGINAL, Pool, State};
pub(crate) use self::rules::{Rules, rules_for};
use crate::search::WorkloadState;
use crate::turn::TurnTime;

/// A change of code, or a hint on top of one, must gain this much.
pub(crate) const CLEARLY_FASTER: f64 = 1.1;
const PROPOSER: &str = "rewrite";

// The values are guesses.

/// Runs of the first texts, of those that each new leader draws, and of simpler forms of the winner.
const FIRST_RUNS: usize = 6;
const LATER_RUNS: usize = 3;
const SIMPLER_RUNS: usize = 2;
const MAX_ROUNDS: usize = 3;
/// Of a round's time: for composing, and for that and planning together.
const COMPOSING_SHARE: f64 = 0.25;
const PLANNING_SHARE: f64 = 0.5;
/// A quicker default is run again to see where its time goes.
const CHEAP_MS: f64 = 300.0;
/// A slower default makes each failure dear, so the first texts get this share of its time at first.
const SLOW_MS: f64 = 4000.0;
const GLANCE_SHARE: f64 = 0.25;
const GLANCE_RUNS: usize = 3;
/// The rewrites that get a plan search: this many, within this factor of the best time.
const MAX_NESTED: usize = 2;
const NESTED_WITHIN: f64 = 1.5;
/// Its plan alone may be at fault if a text loses that was expected to gain this much.
const GREAT_PROMISE: f64 = 4.0;
/// Of equally fast texts, the one with fewer steps wins. Each must gain this much.
const STEP_GAIN: f64 = 1.03;

/// Without `rules`, the reason why there are none.
pub(crate) fn search(
    episode: &mut Episode,
    state: &mut WorkloadState,
    rules: Result<&dyn Rules, &str>,
    locked: Option<&Entry>,
    time: &TurnTime,
) -> Result<Finalists, TuneError> {
    let rules = match rules {
        Ok(rules) => rules,
        Err(why) => {
            return Ok(Finalists::none(episode, format!("it is not rewritten, since {why}")));
        }
    };
    let has_steering = episode.options.fixes.steering;
    let plans = episode.plans_left() / if has_steering { 2 } else { 1 };
    let limits = Limits { plans, until: time.for_rewrites(episode), ceiling_ms: f64::INFINITY };
    let last_plan = episode.plans() + plans;
    let mut search = Search { pool: Pool::new(episode, rules), locked: None };
    let mut lane = episode.within(limits, |episode| {
        if let Some(earlier) = locked.and_then(|entry| entry.rewrite.as_ref()) {
            search.locked = search.pool.follow(episode, earlier)?;
        }
        search.pool.explore(episode, ORIGINAL, part_of_time(episode, COMPOSING_SHARE))?;
        if search.pool.texts.len() > 1 && episode.default_ms() < CHEAP_MS {
            episode.observe(DEFAULT)?;
        }
        let mut lane = episode.new_lane();
        if !episode.in_lane(&mut lane, |episode| search.begin(episode))? {
            lane = episode.new_lane();
            search.pool.forget_runs();
        }
        episode.in_lane(&mut lane, |episode| search.go_on(episode)).map(|()| lane)
    })?;
    if search.pool.texts.len() == 1 {
        return Ok(Finalists::none(episode, "no rule applies to it".to_owned()));
    }
    let ranked = episode.in_lane(&mut lane, |episode| {
        if has_steering {
            search.steer(episode, state, locked.map(|it| &it.action), last_plan)?;
        }
        Ok::<_, TuneError>(search.ranked(episode))
    })?;
    Ok(Finalists::of(episode, lane, ranked))
}

struct Search<'r> {
    pool: Pool<'r>,
    /// The lock's rewrite, if the rules still give it.
    locked: Option<usize>,
}

impl Search<'_> {
    /// False if the first texts were cut off early and none ended, so that they must run again.
    fn begin(&mut self, episode: &mut Episode) -> Result<bool, TuneError> {
        if let Some(at) = self.locked
            && self.pool.plan(episode, at)?
        {
            self.run(episode, at)?;
        }
        self.pool.plan_some(episode, part_of_time(episode, PLANNING_SHARE))?;
        if episode.best_ms() < SLOW_MS || episode.best() != DEFAULT {
            return Ok(true);
        }
        let (until, ceiling_ms) = (episode.deadlines.search, GLANCE_SHARE * episode.best_ms());
        let limits = Limits { plans: episode.plans_left() / 2, until, ceiling_ms };
        episode.within(limits, |episode| self.run_some(episode, GLANCE_RUNS))?;
        Ok(episode.best() != DEFAULT)
    }

    fn go_on(&mut self, episode: &mut Episode) -> Result<(), TuneError> {
        self.run_some(episode, FIRST_RUNS)?;
        let mut expanded_at_ms = episode.default_ms();
        for _ in 0..MAX_ROUNDS {
            let has_gained = TIE * episode.best_ms() < expanded_at_ms && !episode.is_spent();
            let Some(leader) = self.pool.of_trial(episode.best()).filter(|_| has_gained) else {
                break;
            };
            expanded_at_ms = episode.best_ms();
            self.pool.explore(episode, leader, part_of_time(episode, COMPOSING_SHARE))?;
            self.pool.plan_some(episode, part_of_time(episode, PLANNING_SHARE))?;
            self.run_some(episode, LATER_RUNS)?;
        }
        let (leader, mut runs) = (self.pool.of_trial(episode.best()), 0);
        for at in leader.map_or(Vec::new(), |leader| self.pool.simpler_than(leader)) {
            let is_open = runs < SIMPLER_RUNS && self.pool.texts[at].trial().is_none();
            if is_open && !episode.is_spent() && self.pool.plan(episode, at)? {
                self.run(episode, at)?;
                runs += 1;
            }
        }
        Ok(())
    }

    fn run_some(&mut self, episode: &mut Episode, count: usize) -> Result<(), TuneError> {
        for _ in 0..count {
            match self.pool.next(episode.best()) {
                Some(at) if !episode.is_spent() => self.run(episode, at)?,
                _ => break,
            }
        }
        Ok(())
    }

    fn run(&mut self, episode: &mut Episode, at: usize) -> Result<(), TuneError> {
        if let State::Planned { planned, trial, .. } = &mut self.pool.texts[at].state {
            let proposer = if self.locked == Some(at) { Proposer::Locked.name() } else { PROPOSER };
            *trial = episode.run(proposer, (**planned).clone())?;
        }
        Ok(())
    }

    /// Searches the plans of the best texts, each as a statement of its own.
    fn steer(
        &self,
        episode: &mut Episode,
        state: &mut WorkloadState,
        locked: Option<&PlanAction>,
        last_plan: usize,
    ) -> Result<(), TuneError> {
        let ms_of = |episode: &Episode, trial: TrialId| episode.trials()[trial].result.ms();
        let mut chosen = self.ranked(episode);
        chosen.truncate(MAX_NESTED);
        chosen.extend(
            self.disappointment().filter(|it| !chosen.contains(it) && episode.best() == DEFAULT),
        );
        for trial in chosen {
            let run_ms = ms_of(episode, trial).unwrap_or(NESTED_WITHIN * episode.best_ms());
            // One plan is kept back, for the winner's run beside the other rewrites.
            let plans = last_plan.saturating_sub(episode.plans() + 1);
            let is_close = run_ms <= NESTED_WITHIN * episode.best_ms() && plans > 0;
            let Some(until) = TurnTime::for_nested(episode, run_ms).filter(|_| is_close) else {
                continue;
            };
            let locked = locked.filter(|it| it.hints() > 0 && self.is_locked(episode, trial));
            let limits = Limits { plans, until, ceiling_ms: f64::INFINITY };
            let action = episode.within(limits, |episode| {
                episode.nested(trial, |nested| {
                    let winner = crate::search::search(nested, state, locked)?.winner;
                    Ok(nested.trials()[winner].planned.action().clone())
                })
            })?;
            let rewrite = episode.trials()[trial].planned.rewrite().cloned();
            if let Some((action, rewrite)) = action.filter(|it| it.hints() > 0).zip(rewrite)
                && let Ok(planned) = episode.propose_rewrite(&rewrite, action)?
                && let limits = (Limits { plans: 1, until: episode.deadlines.workload, ..limits })
                && let Some(steered) = episode.within(limits, |it| it.run(PROPOSER, planned))?
                && steered != trial
                && ms_of(episode, steered).is_none_or(|ms| CLEARLY_FASTER * ms > run_ms)
            {
                episode.bar(steered);
            }
        }
        Ok(())
    }

    /// The text that was expected to gain most, if that was much.
    fn disappointment(&self) -> Option<TrialId> {
        let ran = self.pool.texts.iter().filter_map(|text| match text.state {
            State::Planned { gain, trial, .. } if gain > GREAT_PROMISE.ln() => Some((trial?, gain)),
            _ => None,
        });
        ran.max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
    }

    fn is_locked(&self, episode: &Episode, trial: TrialId) -> bool {
        let rewrite = |trial: TrialId| episode.trials()[trial].planned.rewrite();
        let locked = self.locked.and_then(|at| self.pool.texts[at].trial());
        locked.is_some_and(|locked| rewrite(locked) == rewrite(trial))
    }

    /// The trials that ended, the best first. A lock should not change for nothing.
    fn ranked(&self, episode: &Episode) -> Vec<TrialId> {
        let burdened = episode.contenders().filter_map(|(trial, ms)| {
            let steps = episode.trials()[trial].planned.rewrite()?.steps.len();
            let bonus = if self.is_locked(episode, trial) { TIE } else { 1.0 };
            Some((trial, ms * STEP_GAIN.powi(steps as i32) / bonus))
        });
        burdened.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0).collect()
    }
}

fn part_of_time(episode: &Episode, share: f64) -> Instant {
    episode.options.clock.now() + episode.search_time_left().mul_f64(share)
}
