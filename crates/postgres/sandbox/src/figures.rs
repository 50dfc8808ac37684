//! The counts of rows and pages in `pg_class`, which the planner starts from.
//!
//! `CREATE INDEX` and `ANALYZE` overwrite them in place, and no rollback brings them back.

use std::collections::HashMap;

use planwright_postgres_client::Connection;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::server::Server;
use crate::sql::{self, RELATIONS, TABLES_PER_TRANSACTION};

/// The first release with `pg_restore_relation_stats` and `pg_restore_attribute_stats`.
pub const RESTORES_STATISTICS: u32 = 18;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// Qualified and quoted.
    pub name: String,
    pub relpages: i32,
    /// -1 until the table is first analysed, vacuumed or indexed.
    pub reltuples: f32,
    pub relallvisible: i32,
}

pub fn read(db: &mut Connection) -> Result<Vec<Figures>> {
    let query = format!(
        "SELECT name, relpages, reltuples, relallvisible FROM {RELATIONS} AS r
         WHERE relkind IN ('r', 'm', 'p')"
    );
    sql::select(db, &query, &[])
}

pub fn can_write(server: &Server) -> bool {
    server.is_superuser || server.version >= RESTORES_STATISTICS
}

/// Does nothing where the user may not.
pub fn write(db: &mut Connection, server: &Server, wanted: &[Figures]) -> Result<()> {
    const WANTED: &str =
        "json_to_recordset($1) AS w (name text, relpages int, reltuples real, relallvisible int)";
    if !can_write(server) {
        return Ok(());
    }
    let statement = match server.version >= RESTORES_STATISTICS {
        true => format!(
            "SELECT pg_restore_relation_stats('schemaname', nspname::text, 'relname', relname::text,
                 'relpages', w.relpages, 'reltuples', w.reltuples, 'relallvisible', w.relallvisible)
             FROM {WANTED} JOIN {RELATIONS} AS r USING (name) WHERE pg_has_role(relowner, 'USAGE')"
        ),
        false => format!(
            "UPDATE pg_class
             SET relpages = w.relpages, reltuples = w.reltuples, relallvisible = w.relallvisible
             FROM {WANTED} WHERE oid = to_regclass(w.name)"
        ),
    };
    let now: HashMap<_, _> = read(db)?.into_iter().map(|it| (it.name.clone(), it)).collect();
    let changed = Vec::from_iter(wanted.iter().filter(|&it| now.get(&it.name) != Some(it)));
    changed.chunks(TABLES_PER_TRANSACTION).try_for_each(|chunk| {
        sql::writing(db, |db| sql::execute(db, &statement, &[&sql::json(&chunk)?]))
    })
}
