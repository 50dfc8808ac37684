//! A fix with the plan that it gives.

use planwright_model::backend::Variant;
use planwright_model::fix::Fix;
use planwright_model::rewrite::Rewrite;
use planwright_plan::action::PlanAction;
use planwright_plan::tree::Plan;

/// Two timings of the same planning can differ by this factor.
const PLANNING_NOISE: f64 = 1.6;
/// Less planning is a gain by itself if it saves this share of the best time, and this much.
const NOTABLE_SHARE: f64 = 0.1;
const NOTABLE_MS: f64 = 0.5;

/// Only an episode makes one.
#[derive(Clone)]
pub struct Planned {
    /// The default's action is empty, even if the statement has a hint of its own.
    pub(super) fix: Fix,
    /// Present if rules made the fix's text, whose conditions then vouch for its rows.
    pub(super) rewrite: Option<Rewrite>,
    pub(super) variant: Variant,
    pub(super) plan: Plan,
}

impl Planned {
    pub fn fix(&self) -> &Fix {
        &self.fix
    }

    pub fn action(&self) -> &PlanAction {
        &self.fix.action
    }

    pub fn rewrite(&self) -> Option<&Rewrite> {
        self.rewrite.as_ref()
    }

    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// Has observed rows once [`Episode::observe`](super::Episode::observe) has succeeded.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whether its planning is so much shorter that the two differ even with the same plan.
    pub fn plans_sooner_than(&self, other: &Planned, best_ms: f64) -> bool {
        let saved_ms = other.plan.planning_ms - PLANNING_NOISE * self.plan.planning_ms;
        saved_ms > (NOTABLE_SHARE * best_ms).max(NOTABLE_MS)
    }
}
