//! Opening what `--db` names: a PostgreSQL server, or a folder for the engine.

use std::path::Path;

use clap::Args;
use planwright_base::problem::Warning;
use planwright_model::backend::{Backend, BackendError};
use planwright_postgres::{Config, Postgres};

use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::postgres::{Connected, connect};
use crate::terminal;

const HELP: &str = match cfg!(feature = "engine") {
    true => "A folder of Parquet, or a PostgreSQL URL or conninfo string",
    false => "A PostgreSQL URL or conninfo string",
};

pub const GET_THE_ENGINE: &str = "install the full build, by leaving out --no-default-features";

/// The options that name one database.
#[derive(Args, Clone)]
pub struct DatabaseOptions {
    #[arg(long, help = HELP)]
    pub db: String,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub limits: Limits,
}

impl DatabaseOptions {
    pub fn open(&self) -> Result<Database, Failure> {
        Database::open(&self.db, &self.access, &self.limits)
    }

    pub fn open_and_warn(&self) -> Result<Database, Failure> {
        let database = self.open()?;
        terminal::warn(None, &database.warnings());
        Ok(database)
    }
}

/// The application's session, to be matched.
#[derive(Args, Clone, Default, PartialEq)]
pub struct Access {
    /// Run as this role, with its settings [default: the one that the capture or the lock names]
    #[arg(long, help_heading = "PostgreSQL")]
    pub role: Option<String>,
    /// A setting that the application has, such as search_path; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting, help_heading = "PostgreSQL")]
    pub settings: Vec<(String, String)>,
    /// Vouch that a function or table has no side effect; may be repeated
    #[arg(long = "trust", value_name = "NAME", help_heading = "PostgreSQL")]
    pub trusted: Vec<String>,
    /// The application's, by a capture or a lock.
    #[arg(skip)]
    pub recorded_role: Option<String>,
}

impl Access {
    pub fn config(&self) -> Config {
        let Access { role, settings, trusted, recorded_role } = self.clone();
        Config { role, recorded_role, settings, trusted }
    }
}

/// Gives a new connection each time. Those to a folder share one engine.
pub type Opener = Box<dyn Fn() -> Result<Box<dyn Backend>, BackendError> + Sync>;

/// `binary` is another planwright that is to read the folder.
pub fn opener(
    db: &str,
    binary: Option<&Path>,
    access: &Access,
    limits: &Limits,
) -> Result<Opener, Failure> {
    let misplaced = |cause| Err(Failure::bad_input(cause, "leave them out"));
    match is_folder(db) {
        false if binary.is_some() => misplaced("binaries are for the engine, but this is a server"),
        false => server(db, limits)?.into_opener(access.config()),
        true if (Access { recorded_role: None, ..access.clone() }) != Access::default() => {
            misplaced("--role, --set and --trust are for PostgreSQL, but --db names a folder")
        }
        #[cfg(feature = "engine")]
        true => crate::engine::opener(Path::new(db), binary, limits),
        #[cfg(not(feature = "engine"))]
        true => Err(no_engine()),
    }
}

pub enum Database {
    Engine(Box<dyn Backend>),
    Postgres(Box<Postgres>),
}

impl Database {
    pub fn open(db: &str, access: &Access, limits: &Limits) -> Result<Database, Failure> {
        Ok(match is_folder(db) {
            true => Database::Engine(opener(db, None, access, limits)?()?),
            false => Database::Postgres(server(db, limits)?.into_backend(access.config())?.into()),
        })
    }

    pub fn backend(&mut self) -> &mut dyn Backend {
        match self {
            Database::Engine(engine) => &mut **engine,
            Database::Postgres(postgres) => &mut **postgres,
        }
    }

    pub fn into_backend(self) -> Box<dyn Backend> {
        match self {
            Database::Engine(engine) => engine,
            Database::Postgres(postgres) => postgres,
        }
    }

    /// What holds for every statement.
    pub fn warnings(&self) -> Vec<Warning> {
        match self {
            Database::Engine(_) => Vec::new(),
            Database::Postgres(postgres) => [&postgres.role_warnings, postgres.warnings()].concat(),
        }
    }
}

/// A bare word that names no database may be a folder's name, mistyped.
fn server(db: &str, limits: &Limits) -> Result<Connected, Failure> {
    connect(db, limits).map_err(|mut failure| {
        let is_bare = !db.is_empty() && !db.contains(['=', ':']);
        if cfg!(feature = "engine") && is_bare && failure.exit == Exit::CouldNotRun {
            failure.problem.next += "; if --db is meant as a folder, there is none of that name";
        }
        failure
    })
}

/// Whether `db` is meant as a folder, even one that is not there, rather than as a server.
pub fn is_folder(db: &str) -> bool {
    Path::new(db).is_dir() || (db.contains('/') && !db.contains(['=', ':', '@']))
}

#[cfg(not(feature = "engine"))]
pub fn no_engine() -> Failure {
    Failure::bad_input(
        "this build has no engine, so it needs a PostgreSQL server",
        format!("name one, as in --db postgresql://me@localhost/shop; or {GET_THE_ENGINE}"),
    )
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as search_path=app")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
