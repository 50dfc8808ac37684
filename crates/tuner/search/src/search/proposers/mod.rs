//! The sources of actions. Each lists its likeliest first, and none runs anything.

mod block_plan;
mod edits;
mod enumerated;
mod paths;
mod perturbed;
mod settings;
mod similar;
#[cfg(test)]
mod tests;

use planwright_model::backend::{Abilities, Analysis};
use planwright_model::proposer::Proposer;
use planwright_model::work::Prices;
use planwright_plan::action::PlanAction;
use planwright_proof::episode::Planned;
use rand::rngs::StdRng;

pub(super) use self::similar::Winners;
use crate::cost::PlanCost;
use crate::counts::Counts;

/// What a proposer may look at.
pub(super) struct Context<'a, 'k> {
    pub analysis: &'a Analysis,
    pub abilities: &'a Abilities,
    pub leader: &'a Planned,
    pub cost: &'a PlanCost,
    pub leader_ms: f64,
    pub counts: &'a mut Counts<'k>,
    pub prices: Prices,
    pub winners: &'a Winners,
    pub rng: &'a mut StdRng,
    pub is_first: bool,
    pub needs_genetic: bool,
    pub allow_parallel: bool,
}

pub(super) fn propose(proposer: Proposer, context: &mut Context) -> Vec<PlanAction> {
    match proposer {
        Proposer::Unhinted | Proposer::Locked | Proposer::Driver => Vec::new(),
        Proposer::Enumerated => enumerated::propose(context),
        Proposer::Similar => similar::propose(context),
        Proposer::Settings => settings::propose(context),
        Proposer::Edit => edits::propose(context),
        Proposer::Perturbed => perturbed::propose(context),
    }
}
