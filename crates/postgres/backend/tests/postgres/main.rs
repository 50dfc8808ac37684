//! Tests against real servers.

mod actions;
mod advice;
mod analysis;
mod counts;
mod fixes;
mod indexes;
mod made_up;
mod proposals;

use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_testbed::Database;

fn connect(db: &Database) -> Postgres {
    let target = Target::parse(&db.url()).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    Postgres::new(connection, target, Config::default(), Default::default()).unwrap()
}
