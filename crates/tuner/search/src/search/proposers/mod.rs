//! The sources of actions. Each lists its likeliest first, and none runs anything.

mod edits;
mod enumerated;
mod layout;
mod perturbed;
mod settings;
mod similar;
mod ways;

use planwright_model::backend::{Abilities, Analysis};
use planwright_model::proposer::Proposer;
use planwright_model::work::Prices;
use planwright_plan::action::PlanAction;
use planwright_proof::episode::Planned;
use rand::rngs::StdRng;

pub(super) use self::similar::Winners;
use crate::cost::Tally;
use crate::counts::Counts;

/// What a proposer may look at.
pub(super) struct Scene<'a, 'k> {
    pub analysis: &'a Analysis,
    pub abilities: &'a Abilities,
    pub leader: &'a Planned,
    pub tally: &'a Tally,
    pub leader_ms: f64,
    pub counts: &'a mut Counts<'k>,
    pub prices: Prices,
    pub winners: &'a Winners,
    pub dice: &'a mut StdRng,
    pub is_first: bool,
    pub needs_genetic: bool,
    pub allow_parallel: bool,
}

pub(super) fn propose(proposer: Proposer, scene: &mut Scene) -> Vec<PlanAction> {
    match proposer {
        Proposer::Unhinted | Proposer::Locked | Proposer::Driver => Vec::new(),
        Proposer::Enumerated => enumerated::propose(scene),
        Proposer::Similar => similar::propose(scene),
        Proposer::Settings => settings::propose(scene),
        Proposer::Edit => edits::propose(scene),
        Proposer::Perturbed => perturbed::propose(scene),
    }
}
