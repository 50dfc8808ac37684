//! A first look at each statement: one counted run, which tells what its plan wastes.

mod bottleneck;
#[cfg(test)]
mod fixtures;
mod profile;
mod waste;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use planwright_model::backend::{Backend, BackendError, Session, Variant};
use planwright_model::statement::Statement;
use planwright_plan::tree::Plan;
use planwright_proof::options::{from_ms, ms};
use planwright_proof::{Options, Stage, Watcher};

pub use self::bottleneck::in_words as bottleneck;
pub(crate) use self::profile::{begin_with, conclude_if_too_quick, explain_default};
use crate::schedule::Waiting;

// The values are guesses.

/// The first look takes this share of the time, and no more than the most.
const LOOK_SHARE: f64 = 0.05;
const MAX_LOOK: Duration = Duration::from_secs(10);
/// Most statements are quick, so each may take this share of what is left of that, within the bounds.
const STATEMENT_SHARE: f64 = 0.125;
const MIN_FOR_STATEMENT: Duration = Duration::from_millis(10);
const MAX_FOR_STATEMENT: Duration = Duration::from_secs(2);
/// A run that was cut off is taken to need this multiple of its limit.
const CUT_OFF_FACTOR: f64 = 3.0;
/// What a plan is taken to waste if it was too slow for the look, or if the look did not reach it.
const CUT_OFF_WASTE: f64 = 0.5;
const UNSEEN_WASTE: f64 = 0.25;
/// A search and its proof never take fewer runs: a race alone has sixteen.
const RUNS_AT_LEAST: f64 = 24.0;

/// What the first look found of a statement's default plan.
#[derive(Default)]
pub(crate) struct FirstRun {
    /// For all samples together.
    pub default_ms: f64,
    was_cut_off: bool,
    /// One for each sample that ran to its end, in their order. Those of a generic plan may follow.
    plans: Vec<Plan>,
    /// Whether it is too quick to gain, or cannot run.
    needs_no_search: bool,
    pub executions: u32,
    /// One that a second run would only repeat.
    pub error: Option<BackendError>,
}

/// Looks at the statements in the places `waiting`, the heaviest first, as far as its time goes.
pub(crate) fn look(
    backend: &mut dyn Backend,
    statements: &[Statement],
    waiting: &mut [usize],
    options: Options,
    watcher: &mut dyn Watcher,
) -> Result<HashMap<usize, FirstRun>, BackendError> {
    waiting.sort_by_key(|&at| {
        let traffic = &statements[at].traffic;
        Reverse((traffic.recorded.map(|it| it.microseconds), traffic.calls))
    });
    let end = options.clock.now() + options.time.mul_f64(LOOK_SHARE).min(MAX_LOOK);
    let mut first_runs = HashMap::new();
    for (done, &at) in waiting.iter().enumerate() {
        let (statement, left) = (&statements[at], options.clock.until(end));
        let mut first_run =
            FirstRun { needs_no_search: statement.defect.is_some(), ..FirstRun::default() };
        // A single statement needs no place in line.
        if waiting.len() > 1 && !left.is_zero() && statement.defect.is_none() {
            watcher.stage(statement, Stage::Surveying);
            let share = STATEMENT_SHARE.max(1.0 / (waiting.len() - done) as f64);
            let allowed = left.mul_f64(share).clamp(MIN_FOR_STATEMENT, MAX_FOR_STATEMENT);
            let allowed = allowed.min(options.timeout);
            first_run.take(backend, statement, |it, session| {
                it.profile(session, statement, allowed, options)
            })?;
        }
        first_runs.insert(at, first_run);
    }
    Ok(first_runs)
}

