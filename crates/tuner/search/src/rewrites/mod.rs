//! The search for a rewrite. Rules compose into many texts, so they are ranked, and only the most
//! promising run. The leader is expanded further, and then gets a plan search of its own.

mod finalists;
mod nested;
mod pool;
mod rank;
mod rules;

use std::time::Instant;

use planwright_measure::TIE;
use planwright_model::proposer::Proposer;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Lane, Limits, TrialId};
use planwright_rewrite::{Sizes, Uncounted};
use planwright_store::Entry;

pub(crate) use self::finalists::Finalists;
use self::nested::Contenders;
use self::pool::{ORIGINAL, Pool, State};
use self::rules::Prospect;
pub(crate) use self::rules::{Rules, rules_for};
use crate::search::WorkloadState;
use crate::turn::TurnTime;

/// A change of code, or a hint on top of one, must gain this much.
pub(crate) const CLEARLY_FASTER: f64 = 1.1;
const PROPOSER: &str = "rewrite";
const NO_RULE: &str = "no rule applies";

// The values are guesses.

/// Runs of the first texts.
const FIRST_RUNS: usize = 6;
/// Further runs of the first texts, while none has gained.
const EXTRA_RUNS: usize = 4;
/// Runs of the texts that each new leader draws, and of simpler forms of the winner.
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
/// That is worth a second run of each only if a full run may take this many times as long.
const GLANCE_SAVING: f64 = 2.0;
/// Its plan alone may be at fault if a text loses that was expected to gain this much.
const GREAT_PROMISE: f64 = 4.0;

/// Without `rules`, the reason why there are none.
pub(crate) fn search(
    episode: &mut Episode,
    state: &mut WorkloadState,
    rules: Result<&dyn Rules, &str>,
    locked: Option<&Entry>,
    time: &TurnTime,
) -> Result<Finalists, TuneError> {
    let prospect = rules.map_or(Ok(Prospect::NoRule), |it| rules::prospect(it, episode))?;
    let rules = match rules {
        Ok(rules) if prospect != Prospect::NoRule => rules,
        _ => {
            let why = rules.err().unwrap_or(NO_RULE);
            return Ok(Finalists::none(episode, format!("it is not rewritten, since {why}")));
        }
    };
    if episode.default_ms() < CHEAP_MS {
        episode.observe(DEFAULT)?;
    }
    let sizes: &mut dyn Sizes = match prospect {
        // The keys are kept, so this is the reading that steering would do.
        Prospect::WantsSizes => {
            &mut episode.within(time.for_steering(episode), |it| state.true_counts(it))?
        }
        _ => &mut Uncounted,
    };
    let limits = time.for_rewrites(episode);
    let last_plan = episode.plans() + limits.plans;
    let pool = Pool::new(episode, rules, sizes);
    let mut search = Search { pool, locked: None, ceiling_ms: limits.ceiling_ms };
    let mut lane = episode.within(limits, |episode| search.run_texts(episode, locked))?;
    if search.pool.texts.len() == 1 {
        return Ok(Finalists::none(episode, format!("it is not rewritten, since {NO_RULE}")));
    }
    let contenders = Contenders {
        locked: search.locked.and_then(|at| search.pool.texts[at].trial()),
        disappointment: search.disappointment(),
    };
    let ranked = episode.in_lane(&mut lane, |episode| {
        if episode.options.fixes.steering {
            contenders.steer(episode, state, locked.map(|it| &it.action), last_plan)?;
        }
        Ok::<_, TuneError>(contenders.ranked(episode))
    })?;
    Ok(Finalists::of(episode, lane, ranked, limits))
}

struct Search<'r> {
    pool: Pool<'r>,
    /// The lock's rewrite, if the rules still give it.
    locked: Option<usize>,
    ceiling_ms: f64,
}

impl Search<'_> {
    fn run_texts(
        &mut self,
        episode: &mut Episode,
        locked: Option<&Entry>,
    ) -> Result<Lane, TuneError> {
        if let Some(earlier) = locked.and_then(|entry| entry.rewrite.as_ref()) {
            self.locked = self.pool.follow(episode, earlier)?;
        }
        self.pool.explore(episode, ORIGINAL, part_of_time(episode, COMPOSING_SHARE))?;
        let mut lane = episode.new_lane();
        if !episode.in_lane(&mut lane, |episode| self.begin(episode))? {
            lane = episode.new_lane();
            self.pool.forget_runs();
        }
        episode.in_lane(&mut lane, |episode| self.go_on(episode))?;
        Ok(lane)
    }

    /// False if the first texts were cut off early and none ended, so that they must run again.
    fn begin(&mut self, episode: &mut Episode) -> Result<bool, TuneError> {
        if let Some(at) = self.locked
            && self.pool.plan(episode, at)?
        {
            self.run(episode, at)?;
        }
        self.pool.plan_some(episode, part_of_time(episode, PLANNING_SHARE))?;
        let (until, ceiling_ms) = (episode.deadlines.search, GLANCE_SHARE * episode.best_ms());
        let saves_little = self.ceiling_ms < GLANCE_SAVING * ceiling_ms;
        if episode.best_ms() < SLOW_MS || episode.best() != DEFAULT || saves_little {
            return Ok(true);
        }
        let limits = Limits { plans: episode.plans_left() / 2, until, ceiling_ms };
        episode.within(limits, |episode| self.run_some(episode, GLANCE_RUNS))?;
        Ok(episode.best() != DEFAULT)
    }

    fn go_on(&mut self, episode: &mut Episode) -> Result<(), TuneError> {
        self.run_some(episode, FIRST_RUNS)?;
        for _ in 0..EXTRA_RUNS {
            if CLEARLY_FASTER * episode.best_ms() > episode.default_ms() {
                self.run_some(episode, 1)?;
            }
        }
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

    /// The text that was expected to gain most, if that was much.
    fn disappointment(&self) -> Option<TrialId> {
        let ran = self.pool.texts.iter().filter_map(|text| match text.state {
            State::Planned { gain, trial, .. } if gain > GREAT_PROMISE.ln() => Some((trial?, gain)),
            _ => None,
        });
        ran.max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
    }
}

fn part_of_time(episode: &Episode, share: f64) -> Instant {
    episode.options.clock.now() + episode.search_time_left().mul_f64(share)
}
