//! What the proof reads from plans.

use planwright_measure::Footprint;
use planwright_model::backend::{Planner, Variant};
use planwright_plan::tree::Plan;

/// Two timings of the same planning can differ by this factor, and this much more.
const PLANNING_NOISE: f64 = 1.3;
const PLANNING_NOISE_MS: f64 = 0.05;

/// Whether equal plans would show that both arms do the same work.
pub fn plans_are_comparable(planner: &dyn Planner, [default, candidate]: &[Variant; 2]) -> bool {
    !planner.analysis().hides_queries && default.has_text_of(candidate)
}

/// Whether steering leaves both the plan and the planning as they are by default.
pub fn leaves_unchanged(default: &Plan, candidate: &Plan) -> bool {
    default.fingerprint() == candidate.fingerprint()
        && candidate.planning_ms <= PLANNING_NOISE * default.planning_ms + PLANNING_NOISE_MS
}

pub fn footprint(observed: Option<Plan>) -> Option<Footprint> {
    let (plan, buffers) = observed.and_then(|plan| plan.buffers.map(|buffers| (plan, buffers)))?;
    Some(Footprint { hits: buffers.hits, reads: buffers.reads, shape: plan.fingerprint() })
}
