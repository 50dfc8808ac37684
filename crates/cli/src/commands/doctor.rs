//! `planwright doctor`

use clap::Args;
use planwright_model::checkup::can_tune;
use planwright_postgres::doctor;
use planwright_report::doctor::as_text;
use planwright_report::text::terminal_width;
use serde_json::json;

use crate::database::{Database, DatabaseOptions};
use crate::failure::{Exit, Failure};
use crate::terminal;

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    database: DatabaseOptions,
    /// Print one JSON document instead of the list
    #[arg(long)]
    pub json: bool,
}

pub fn run(arguments: &Doctor) -> Result<Exit, Failure> {
    let Doctor { database, json } = arguments;
    let findings = match database.open()? {
        Database::Postgres(mut server) => doctor::examine(&mut server)?,
        #[cfg(feature = "engine")]
        Database::Engine(_) => {
            let DatabaseOptions { db, limits, .. } = database;
            let (engine, cancel) = crate::engine::open(db.as_ref(), limits)?;
            let spill = limits.spill.clone().unwrap_or_else(std::env::temp_dir);
            let spill = (!limits.no_spill).then_some(spill.as_path());
            planwright_glue::doctor::examine(&engine, &cancel, db.as_ref(), spill)?
        }
        #[cfg(not(feature = "engine"))]
        Database::Engine(_) => return Err(crate::database::no_engine()),
    };
    let can_tune = can_tune(&findings);
    let document = json!({"can_tune": can_tune, "checks": findings, "error": null});
    terminal::print_results(*json, document, &as_text(&findings, terminal_width()))?;
    Ok(if can_tune { Exit::Done } else { Exit::Finding })
}
