//! Tells the planner how many rows its joins really give, and lets it choose again.

use planwright_plan::action::{CorrectionMode, PlanAction, RowCorrection};

use super::Scene;
use super::settings::{JOINS, cached, full_search, off};

/// The planner works out larger joins from smaller ones, so those come first.
const MOST_CORRECTIONS: usize = 100;

pub(super) fn propose(scene: &mut Scene) -> Vec<PlanAction> {
    let (shape, least) = (&scene.counts.shape, if scene.analysis.corrects_scans { 1 } else { 2 });
    let known = scene.counts.known().into_iter().filter(|(set, _)| set.len() >= least);
    let known = known.filter(|(set, _)| shape.links.is_connected(*set));
    let corrections = known.map(|(set, rows)| RowCorrection {
        relations: shape.names(set),
        mode: CorrectionMode::Absolute,
        value: rows.round().clamp(1.0, 1e18),
    });
    let row_corrections: Vec<_> = corrections.take(MOST_CORRECTIONS).collect();
    if row_corrections.is_empty() {
        return Vec::new();
    }
    let corrected = PlanAction { row_corrections, ..full_search(scene) };
    let bases = [cached(&corrected), corrected];
    let switched = JOINS.iter().flat_map(|name| bases.iter().map(|base| off(base, &[name])));
    bases.iter().cloned().chain(switched).collect()
}
