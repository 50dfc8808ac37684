//! Times one write without an index and with it, in turns.

use std::time::{Duration, Instant};

use planwright_measure::median;

use super::replayer::{Arm, Failure, Replay, Replayer};

const MIN_ROUNDS: usize = 3;
/// Of a write of few rows, which is quick and so noisy. Each of its runs is also rehearsed.
const MAX_ROUNDS: usize = 9;
const FEW_ROWS: f64 = 10.0;
/// After [`MIN_ROUNDS`], a race stops once it has taken this long, or left this many dead rows.
const ENOUGH_TIME: Duration = Duration::from_millis(300);
const ENOUGH_ROWS: f64 = 1000.0;
/// A run with the index that is cut off at this many times the other's counts as that slow.
const CLEARLY_SLOWER: f64 = 10.0;

pub struct Times {
    pub before_ms: f64,
    pub after_ms: f64,
}

/// `rows` is what one call of each sample writes together.
pub fn race(replayer: &mut Replayer, replay: &Replay, rows: f64) -> Result<Times, Failure> {
    let (start, rehearses) = (Instant::now(), rows <= FEW_ROWS);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for round in 1..=MAX_ROUNDS {
        let turn = Instant::now();
        match replayer.time(Arm::WithoutIndex, replay, rehearses) {
            Err(Failure::OutOfTime) if round > MIN_ROUNDS => break,
            ms => before.push(ms?),
        }
        let (without, turn) = (turn.elapsed(), Instant::now());
        match replayer.time(Arm::WithIndex, replay, rehearses) {
            Err(Failure::OutOfTime) if round > MIN_ROUNDS => break,
            Err(Failure::OutOfTime) if turn.elapsed() > without.mul_f64(CLEARLY_SLOWER) => {
                let before_ms = median(before).ok_or(Failure::OutOfTime)?;
                let ratio = turn.elapsed().div_duration_f64(without);
                return Ok(Times { before_ms, after_ms: before_ms * ratio });
            }
            Err(failure) => return Err(failure.with_index()),
            Ok(ms) => after.push(ms),
        }
        let dead_rows = rows * (2 * round) as f64;
        if round >= MIN_ROUNDS && (start.elapsed() > ENOUGH_TIME || dead_rows >= ENOUGH_ROWS) {
            break;
        }
    }
    let (before_ms, after_ms) = median(before).zip(median(after)).ok_or(Failure::OutOfTime)?;
    Ok(Times { before_ms, after_ms })
}
