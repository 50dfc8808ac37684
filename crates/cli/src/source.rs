//! The options that name one database, for the commands that do not take all of `tune`'s.

use clap::Args;

use crate::database::{self, Access, Database};
use crate::failure::Failure;
use crate::limits::Limits;
use crate::terminal;

#[derive(Args)]
pub struct Source {
    #[arg(long, help = database::HELP)]
    db: String,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

impl Source {
    pub fn open(&self) -> Result<Database, Failure> {
        open_and_warn(&self.db, &self.access, &self.limits)
    }
}

pub fn open_and_warn(db: &str, access: &Access, limits: &Limits) -> Result<Database, Failure> {
    let database = Database::open(db, access, limits)?;
    for warning in database.warnings() {
        terminal::note(&format!("warning: {}", warning.message));
    }
    Ok(database)
}
