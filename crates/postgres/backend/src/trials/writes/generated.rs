//! Makes writes from a table's own rows, which fit its checks, foreign keys and partition bounds.
//!
//! They run without the table's triggers, which may refuse them, or do what the safety check refuses.

use itertools::Itertools;
use planwright_model::change::Index;
use planwright_model::text::array_value;

use super::MAX_BATCH;
use super::race::{Times, race};
use super::replayer::{Failure, Replay, Replayer};
use super::table::{Column, Leaf};

const MIN_BATCH: usize = 25;
/// A batch is this small a part of its table, so that its dead rows change no plan.
const ROWS_PER_BATCH_ROW: usize = 1000;
const MAX_BATCH_BYTES: usize = 4 << 20;

struct Row {
    ctid: Option<String>,
    value: Option<String>,
}

pub struct Generator<'a> {
    pub index: &'a Index,
    pub leaf: &'a Leaf,
}

impl Generator<'_> {
    /// Takes rows out, if the table has keys, and times putting them back.
    pub fn insert(&self, replayer: &mut Replayer) -> Result<(String, Times), Failure> {
        let (table, columns) = (&self.leaf.name, self.leaf.columns.join(", "));
        // `unnest` gives the columns of the table's row type.
        let mut replay = self.replay(format!(
            "INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE
             SELECT {columns} FROM pg_catalog.unnest($1::{table}[])"
        ));
        if self.leaf.has_keys {
            replay.setup += &replayer.table.drop_references;
        }
        // This covers deleting from the table and reading it too.
        replayer.check(&replay, &replay.sql)?;
        let rows = self.batch(replayer, "ROW(planwright.*)")?;
        let [ctids, values] = arrays(&rows);
        if self.leaf.has_keys {
            let removal =
                format!("DELETE FROM ONLY {table} WHERE ctid = ANY ($1::pg_catalog.tid[])");
            replay.removals.push((removal, vec![ctids]));
        }
        replay.samples = vec![vec![values]];
        Ok((format!("inserting {}", count(&rows)), measure(replayer, &replay)?))
    }

    /// Gives rows the values of other rows. A new value in an indexed column rules out a HOT update,
    /// so every index of the table gets an entry.
    pub fn update(
        &self,
        replayer: &mut Replayer,
        Column { name, type_name }: &Column,
    ) -> Result<(String, Times), Failure> {
        let table = &self.leaf.name;
        let mut replay = self.replay(format!(
            "UPDATE ONLY {table}
             SET {name} = ($2::pg_catalog.text[])[pg_catalog.array_position($1::pg_catalog.tid[], ctid)]::{type_name}
             WHERE ctid = ANY ($1::pg_catalog.tid[])"
        ));
        replayer.check(&replay, &replay.sql)?;
        let own = self.batch(replayer, name)?;
        let differs = format!("{name}::pg_catalog.text IS DISTINCT FROM $1");
        let first = own.first().ok_or(Failure::Declined)?.value.clone();
        let others = self.rows(replayer, name, &differs, &[first])?;
        let changed = own.into_iter().zip(others.iter().cycle());
        let rows = changed.filter(|(own, other)| own.value != other.value);
        let rows = rows.map(|(own, other)| Row { value: other.value.clone(), ..own }).collect_vec();
        replay.samples = vec![arrays(&rows).into()];
        Ok((format!("updating {name} in {}", count(&rows)), measure(replayer, &replay)?))
    }

    fn replay(&self, sql: String) -> Replay {
        let setup = format!("ALTER TABLE {} DISABLE TRIGGER USER;", self.leaf.name);
        Replay { sql, setup, ..Replay::default() }
    }

    /// Rows that the index covers, if there are any, since a partial index costs the others little.
    fn batch(&self, replayer: &mut Replayer, value: &str) -> Result<Vec<Row>, Failure> {
        match self.rows(replayer, value, self.index.predicate.as_deref().unwrap_or("true"), &[])? {
            none if none.is_empty() => self.rows(replayer, value, "true", &[]),
            rows => Ok(rows),
        }
    }

    fn rows(
        &self,
        replayer: &mut Replayer,
        value: &str,
        condition: &str,
        parameters: &[Option<String>],
    ) -> Result<Vec<Row>, Failure> {
        let Leaf { name, rows, .. } = self.leaf;
        let limit = (rows / ROWS_PER_BATCH_ROW).clamp(MIN_BATCH, MAX_BATCH);
        let sql = format!(
            "SELECT ctid, {value}::pg_catalog.text FROM ONLY {name} AS planwright
             WHERE {condition} LIMIT {limit}"
        );
        let found = replayer.read(&sql, parameters)?.into_iter();
        let rows = found.filter_map(|row| row.into_iter().collect_tuple());
        let mut bytes = 0;
        let rows = rows.map(|(ctid, value)| Row { ctid, value }).take_while_inclusive(|row| {
            bytes += row.value.as_ref().map_or(0, String::len);
            bytes < MAX_BATCH_BYTES
        });
        Ok(rows.collect())
    }
}

fn measure(replayer: &mut Replayer, replay: &Replay) -> Result<Times, Failure> {
    match replayer.probe(replay, &replay.samples[0])? {
        effect if effect.adds_rows => race(replayer, replay, effect.rows),
        _ => Err(Failure::Declined),
    }
}

fn arrays(rows: &[Row]) -> [Option<String>; 2] {
    let ctids = array_value(rows.iter().map(|row| row.ctid.clone()));
    [Some(ctids), Some(array_value(rows.iter().map(|row| row.value.clone())))]
}

fn count(rows: &[Row]) -> String {
    if rows.len() == 1 { "1 row".to_owned() } else { format!("{} rows", rows.len()) }
}
