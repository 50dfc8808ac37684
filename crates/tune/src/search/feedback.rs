//! Tells the planner how many rows its joins really gave, until it stops changing its mind.

use std::collections::BTreeMap;

use planwright_plan::action::{CorrectionMode, PlanAction, RowCorrection};
use planwright_plan::backend::Analysis;
use planwright_plan::graph::{JoinGraph, RelationSet};
use planwright_plan::tree::{Kind, Node};

use crate::TuneError;
use crate::episode::{DEFAULT, Episode, Evaluation};

const MOST_ROUNDS: usize = 5;
/// An estimate within this factor needs no hint.
const GOOD_ENOUGH: f64 = 1.5;

type Counts = BTreeMap<RelationSet, f64>;

pub(super) fn feed_back(episode: &mut Episode, base: &PlanAction) -> Result<(), TuneError> {
    let analysis = episode.analysis().clone();
    let mut counts = Counts::new();
    let mut sources = vec![DEFAULT, episode.best()];
    for _ in 0..MOST_ROUNDS {
        let known = counts.clone();
        for trial in sources.drain(..) {
            if let Some(plan) = episode.observe(trial)? {
                collect(&analysis, &plan.root, Context::default(), &mut counts);
            }
        }
        if counts == known {
            break;
        }
        let corrected =
            PlanAction { row_corrections: corrections(&analysis.graph, &counts), ..base.clone() };
        let Evaluation::Planned { trial, .. } = episode.evaluate("feedback", &corrected)? else {
            break;
        };
        sources.push(trial);
        super::offer(episode, "feedback", [corrected.with_setting("random_page_cost", 1.1)])?;
    }
    Ok(())
}

fn corrections(graph: &JoinGraph, counts: &Counts) -> Vec<RowCorrection> {
    let correction = |(relations, rows): (&RelationSet, &f64)| RowCorrection {
        relations: graph.names(relations),
        mode: CorrectionMode::Absolute,
        value: rows.round(),
    };
    counts.iter().map(correction).collect()
}

#[derive(Clone, Copy, Default)]
struct Context {
    /// Something above may have stopped reading, so a count is only a lower bound.
    cut_short: bool,
    /// Parallel processes share the rows, and each counts as a loop.
    shared: bool,
}

fn collect(analysis: &Analysis, node: &Node, context: Context, counts: &mut Counts) {
    let joined = node.as_join(&analysis.graph).map(|join| join.relations);
    let scanned =
        node.relation.filter(|_| analysis.corrects_scans).map(|id| RelationSet::from([id]));
    // With more loops, a count is for one outer row and says little about the whole join.
    if let Some(seen) = node.observed.filter(|seen| seen.loops == 1.0 || context.shared)
        && let Some(relations) = joined.or(scanned)
    {
        let error = seen.rows.max(1.0) / node.estimated_rows.max(1.0);
        if error > GOOD_ENOUGH || (error < 1.0 / GOOD_ENOUGH && !context.cut_short) {
            counts.entry(relations).or_insert(seen.rows * seen.loops);
        }
    }
    for (side, input) in node.inputs.iter().enumerate() {
        let context = Context {
            cut_short: context.cut_short || node.kind == Kind::Limit,
            shared: side == 0 && (context.shared || matches!(node.kind, Kind::Gather { .. })),
        };
        collect(analysis, input, context, counts);
    }
    for subplan in &node.subplans {
        collect(analysis, subplan, Context { cut_short: true, shared: false }, counts);
    }
}
