//! Our own join enumeration, on true counts. No hint can correct a scan's estimate, so the planner
//! never reaches some of these plans by itself.

use std::rc::Rc;

use itertools::Itertools;
use planwright_model::work::Prices;
use planwright_plan::action::{CorrectionMode, PlanAction, RowCorrection};
use planwright_plan::enumerate::{self, Links, Set};
use rand::Rng;

use super::Scene;
use super::layout::Layout;
use super::settings::full_search;
use super::ways::{Pricing, Way};

/// A block with more pairs of sets to join is searched greedily.
const MAX_PAIRS: usize = 40_000;
const MAX_BLOCKS: usize = 3;
const FINALISTS: usize = 8;
/// A block is searched again while recounts bring news, and then with random errors in the prices.
const MAX_SEARCHES: usize = 12;
const MAX_SEARCHED_PAIRS: usize = 4 * MAX_PAIRS;
const GREEDY_SEARCHES: usize = 4;
/// Greedy searches, each from one of the smallest relations.
const STARTS: usize = 6;

pub(super) fn propose(scene: &mut Scene) -> Vec<PlanAction> {
    let ms_in = |block: &Set| -> f64 {
        let charges = scene.tally.0.iter().filter(|charge| block.meets(charge.relations));
        charges.map(|charge| charge.ms(&scene.prices)).sum()
    };
    let blocks = scene.counts.shape.blocks().into_iter();
    let blocks = blocks.sorted_by(|a, b| ms_in(b).total_cmp(&ms_in(a))).take(MAX_BLOCKS);
    let layouts = blocks.flat_map(|block| layouts(scene, block).into_iter().enumerate());
    let layouts = layouts.sorted_by_key(|(place, _)| *place).collect_vec();
    layouts.into_iter().map(|(_, layout)| action(scene, &layout)).collect()
}

fn layouts(scene: &mut Scene, block: Set) -> Vec<Rc<Layout>> {
    let shape = scene.counts.shape.clone();
    let links = shape.links_in(block);
    let pairs = links.count_pairs(MAX_PAIRS).filter(|_| links.is_connected(block));
    let searches = pairs.map_or(GREEDY_SEARCHES, |pairs| MAX_SEARCHED_PAIRS / pairs.max(1));
    let links = pairs.map(|_| &links);
    let (counts, prices) = (&mut *scene.counts, scene.prices);
    let pricing = &mut Pricing { counts, shape, prices, block, finalists: FINALISTS, jitter: 0 };
    let (mut ways, mut drawn) = (cheapest(pricing, links), Vec::new());
    for _ in 1..searches.min(MAX_SEARCHES) {
        if pricing.jitter == 0
            && pricing.counts.recount(ways.iter().take(2).flat_map(|way| way.layout.joins()))
        {
            drawn
                .extend(std::mem::replace(&mut ways, cheapest(pricing, links)).into_iter().take(1));
        } else if links.is_some() {
            pricing.prices =
                Prices(prices.0.map(|it| it * scene.dice.random_range(-0.6..0.6_f64).exp()));
            (pricing.jitter, pricing.finalists) = (scene.dice.random_range(1..u64::MAX), 2);
            drawn.extend(cheapest(pricing, links));
        }
    }
    ways.into_iter().interleave(drawn.into_iter().rev()).map(|way| way.layout).collect()
}

/// The cheapest first. Without `links`, the search is greedy.
fn cheapest(pricing: &mut Pricing, links: Option<&Links>) -> Vec<Way> {
    if let Some(links) = links {
        return enumerate::exhaustive(pricing, links).map_or(Vec::new(), |found| found.ways);
    }
    let block = pricing.block;
    let rows = block.iter().map(|id| (id, pricing.counts.of(Set::of(id)).rows));
    let starts = rows.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| Some(id));
    let searches = starts.take(STARTS).chain([None]);
    let found = searches.filter_map(|start| enumerate::greedy(pricing, block, start));
    let ways = found.filter_map(|found| found.ways.into_iter().next());
    ways.sorted_by(|a, b| a.ms.total_cmp(&b.ms)).collect()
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
            action.row_corrections.push(RowCorrection {
                relations,
                mode: CorrectionMode::Absolute,
                value,
            });
        }
    }
    action
}
