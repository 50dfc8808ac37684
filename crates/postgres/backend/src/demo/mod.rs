//! A generated sample in a schema of its own, and if possible in a database of its own.

use planwright_base::problem::Problem;
use planwright_postgres_client::Connection;

pub const QUERIES: &str = include_str!("queries.sql");

/// A schema that [`Sample::load`] created.
pub struct Sample {
    pub schema: String,
}

/// A database that [`Scratch::create`] made. A sandbox is a whole database, and no demo may copy the user's.
pub struct Scratch {
    pub name: String,
}

fn new_name() -> String {
    format!("planwright_demo_{:08x}", rand::random::<u32>())
}

fn run_to_remove(connection: Result<Connection, Problem>, drop: &str) -> Result<(), Problem> {
    let ran = connection
        .map_err(|it| it.cause)
        .and_then(|mut it| it.batch(drop).map_err(|it| it.to_string()));
    ran.map_err(|cause| {
        Problem::new(format!("cannot remove the sample: {cause}"), format!("run {drop}"))
    })
}

impl Scratch {
    /// `None` if the role may not create one.
    pub fn create(connection: &mut Connection) -> Option<Scratch> {
        let name = new_name();
        connection.batch(&format!("CREATE DATABASE {name} TEMPLATE template0")).ok()?;
        Some(Scratch { name })
    }

    pub fn remove(&self, connection: Result<Connection, Problem>) -> Result<(), Problem> {
        run_to_remove(connection, &format!("DROP DATABASE {} WITH (FORCE)", self.name))
    }
}

impl Sample {
    /// One transaction, so that a failure leaves nothing.
    pub fn load(connection: &mut Connection) -> Result<Sample, Problem> {
        let schema = new_name();
        let tables = include_str!("schema.sql");
        connection
            .batch(&format!("CREATE SCHEMA {schema}; SET LOCAL search_path = {schema}; {tables}"))
            .map_err(|error| {
                Problem::new(
                    format!("cannot load the sample: {error}"),
                    "use a primary server, and a role with CREATE on the database",
                )
            })?;
        Ok(Sample { schema })
    }

    pub fn remove(&self, connection: Result<Connection, Problem>) -> Result<(), Problem> {
        run_to_remove(connection, &format!("DROP SCHEMA {} CASCADE", self.schema))
    }
}
