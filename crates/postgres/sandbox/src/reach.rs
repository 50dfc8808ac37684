//! What in a database can act outside it, where no rollback reaches, and how to cut that off.

use itertools::Itertools;
use planwright_postgres_client::Connection;
use serde::Deserialize;

use crate::error::Result;
use crate::sql;

/// Extensions whose background workers or other nodes act without being called.
pub const ACTIVE_EXTENSIONS: &str =
    "bdr citus pg_cron pg_later pg_net pg_task pgactive pgagent pglogical spock";

/// Libraries whose functions use the network, files or other sessions.
const ACTING_LIBRARIES: &str =
    "adminpack aws_lambda aws_s3 dblink http pg_amqp pg_background pg_curl pg_smtp_client";

/// Libraries whose triggers stay within the transaction.
const LOCAL_TRIGGER_LIBRARIES: &str = "autoinc insert_username lo moddatetime periods pg_ivm postgis refint tcn temporal_tables \
     timescaledb";

/// The body that takes the place of an outward function's own.
const CUT_OFF: &str =
    "BEGIN RAISE 'this function is cut off, since it reaches outside the sandbox'; END";

#[derive(Debug, Deserialize)]
pub struct Reach {
    what: String,
    /// One statement.
    pub cure: String,
}

/// In the order in which the cures must run.
pub fn find(db: &mut Connection) -> Result<Vec<Reach>> {
    let parameters = [ACTIVE_EXTENSIONS, ACTING_LIBRARIES, LOCAL_TRIGGER_LIBRARIES, CUT_OFF];
    sql::select(db, include_str!("reach.sql"), &parameters)
}

pub fn names(found: &[Reach]) -> Vec<String> {
    found.iter().map(|it| it.what.clone()).unique().collect()
}

/// Returns the names of what was cut off.
pub fn cut_off(copy: &mut Connection) -> Result<Vec<String>> {
    let found = find(copy)?;
    for Reach { what, cure } in &found {
        sql::writing(copy, |copy| sql::execute(copy, cure, &[]))
            .map_err(|error| error.at(format_args!("cannot cut off {what} in the copy")))?;
    }
    Ok(names(&found))
}
