//! Pairs each duration with the statement before it, in a log whose lines name no session.
//!
//! That is right while one duration follows each statement. Anything else shows that sessions
//! overlap, or that more is timed than is logged, and then no such pair counts. The calls before
//! that sign may be paired wrongly too, so the latest are held back.

use std::collections::VecDeque;

use crate::ranking::Ranking;
use crate::{Call, LeftOut};

const MAX_HELD: usize = 10_000;
const MAX_BYTES: usize = 8 << 20;

/// Passes finished calls on to the ranking.
#[derive(Default)]
pub struct Pairing {
    ranking: Ranking,
    /// Each with the duration that followed it.
    held: VecDeque<(Call, f64)>,
    bytes: usize,
    is_refuted: bool,
    /// The durations that were given to no call.
    pub dropped: u64,
}

impl Pairing {
    pub fn new(ranking: Ranking) -> Pairing {
        Pairing { ranking, ..Pairing::default() }
    }

    pub fn refute(&mut self) {
        self.is_refuted = true;
    }

    pub fn leave_out(&mut self, call: &Call, reason: LeftOut) {
        self.ranking.leave_out(call, reason);
    }

    pub fn add(&mut self, call: Call, guessed_ms: Option<f64>) {
        let Some(ms) = guessed_ms else { return self.ranking.add(call) };
        self.bytes += call.bytes();
        self.held.push_back((call, ms));
        while self.held.len() > MAX_HELD || self.bytes > MAX_BYTES {
            self.release_oldest();
        }
    }

    pub fn finish(mut self) -> (Ranking, u64) {
        while !self.held.is_empty() {
            self.release_oldest();
        }
        (self.ranking, self.dropped)
    }

    fn release_oldest(&mut self) {
        let Some((mut call, ms)) = self.held.pop_front() else { return };
        self.bytes -= call.bytes();
        match self.is_refuted {
            true => self.dropped += 1,
            false => call.ms = Some(call.ms.unwrap_or(0.0) + ms),
        }
        self.ranking.add(call);
    }
}
