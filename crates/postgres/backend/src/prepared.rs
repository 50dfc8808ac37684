//! A prepared statement that lives for one piece of work.
//!
//! It is made in SQL where that will do, because a pooler renames the protocol's statements.

use itertools::Itertools;
use planwright_model::statement::Sample;
use planwright_plan::hint::with_hint;
use planwright_postgres_client::{Connection, Error};

use crate::quote;

pub(crate) const PLAN_CACHE_MODE: &str = "plan_cache_mode";
pub(crate) const ALWAYS_GENERIC: &str = "force_generic_plan";
pub(crate) const ALWAYS_CUSTOM: &str = "force_custom_plan";

#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub sql: &'a str,
    /// If it is empty, `sql` keeps any hint of its own.
    pub hint: &'a str,
    /// Those that are left out are inferred.
    pub types: &'a [String],
    /// Whether the server must see no other text, as a hint table that is keyed on text requires.
    pub is_verbatim: bool,
}

pub(crate) struct Prepared {
    name: String,
}

impl Prepared {
    /// A rollback does not drop a prepared statement, so it is dropped here, however `work` ends.
    pub fn with<T>(
        connection: &mut Connection,
        source: Source,
        work: impl FnOnce(&mut Connection, &Prepared) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let prepared = Prepared { name: format!("planwright_{:08x}", rand::random::<u32>()) };
        connection.batch("SAVEPOINT planwright_prepared")?;
        let made = prepared.make(connection, source);
        let result = made.clone().and_then(|()| work(connection, &prepared));
        let drop = made.map(|()| format!("DEALLOCATE {}", prepared.name)).unwrap_or_default();
        let dropped = connection.batch(&format!("ROLLBACK TO planwright_prepared; {drop}"));
        result.and_then(|value| dropped.map(|()| value))
    }

    fn make(&self, connection: &mut Connection, source: Source) -> Result<(), Error> {
        let hinted = |sql: String| match source.hint {
            "" => sql,
            hint => with_hint(&sql, hint),
        };
        if source.is_verbatim {
            return connection.prepare(&self.name, &hinted(source.sql.to_owned()));
        }
        let (name, types) = (&self.name, bracketed(source.types.iter().cloned()));
        connection.query(&hinted(format!("PREPARE {name}{types} AS {}", source.sql)), &[]).map(drop)
    }

    pub fn execute(&self, values: &Sample) -> String {
        format!("EXECUTE {}{}", self.name, bracketed(values.iter().map(quote::value)))
    }

    pub fn explain(
        &self,
        connection: &mut Connection,
        options: &str,
        values: &Sample,
    ) -> Result<String, Error> {
        let rows =
            connection.query(&format!("EXPLAIN ({options}) {}", self.execute(values)), &[])?;
        Ok(rows.into_iter().flatten().flatten().collect())
    }

    pub fn has_used_generic_plan(&self, connection: &mut Connection) -> Result<bool, Error> {
        let sql =
            "SELECT 1 FROM pg_catalog.pg_prepared_statements WHERE name = $1 AND generic_plans > 0";
        Ok(!connection.query(sql, &[Some(self.name.clone())])?.is_empty())
    }
}

fn bracketed(mut items: impl Iterator<Item = String>) -> String {
    match items.join(", ") {
        list if list.is_empty() => list,
        list => format!("({list})"),
    }
}
