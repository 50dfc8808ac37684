//! The sources of actions. Each lists its likeliest first, and none runs anything.

mod edits;
mod enumerated;
mod layout;
mod perturbed;
mod settings;
mod similar;
mod ways;

use planwright_plan::action::PlanAction;
use planwright_plan::backend::Analysis;
use planwright_plan::work::Prices;
use rand::rngs::StdRng;

pub(super) use self::similar::Winners;
use crate::cost::Tally;
use crate::counts::Counts;
use crate::episode::Planned;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Proposer {
    /// The statement without its own hint.
    Unhinted,
    Locked,
    /// Whoever drove the episode before the search began.
    Driver,
    Enumerated,
    Similar,
    Settings,
    Edit,
    Perturbed,
}

/// What a proposer may look at.
pub(super) struct Scene<'a, 'k> {
    pub analysis: &'a Analysis,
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

impl Proposer {
    pub const SEARCHING: [Proposer; 5] = [
        Proposer::Enumerated,
        Proposer::Similar,
        Proposer::Settings,
        Proposer::Edit,
        Proposer::Perturbed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Proposer::Unhinted => "unhinted",
            Proposer::Locked => "locked",
            Proposer::Driver => "driver",
            Proposer::Enumerated => "enumerated",
            Proposer::Similar => "similar",
            Proposer::Settings => "settings",
            Proposer::Edit => "edit",
            Proposer::Perturbed => "perturbed",
        }
    }

    pub(super) fn propose(self, scene: &mut Scene) -> Vec<PlanAction> {
        match self {
            Proposer::Unhinted | Proposer::Locked | Proposer::Driver => Vec::new(),
            Proposer::Enumerated => enumerated::propose(scene),
            Proposer::Similar => similar::propose(scene),
            Proposer::Settings => settings::propose(scene),
            Proposer::Edit => edits::propose(scene),
            Proposer::Perturbed => perturbed::propose(scene),
        }
    }
}
