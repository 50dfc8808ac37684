//! `planwright replay`, which is hidden: `profile --db` samples it, in a process of its own.

mod launch;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::arguments::duration;
#[cfg(feature = "engine")]
use crate::failure::{Exit, Failure};
use crate::limits::Limits;

#[derive(Args)]
pub struct Replay {
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    #[arg(long)]
    db: PathBuf,
    #[arg(long, value_parser = duration)]
    time: Duration,
    #[command(flatten)]
    limits: Limits,
}

/// Runs the whole workload until the time has passed, and discards the rows. A statement that fails
/// is reported once, and left out.
#[cfg(feature = "engine")]
pub fn replay(arguments: &Replay) -> Result<Exit, Failure> {
    use planwright_engine::{Parameter, Query};
    use planwright_model::statement::Statement;

    let mut statements = crate::workload::read(&arguments.workload)?;
    let (engine, cancel) = crate::engine::open(&arguments.db, &arguments.limits)?;
    let run = |statement: &Statement| -> Result<(), Failure> {
        if let Some(defect) = &statement.defect {
            return Err(Failure::bad_input(defect.clone()));
        }
        for sample in &statement.samples {
            let values = sample.iter().map(|value| value.clone().map(Parameter::Untyped));
            let query = values.fold(Query::new(statement.sql.as_str()), Query::parameter);
            for batch in engine.query(query.cancel_by(cancel.clone()))? {
                batch?;
            }
        }
        Ok(())
    };
    let (started, mut exit) = (std::time::Instant::now(), Exit::Done);
    loop {
        let mut failures = Vec::new();
        statements.retain(|statement| {
            let placed = |it: Failure| Failure { problem: it.problem.at(&statement.name), ..it };
            run(statement).map_err(|failure| failures.push(placed(failure))).is_ok()
        });
        let fatal = if statements.is_empty() { failures.pop() } else { None };
        for Failure { problem, .. } in &failures {
            crate::terminal::note(&crate::terminal::advice(
                "failed",
                &problem.cause,
                &problem.next,
            ));
            exit = Exit::Finding;
        }
        if fatal.is_some() || started.elapsed() >= arguments.time {
            return fatal.map_or(Ok(exit), Err);
        }
    }
}
