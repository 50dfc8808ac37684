//! Has the planner see the restored tables as it sees their sources.

use std::collections::BTreeMap;

use planwright_postgres_client::Connection;
use serde::Deserialize;

use super::{Job, columns};
use crate::error::{Result, SandboxError};
use crate::figures::{self, Figures};
use crate::sql::{self, RELATIONS, TABLES_PER_TRANSACTION};

#[derive(Deserialize)]
struct Table {
    #[serde(flatten)]
    figures: Figures,
    /// Its true size, which `relpages` may lag behind.
    pages: f64,
    is_analysed: bool,
}

/// `kinds` is an array of `relkind`. Tells whether the columns' statistics are the source's own.
pub fn carry_over(
    job: &Job,
    db: &mut Connection,
    copy: &mut Connection,
    kinds: &str,
) -> Result<bool> {
    let mut sources = tables(db, kinds)?;
    let restored = tables(copy, kinds)?;
    sources.retain(|name, _| restored.contains_key(name));
    for (name, Table { figures: Figures { relallvisible, .. }, pages, is_analysed }) in &sources {
        // VACUUM marks every page all-visible. Where most of the source's are not, that would
        // flatter index-only scans.
        if *relallvisible > 0 && f64::from(*relallvisible) >= pages / 2.0 {
            sql::execute(copy, &format!("VACUUM {name}"), &[])?;
        }
        // This is also the only way to get extended statistics.
        if *is_analysed {
            sql::execute(copy, &format!("ANALYZE {name}"), &[])?;
        }
    }
    let mut is_exact = true;
    for chunk in Vec::from_iter(sources.keys()).chunks(TABLES_PER_TRANSACTION) {
        let names = sql::json(&chunk)?;
        is_exact &= match columns::copy_statistics(job, db, copy, &names) {
            // Such as a type that has no binary form. The new statistics stay.
            Err(SandboxError::CouldNotRun(_)) => false,
            copied => copied?,
        };
    }
    // Read again, since VACUUM has cut off the empty pages that the restore left.
    let restored = tables(copy, kinds)?;
    let scaled =
        sources.iter().filter_map(|(name, it)| Some(scaled(it, restored.get(name)?.pages)));
    let scaled = Vec::from_iter(scaled);
    figures::write(copy, &job.to_server, &scaled).map(|()| is_exact)
}

fn tables(db: &mut Connection, kinds: &str) -> Result<BTreeMap<String, Table>> {
    let query = format!(
        r#"SELECT name, relpages, reltuples, relallvisible,
               coalesce(pg_relation_size(oid), 0) / current_setting('block_size')::int AS pages,
               reltuples = 0 OR (nspname, relname) IN (SELECT schemaname, tablename FROM pg_stats) AS is_analysed
           FROM {RELATIONS} AS r WHERE relkind = ANY ($1::"char"[])"#
    );
    let tables: Vec<Table> = sql::select(db, &query, &[kinds])?;
    Ok(tables.into_iter().map(|it| (it.figures.name.clone(), it)).collect())
}

/// The planner multiplies rows a page by the true size. A restored table is packed more tightly, so
/// its pages are scaled to give the same number of rows.
fn scaled(source: &Table, pages: f64) -> Figures {
    let scale = |count: i32| match count > 0 && source.pages > 0.0 {
        true => (f64::from(count) * pages / source.pages).round().max(1.0) as i32,
        false => count,
    };
    let Figures { relpages, relallvisible, .. } = source.figures;
    Figures {
        relpages: scale(relpages),
        relallvisible: scale(relallvisible),
        ..source.figures.clone()
    }
}
