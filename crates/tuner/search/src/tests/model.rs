//! What the time model and the fit of the prices make of runs that surprise them.

use planwright_model::work::{Prices, Work};
use planwright_scripted::{Scripted, number};
use planwright_store::TrialResult;

use super::{assert_golden, counts, plan, shop};
use crate::cost::{PlanCost, PriceFit, Priced, TimeModel};
use crate::counts::SharedCounts;

fn priced(cost: &PlanCost) -> Priced<'_> {
    Priced { cost, planning_ms: 0.0 }
}

#[test]
fn runs_correct_the_model_within_bounds() {
    let mut server = Scripted::new([shop("shop")]);
    let trace = server.trace.clone();
    let ([looped, hashed, merged], prices) = server.episode("shop", |episode| {
        let shared = &mut SharedCounts::default();
        let counts = &mut counts(episode, shared, |_| ());
        let hints =
            ["", "Set(enable_nestloop off)", "Set(enable_nestloop off) Set(enable_hashjoin off)"];
        (
            hints.map(|hint| PlanCost::of(&plan(episode, hint), counts, 1.0)),
            counts.query.facts.prices,
        )
    });
    let change = |fitted: Prices| number(fitted.of(Work::HashProbe) / prices.of(Work::HashProbe));

    trace.line("== one statement: the loop takes its predicted time, and the hash join a multiple");
    for factor in [1.0, 3.0, 30.0, 1e4] {
        let runs = [(&looped, 1.0), (&hashed, factor)]
            .map(|(cost, factor)| (cost, TrialResult::Ms(factor * cost.ms(&prices))));
        let mut model =
            TimeModel::new(prices, runs.iter().map(|(cost, result)| (priced(cost), result)));
        let [hash, merge] = [&hashed, &merged].map(|cost| model.predict(priced(cost)));
        trace.line(format!(
            "{factor}x: hash {hash}, merge {merge}, a probe {}x",
            change(model.prices())
        ));
    }

    trace.line("== the server's prices: each run takes a multiple of its predicted time");
    for (runs, factor, count_error) in [
        (1, 2.0, 0.0),
        (1, 5.0, 0.0),
        (1, 10.0, 0.0),
        (1, 2.0, 0.2),
        (1, 2.0, 0.4),
        (20, 5.0, 0.0),
        (250, 1.1, 0.0),
    ] {
        let (mut fit, mut cost) = (PriceFit::default(), hashed.clone());
        cost.terms.iter_mut().for_each(|term| term.log_std_error = count_error);
        for _ in 0..runs {
            fit.learn(&prices, priced(&cost), factor * cost.ms(&fit.prices(&prices)));
        }
        let probe = change(fit.prices(&prices));
        trace.line(format!("{runs} runs at {factor}x, counts ±{count_error}: a probe {probe}x"));
    }
    assert_golden(&trace, "model");
}
