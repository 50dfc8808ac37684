//! Replays a write of the workload.

use itertools::Itertools;
use planwright_model::change::Index;
use planwright_model::pattern::Pattern;
use planwright_model::statement::{Sample, Statement};
use planwright_model::write::Write;
use planwright_postgres_client::Error;

use super::race::{Times, race};
use super::replayer::{Effect, Failure, Replay, Replayer};
use crate::analysis::Reach;

const MAX_SAMPLES: usize = 5;
/// Of rows that are taken out for one sample.
const MAX_REMOVALS: usize = 3;
const UNIQUE_VIOLATION: &str = "23505";

pub enum Replayed {
    /// It inserts or updates rows of the table, and so shows what keeping the index costs.
    AddsRows(Times),
    /// It only reads or deletes them, and gets another plan.
    OtherPlan(Times),
    /// It does the same work with the index, so a race would show only noise.
    Unaffected,
}

pub fn replay_of(write: &Statement) -> Replay {
    Replay { sql: write.sql.clone(), has_role: true, ..Replay::default() }
}

/// For a write that has passed the check. `None` if no sample did on the copy what it was sent to do.
pub fn replay(
    replayer: &mut Replayer,
    index: &Index,
    write: &Statement,
    reach: &Reach,
) -> Result<Option<Replayed>, Failure> {
    let family = &replayer.table.family;
    let pattern = Pattern::of(&write.sql);
    // An index can change the plan of a write that adds nothing to it. Any other write that adds
    // nothing has missed its row, and would pass for free.
    let only_plan_counts = !reach.planned.is_disjoint(family)
        && (reach.written.is_disjoint(family)
            || Write::all(pattern.code()).all(|it| it.command == "delete"));
    let (mut replay, mut rows, mut adds_rows) = (replay_of(write), 0.0, false);
    for sample in write.samples.iter().take(MAX_SAMPLES) {
        let mut tried = replay.clone();
        match probe_making_room(replayer, index, &mut tried, sample) {
            Ok(effect) if effect.adds_rows || only_plan_counts => {
                tried.samples.push(sample.clone());
                (replay, rows, adds_rows) =
                    (tried, rows + effect.rows, adds_rows | effect.adds_rows);
            }
            Ok(_) | Err(Failure::Database(Error::Server(_))) => {}
            Err(failure) => return Err(failure),
        }
        if rows >= super::MAX_BATCH as f64 {
            break;
        }
    }
    if replay.samples.is_empty() {
        return Ok(None);
    }
    Ok(Some(if adds_rows {
        Replayed::AddsRows(race(replayer, &replay, rows)?)
    } else if replayer.changes_plan(&replay)? {
        Replayed::OtherPlan(race(replayer, &replay, rows)?)
    } else {
        Replayed::Unaffected
    }))
}

/// A copy that was made after the capture has the inserted row already, so that row is taken out first.
fn probe_making_room(
    replayer: &mut Replayer,
    index: &Index,
    replay: &mut Replay,
    sample: &Sample,
) -> Result<Effect, Failure> {
    let mut outcome = replayer.probe(replay, sample);
    for _ in 0..MAX_REMOVALS {
        let Err(Failure::Database(Error::Server(error))) = &outcome else { break };
        let detail = error.detail.as_deref().filter(|_| error.code == UNIQUE_VIOLATION);
        let Some((key, values)) = detail.and_then(key_of) else { break };
        let parameters = (1..=values.len()).map(|n| format!("${n}")).join(", ");
        let removal = format!("DELETE FROM {} WHERE ({key}) = ({parameters})", index.table);
        replay.setup.clone_from(&replayer.table.drop_references);
        replayer.check(replay, &removal)?;
        replay.removals.push((removal, values));
        outcome = replayer.probe(replay, sample);
    }
    outcome
}

/// Reads `Key (a, b)=(1, x) already exists.` in any language. A misreading finds no row, or fails.
fn key_of(detail: &str) -> Option<(&str, Sample)> {
    let (key, values) = detail.split_once('(')?.1.rsplit_once(')')?.0.split_once(")=(")?;
    let values = values.splitn(key.split(", ").count(), ", ");
    Some((key, values.map(|it| Some(it.to_owned())).collect()))
}
