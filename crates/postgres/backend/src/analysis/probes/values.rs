//! The values that a column or an expression takes, from its statistics or else from a sample.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use planwright_model::statement::Sample;
use planwright_postgres_client::{Connection, Error};
use serde::Deserialize;

use super::picks;
use super::uses::Operand;
use crate::analysis::{AnalysisError, select};
use crate::link::limited;
use crate::quote;

const FOR_PROBES: Bounds = Bounds { pages: 500.0, rows: 5000, time: Duration::from_secs(5) };
/// In a sample with fewer rows for each value, columns can seem to move together by chance.
const ROWS_PER_VALUE: usize = 4;

/// The most that one read of a table may take.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub pages: f64,
    pub rows: usize,
    pub time: Duration,
}

#[derive(Default, Deserialize)]
pub struct Values {
    /// By falling frequency.
    pub common: Vec<String>,
    /// Evenly spread over the other rows, from the lowest value to the highest.
    pub bounds: Vec<String>,
    /// Of an array or a `tsvector`: the common ones, by falling frequency.
    pub elements: Vec<String>,
}

impl Values {
    pub fn is_empty(&self) -> bool {
        self.common.is_empty() && self.bounds.is_empty() && self.elements.is_empty()
    }

    /// From the lowest to the highest.
    pub fn in_order(&self) -> Vec<String> {
        if self.bounds.len() > 2 {
            return self.bounds.clone();
        }
        sorted(self.common.iter().chain(&self.bounds).cloned().collect())
    }
}

/// Numbers by their value. Dates and times sort as their text does.
pub fn compare(a: &str, b: &str) -> Ordering {
    let number = |text: &str| text.parse().unwrap_or(0.0_f64);
    number(a).total_cmp(&number(b)).then_with(|| a.cmp(b))
}

pub fn sorted(mut values: Vec<String>) -> Vec<String> {
    values.sort_by(|a, b| compare(a, b));
    values
}

/// A table or, for a partition, the whole of which it is a part.
#[derive(Deserialize)]
pub struct Root {
    part: [String; 2],
    pub name: [String; 2],
    pub pages: f64,
}

pub fn roots<'a>(
    conn: &mut Connection,
    tables: impl Iterator<Item = &'a [String; 2]>,
) -> Result<HashMap<[String; 2], Root>, AnalysisError> {
    let names = serde_json::json!(tables.unique().collect_vec()).to_string();
    let roots: Vec<Root> = select(conn, include_str!("roots.sql"), &[names])?;
    Ok(roots.into_iter().map(|root| (root.part.clone(), root)).collect())
}

/// Empty if the table was never analysed, or the role may not see its statistics.
pub fn from_statistics(conn: &mut Connection, operand: &Operand) -> Result<Values, AnalysisError> {
    let (Some(column), [schema, table]) = (operand.column.clone(), operand.table.clone()) else {
        return Ok(Values::default());
    };
    let found = select(conn, include_str!("statistics.sql"), &[schema, table, column])?;
    Ok(found.into_iter().next().unwrap_or_default())
}

/// The operand in the rows whose `key` is one of `keys`. `None` if that fails, or takes too long.
pub fn look_up(
    conn: &mut Connection,
    operand: &Operand,
    key: &Operand,
    keys: &[String],
) -> Result<Option<Vec<String>>, AnalysisError> {
    let reader = TableReader { operands: std::slice::from_ref(operand), filters: &[] };
    let rows = reader.with_keys(conn, key, keys, Bounds { rows: keys.len(), ..FOR_PROBES })?;
    Ok(rows.map(|rows| rows.into_iter().flatten().flatten().collect()))
}

/// Reads the operands, all of one table, in the rows that pass the filters. Each method gives
/// `None` if the role may not read the table, an expression fails on some row, or it takes too long.
pub struct TableReader<'a> {
    pub operands: &'a [Operand],
    pub filters: &'a [Operand],
}

type Read = Result<Option<Vec<Sample>>, AnalysisError>;

