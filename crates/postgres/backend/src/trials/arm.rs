//! Gives one run on a sandbox its own changes, and no others. All of it is rolled back.

use itertools::Itertools;
use planwright_model::change::{Change, Definition, TableName};
use planwright_postgres_client::{Connection, Error};

use crate::link::undo;

/// `ANALYZE` overwrites a table's row in `pg_class` in place, which no rollback undoes. After one of
/// these, the row that it overwrites is the transaction's own copy.
const COPY_CLASS_ROWS: &str = "
    WITH RECURSIVE family (member) AS (
      SELECT $1::pg_catalog.regclass::pg_catalog.oid
      UNION SELECT inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = member)
    SELECT pg_catalog.format('ALTER TABLE %s RESET (planwright);', oid::pg_catalog.regclass)
    FROM pg_catalog.pg_class
    WHERE relkind IN ('r', 'p', 'm', 'i') AND oid IN (
      SELECT member FROM family
      UNION ALL SELECT indexrelid FROM pg_catalog.pg_index JOIN family ON indrelid = member)";

pub(crate) struct Arm {
    /// The trial indexes that it must not see, with their schemas.
    hidden: Vec<String>,
    /// In the order to make them.
    statistics: Vec<Change>,
}

impl Arm {
    pub fn new<'a>(built: impl Iterator<Item = &'a Change>, changes: &[Change]) -> Arm {
        let hidden = built.filter(|it| !changes.contains(it)).filter_map(qualified);
        let statistics = changes.iter().filter(|it| it.kind() == "statistics");
        Arm {
            hidden: hidden.collect(),
            statistics: statistics.sorted_by_key(|it| it.stage()).cloned().collect(),
        }
    }

    /// The transaction may write until `run`, and not while it runs.
    pub fn with<T>(
        &self,
        connection: &mut Connection,
        run: impl FnOnce(&mut Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        connection.batch("SAVEPOINT planwright_arm")?;
        let result = self.make(connection).and_then(|()| run(connection));
        if !matches!(result, Err(Error::Lost(_) | Error::Interrupted)) {
            undo(connection, "ROLLBACK TO planwright_arm")?;
            connection.batch("RELEASE planwright_arm")?;
        }
        result
    }

    fn make(&self, connection: &mut Connection) -> Result<(), Error> {
        if !self.hidden.is_empty() || !self.statistics.is_empty() {
            as_login(connection, |db| {
                if !self.hidden.is_empty() {
                    db.query(&format!("DROP INDEX {}", self.hidden.join(", ")), &[])?;
                }
                self.statistics.iter().try_for_each(|change| {
                    if let Definition::Analyze { table } = &change.definition {
                        copy_class_rows(db, table)?;
                    }
                    db.query(&change.sql(), &[]).map(drop)
                })
            })?;
        }
        connection.batch("SET LOCAL transaction_read_only = on")
    }
}

/// An index's name, with its schema.
pub(crate) fn qualified(change: &Change) -> Option<String> {
    Some(format!("{}.{}", change.index()?.table.schema, change.name))
}

/// The application's role need not own the tables. Gives up no limit but that on time.
fn as_login(
    connection: &mut Connection,
    work: impl FnOnce(&mut Connection) -> Result<(), Error>,
) -> Result<(), Error> {
    let read = "SELECT pg_catalog.current_setting('role'), pg_catalog.current_setting('statement_timeout')";
    let before = connection.query(read, &[])?.concat();
    connection.batch("SET LOCAL role TO DEFAULT; SET LOCAL statement_timeout = '10min'")?;
    connection.set_timeout(None);
    work(connection)?;
    let restore = "SELECT pg_catalog.set_config('role', $1, true), \
                   pg_catalog.set_config('statement_timeout', $2, true)";
    connection.query(restore, &before).map(drop)
}

fn copy_class_rows(connection: &mut Connection, table: &TableName) -> Result<(), Error> {
    let commands = connection.query(COPY_CLASS_ROWS, &[Some(table.to_string())])?;
    connection.batch(&String::from_iter(commands.into_iter().flatten().flatten()))
}
