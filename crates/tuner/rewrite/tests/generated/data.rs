//! Small, awkward rows that obey a schema.

use itertools::Itertools;
use rand::prelude::*;

use crate::schema::{COLUMNS, Column, ID, Schema, Table};

/// Clocks change at midnight in Sao Paulo and Havana, by half an hour on Lord Howe, and back across
/// midnight in St John's until 2011. Apia has no 30 December 2011.
const ZONES: [&str; 7] = [
    "UTC",
    "America/New_York",
    "America/Sao_Paulo",
    "America/Havana",
    "America/St_Johns",
    "Australia/Lord_Howe",
    "Pacific/Apia",
];

/// Each list has the common values, and then the rare ones.
type Domain = [&'static [&'static str]; 2];

const DATES: Domain = [
    &["2010-11-06", "2010-11-07", "2010-11-08", "2010-10-31", "2010-12-31", "2011-01-01"],
    &["infinity", "-infinity", "2010-10-17", "2011-12-30", "0001-12-31 BC", "5874897-12-31"],
];

#[rustfmt::skip]
const TIMES: Domain = [
    &["2010-11-07 00:00", "2010-11-07 02:30", "2010-11-07 03:00", "2010-11-07 04:30", "2010-11-07 05:30",
      "2010-11-06 23:59:59.999999", "2010-11-08 00:00", "2010-12-31 23:30", "2011-01-01 00:00"],
    &["infinity", "-infinity", "2010-10-17 03:00", "2010-10-17 00:30", "2011-12-30 10:00", "2010-10-31 04:30",
      "2010-10-31 05:30", "0001-12-31 12:00 BC", "294276-12-31 00:00"],
];

pub type Row = Vec<Option<String>>;

pub struct Data {
    pub zone: &'static str,
    tables: Vec<(String, Vec<Row>)>,
}

impl Data {
    pub fn generate(schema: &Schema, rng: &mut StdRng) -> Data {
        let mut source = Source {
            rare: *[0.0, 0.0, 0.05, 0.3].choose(rng).unwrap(),
            nulls: *[0.05, 0.2, 0.4].choose(rng).unwrap(),
            keys: rng.random_range(2..=6),
            done: Vec::new(),
            rng,
        };
        let mut heirs = Vec::new();
        for table in &schema.tables {
            source.done.push(Vec::new());
            for _ in 0..*[0, 1, 3, 5, 6, 8, 8, 10, 12, 12].choose(source.rng).unwrap() {
                source.add_row(table);
            }
            if table.has_heir {
                let rows = (0..3).filter_map(|_| source.row(table, false)).collect();
                heirs.push((format!("{}_heir", table.name), rows));
            }
        }
        let names = schema.tables.iter().map(|it| it.name.to_owned());
        let tables = names.zip(source.done).chain(heirs).collect();
        Data { zone: ZONES.choose(rng).unwrap(), tables }
    }

    /// The same rows, in another order on disk.
    pub fn shuffled(&self, rng: &mut StdRng) -> Data {
        let mut tables = self.tables.clone();
        tables.iter_mut().for_each(|it| it.1.shuffle(rng));
        Data { zone: self.zone, tables }
    }

    pub fn reversed(&self) -> Data {
        let mut tables = self.tables.clone();
        tables.iter_mut().for_each(|it| it.1.reverse());
        Data { zone: self.zone, tables }
    }

    pub fn inserts(&self) -> String {
        let literal =
            |it: &Option<String>| it.as_ref().map_or("NULL".into(), |it| format!("'{it}'"));
        let inserts = self.tables.iter().filter(|it| !it.1.is_empty()).map(|(name, rows)| {
            let mut rows = rows.iter().map(|row| row.iter().map(literal).join(", "));
            format!("INSERT INTO {name} VALUES\n  ({});\n", rows.join("),\n  ("))
        });
        inserts.collect()
    }
}

struct Source<'a> {
    rng: &'a mut StdRng,
    /// The shares of rare values and of NULLs.
    rare: f64,
    nulls: f64,
    /// How many values `k` and `j` have.
    keys: u32,
    done: Vec<Vec<Row>>,
}

