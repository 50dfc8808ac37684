//! Spends less on each further run, once runs have stopped gaining.

use planwright_measure::TIE;
use planwright_proof::episode::{DEFAULT, Episode};

// The values are guesses.

/// Beside a slow leader, a plan that promises less than this is a long shot. It can pay only if the
/// model is far off, so it is cut off at this share of the leader's time.
const LONG_SHOT_GAIN: f64 = 0.05;
const LONG_SHOT_SHARE: f64 = 0.35;
/// After this many runs without a gain, a plan must promise this much to be more than a long shot.
const PLATEAU_RUNS: usize = 2;
const PLATEAU_GAIN: f64 = 0.2;
/// Long shots then end once those runs have taken this much more than one run of the leader.
const PLATEAU_MS: f64 = 2500.0;

/// The runs since a plan last gained clearly. None count until one has beaten the default.
#[derive(Default)]
pub(super) struct Plateau {
    runs: usize,
    ms: f64,
}

impl Plateau {
    /// `before_ms` was the leader's time before a run that took `spent_ms`, with all its repeats.
    pub fn add(&mut self, episode: &Episode, before_ms: f64, spent_ms: f64) {
        *self = match episode.best() == DEFAULT || TIE * episode.best_ms() < before_ms {
            true => Plateau::default(),
            false => Plateau { runs: self.runs + 1, ms: self.ms + spent_ms },
        };
    }

    pub fn rules_out(&self, episode: &Episode, gain: f64) -> bool {
        self.runs > PLATEAU_RUNS && gain < PLATEAU_GAIN && self.ms > PLATEAU_MS + episode.best_ms()
    }

    /// For the run of a plan that promises `gain`.
    pub fn ceiling_ms(&self, episode: &Episode, gain: f64) -> f64 {
        let needed = if self.runs < PLATEAU_RUNS { LONG_SHOT_GAIN } else { PLATEAU_GAIN };
        match gain < needed && episode.has_slow_leader() {
            true => LONG_SHOT_SHARE * episode.best_ms(),
            false => f64::INFINITY,
        }
    }
}
