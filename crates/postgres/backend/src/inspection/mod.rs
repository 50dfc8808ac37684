//! What a server really holds and does: its data, statistics and collations.

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_base::short_hash;
use planwright_model::backend::{BackendError, Inspection};
use planwright_postgres_client::{Connection, Error};
use serde::Deserialize;

use crate::analysis::{oid_array, select};
use crate::errors::Attempt;
use crate::link::Link;
use crate::survey::first_value;

/// Of a larger table, about this many pages are read: 128 MB.
const MAX_PAGES: f64 = 16_384.0;
/// Names resolve to built-ins, and values print the same on every server.
const PLAIN_SESSION: &str = "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off;
    SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3";

#[derive(Deserialize)]
struct Table {
    name: String,
    pages: f64,
    writes: i64,
    is_readable: bool,
    is_local: bool,
    lacks_statistics: bool,
    collations: Vec<u32>,
}

#[derive(Deserialize)]
struct Collation {
    name: String,
    /// What the indexes were built with.
    recorded: Option<String>,
    actual: Option<String>,
}

pub(crate) fn inspect(link: &mut Link, names: &[String]) -> Result<Inspection, BackendError> {
    let (instance, tables, collations) = link.transaction(|db| {
        db.batch(PLAIN_SESSION)?;
        let instance = "SELECT concat(current_database(), ' since ', pg_postmaster_start_time())";
        let names = serde_json::json!(names).to_string();
        let tables: Vec<Table> = select(db, include_str!("tables.sql"), &[names])?;
        let collations = collations(db, &tables)?;
        Ok((first_value(db, instance)?, tables, collations))
    })?;
    let mut found = Inspection { instance, ..Inspection::default() };
    for table in &tables {
        found.data.insert(table.name.clone(), link.transaction(|db| Ok(fingerprint(db, table)?))?);
    }
    let unanalysed =
        tables.iter().filter(|it| it.lacks_statistics).map(|it| &it.name).sorted().join(", ");
    if !unanalysed.is_empty() {
        let message =
            format!("statistics are missing, so plans are guesses; run ANALYZE {unanalysed}");
        found.warnings.push(Warning::new(WarningCode::MissingStatistics, message));
    }
    for Collation { name, recorded, actual } in collations {
        if let Some((recorded, actual)) = recorded.zip(actual.clone()).filter(|(a, b)| a != b) {
            let message = format!(
                "the collation {name} is now version {actual}, but indexes were built with {recorded}; \
                 REINDEX them, then refresh its version"
            );
            found.warnings.push(Warning::new(WarningCode::CollationVersion, message));
        }
        found.collations.insert(name, actual.unwrap_or_default());
    }
    Ok(found)
}

/// What cannot be read whole is watched through the server's count of writes too, which lags.
fn fingerprint(connection: &mut Connection, table: &Table) -> Result<String, Error> {
    let is_whole = table.pages <= MAX_PAGES;
    let mut parts = Vec::new();
    if table.is_readable && table.is_local {
        let percent = 100.0 * MAX_PAGES / table.pages;
        let sample = match is_whole {
            true => String::new(),
            false => format!("TABLESAMPLE system ({percent:.9}) REPEATABLE (0)"),
        };
        let sum = r#"concat(count(*), ' ', sum(hashtextextended(ROW(t.*)::text COLLATE "C", 0)))"#;
        connection.batch(PLAIN_SESSION)?;
        let sql = format!("SELECT {sum} FROM {} t {sample}", table.name);
        parts.push(first_value(connection, &sql)?);
    }
    if parts.is_empty() || !is_whole {
        parts.push(format!("{} {}", table.pages, table.writes));
    }
    Ok(short_hash(parts))
}

fn collations(connection: &mut Connection, tables: &[Table]) -> Attempt<Vec<Collation>> {
    let used = oid_array(tables.iter().flat_map(|it| &it.collations).unique());
    let own = "SELECT collname AS name, collversion AS recorded, pg_collation_actual_version(oid) AS actual
               FROM pg_collation WHERE oid = ANY ($1::oid[]) AND collprovider <> 'd'";
    let mut found: Vec<Collation> = select(connection, own, &[used])?;
    let has_versions =
        first_value(connection, "SELECT current_setting('server_version_num')::int >= 150000")?;
    let versions = match has_versions.as_str() {
        "t" => "datcollversion AS recorded, pg_database_collation_actual_version(oid) AS actual",
        _ => "NULL AS recorded, NULL AS actual",
    };
    let default = format!(
        "SELECT 'default (' || datcollate || ')' AS name, {versions}
         FROM pg_database WHERE datname = current_database()"
    );
    found.extend(select(connection, &default, &[])?);
    Ok(found)
}
