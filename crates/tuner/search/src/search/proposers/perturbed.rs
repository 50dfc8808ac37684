//! Random changes to the planner's estimates, as in Kepler (Doshi et al., 2023). They reach plans
//! that are good for a reason that no model of ours knows.

use planwright_plan::action::{CorrectionMode, PlanAction, RowCorrection};
use planwright_plan::settings::Knob;
use rand::Rng;
use rand::seq::IndexedRandom;

use super::Context;
use super::settings::{CACHED_PAGE_COST, JOINS, full_search, is_genetic, off};

/// For one round of proposals. A guess.
const DRAWS: usize = 16;
/// Powers of ten, either way: about as far as the estimate of a join is often off. A guess.
const MAX_CHANGE: f64 = 2.5;
/// The share of draws that also make index scans look cheaper. A guess.
const PAGE_COST_CHANCE: f64 = 0.6;
/// Below the cost of a sequential page, so that the planner takes any index that it can.
const LOW_PAGE_COST: f64 = 0.5;

pub(super) fn propose(context: &mut Context) -> Vec<PlanAction> {
    let (graph, base) = (&context.analysis.graph, full_search(context));
    let stays_genetic = is_genetic(context) && base.settings.is_empty();
    let joins = context.leader.plan().joins(graph);
    let (rng, abilities) = (&mut *context.rng, context.abilities);
    let draw = |_| {
        let mut action = base.clone();
        if stays_genetic {
            action = action.with(Knob::GeneticSeed, f64::from(rng.random_range(1..100)) / 100.0);
        } else {
            action.row_corrections.extend(joins.iter().map(|join| RowCorrection {
                relations: graph.names(&join.relations),
                mode: CorrectionMode::Multiply,
                value: in_thousandths(10_f64.powf(rng.random_range(-MAX_CHANGE..MAX_CHANGE))),
            }));
        }
        if abilities.has(Knob::RandomPageCost) && rng.random_bool(PAGE_COST_CHANCE) {
            let cost = if rng.random() { LOW_PAGE_COST } else { CACHED_PAGE_COST };
            action = action.with(Knob::RandomPageCost, cost);
        }
        match JOINS.choose(rng) {
            Some(&switch) if rng.random() => off(&action, &[switch]),
            _ => action,
        }
    };
    (0..if joins.is_empty() { 0 } else { DRAWS }).map(draw).collect()
}

/// Keeps a hint short.
fn in_thousandths(value: f64) -> f64 {
    (1000.0 * value).round() / 1000.0
}
