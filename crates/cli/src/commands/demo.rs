//! `planwright demo`

use std::path::{Path, PathBuf};

use clap::Args;
use planwright_base::files::private;
use planwright_base::problem::Problem;
use planwright_model::workload::split;
use planwright_postgres::Config;
use planwright_postgres::demo::{QUERIES, Sample};
use planwright_postgres_client::{Connection, Target};
use planwright_store::LockFile;
use tempfile::TempDir;

use super::tune::Run;
use crate::arguments::{DEFAULTS, path};
use crate::database::{Database, is_folder};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::postgres::connect;
use crate::terminal;

const DB_HELP: &str = match cfg!(feature = "engine") {
    true => {
        "A PostgreSQL server, or a folder for the engine's sample [default: a temporary folder]"
    }
    false => "A PostgreSQL server, which this build needs as it has no engine",
};

#[derive(Args)]
pub struct Demo {
    #[arg(long, help = DB_HELP)]
    pub db: Option<String>,
    /// Keep the run folder here, with the sample's lock in it
    #[arg(long, value_name = "DIR", value_parser = path)]
    pub out: Option<PathBuf>,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub limits: Limits,
}

pub fn run(arguments: &Demo) -> Result<Exit, Failure> {
    let scratch = scratch_in(&std::env::temp_dir())?;
    let out = arguments.out.as_deref().unwrap_or(scratch.path());
    let exit = match arguments.db.as_deref() {
        None => on_engine(arguments, &std::env::temp_dir(), out),
        Some(db) if is_folder(db) => on_engine(arguments, Path::new(db), out),
        Some(db) => on_postgres(arguments, db, out),
    }?;
    if arguments.out.is_some() && exit == Exit::Done {
        super::report::suggest(out);
    }
    Ok(exit)
}

/// Private, since a lock and a journal hold values. Hidden, so that an engine on `parent` skips it.
pub(super) fn scratch_in(parent: &Path) -> Result<TempDir, Failure> {
    private::temporary_folder(parent, ".planwright-scratch-").map_err(|error| {
        let cause = format!("cannot create a folder in {}: {error}", parent.display());
        Failure::could_not_run(Problem::new(cause, "check that it is there and can be written"))
    })
}

#[cfg(not(feature = "engine"))]
fn on_engine(_: &Demo, _: &Path, _: &Path) -> Result<Exit, Failure> {
    Err(crate::database::no_engine())
}

#[cfg(feature = "engine")]
fn on_engine(arguments: &Demo, parent: &Path, out: &Path) -> Result<Exit, Failure> {
    use planwright_engine_backend::EngineBackend;

    use crate::{engine, sample};

    let data = scratch_in(parent)?;
    let (engine, cancel) = engine::open(data.path(), &arguments.limits)?;
    sample::generate(&engine, &cancel, data.path())?;
    terminal::note("Generated a sample lending library as Parquet.");
    let database = Database::Engine(Box::new(EngineBackend::new(engine, cancel)));
    tune(database, sample::QUERIES, out)?.present(arguments.json, arguments.out.as_deref())
}

fn on_postgres(arguments: &Demo, db: &str, out: &Path) -> Result<Exit, Failure> {
    let mut db = connect(db, &arguments.limits)?;
    let target = db.target.clone();
    let sample = Sample::load(&mut db.connection).map_err(Failure::could_not_run)?;
    terminal::note(&format!("Loaded a sample lending library into the schema {}.", sample.schema));

    let settings = vec![("search_path".to_owned(), sample.schema.clone())];
    let run = (db.into_backend(Config { settings, ..Config::default() }))
        .and_then(|backend| tune(Database::Postgres(Box::new(backend)), QUERIES, out));
    let removed = remove(&sample, &target).map_err(Failure::could_not_run);
    let exit = run.and_then(|run| run.present(arguments.json, arguments.out.as_deref()));
    match removed {
        Ok(()) => terminal::note("Removed the sample."),
        Err(failure) => return exit.and(Ok(failure.report())),
    }
    exit
}

fn tune(mut database: Database, queries: &str, out: &Path) -> Result<Run, Failure> {
    // The sample's plans are of no use in the user's own lock.
    let lock = LockFile::at(&out.join("demo.lock"));
    let statements = split("demo.sql", "demo", queries);
    Run::of(None, &statements, &mut database, DEFAULTS, &lock, Some(out))
}

/// On a connection of its own, which Ctrl-C does not reach.
fn remove(sample: &Sample, target: &Target) -> Result<(), Problem> {
    let mut connection = Connection::open(target, Default::default())
        .map_err(|error| sample.left_behind(&error.problem.cause))?;
    sample.remove(&mut connection)
}