impl FirstRun {
    pub fn in_line(&self, at: usize, statement: &Statement) -> Waiting {
        let (traffic, samples) = (&statement.traffic, statement.samples.len().max(1) as f64);
        let recorded_ms = samples * traffic.recorded_ms().unwrap_or(0.0);
        let (default_ms, waste) = match self.plans.iter().map(waste::to_gain).reduce(f64::max) {
            _ if self.was_cut_off => (self.default_ms.max(recorded_ms), CUT_OFF_WASTE),
            Some(waste) => (self.default_ms, waste),
            None => (recorded_ms, UNSEEN_WASTE),
        };
        Waiting {
            at,
            default_ms,
            saving_ms: waste * default_ms / samples,
            waste,
            weight: traffic.weight(),
            needs_no_search: self.needs_no_search,
            was_deferred: false,
        }
    }

    /// Whether the time left is enough for a proof. Where the first run leaves that open, because it
    /// was cut off or slowed by its counters, a plain run settles it.
    pub fn is_provable(
        &mut self,
        backend: &mut dyn Backend,
        statement: &Statement,
        left: Duration,
        timeout: Duration,
    ) -> Result<bool, BackendError> {
        let longest = left.div_f64(RUNS_AT_LEAST);
        let is_open = self.was_cut_off || self.default_ms > ms(longest);
        if is_open && longest < timeout && self.default_ms < CUT_OFF_FACTOR * ms(longest) {
            self.take(backend, statement, |it, session| it.time(session, statement, longest))?;
        }
        Ok(self.default_ms.min(ms(timeout)) <= ms(longest))
    }

    fn take(
        &mut self,
        backend: &mut dyn Backend,
        statement: &Statement,
        run: impl FnOnce(&mut FirstRun, &mut dyn Session) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        (self.default_ms, self.was_cut_off) = (0.0, false);
        let ran = backend.open(statement).and_then(|mut session| {
            let ended = run(self, &mut *session);
            self.executions += session.executions();
            ended
        });
        self.needs_no_search |= ran.is_err();
        match ran {
            // The statement's own turn words the error better.
            Ok(()) | Err(BackendError::Rejected { .. }) => {}
            Err(error @ (BackendError::Refused(_) | BackendError::Obstructed(_))) => {
                self.error = Some(error);
            }
            Err(fatal) => return Err(fatal),
        }
        Ok(())
    }

    /// `allowed` is for all of the samples together.
    fn time(
        &mut self,
        session: &mut dyn Session,
        statement: &Statement,
        allowed: Duration,
    ) -> Result<(), BackendError> {
        let variant = Variant::as_written(statement);
        for sample in &statement.samples {
            let Some(time) = session.time(&variant, sample, self.left_of(allowed))? else {
                self.cut_off(allowed);
                break;
            };
            self.default_ms += ms(time);
        }
        Ok(())
    }

    fn left_of(&self, allowed: Duration) -> Duration {
        allowed.saturating_sub(from_ms(self.default_ms))
    }

    fn cut_off(&mut self, allowed: Duration) {
        (self.default_ms, self.was_cut_off) = (CUT_OFF_FACTOR * ms(allowed), true);
    }

    fn profile(
        &mut self,
        session: &mut dyn Session,
        statement: &Statement,
        allowed: Duration,
        options: Options,
    ) -> Result<(), BackendError> {
        let mut variant = Variant::as_written(statement);
        loop {
            let mut is_too_quick = true;
            for sample in &statement.samples {
                let start = options.clock.now();
                let Some(plan) = session.profile(&variant, sample, self.left_of(allowed))? else {
                    self.cut_off(allowed);
                    return Ok(());
                };
                let run_ms = plan.run_ms().unwrap_or_else(|| ms(options.clock.since(start)));
                is_too_quick &= waste::is_too_quick(&plan, run_ms);
                self.default_ms += run_ms + plan.run_ms().map_or(0.0, |_| plan.planning_ms);
                self.plans.push(plan);
            }
            // A quick statement may yet be slow once it is prepared.
            if !is_too_quick || variant.generic || session.turns_generic(&variant)? != Some(true) {
                self.needs_no_search = is_too_quick;
                return Ok(());
            }
            variant = variant.with_generic(true);
        }
    }
}
