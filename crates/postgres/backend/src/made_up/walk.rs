//! Reads rows that join: a sample of one table, and for each of its rows a match in the others.
//!
//! Each table takes one bounded query. The statement's own join is never run for this, since it
//! may be the slow part.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_model::statement::Sample;
use planwright_postgres_client::Connection;

use super::READ;
use super::rows::{Row, Scan, Tables, scan};
use crate::analysis::AnalysisError;
use crate::analysis::probes::uses::Operand;
use crate::analysis::probes::values::{Bounds, TableReader};

/// Each key may cost a read from the disk.
const MAX_KEYS: usize = 200;
const MAX_TABLES: usize = 24;
/// Of the rows with one key, how many are tested on a join's other columns.
const MAX_MATCHES: usize = 20;

/// Empty if `start` is among the scans that are `read` already.
pub fn from<'a>(
    conn: &mut Connection,
    start: Scan<'a>,
    (tables, views): (&'a Tables, &[[String; 2]]),
    read: &mut HashSet<Scan<'a>>,
) -> Result<Vec<Row<'a>>, AnalysisError> {
    let mut walk = Walk { tables, views, rows: Vec::new(), read };
    walk.start_at(conn, start)?;
    Ok(walk.rows)
}

/// One part of a statement: the tables that its joins connect.
struct Walk<'a, 'v> {
    tables: &'a Tables,
    views: &'v [[String; 2]],
    rows: Vec<Row<'a>>,
    read: &'v mut HashSet<Scan<'a>>,
}

impl<'a> Walk<'a, '_> {
    /// Samples a table that no join has reached, and follows its joins.
    fn start_at(&mut self, conn: &mut Connection, start: Scan<'a>) -> Result<(), AnalysisError> {
        if self.read.len() >= MAX_TABLES || !self.read.insert(start) {
            return Ok(());
        }
        self.rows = self.sample(conn, start)?;
        let mut pending = self.tables.joins.iter().collect_vec();
        while let Some(at) = pending.iter().position(|[own, other]| {
            self.read.contains(&scan(own)) && !self.read.contains(&scan(other))
        }) && self.read.len() < MAX_TABLES
        {
            self.follow(conn, pending.remove(at))?;
        }
        Ok(())
    }

    fn follow(
        &mut self,
        conn: &mut Connection,
        join: &'a [Operand; 2],
    ) -> Result<(), AnalysisError> {
        let [own, other] = join;
        let best_first = self.rows.iter().sorted_by_key(|it| it.misses);
        let keys = best_first.filter_map(|it| it.values.get(own)).unique().take(MAX_KEYS);
        let keys = keys.cloned().collect_vec();
        let (operands, filters) = self.columns(scan(other));
        let reader = TableReader { operands: &operands, filters: &filters };
        let bounds = Bounds { rows: 2 * READ.rows, ..READ };
        let found = match keys.is_empty() {
            true => None,
            false => reader.with_keys(conn, other, &keys, bounds)?,
        };
        let found = self.named(scan(other), found.unwrap_or_default());
        // The table is then sampled by itself, if a parameter needs it.
        if found.is_empty() {
            return Ok(());
        }
        self.read.insert(scan(other));
        let by_key = found.iter().into_group_map_by(|it| it.values.get(other));
        let asked: HashSet<&String> = keys.iter().collect();
        let is_anti = self.tables.anti_joins.contains(join);
        let joins = self.tables.joins.iter().filter(|it| scan(&it[1]) == scan(other)).collect_vec();
        for (at, row) in self.rows.iter_mut().enumerate() {
            let agrees = |it: &&&Row| {
                let values =
                    joins.iter().map(|[own, other]| (row.values.get(own), it.values.get(other)));
                values.into_iter().all(|(own, other)| own.is_none() || own == other)
            };
            let matches = by_key.get(&row.values.get(own)).map_or(&[][..], Vec::as_slice);
            let (earlier, later) = matches.split_at(at % matches.len().max(1));
            let matched = later.iter().chain(earlier).take(MAX_MATCHES).find(agrees).copied();
            let was_asked = row.values.get(own).is_some_and(|it| asked.contains(it));
            row.misses += usize::from(!was_asked || matched.is_some() == is_anti);
            row.values.extend(matched.unwrap_or(&found[at % found.len()]).values.clone());
        }
        Ok(())
    }

    fn sample(
        &self,
        conn: &mut Connection,
        start: Scan<'a>,
    ) -> Result<Vec<Row<'a>>, AnalysisError> {
        let (operands, filters) = self.columns(start);
        let pages = self.tables.pages.get(start.0).copied().unwrap_or_default();
        let reader = TableReader { operands: &operands, filters: &filters };
        let mut found = reader.sample(conn, pages, READ)?.unwrap_or_default();
        for filters in [&filters[..], &[]].into_iter().dedup() {
            if found.is_empty() {
                let reader = TableReader { filters, ..reader };
                found = reader.first_rows(conn, READ)?.unwrap_or_default();
            }
        }
        match found.is_empty() {
            true => self.through_views(conn, start),
            false => Ok(self.named(start, found)),
        }
    }

    /// A view's column is taken for the table's column of the same name.
    fn through_views(
        &self,
        conn: &mut Connection,
        start: Scan,
    ) -> Result<Vec<Row<'a>>, AnalysisError> {
        let compared = &self.tables.operands[..self.tables.compared];
        let own = compared.iter().filter(|it| scan(it) == start).collect_vec();
        for view in self.views {
            let in_view = |it: &&Operand| Operand { table: view.clone(), ..(*it).clone() };
            let reader =
                TableReader { operands: &own.iter().map(in_view).collect_vec(), filters: &[] };
            if let Some(found) = reader.first_rows(conn, READ)? {
                return Ok(rows_of(&own, found));
            }
        }
        Ok(Vec::new())
    }

    /// The operands of one scan, and its filters.
    fn columns(&self, of: Scan) -> (Vec<Operand>, Vec<Operand>) {
        let own = |all: &[Operand]| all.iter().filter(|it| scan(it) == of).cloned().collect();
        (own(&self.tables.operands), own(&self.tables.filters))
    }

    fn named(&self, of: Scan, found: Vec<Sample>) -> Vec<Row<'a>> {
        rows_of(&self.tables.operands.iter().filter(|it| scan(it) == of).collect_vec(), found)
    }
}

fn rows_of<'a>(operands: &[&'a Operand], found: Vec<Sample>) -> Vec<Row<'a>> {
    let row = |values: Sample| {
        let values = operands.iter().zip(values).filter_map(|(it, value)| Some((*it, value?)));
        Row { values: values.collect(), misses: 0 }
    };
    found.into_iter().map(row).collect()
}
