//! A generated sample in a schema of its own. This is the only code that writes to a database.

use planwright_base::problem::Problem;
use planwright_postgres_client::Connection;

pub const QUERIES: &str = include_str!("queries.sql");

/// A schema that [`Sample::load`] created.
pub struct Sample {
    pub schema: String,
}

impl Sample {
    /// One transaction, so that a failure leaves nothing.
    pub fn load(connection: &mut Connection) -> Result<Sample, Problem> {
        let schema = format!("planwright_demo_{:08x}", rand::random::<u32>());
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

    pub fn remove(&self, connection: &mut Connection) -> Result<(), Problem> {
        connection
            .batch(&self.drop_statement())
            .map_err(|error| self.left_behind(&error.to_string()))
    }

    pub fn left_behind(&self, cause: &str) -> Problem {
        Problem::new(
            format!("cannot remove the sample: {cause}"),
            format!("run {}", self.drop_statement()),
        )
    }

    fn drop_statement(&self) -> String {
        format!("DROP SCHEMA {} CASCADE", self.schema)
    }
}
