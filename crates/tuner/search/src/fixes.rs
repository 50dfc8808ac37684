//! Finds a statement's fixes: the best rewrite, and the best steering of its own text.
//!
//! Rewrites come first, since one that is far ahead spares most of the search for steering.

use std::time::Duration;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::Environment;
use planwright_proof::TuneError;
use planwright_proof::caveats::{no_rows, rows_may_vary};
use planwright_proof::episode::{DEFAULT, Episode};
use planwright_proof::proof::differs_from_itself;
use planwright_store::{Entry, Outcome, Status};

use crate::driven::Proposers;
use crate::rewrites::{self, CLEARLY_FASTER, Finalists, Rules};
use crate::search::SearchResult;
use crate::steering;
use crate::turn::{TurnTime, was_cut_short};

/// Steering seldom beats a rewrite that gains this much. A guess.
const FAR_AHEAD: f64 = 3.0;

/// What the lock has for the statement.
#[derive(Clone, Copy, Default)]
pub(crate) struct Locked<'a> {
    pub steering: Option<&'a Entry>,
    pub rewrite: Option<&'a Entry>,
}

/// Why there is no fix of one kind, in words.
pub(crate) enum Loss {
    Kept(String),
    /// The rows differed, and the statement itself may be the cause.
    Differs(String),
    /// One looked this much faster, but its proof would take other statements' time.
    Unproven(f64),
    /// Runs were cut off before the default's time, since no small gain could have been proven.
    CutShort,
    /// The time ended before the search did.
    Unsearched,
}

pub(crate) struct Finder<'f, 'd> {
    pub proposers: &'f mut Proposers<'d>,
    pub locked: Locked<'f>,
    pub environment: Environment,
    /// The workload's time, divided by its statements.
    pub equal_share: Duration,
    pub outcome: &'f mut Outcome,
}

impl Finder<'_, '_> {
    pub fn find(self, episode: &mut Episode) -> Result<(), TuneError> {
        self.outcome.default_ms = Some(episode.mean_default_ms());
        self.outcome.warnings.extend(rows_may_vary(&episode.analysis().may_vary));
        if episode.analysis().volatile
            && let Some(difference) = differs_from_itself(episode)?
        {
            let cause = format!("a second run of the same plan returned {difference}");
            nondeterministic(self.outcome, cause);
            return Ok(());
        }
        let rules = rewrites::rules_for(episode)?;
        self.find_with(episode, rules.as_deref().map_err(String::as_str))
    }

    /// Without `rules`, the reason why there are none.
    pub fn find_with(
        mut self,
        episode: &mut Episode,
        rules: Result<&dyn Rules, &str>,
    ) -> Result<(), TuneError> {
        let (mut time, state) = (TurnTime::begin(episode), &mut self.proposers.state);
        let mut rewrites = rewrites::search(episode, state, rules, self.locked.rewrite, &time)?;
        let default_ms = episode.default_ms();
        rewrites.prove(episode, (default_ms, FAR_AHEAD), &time, &self.environment)?;
        // The lock's plan must be confirmed, and a driver goes at its own pace.
        if rewrites.has_winner() && self.locked.steering.is_none() && !self.proposers.has_driver() {
            time.fall_behind(episode, self.equal_share);
        }
        let steered = match episode.options.fixes.steering {
            true => self.steer(episode, &mut rewrites, &time),
            false => Ok(None),
        };
        let weighed = |it: &Entry| it.variant().weighed_ms(episode.best_ms(), default_ms);
        let rival_ms = self.outcome.entry.as_deref().map_or(default_ms, weighed);
        let rewritten = match &steered {
            Err(error) if error.clone().of_statement().is_err() => return Err(error.clone()),
            _ => rewrites.finish(episode, rival_ms, &time, &self.environment),
        };
        let steering = self.outcome.entry.as_deref();
        self.outcome.rewritten = rewrites.winner_beside(steering).map(Box::new);
        self.outcome.warnings.append(&mut rewrites.warnings);
        if self.outcome.fixes().is_empty() {
            let losses =
                Vec::from_iter(steered?.into_iter().chain(rewritten.map(|()| rewrites.loss)?));
            return self.conclude_untuned(episode, losses);
        }
        if let Err(error) = rewritten {
            error.of_statement()?;
        }
        self.conclude_tuned();
        Ok(())
    }

