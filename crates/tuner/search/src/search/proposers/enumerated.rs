//! Our own join enumeration, on true counts. No hint can correct a scan's estimate, so the planner
//! never reaches some of these plans by itself.

use std::rc::Rc;

use itertools::Itertools;
use planwright_model::work::Prices;
use planwright_plan::action::{CorrectionMode, PlanAction, RowCorrection};
use planwright_plan::enumerate::{self, Links, Set};
use rand::Rng;

use super::Context;
use super::block_plan::BlockPlan;
use super::paths::{Path, PathBuilder};
use super::settings::full_search;
use crate::counts::links_in;

// These bound the time of the enumeration. The values are guesses.

/// A block with more pairs of sets to join is searched greedily.
const MAX_PAIRS: usize = 40_000;
/// The costliest blocks hold most of the time.
const MAX_BLOCKS: usize = 3;
/// The plans that are kept of a search, since the cheapest may be mispriced, and of a random one.
const FINALISTS: usize = 8;
const RANDOM_FINALISTS: usize = 2;
/// A random search changes each price by up to e to this power, about as much as prices are off.
const PRICE_JITTER: f64 = 0.6;
/// The cheapest plans, whose joins are counted again.
const RECOUNTED: usize = 2;
/// A block is searched again while recounts change its rows, and then with random errors.
const MAX_SEARCHES: usize = 12;
const MAX_SEARCHED_PAIRS: usize = 4 * MAX_PAIRS;
const GREEDY_SEARCHES: usize = 4;
/// Greedy searches, each from one of the smallest relations.
const STARTS: usize = 6;
/// The planner memoizes only if the outer side repeats its keys, so its rows are overstated this much.
const MEMOIZE_FACTOR: f64 = 10.0;
/// Keeps the count within a 64-bit integer.
const MAX_HINTED_ROWS: f64 = 1e18;

pub(super) fn propose(context: &mut Context) -> Vec<PlanAction> {
    let ms_in = |block: &Set| -> f64 {
        let terms = context.cost.terms.iter().filter(|term| block.meets(term.operator.relations));
        terms.map(|term| term.ms(&context.prices)).sum()
    };
    let blocks = context.counts.query.blocks().into_iter();
    let blocks = blocks.sorted_by(|a, b| ms_in(b).total_cmp(&ms_in(a))).take(MAX_BLOCKS);
    let plans = blocks.flat_map(|block| plans(context, block).into_iter().enumerate());
    let plans = plans.sorted_by_key(|(place, _)| *place).collect_vec();
    plans.into_iter().map(|(_, plan)| action(context, &plan)).collect()
}

fn plans(context: &mut Context, block: Set) -> Vec<Rc<BlockPlan>> {
    let query = context.counts.query.clone();
    let links = links_in(&query.graph, block);
    let pairs = links.count_pairs(MAX_PAIRS).filter(|_| links.is_connected(block));
    let searches = pairs.map_or(GREEDY_SEARCHES, |pairs| MAX_SEARCHED_PAIRS / pairs.max(1));
    let links = pairs.map(|_| &links);
    let (counts, prices) = (&mut *context.counts, context.prices);
    let builder =
        &mut PathBuilder { counts, query, prices, block, finalists: FINALISTS, jitter: 0 };
    let (mut paths, mut drawn) = (cheapest(builder, links), Vec::new());
    for _ in 1..searches.min(MAX_SEARCHES) {
        let joins = paths.iter().take(RECOUNTED).flat_map(|path| path.plan.joins());
        if builder.jitter == 0 && builder.counts.recount(joins) {
            let earlier = std::mem::replace(&mut paths, cheapest(builder, links));
            drawn.extend(earlier.into_iter().take(1));
        } else if links.is_some() {
            let vary = |it: f64| it * context.rng.random_range(-PRICE_JITTER..PRICE_JITTER).exp();
            builder.prices = Prices(prices.0.map(vary));
            (builder.jitter, builder.finalists) =
                (context.rng.random_range(1..u64::MAX), RANDOM_FINALISTS);
            drawn.extend(cheapest(builder, links));
        }
    }
    paths.into_iter().interleave(drawn.into_iter().rev()).map(|path| path.plan).collect()
}

/// The cheapest first. Without `links`, the search is greedy.
fn cheapest(builder: &mut PathBuilder, links: Option<&Links>) -> Vec<Path> {
    if let Some(links) = links {
        return enumerate::exhaustive(builder, links).map_or(Vec::new(), |found| found.paths);
    }
    let block = builder.block;
    let rows = block.iter().map(|id| (id, builder.counts.of(Set::of(id)).rows));
    let starts = rows.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| Some(id));
    let searches = starts.take(STARTS).chain([None]);
    let found = searches.filter_map(|start| enumerate::greedy(builder, block, start));
    let paths = found.filter_map(|found| found.paths.into_iter().next());
    paths.sorted_by(|a, b| a.ms.total_cmp(&b.ms)).collect()
}

/// On top of what the leader asks of the other blocks.
fn action(context: &mut Context, plan: &BlockPlan) -> PlanAction {
    let mut base = context.leader.action().clone();
    if context.counts.query.blocks().len() == 1 {
        base = PlanAction::default();
    }
    base.settings.extend(full_search(context).settings);
    let mut action = plan.onto(base, &context.analysis.graph);
    let mut pending = vec![plan];
    while let Some(part) = pending.pop() {
        let BlockPlan::Join { probe, build, memoize, .. } = part else { continue };
        pending.extend([&**probe, &**build]);
        if *memoize == Some(true) && probe.set().len() > 1 {
            let relations = context.counts.query.names(probe.set());
            let value = (MEMOIZE_FACTOR * context.counts.of(probe.set()).rows)
                .round()
                .clamp(1.0, MAX_HINTED_ROWS);
            action.row_corrections.retain(|old| old.relations != relations);
            let mode = CorrectionMode::Absolute;
            action.row_corrections.push(RowCorrection { relations, mode, value });
        }
    }
    action
}
