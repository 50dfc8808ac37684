//! The search's benchmark. It trusts none of the tuner's times: each winner is run again.

use std::time::Duration;

use planwright_measure::{geometric_mean_speedup, median, total_speedup};
use planwright_model::backend::{Backend, BackendError, Variant};
use planwright_proof::compare::compare;
use planwright_proof::options::ms;
use planwright_proof::{Stage, TuneError, Watcher};
use planwright_store::{Entry, Outcome};
use rand::seq::SliceRandom;

/// A median of five ignores two disturbed runs.
const ROUNDS: usize = 5;
/// A statement has regressed if it takes this multiple of its time, and this much more.
const REGRESSION_FACTOR: f64 = 1.1;
const REGRESSION_MS: f64 = 1.0;

/// One statement, as the mean over its samples.
#[derive(Debug, Clone, Default)]
pub struct Score {
    pub name: String,
    pub default_ms: f64,
    pub tuned_ms: f64,
    /// `None` if it has no proven plan, or a plan ran into the timeout.
    pub same_rows: Option<bool>,
    /// On any sample.
    pub has_regressed: bool,
    pub plans: u32,
    pub executions: u32,
}

impl Score {
    pub fn speedup(&self) -> f64 {
        self.default_ms / self.tuned_ms
    }
}

/// Over the statements that were measured.
pub struct Scorecard {
    pub scores: Vec<Score>,
    /// Each winner that could not be run again, and why.
    pub unscored: Vec<String>,
    pub tuning: Duration,
}

impl Scorecard {
    /// A run that passes `timeout` counts as that.
    pub fn take(
        backend: &mut dyn Backend,
        outcomes: &[Outcome],
        tuning: Duration,
        timeout: Duration,
        watcher: &mut dyn Watcher,
    ) -> Result<Scorecard, TuneError> {
        let (mut scores, mut unscored) = (Vec::new(), Vec::new());
        for outcome in outcomes.iter().filter(|outcome| outcome.was_measured()) {
            let (name, default_ms) =
                (outcome.statement.name.clone(), outcome.default_ms.unwrap_or(0.0));
            let Outcome { plans, executions, .. } = *outcome;
            let tuned_ms = default_ms;
            let mut score =
                Score { name, default_ms, tuned_ms, plans, executions, ..Score::default() };
            if let Some(entry) = outcome.proven() {
                watcher.stage(&outcome.statement, Stage::Scoring);
                match time_again(backend, outcome, entry, timeout, &mut score) {
                    Ok(()) => {}
                    Err(fatal @ (BackendError::Unavailable(_) | BackendError::Interrupted)) => {
                        return Err(fatal.into());
                    }
                    Err(error) => {
                        unscored.push(format!("{}: {error}", score.name));
                        continue;
                    }
                }
            }
            scores.push(score);
        }
        Ok(Scorecard { scores, unscored, tuning })
    }

    pub fn geomean(&self) -> f64 {
        geometric_mean_speedup(&self.scores.iter().map(Score::speedup).collect::<Vec<_>>())
    }

    pub fn total(&self) -> f64 {
        total_speedup(
            &self.scores.iter().map(|it| (it.default_ms, it.tuned_ms)).collect::<Vec<_>>(),
        )
    }

    pub fn regressions(&self) -> usize {
        self.scores.iter().filter(|score| score.has_regressed).count()
    }

    pub fn wrong(&self) -> usize {
        self.scores.iter().filter(|score| score.same_rows == Some(false)).count()
    }

    pub fn mean(&self, of: impl Fn(&Score) -> u32) -> f64 {
        self.scores.iter().map(|score| f64::from(of(score))).sum::<f64>()
            / self.scores.len().max(1) as f64
    }

    /// The runs of the workload after which tuning has paid for itself, if it ever does.
    pub fn payback_runs(&self) -> Option<f64> {
        let saved_ms: f64 = self.scores.iter().map(|it| it.default_ms - it.tuned_ms).sum();
        (saved_ms > 0.0).then(|| (ms(self.tuning) / saved_ms).ceil())
    }
}

fn time_again(
    backend: &mut dyn Backend,
    outcome: &Outcome,
    entry: &Entry,
    timeout: Duration,
    score: &mut Score,
) -> Result<(), BackendError> {
    let mut session = backend.open(&outcome.statement)?;
    if entry.rewrite.is_some() {
        session.open(&entry.fix())?;
    }
    let arms = [
        Variant::as_written(&outcome.statement).with_generic(entry.evidence.generic),
        entry.variant_for(&outcome.statement),
    ];
    let (samples, mut comparisons) = (&outcome.statement.samples, Vec::new());
    (score.default_ms, score.tuned_ms) = (0.0, 0.0);
    for sample in samples {
        let compared = compare(&mut *session, arms.each_ref(), sample, timeout)?;
        comparisons.push(compared.ok().map(|compared| compared.difference.is_none()));
        let (mut runs, mut order) = ([Vec::new(), Vec::new()], [0, 1]);
        for _ in 0..ROUNDS {
            order.shuffle(&mut rand::rng());
            for arm in order {
                runs[arm].push(ms(session.time(&arms[arm], sample, timeout)?.unwrap_or(timeout)));
            }
        }
        let [default_ms, tuned_ms] = runs.map(|runs| median(runs).unwrap_or(0.0));
        score.has_regressed |= tuned_ms > REGRESSION_FACTOR * default_ms + REGRESSION_MS;
        score.default_ms += default_ms / samples.len() as f64;
        score.tuned_ms += tuned_ms / samples.len() as f64;
    }
    score.same_rows = match comparisons.contains(&Some(false)) {
        true => Some(false),
        false => comparisons.into_iter().min().flatten(),
    };
    Ok(())
}
