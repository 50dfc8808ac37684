//! Measures what one trial index adds to the writes of its table.
//!
//! The workload's own writes come first. Generated ones stand in where none of those adds a row to
//! the table, or where one could not be replayed, so that a failure never passes for a low cost.

mod captured;
mod generated;
mod race;
mod replayer;
mod table;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_model::change::{Change, Index};
use planwright_model::pattern::Pattern;
use planwright_model::sandbox::WriteCost;
use planwright_model::statement::Statement;
use planwright_model::write::Write;
use planwright_postgres_client::Error;

use self::captured::Replayed;
use self::generated::Generator;
use self::race::Times;
use self::replayer::{Failure, Replayer};
use self::table::Table;
use super::arm::qualified;
use crate::analysis::Reach;
use crate::link::Link;

/// Of rows in one timed run.
const MAX_BATCH: usize = 200;
/// The rest of the time is kept for generated writes.
const CAPTURED_SHARE: f64 = 0.7;
/// Of columns to try an update of. One with a key or a check may refuse another row's value.
const MAX_COLUMNS: usize = 3;

#[derive(Default)]
pub(super) struct Writes {
    /// What the safety check found, by text. `None` for a write that it refused.
    checked: HashMap<String, Option<Reach>>,
}

impl Writes {
    /// `link` leads to the sandbox, and `index` is one of the trials that are `built` there.
    pub fn costs(
        &mut self,
        link: &mut Link,
        built: &[Change],
        index: &Change,
        writes: &[Statement],
        limit: Duration,
    ) -> Result<Vec<WriteCost>, BackendError> {
        let start = Instant::now();
        let Some((definition, name)) = index.index().zip(qualified(index)) else {
            return Ok(Vec::new());
        };
        let Some(table) = Table::of(link, &name)? else { return Ok(Vec::new()) };
        let (role, settings) = link.settings.iter().cloned().partition(|it| it.0 == "role");
        let drop = |name: &str| format!("DROP INDEX {name};");
        let others = built.iter().filter_map(qualified).filter(|it| *it != name);
        let mut replayer = Replayer {
            // Whatever a write leaves in its session goes with this connection.
            connection: link.separate_connection()?,
            table: &table,
            settings,
            role,
            drop_others: others.map(|it| drop(&it)).collect(),
            drop_own: drop(&name),
            deadline: start + limit.mul_f64(CAPTURED_SHARE),
        };
        let (mut costs, is_covered) = self.captured(&mut replayer, definition, writes)?;
        if !is_covered {
            replayer.deadline = start + limit;
            costs.extend(generated(&mut replayer, definition)?);
        }
        Ok(costs)
    }

    /// Also tells whether they show all that the workload's writes to the table would pay.
    fn captured(
        &mut self,
        replayer: &mut Replayer,
        index: &Index,
        writes: &[Statement],
    ) -> Result<(Vec<WriteCost>, bool), BackendError> {
        let table = replayer.table;
        let names_table = |write: &Statement| {
            Write::all(Pattern::of(&write.sql).code()).any(|it| it.table == table.name)
        };
        let (mut costs, mut adds_rows, mut lacks_one) = (Vec::new(), false, false);
        let writes = writes.iter().map(|write| (write, names_table(write)));
        for (write, is_named) in writes.sorted_by_key(|it| Reverse((it.1, it.0.traffic.calls))) {
            let Some(reach) = self.reach(replayer, write)? else {
                lacks_one |= is_named;
                continue;
            };
            let is_planned = !reach.planned.is_disjoint(&table.family);
            if !is_planned && reach.written.is_disjoint(&table.family) {
                continue;
            }
            let replayed = captured::replay(replayer, index, write, &reach);
            if let Err(Failure::Broken(code)) = &replayed {
                return Err(broken(write, code));
            }
            let replayed = if_possible(replayed)?.flatten();
            lacks_one |= is_planned && replayed.is_none();
            adds_rows |= matches!(replayed, Some(Replayed::AddsRows(_)));
            if let Some(Replayed::AddsRows(times) | Replayed::OtherPlan(times)) = replayed {
                let calls = write.traffic.calls.unwrap_or(1);
                costs.push(cost((write.name.clone(), times), Some(calls)));
            }
        }
        Ok((costs, adds_rows && !lacks_one))
    }

    /// `None` if it may not run.
    fn reach(
        &mut self,
        replayer: &mut Replayer,
        write: &Statement,
    ) -> Result<Option<Reach>, BackendError> {
        if write.defect.is_some() {
            return Ok(None);
        }
        if let Some(known) = self.checked.get(&write.sql) {
            return Ok(known.clone());
        }
        let reach = match replayer.check(&captured::replay_of(write), &write.sql) {
            Err(Failure::OutOfTime) => return Ok(None),
            checked => if_possible(checked)?,
        };
        self.checked.insert(write.sql.clone(), reach.clone());
        Ok(reach)
    }
}

fn generated(replayer: &mut Replayer, index: &Index) -> Result<Vec<WriteCost>, BackendError> {
    let Some(leaf) = &replayer.table.leaf else { return Ok(Vec::new()) };
    let generator = Generator { index, leaf };
    let insert = if_possible(generator.insert(replayer))?;
    let columns = leaf.indexed.iter().take(MAX_COLUMNS);
    let mut updates = columns.map(|column| if_possible(generator.update(replayer, column)));
    let update = updates.find_map(Result::transpose).transpose()?;
    Ok(insert.into_iter().chain(update).map(|it| cost(it, None)).collect())
}

fn cost((write, Times { before_ms, after_ms }): (String, Times), calls: Option<u64>) -> WriteCost {
    WriteCost { write, calls, before_ms, after_ms }
}

/// `None` for a failure that concerns one write alone.
fn if_possible<T>(outcome: Result<T, Failure>) -> Result<Option<T>, BackendError> {
    match outcome {
        Err(Failure::Database(Error::Interrupted)) => Err(BackendError::Interrupted),
        Err(Failure::Database(Error::Lost(why))) => Err(BackendError::Obstructed(Problem::new(
            format!("the connection to the sandbox was lost while a write was replayed ({why})"),
            "look in the server's log, then rerun with the same --out",
        ))),
        outcome => Ok(outcome.ok()),
    }
}

/// The server's own message may quote a captured value.
fn broken(write: &Statement, code: &str) -> BackendError {
    let cause = format!("the index makes the write {} fail, with SQLSTATE {code}", write.name);
    Problem::new(cause, "do not create this index").into()
}