impl Source<'_> {
    fn add_row(&mut self, table: &Table) {
        let Some(mut row) = self.row(table, true) else { return };
        let rows = self.done.last_mut().unwrap();
        // A copy of a row, perhaps but for its `id`.
        if let Some(other) = rows.choose(self.rng).filter(|_| self.rng.random_bool(0.2)) {
            let from = usize::from(self.rng.random_bool(0.7));
            row[from..].clone_from_slice(&other[from..]);
        }
        let collides = |other: &Row, key: &Vec<usize>| {
            key.iter().all(|&at| match (&row[at], &other[at]) {
                (Some(one), Some(two)) => are_equal(table.columns[at].ty, one, two),
                _ => false,
            })
        };
        if !rows.iter().any(|other| table.keys.iter().any(|key| collides(other, key))) {
            rows.push(row);
        }
    }

    /// `None` if a foreign key has nothing to refer to.
    fn row(&mut self, table: &Table, obeys_foreign_keys: bool) -> Option<Row> {
        let mut row = Row::new();
        for (name, column) in COLUMNS.iter().zip(&table.columns) {
            let value = match column.parent.filter(|_| obeys_foreign_keys) {
                _ if !column.not_null && self.rng.random_bool(self.nulls) => None,
                Some(parent) => {
                    let own = (parent + 1 == self.done.len()).then_some(&row);
                    let ids = self.done[parent].iter().chain(own).filter_map(|it| it[ID].as_ref());
                    let small = ids.filter_map(|it| it.trim_end_matches(".0").parse::<u8>().ok());
                    let id = small.take(self.keys as usize).choose(self.rng);
                    id.map(|id| self.spelt(id.into(), column))
                }
                None => Some(self.value(name, column)),
            };
            if column.not_null && value.is_none() {
                return None;
            }
            row.push(value);
        }
        Some(row)
    }

    fn spelt(&mut self, number: u32, column: &Column) -> String {
        let has_scale = column.ty == "numeric" && self.rng.random_bool(0.3);
        format!("{number}{}", if has_scale { ".0" } else { "" })
    }

    fn value(&mut self, name: &str, column: &Column) -> String {
        let is_rare = self.rng.random_bool(self.rare);
        let [common, rare]: Domain = match name {
            "id" | "k" | "j" if !is_rare => {
                let number =
                    self.rng.random_range(0..=self.keys + if name == "id" { 2 } else { 0 });
                return self.spelt(number, column);
            }
            "id" | "k" | "j" | "i" => [&["0", "1", "1", "2", "3", "-1"], extremes(column.ty)],
            "n" => [&["0", "1", "1.0", "1.00", "2", "2.5", "-0.33"], extremes(column.ty)],
            "f" => [&["0", "1", "2", "0.1", "0.2", "-0"], extremes(column.ty)],
            "s" => [&["a", "a", "A", "a ", "b", "ab", "1", "2"], &["", " ", "B", "%", "é", "01"]],
            "b" => [&["true", "false"]; 2],
            "d" => DATES,
            "ts" | "tz" => TIMES,
            _ => {
                [&[r#"{"a": 1}"#, r#"{"a": 1.0}"#, r#"{"a": 2}"#, "{}"], &["null", r#"{"a": "x"}"#]]
            }
        };
        let value = if is_rare { rare } else { common }.choose(self.rng).unwrap();
        match name == "tz" && !value.ends_with("infinity") {
            true => format!("{value} UTC"),
            false => value.to_string(),
        }
    }
}

fn extremes(ty: &str) -> &'static [&'static str] {
    match ty {
        "int2" => &["32767", "-32768"],
        "int4" => &["2147483647", "-2147483648"],
        "int8" => {
            &["9223372036854775807", "-9223372036854775808", "9007199254740992", "9007199254740993"]
        }
        "numeric(6,2)" => &["NaN", "9999.99", "1.5"],
        "numeric" | "amount" => {
            &["NaN", "Infinity", "-Infinity", "1e310", "1.00000000000000000001"]
        }
        "float4" => &["NaN", "Infinity", "-Infinity", "3e38"],
        _ => &["NaN", "Infinity", "-Infinity", "1e308", "9007199254740992"],
    }
}

fn are_equal(ty: &str, one: &str, two: &str) -> bool {
    match ty {
        "char(3)" | "bpchar" => one.trim_end() == two.trim_end(),
        "text COLLATE anycase" => one.eq_ignore_ascii_case(two),
        _ => one.trim_end_matches(".0") == two.trim_end_matches(".0"),
    }
}
