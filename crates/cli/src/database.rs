//! Opening what `--db` names: a PostgreSQL server, or a folder for the engine.

use std::path::Path;

use clap::Args;
use planwright_plan::backend::Backend;
use planwright_plan::problem::{Problem, Warning};
use planwright_postgres::{Config, Postgres};

use crate::failure::Failure;
use crate::limits::Limits;
use crate::postgres::connect;

pub const HELP: &str = "A folder of Parquet, or a PostgreSQL URL or conninfo string";

/// The application's session, to be matched.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "PostgreSQL")]
pub struct Access {
    /// Run as this role, as SET ROLE does
    #[arg(long)]
    pub role: Option<String>,
    /// A setting that the application has, such as search_path; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
    /// Vouch that a function or foreign table has no side effect; may be repeated
    #[arg(long = "trust", value_name = "NAME")]
    pub trusted: Vec<String>,
}

pub enum Database {
    #[cfg_attr(not(feature = "engine"), expect(dead_code))]
    Engine(Box<dyn Backend>),
    Postgres(Box<Postgres>),
}

impl Database {
    pub fn open(db: &str, access: &Access, limits: &Limits) -> Result<Database, Failure> {
        if !is_folder(db) {
            let Access { role, settings, trusted } = access;
            let config =
                Config { role: role.clone(), settings: settings.clone(), trusted: trusted.clone() };
            return Ok(Database::Postgres(Box::new(connect(db, limits)?.into_backend(config)?)));
        }
        if *access != Access::default() {
            let cause = "--role, --set and --trust are for PostgreSQL, but --db names a folder";
            return Err(Failure::bad_input(Problem::new(cause, "leave them out")));
        }
        #[cfg(feature = "engine")]
        return crate::engine::backend(Path::new(db), limits).map(Database::Engine);
        #[cfg(not(feature = "engine"))]
        Err(no_engine())
    }

    pub fn backend(&mut self) -> &mut dyn Backend {
        match self {
            Database::Engine(engine) => &mut **engine,
            Database::Postgres(postgres) => &mut **postgres,
        }
    }

    /// What holds for every statement.
    pub fn warnings(&self) -> &[Warning] {
        match self {
            Database::Engine(_) => &[],
            Database::Postgres(postgres) => postgres.warnings(),
        }
    }
}

/// Whether `db` is meant as a folder, even one that is not there, rather than as a server.
pub fn is_folder(db: &str) -> bool {
    Path::new(db).is_dir() || (db.contains('/') && !db.contains(['=', ':', '@']))
}

#[cfg(not(feature = "engine"))]
pub fn no_engine() -> Failure {
    Failure::bad_input(Problem::new(
        "this build of planwright leaves the engine out",
        "name a PostgreSQL server with --db, or build it with its default features",
    ))
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as search_path=app")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
