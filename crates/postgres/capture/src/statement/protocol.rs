//! How the calls of one statement were sent, taken together.

use planwright_model::constant::Class;
use planwright_model::pattern::Pattern;
use planwright_model::traffic::Sent;

use crate::Call;

/// After this many calls of a named statement, none of which used it again, its client is taken
/// to prepare it for every call, as PHP's PDO does. Fewer may be the first calls of a pool's sessions.
const MIN_FIRST_RUNS: u64 = 20;

#[derive(Default)]
pub struct ProtocolUse {
    sent: Option<Sent>,
    first_runs: u64,
    is_reused: bool,
}

impl ProtocolUse {
    pub fn add(&mut self, call: &Call, pattern: &Pattern) {
        let binds = pattern.constants.iter().any(|it| it.class == Class::Parameter);
        let sent = if binds || call.is_normalized { call.sent } else { Sent::Literals };
        self.sent = Some(self.sent.map_or(sent, |before| before.and(sent)));
        if sent == Sent::Prepared {
            self.first_runs += u64::from(call.is_first_run);
            self.is_reused |= !call.is_first_run;
        }
    }

    /// For the text that is written, which may have parameters where the calls had literals.
    pub fn of_text(&self, replaces_literals: bool) -> Sent {
        match self.sent.unwrap_or_default() {
            _ if !self.is_reused && self.first_runs >= MIN_FIRST_RUNS => Sent::Bound,
            sent if replaces_literals => sent.and(Sent::Literals),
            sent => sent,
        }
    }
}
