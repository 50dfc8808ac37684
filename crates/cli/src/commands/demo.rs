//! `planwright demo`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use planwright_base::files::private;
use planwright_base::problem::Problem;
use planwright_model::fix::Kinds;
use planwright_model::workload::split;
use planwright_postgres::demo::{QUERIES, Sample, Scratch};
use planwright_postgres::{Config, Trials};
use planwright_postgres_client::{Connection, Target};
use planwright_proof::Options;
use planwright_store::LockFile;
use tempfile::TempDir;

use super::tune::Run;
use crate::arguments::{DEFAULTS, path};
use crate::changes::{self, ChangeOptions};
use crate::database::{Database, is_folder};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::postgres::{Connected, connect};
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
    tune(database, None, sample::QUERIES, out)?.present(arguments.json, arguments.out.as_deref())
}

fn on_postgres(arguments: &Demo, db: &str, out: &Path) -> Result<Exit, Failure> {
    let mut db = connect(db, &arguments.limits)?;
    let target = db.target.pinned_to(&db.connection);
    let (run, removed) = match Scratch::create(&mut db.connection) {
        Some(scratch) => {
            let run = with_sandbox(&target.with_database(&scratch.name), &db.interrupt, out);
            (run, scratch.remove(apart(&target)))
        }
        None => {
            let sample = load(&mut db.connection)?;
            terminal::note("This role cannot create a database here, so no index is proven.");
            let run = db.into_backend(config(&sample)).and_then(|backend| {
                tune(Database::Postgres(Box::new(backend)), None, QUERIES, out)
            });
            (run, sample.remove(apart(&target)))
        }
    };
    let exit = run.and_then(|run| run.present(arguments.json, arguments.out.as_deref()));
    match removed.map_err(Failure::could_not_run) {
        Ok(()) => terminal::note("Removed the sample."),
        Err(failure) => return exit.and(Ok(failure.report())),
    }
    exit
}

/// `target` is an empty database of the demo's own.
fn with_sandbox(target: &Target, interrupt: &Arc<AtomicBool>, out: &Path) -> Result<Run, Failure> {
    let sample = load(&mut Connected::to(target, interrupt)?.connection)?;
    let copy = target
        .with_database(&planwright_sandbox::create(target, None, interrupt, &|_| {})?.database);
    let run = || {
        let (db, sandbox) = (Connected::to(target, interrupt)?, Connected::to(&copy, interrupt)?);
        let (database, mut trials) = changes::claim(db, sandbox, config(&sample))?;
        tune(database, Some(&mut trials), QUERIES, out)
    };
    let run = run();
    planwright_sandbox::remove(&copy, &Arc::default())?;
    run
}

fn load(connection: &mut Connection) -> Result<Sample, Failure> {
    let sample = Sample::load(connection).map_err(Failure::could_not_run)?;
    let (schema, address) = (&sample.schema, connection.address());
    terminal::note(&format!(
        "Loaded a sample lending library into the schema {schema} of {address}."
    ));
    Ok(sample)
}

fn config(sample: &Sample) -> Config {
    Config {
        settings: vec![("search_path".to_owned(), sample.schema.clone())],
        ..Config::default()
    }
}

fn tune(
    mut database: Database,
    trials: Option<&mut Trials>,
    queries: &str,
    out: &Path,
) -> Result<Run, Failure> {
    // The sample's plans are of no use in the user's own lock.
    let lock = LockFile::at(&out.join("demo.lock"));
    let statements = split("demo.sql", "demo", queries);
    let options = Options { fixes: Kinds::ALL, ..DEFAULTS };
    let advisor = ChangeOptions::default().advisor(trials, &[]);
    Run::of(None, &statements, (&mut database, advisor), options, &lock, Some(out))
}

/// A connection of its own, which Ctrl-C does not reach.
fn apart(target: &Target) -> Result<Connection, Problem> {
    Connection::open(target, Default::default()).map_err(|error| error.problem)
}
