//! What the times measured so far say about a plan that has not run.
//!
//! A plan's time is its cost at the current prices, times an error. The error's logarithm is a sum
//! of effects, each weighed by its share of the time: one for the statement, one for each kind of
//! work and one for each operator. So a slow run counts against the plans that resemble it.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use planwright_model::work::{Prices, Work};
use planwright_store::TrialResult;

use super::plan_cost::PlanCost;
use super::regression::{Features, Normal, Outcome, Regression};

// Prior standard deviations of the effects, as logarithms. All the values here are guesses.

/// A statement, a kind of work and an operator may each be a third off the server's prices.
const STATEMENT_ERROR: f64 = 0.3;
const PRICE_ERROR: f64 = 0.3;
const OPERATOR_ERROR: f64 = 0.3;
/// What no effect explains, the noise of the clock included.
const PLAN_ERROR: f64 = 0.07;
/// The starting prices come from another machine.
const MACHINE_ERROR: f64 = 0.5;
/// The runs of one statement share their errors, so each tells little about the server's prices.
const RUN_ERROR: f64 = 0.5;

/// Later runs would change the prices little, and each costs more to take in.
const MAX_FITTED: usize = 400;
/// A run with more uncertain row counts, or further from its prediction, says nothing of prices.
const MAX_COUNT_ERROR: f64 = 0.3;
const MAX_RESIDUAL: f64 = 2.0;
/// A fit changes a price by at most e to this power, so that wild runs cannot make work free.
const MAX_ADJUSTMENT: f64 = 4.0;
/// The model starts as if it had predicted this many runs, so that one surprise counts for less.
const PRIOR_RUNS: f64 = 2.0;
/// With wider predictions, any plan at all would seem worth a run.
const MAX_INFLATION: f64 = 4.0;
const MAX_DEVIATION: f64 = 1.2;
/// Keeps logarithms and ratios of times finite.
pub const MIN_MS: f64 = 1e-3;

/// The index of the effect that all kinds of work share. Theirs come before it, and operators' after.
const COMMON: usize = Work::COUNT;

/// The work of a plan, and the time that planning it takes.
#[derive(Clone, Copy)]
pub struct Priced<'a> {
    pub cost: &'a PlanCost,
    pub planning_ms: f64,
}

impl Priced<'_> {
    fn ms(&self, prices: &Prices) -> f64 {
        (self.cost.ms(prices) + self.planning_ms).max(MIN_MS)
    }

    fn price_features(&self, prices: &Prices, common: f64, each: f64) -> Features {
        let (total, mut shares) = (self.ms(prices), [0.0; Work::COUNT]);
        self.cost.terms.iter().for_each(|it| shares[it.work as usize] += it.ms(prices) / total);
        shares.map(|share| each * share).into_iter().chain([common]).enumerate().collect()
    }
}

fn adjusted(prices: &Prices, fit: &Regression, common: f64, each: f64) -> Prices {
    let factor = |at| {
        (common * fit.effect(COMMON) + each * fit.effect(at))
            .clamp(-MAX_ADJUSTMENT, MAX_ADJUSTMENT)
            .exp()
    };
    Prices(std::array::from_fn(|at| prices.0[at] * factor(at)))
}

/// This server's prices, fitted to the runs of every statement so far.
#[derive(Default)]
pub struct PriceFit(Regression);

impl PriceFit {
    pub fn prices(&self, starting: &Prices) -> Prices {
        adjusted(starting, &self.0, MACHINE_ERROR, MACHINE_ERROR)
    }

    pub fn learn(&mut self, starting: &Prices, plan: Priced, ms: f64) {
        let prices = self.prices(starting);
        let (expected, terms) = (plan.ms(&prices), plan.cost.terms.iter());
        let count_error: f64 = terms.map(|it| it.log_std_error * it.ms(&prices) / expected).sum();
        let error = (ms / expected).ln();
        if self.0.observations() < MAX_FITTED
            && count_error < MAX_COUNT_ERROR
            && error.abs() < MAX_RESIDUAL
        {
            let features = plan.price_features(&prices, MACHINE_ERROR, MACHINE_ERROR);
            let outcome = Outcome::Exactly(self.0.predict(&features, 0.0).mean + error);
            self.0.observe(&features, RUN_ERROR, outcome);
        }
    }
}

/// Fitted to one statement's runs.
pub struct TimeModel {
    prices: Prices,
    fit: Regression,
    operators: HashMap<u64, usize>,
    /// Widens the predictions if the runs were further from them than the model expected.
    inflation: f64,
}

impl TimeModel {
    pub fn new<'a>(
        prices: Prices,
        runs: impl IntoIterator<Item = (Priced<'a>, &'a TrialResult)>,
    ) -> TimeModel {
        let fit = Regression::default();
        let mut model = TimeModel { prices, fit, operators: HashMap::new(), inflation: 1.0 };
        let (mut squares, mut count) = (PRIOR_RUNS, PRIOR_RUNS);
        for (plan, result) in runs {
            let error = |ms: &f64| (ms.max(MIN_MS) / plan.ms(&prices)).ln();
            let outcome = match result {
                TrialResult::Ms(ms) => Outcome::Exactly(error(ms)),
                TrialResult::CutOffAtMs(ms) => Outcome::AtLeast(error(ms)),
                TrialResult::Error(_) => continue,
            };
            let features = model.features(plan);
            squares += model.fit.observe(&features, PLAN_ERROR, outcome).powi(2);
            count += 1.0;
        }
        model.inflation = (squares / count).sqrt().clamp(1.0, MAX_INFLATION);
        model
    }

    /// As this statement's runs suggest.
    pub fn prices(&self) -> Prices {
        adjusted(&self.prices, &self.fit, STATEMENT_ERROR, PRICE_ERROR)
    }

    /// Of the logarithm of its milliseconds.
    pub fn predict(&mut self, plan: Priced) -> Normal {
        let features = self.features(plan);
        let Normal { mean, deviation } = self.fit.predict(&features, PLAN_ERROR);
        Normal {
            mean: mean + plan.ms(&self.prices).ln(),
            deviation: (deviation * self.inflation).min(MAX_DEVIATION),
        }
    }

    fn features(&mut self, plan: Priced) -> Features {
        let mut features = plan.price_features(&self.prices, STATEMENT_ERROR, PRICE_ERROR);
        // In a fixed order, so that rounding breaks ties between plans the same way in every run.
        let (total, mut own) = (plan.ms(&self.prices), BTreeMap::<usize, f64>::new());
        for term in &plan.cost.terms {
            let next = COMMON + 1 + self.operators.len();
            let place = *self.operators.entry(term.operator.id).or_insert(next);
            let error = OPERATOR_ERROR.hypot(term.log_std_error);
            *own.entry(place).or_default() += error * term.ms(&self.prices) / total;
        }
        features.extend(own);
        features
    }
}