impl TableReader<'_> {
    /// `pages` is the table's size.
    pub fn sample(&self, conn: &mut Connection, pages: f64, bounds: Bounds) -> Read {
        let percent = 100.0 * bounds.pages / pages.max(bounds.pages);
        let method = format!("TABLESAMPLE pg_catalog.system ({percent:.9}) REPEATABLE (0)");
        self.read(conn, [&method, "ORDER BY pg_catalog.hashtid(r.ctid)"], &[], bounds)
    }

    /// For a view, or where a sample misses the few rows that count.
    pub fn first_rows(&self, conn: &mut Connection, bounds: Bounds) -> Read {
        self.read(conn, ["", ""], &[], bounds)
    }

    pub fn with_keys(
        &self,
        conn: &mut Connection,
        key: &Operand,
        keys: &[String],
        bounds: Bounds,
    ) -> Read {
        let condition = format!("AND ({}) OPERATOR(pg_catalog.=) ANY ($1)", key.expression);
        self.read(conn, ["", &condition], &[Some(picks::array(keys))], bounds)
    }

    fn read(
        &self,
        conn: &mut Connection,
        [method, after_filters]: [&str; 2],
        parameters: &[Option<String>],
        bounds: Bounds,
    ) -> Read {
        let Some(Operand { table, .. }) = self.operands.first() else { return Ok(None) };
        let sql = format!(
            "SELECT {} FROM {} r {method} WHERE true {} {after_filters} LIMIT {}",
            self.operands.iter().map(as_text).join(", "),
            table.iter().map(|it| quote::name(it)).join("."),
            self.filters.iter().map(|it| format!("AND ({})", it.expression)).join(" "),
            bounds.rows,
        );
        match limited(conn, &[], bounds.time, |db| db.query(&sql, parameters)) {
            Err(Error::Server(_)) => Ok(None),
            read => Ok(read?),
        }
    }
}

fn as_text(Operand { expression, .. }: &Operand) -> String {
    format!(
        "CASE WHEN ({expression}) IS NOT NULL \
         THEN pg_catalog.left(pg_catalog.concat({expression}), 1000) END"
    )
}

/// Some rows of one table, with a column for each operand.
#[derive(Default)]
pub struct SampledRows {
    operands: Vec<Operand>,
    rows: Vec<Vec<Option<String>>>,
}

impl SampledRows {
    /// Empty if the role may not read the table, or an expression fails on some row.
    pub fn read(
        conn: &mut Connection,
        operands: Vec<Operand>,
        pages: f64,
    ) -> Result<SampledRows, AnalysisError> {
        let reader = TableReader { operands: &operands, filters: &[] };
        let rows = reader.sample(conn, pages, FOR_PROBES)?.unwrap_or_default();
        Ok(SampledRows { operands, rows })
    }

    fn column(&self, operand: &Operand) -> impl Iterator<Item = Option<&String>> {
        let at = self.operands.iter().position(|it| it == operand);
        self.rows.iter().map(move |row| row.get(at?)?.as_ref())
    }

    pub fn values(&self, operand: &Operand) -> Values {
        let counts = self.column(operand).flatten().counts();
        let by_count = counts.into_iter().sorted_by_key(|&(value, count)| (Reverse(count), value));
        Values {
            common: by_count.map(|(value, _)| value.clone()).collect(),
            bounds: sorted(self.column(operand).flatten().cloned().collect()),
            elements: Vec::new(),
        }
    }

    /// Whether one decides the other, as a city does its country.
    pub fn move_together(&self, one: &Operand, other: &Operand) -> bool {
        let distinct = [one, other].map(|operand| self.column(operand).unique().count());
        let pairs = self.column(one).zip(self.column(other)).unique().count();
        distinct.iter().all(|&count| count > 1)
            && distinct.contains(&pairs)
            && pairs * ROWS_PER_VALUE <= self.rows.len()
    }

    /// The values that the operands most often have in one row, unless no two rows share them.
    pub fn most_common_tuple(&self, operands: &[&Operand]) -> Option<Vec<String>> {
        let at = |operand: &&Operand| self.operands.iter().position(|it| it == *operand);
        let columns: Vec<usize> = operands.iter().map(at).collect::<Option<_>>()?;
        let of_row = |row: &Vec<Option<String>>| {
            columns.iter().map(|&at| row.get(at)?.clone()).collect::<Option<Vec<String>>>()
        };
        let counts = self.rows.iter().filter_map(of_row).counts();
        let (count, values) = counts.into_iter().map(|(values, count)| (count, values)).max()?;
        (count > 1).then_some(values)
    }

    /// What `other` is in a row where `one` has this value.
    pub fn beside(&self, one: &Operand, value: &String, other: &Operand) -> Option<&String> {
        self.column(one).zip(self.column(other)).find(|row| row.0 == Some(value))?.1
    }
}
