//! Our own join enumeration, on true counts. No hint can correct a scan's estimate, so the planner
//! never reaches some of these plans by itself.

use std::rc::Rc;

use itertools::Itertools;
use planwright_plan::action::{CorrectionMode, PlanAction, RowCorrection};
use planwright_plan::enumerate::{self, Set};
use planwright_plan::work::Prices;
use rand::Rng;

use super::Scene;
use super::layout::Layout;
use super::settings::full_search;
use super::ways::Pricing;

/// A block with more pairs of sets to join is searched greedily.
const MOST_PAIRS: usize = 40_000;
const MOST_BLOCKS: usize = 3;
const FINALISTS: usize = 8;
/// Further searches, each with random errors in the prices.
const MOST_DRAWS: usize = 10;
/// Greedy searches, each from one of the smallest relations.
const STARTS: usize = 6;

pub(super) fn propose(scene: &mut Scene) -> Vec<PlanAction> {
    let ms_in = |block: &Set| -> f64 {
        let charges = scene.tally.0.iter().filter(|charge| block.meets(charge.relations));
        charges.map(|charge| charge.ms(&scene.prices)).sum()
    };
    let blocks = scene.counts.shape.blocks().into_iter();
    let blocks = blocks.sorted_by(|a, b| ms_in(b).total_cmp(&ms_in(a))).take(MOST_BLOCKS);
    let layouts = blocks.flat_map(|block| layouts(scene, block).into_iter().enumerate());
    let layouts = layouts.sorted_by_key(|(place, _)| *place).collect_vec();
    layouts.into_iter().map(|(_, layout)| action(scene, &layout)).collect()
}

fn layouts(scene: &mut Scene, block: Set) -> Vec<Rc<Layout>> {
    let shape = scene.counts.shape.clone();
    let links = shape.links_in(block);
    let pairs = links.count_pairs(MOST_PAIRS).filter(|_| links.is_connected(block));
    let (counts, prices) = (&mut *scene.counts, scene.prices);
    let pricing = &mut Pricing { counts, shape, prices, block, finalists: FINALISTS, jitter: 0 };
    let Some(pairs) = pairs else {
        pricing.finalists = 1;
        let rows = block.iter().map(|id| (id, pricing.counts.of(Set::of(id)).rows));
        let starts = rows.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| Some(id));
        let searches = starts.take(STARTS).chain([None]);
        let found = searches.filter_map(|start| enumerate::greedy(pricing, block, start));
        let ways = found.flat_map(|found| found.ways).sorted_by(|a, b| a.ms.total_cmp(&b.ms));
        return ways.map(|way| way.layout).collect();
    };
    let mut ways = enumerate::exhaustive(pricing, &links).map_or(Vec::new(), |found| found.ways);
    let mut drawn = Vec::new();
    for _ in 0..(MOST_PAIRS / pairs.max(1)).min(MOST_DRAWS) {
        pricing.prices = Prices(prices.0.map(|it| it * scene.dice.random_range(-0.6..0.6_f64).exp()));
        (pricing.jitter, pricing.finalists) = (scene.dice.random_range(1..u64::MAX), 2);
        drawn.extend(enumerate::exhaustive(pricing, &links).into_iter().flat_map(|it| it.ways));
    }
    ways = ways.into_iter().interleave(drawn).collect();
    ways.into_iter().map(|way| way.layout).collect()
}

/// On top of what the leader asks of the other blocks.
fn action(scene: &mut Scene, layout: &Layout) -> PlanAction {
    let mut base = scene.leader.action().clone();
    if scene.counts.shape.blocks().len() == 1 {
        base = PlanAction::default();
    }
    base.settings.extend(full_search(scene).settings);
    let mut action = layout.onto(base, &scene.analysis.graph);
    // The planner memoizes only if it expects the outer side to repeat its keys.
    let mut pending = vec![layout];
    while let Some(part) = pending.pop() {
        let Layout::Join { probe, build, memoize, .. } = part else { continue };
        pending.extend([&**probe, &**build]);
        if *memoize == Some(true) && probe.set().len() > 1 {
            let relations = scene.counts.shape.names(probe.set());
            let value = (10.0 * scene.counts.of(probe.set()).rows).round().clamp(1.0, 1e18);
            action.row_corrections.retain(|old| old.relations != relations);
            action.row_corrections.push(RowCorrection { relations, mode: CorrectionMode::Absolute, value });
        }
    }
    action
}
