//! The options of `tune` for indexes, statistics and settings, and the sandbox that they name.

use clap::Args;
use planwright_model::statement::Statement;
use planwright_postgres::{Config, Trials};
use planwright_search::Advisor;

use crate::database::Database;
use crate::failure::Failure;
use crate::limits::size;
use crate::postgres::Connected;
use crate::terminal;

const HEADING: &str = "Changes";
/// The server's own bounds.
const WORK_MEMORY: std::ops::RangeInclusive<u64> = 64 << 10..=(2 << 40) - 1024;

#[derive(Args, Default)]
pub struct ChangeOptions {
    /// A copy of the database, from `planwright sandbox`, on which to prove indexes and statistics
    #[arg(long, value_name = "DB", help_heading = HEADING)]
    pub sandbox: Option<String>,
    /// The most room that the recommended indexes may take together, such as 2GB [default: no limit]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = HEADING, requires = "sandbox")]
    max_index_size: Option<u64>,
    /// Also try raising work_mem to this, such as 64MB
    #[arg(long, value_name = "SIZE", value_parser = work_memory, help_heading = HEADING)]
    max_work_mem: Option<u64>,
}

impl ChangeOptions {
    pub fn advisor<'a>(
        &self,
        trials: Option<&'a mut Trials>,
        writes: &'a [Statement],
    ) -> Advisor<'a> {
        Advisor {
            sandbox: trials.map(|it| it as _),
            writes,
            max_index_bytes: self.max_index_size,
            max_work_memory: self.max_work_mem,
        }
    }
}

/// Takes the sandbox for this run, once it has passed every check against `db`.
pub fn claim(
    mut db: Connected,
    sandbox: Connected,
    config: Config,
) -> Result<(Database, Trials), Failure> {
    let own = Connected::to(&sandbox.target, &sandbox.interrupt)?.connection;
    let claim = planwright_sandbox::claim(&mut db.connection, own)?;
    terminal::warn(None, claim.warnings());
    let (mut db, mut sandbox) = (db.into_backend(config.clone())?, sandbox.into_backend(config)?);
    sandbox.stand_in_for(&mut db)?;
    Ok((Database::Postgres(db.into()), Trials::new(sandbox, claim)?))
}

fn work_memory(text: &str) -> Result<u64, &'static str> {
    Some(size(text)?)
        .filter(|it| WORK_MEMORY.contains(it))
        .ok_or("give 64kB or more, and less than 2TB")
}
