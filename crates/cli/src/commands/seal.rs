//! `planwright seal`

use std::path::PathBuf;

use clap::Args;
use planwright_plan::problem::Problem;
use planwright_report::figures::counted;

use crate::engine;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::terminal;

#[derive(Args)]
pub struct Seal {
    /// CSV, JSON lines or Parquet; may be gzipped
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// The engine's folder; it is created if need be
    #[arg(long, value_name = "DIR")]
    pub db: PathBuf,
    /// The table to create, or to add to
    #[arg(long, value_name = "NAME")]
    pub table: String,
    #[command(flatten)]
    pub limits: Limits,
}

pub fn seal(arguments: &Seal) -> Result<Exit, Failure> {
    let Seal { files, db, table, limits } = arguments;
    std::fs::create_dir_all(db).map_err(|error| {
        let cause = format!("cannot create {}: {error}", db.display());
        Failure::could_not_run(Problem::new(cause, "name a folder that can be written with --db"))
    })?;
    let (engine, cancel) = engine::open(db, limits)?;
    let sealed = engine.seal(table, files, &cancel)?;
    for warning in &sealed.warnings {
        terminal::note(&format!("warning: {}", terminal::inert(warning)));
    }
    let (rows, segments) =
        (counted(sealed.rows as usize, "row"), counted(sealed.segments.len(), "segment"));
    terminal::print(&format!("Sealed {rows} into {segments} of {}.\n", terminal::inert(table)))?;
    Ok(Exit::Done)
}
