//! What the times measured so far say about a plan that has not run.
//!
//! A plan's time is its tally at the current prices, times an error. The error's logarithm is a sum
//! of effects, each weighed by its share of the time: one for the statement, one for each kind of
//! work and one for each operator. So a slow run counts against the plans that resemble it.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use planwright_model::work::{Prices, Work};
use planwright_store::TrialResult;

use super::regression::{Loadings, Normal, Outcome, Regression};
use super::tally::Tally;

const STATEMENT_ERROR: f64 = 0.3;
const PRICE_ERROR: f64 = 0.3;
const OPERATOR_ERROR: f64 = 0.3;
/// What no effect explains, the noise of the clock included.
const PLAN_ERROR: f64 = 0.07;
/// The starting prices come from another machine.
const MACHINE_ERROR: f64 = 0.5;
/// Later runs would change the prices little, and each costs more to take in.
const MAX_FITTED: usize = 400;
/// With more, any plan at all would seem worth a run.
const MAX_DEVIATION: f64 = 1.2;
const COMMON: usize = Work::COUNT;

/// The work of a plan, and the time that planning it takes.
#[derive(Clone, Copy)]
pub struct Priced<'a> {
    pub tally: &'a Tally,
    pub planning_ms: f64,
}

impl Priced<'_> {
    fn ms(&self, prices: &Prices) -> f64 {
        (self.tally.ms(prices) + self.planning_ms).max(1e-3)
    }

    fn price_loadings(&self, prices: &Prices, common: f64, each: f64) -> Loadings {
        let (total, mut shares) = (self.ms(prices), [0.0; Work::COUNT]);
        self.tally.0.iter().for_each(|it| shares[it.work as usize] += it.ms(prices) / total);
        shares.map(|share| each * share).into_iter().chain([common]).enumerate().collect()
    }
}

fn adjusted(prices: &Prices, fit: &Regression, common: f64, each: f64) -> Prices {
    let factor = |at| (common * fit.effect(COMMON) + each * fit.effect(at)).clamp(-4.0, 4.0).exp();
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
        /// The runs of one statement share their errors, so each counts for little.
        const RUN_ERROR: f64 = 0.5;
        let prices = self.prices(starting);
        let (expected, charges) = (plan.ms(&prices), plan.tally.0.iter());
        let doubt: f64 = charges.map(|it| it.doubt * it.ms(&prices) / expected).sum();
        let error = (ms / expected).ln();
        // Where the amounts are in doubt, or the model is far out, the prices are not to blame.
        if self.0.observations() < MAX_FITTED && doubt < 0.3 && error.abs() < 2.0 {
            let loadings = plan.price_loadings(&prices, MACHINE_ERROR, MACHINE_ERROR);
            let outcome = Outcome::Exactly(self.0.predict(&loadings, 0.0).mean + error);
            self.0.observe(&loadings, RUN_ERROR, outcome);
        }
    }
}

pub struct Belief {
    prices: Prices,
    fit: Regression,
    operators: HashMap<u64, usize>,
    /// Above 1 if this statement's runs have surprised the model more than it expected.
    mistrust: f64,
}

impl Belief {
    pub fn new<'a>(
        prices: Prices,
        runs: impl IntoIterator<Item = (Priced<'a>, &'a TrialResult)>,
    ) -> Belief {
        let fit = Regression::default();
        let mut belief = Belief { prices, fit, operators: HashMap::new(), mistrust: 1.0 };
        let (mut squares, mut count) = (2.0, 2.0);
        for (plan, result) in runs {
            let error = |ms: &f64| (ms.max(1e-3) / plan.ms(&prices)).ln();
            let outcome = match result {
                TrialResult::Ms(ms) => Outcome::Exactly(error(ms)),
                TrialResult::CutOffAtMs(ms) => Outcome::AtLeast(error(ms)),
                TrialResult::Error(_) => continue,
            };
            let loadings = belief.loadings(plan);
            squares += belief.fit.observe(&loadings, PLAN_ERROR, outcome).powi(2);
            count += 1.0;
        }
        belief.mistrust = (squares / count).sqrt().clamp(1.0, 4.0);
        belief
    }

    /// As this statement's runs suggest.
    pub fn prices(&self) -> Prices {
        adjusted(&self.prices, &self.fit, STATEMENT_ERROR, PRICE_ERROR)
    }

    /// Of the logarithm of its milliseconds.
    pub fn predict(&mut self, plan: Priced) -> Normal {
        let loadings = self.loadings(plan);
        let Normal { mean, deviation } = self.fit.predict(&loadings, PLAN_ERROR);
        Normal {
            mean: mean + plan.ms(&self.prices).ln(),
            deviation: (deviation * self.mistrust).min(MAX_DEVIATION),
        }
    }

    fn loadings(&mut self, plan: Priced) -> Loadings {
        let mut loadings = plan.price_loadings(&self.prices, STATEMENT_ERROR, PRICE_ERROR);
        // In a fixed order, so that rounding breaks ties between plans the same way in every run.
        let (total, mut own) = (plan.ms(&self.prices), BTreeMap::<usize, f64>::new());
        for charge in &plan.tally.0 {
            let next = COMMON + 1 + self.operators.len();
            let place = *self.operators.entry(charge.operator).or_insert(next);
            let error = OPERATOR_ERROR.hypot(charge.doubt);
            *own.entry(place).or_default() += error * charge.ms(&self.prices) / total;
        }
        loadings.extend(own);
        loadings
    }
}