    /// Puts a win into the outcome. A rewrite that looks clearly faster is proven first.
    fn steer(
        &mut self,
        episode: &mut Episode,
        rewrites: &mut Finalists,
        time: &TurnTime,
    ) -> Result<Option<Loss>, TuneError> {
        if episode.defaults.iter().any(|it| episode.default_timed_out(it.0)) {
            episode.go_on_without_rows("on its default plan", false)?;
        }
        let locked = self.locked.steering.map(|entry| &entry.action);
        let mut limits = time.for_steering(episode);
        if self.proposers.has_driver() || locked.is_some() {
            limits.ceiling_ms = f64::INFINITY;
        }
        let mut found = episode.within(limits, |episode| {
            let found = self.proposers.find(episode, locked)?;
            Ok::<_, TuneError>(SearchResult { is_spent: episode.is_spent(), ..found })
        })?;
        self.outcome.warnings.append(&mut found.warnings);
        let Some(run_ms) = steering::winner_ms(episode, &found) else {
            return Ok(Some(match was_cut_short(episode, limits) {
                true => Loss::CutShort,
                false => steering::without_winner(episode, &found),
            }));
        };
        let default_ms = episode.default_ms();
        let lead = CLEARLY_FASTER * default_ms / run_ms;
        rewrites.prove(episode, (default_ms, lead), time, &self.environment)?;
        // Beside a proven rewrite, it gains only for those who cannot change their code.
        let rival_ms =
            if rewrites.has_winner() { (run_ms * default_ms).sqrt() } else { default_ms };
        if !time.affords(episode, run_ms, rival_ms) {
            return Ok(Some(Loss::Unproven(default_ms / run_ms)));
        }
        match steering::prove_winner(episode, found.winner, &self.environment)? {
            Ok(entry) => self.outcome.entry = Some(Box::new(entry)),
            Err(loss) => return Ok(Some(loss)),
        }
        (self.outcome.misestimates, self.outcome.advice) = (found.misestimates, found.advice);
        Ok(None)
    }

    fn conclude_tuned(self) {
        let outcome = self.outcome;
        outcome.status = Status::Tuned;
        outcome.default_ms = outcome.fastest().map(|fix| fix.evidence.default_ms);
        for fix in Vec::from_iter(outcome.fixes().into_iter().map(|fix| fix.warnings.clone())) {
            outcome.warnings.retain(|warning| !fix.contains(warning));
            outcome.warnings.extend(fix);
        }
    }

    fn conclude_untuned(self, episode: &Episode, losses: Vec<Loss>) -> Result<(), TuneError> {
        let (outcome, mut reasons, mut difference) = (self.outcome, Vec::new(), None);
        let mut lacked_time = None;
        let is_unjudged =
            losses.iter().any(|it| matches!(it, Loss::Unproven(_) | Loss::Unsearched));
        for loss in losses {
            match loss {
                Loss::Kept(reason) => reasons.push(reason),
                Loss::Differs(cause) => difference = difference.or(Some(cause)),
                Loss::Unproven(_) if episode.default_timed_out(episode.case) => {
                    return Err(TuneError::OutOfTime);
                }
                Loss::Unproven(speedup) => {
                    lacked_time = Some(format!(
                        "a fix looked {speedup:.2}x faster, but there was no time to prove it"
                    ));
                }
                Loss::Unsearched => {
                    lacked_time.get_or_insert("--time left no room for another plan".to_owned());
                }
                Loss::CutShort => {
                    let cause =
                        "no large gain was found, and there was no time to prove a small one";
                    lacked_time.get_or_insert(cause.to_owned());
                }
            }
        }
        if let Some(cause) = lacked_time {
            let next = "raise --time, or tune again with the same --out to go on";
            let message = Problem::new(&cause, next).to_string();
            outcome.warnings.push(Warning::new(WarningCode::OutOfTime, message));
            reasons.push(cause);
        }
        if let Some(cause) = difference {
            nondeterministic(outcome, cause);
        } else if episode.default_timed_out(episode.case) {
            return Err(episode.timed_out(match episode.best() {
                DEFAULT => "on its default plan, and no plan that ends sooner was found",
                _ => "on its default plan, and no other plan was proven",
            }));
        } else {
            outcome.reason = Some(reasons.join("; "));
            if is_unjudged {
                (outcome.status, outcome.obstructed) = (Status::Unfinished, true);
            }
        }
        let default = episode.trials()[DEFAULT].planned.plan();
        let is_empty = default.root.observed.is_some_and(|seen| seen.rows == 0.0);
        outcome.warnings.extend(is_empty.then(no_rows));
        Ok(())
    }
}

fn nondeterministic(outcome: &mut Outcome, cause: String) {
    let known = outcome.warnings.iter().find(|warning| warning.code == WarningCode::RowsMayVary);
    let next = known.map_or(
        "look for what depends on row order, such as a function's own query or rounded float sums",
        |warning| &warning.message,
    );
    let problem = Problem::new(cause, next).at(outcome.statement.place(None));
    outcome.conclude(Status::Nondeterministic, problem);
}
