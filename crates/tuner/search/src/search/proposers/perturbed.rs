//! Random changes to the planner's estimates, as in Kepler (Doshi et al., 2023). They reach plans
//! that are good for a reason that no model of ours knows.

use planwright_plan::action::{CorrectionMode, PlanAction, RowCorrection};
use planwright_plan::settings::Knob;
use rand::Rng;
use rand::seq::IndexedRandom;

use super::Scene;
use super::settings::{CACHED_PAGE_COST, JOINS, full_search, is_genetic, off};

const DRAWS: usize = 16;
/// Powers of ten, either way.
const MAX_CHANGE: f64 = 2.5;
/// The share of draws that also make index scans look cheaper. A guess.
const PAGE_COST_CHANCE: f64 = 0.6;
/// Below the cost of a sequential page, so that the planner takes any index that it can.
const LOW_PAGE_COST: f64 = 0.5;

pub(super) fn propose(scene: &mut Scene) -> Vec<PlanAction> {
    let (graph, base) = (&scene.analysis.graph, full_search(scene));
    let stays_genetic = is_genetic(scene) && base.settings.is_empty();
    let joins = scene.leader.plan().joins(graph);
    let (dice, abilities) = (&mut *scene.dice, scene.abilities);
    let draw = |_| {
        let mut action = base.clone();
        if stays_genetic {
            action = action.with(Knob::GeneticSeed, f64::from(dice.random_range(1..100)) / 100.0);
        } else {
            action.row_corrections.extend(joins.iter().map(|join| RowCorrection {
                relations: graph.names(&join.relations),
                mode: CorrectionMode::Multiply,
                value: (1e3 * 10_f64.powf(dice.random_range(-MAX_CHANGE..MAX_CHANGE))).round()
                    / 1e3,
            }));
        }
        if abilities.has(Knob::RandomPageCost) && dice.random_bool(PAGE_COST_CHANCE) {
            action = action.with(
                Knob::RandomPageCost,
                if dice.random() { LOW_PAGE_COST } else { CACHED_PAGE_COST },
            );
        }
        match JOINS.choose(dice) {
            Some(&switch) if dice.random() => off(&action, &[switch]),
            _ => action,
        }
    };
    (0..if joins.is_empty() { 0 } else { DRAWS }).map(draw).collect()
}
