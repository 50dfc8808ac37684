//! Where an action came from.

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
}
