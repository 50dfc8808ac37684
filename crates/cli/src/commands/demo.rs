//! `planwright demo`

use std::path::Path;

use planwright_plan::problem::Problem;
use planwright_plan::workload::split;
use planwright_postgres::Config;
use planwright_postgres::client::{Connection, Target};
use planwright_postgres::demo::{QUERIES, Sample};
use planwright_store::LockFile;

use super::tune::Run;
use crate::arguments::{DEFAULTS, Demo};
use crate::connect::{Connected, connect};
use crate::failure::{Exit, Failure};
use crate::terminal;

pub fn demo(arguments: &Demo) -> Result<Exit, Failure> {
    let scratch = tempfile::tempdir().map_err(|error| {
        let cause = format!("cannot create a temporary folder: {error}");
        Failure::could_not_run(Problem::new(cause, "set TMPDIR to a folder that can be written"))
    })?;
    let mut db = connect(&arguments.db)?;
    let target = db.target.clone();
    let sample = Sample::load(&mut db.connection).map_err(Failure::could_not_run)?;
    terminal::note(&format!("Loaded a sample lending library into the schema {}.", sample.schema));

    let run = tune_sample(&sample, db, arguments.out.as_deref().unwrap_or(scratch.path()));
    let removed = remove(&sample, &target).map_err(Failure::could_not_run);
    let exit = run.and_then(|run| run.present(arguments.json, arguments.out.as_deref()));
    match removed {
        Ok(()) => terminal::note("Removed the sample."),
        Err(failure) => return exit.and(Ok(failure.report())),
    }
    exit
}

fn tune_sample(sample: &Sample, db: Connected, out: &Path) -> Result<Run, Failure> {
    let settings = vec![("search_path".to_owned(), sample.schema.clone())];
    let config = Config { settings, ..Config::default() };
    // The sample's plans are of no use in the user's own lock.
    let lock = LockFile::at(&out.join("demo.lock"));
    Run::of(&split("demo.sql", "demo", QUERIES), db, config, DEFAULTS, Some((&lock, out)))
}

/// On a connection of its own, which Ctrl-C does not reach.
fn remove(sample: &Sample, target: &Target) -> Result<(), Problem> {
    let mut connection = Connection::open(target, Default::default())
        .map_err(|error| sample.left_behind(&error.problem.cause))?;
    sample.remove(&mut connection)
}
