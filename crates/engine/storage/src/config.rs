//! `planwright.toml`: which columns of which tables hold addresses and integers, and which tables are in S3.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::{Problem, line_at};
use planwright_base::typos;
use planwright_types::{Error, Packing, Result};
use serde::Deserialize;

use crate::format::require_known;
use crate::invalid;
use crate::listing::Root;
use crate::s3::Location;

pub const FILE: &str = "planwright.toml";
const FORMAT: u64 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "format")]
    _format: Option<u64>,
    tables: BTreeMap<String, Declared>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Declared {
    location: Option<Location>,
    addresses: Vec<String>,
    integers: Vec<String>,
}

/// Read first, since a newer format may have keys that this one lacks.
#[derive(Deserialize)]
struct Header {
    format: Option<u64>,
}

impl Config {
    pub fn read(root: &Root) -> Result<Config> {
        let path = root.0.join(FILE);
        if path.symlink_metadata().is_err() {
            return Ok(Config::default());
        }
        let text = root.read_text(path, FILE)?;
        let mistake = |error: toml::de::Error| {
            let (start, message) = (error.span().map_or(0, |span| span.start), error.message());
            let next = "write [tables.NAME], then addresses = [\"column\"], integers = [\"column\"] or \
                 location = \"s3://bucket/prefix\"";
            let problem = typos::in_toml(&text, start, message)
                .unwrap_or_else(|| Problem::new(message.trim(), next));
            invalid(problem).at(format_args!("{FILE}, line {}", line_at(&text, start)))
        };
        let Header { format } = toml::from_str(&text).map_err(mistake)?;
        require_known(FILE, format.unwrap_or(1), FORMAT)?;
        let config: Config = toml::from_str(&text).map_err(mistake)?;
        for table in config.tables.keys() {
            let names =
                config.packings(table).into_iter().map(|(name, _)| name.to_ascii_lowercase());
            if let Some(column) = names.duplicates().next() {
                let cause = format!("{FILE} names the column {column} of {table} twice");
                return Err(Error::invalid(cause, "keep one of them"));
            }
        }
        if let Some(table) =
            config.located().map(|it| it.0.to_ascii_lowercase()).duplicates().next()
        {
            let cause = format!("{FILE} gives the table {table} two locations");
            return Err(Error::invalid(cause, "keep one of them"));
        }
        Ok(config)
    }

    /// The tables in S3.
    pub fn located(&self) -> impl Iterator<Item = (&str, &Location)> {
        self.tables
            .iter()
            .filter_map(|(name, table)| Some((name.as_str(), table.location.as_ref()?)))
    }

    pub fn location(&self, table: &str) -> Option<(&str, &Location)> {
        self.located().find(|(name, _)| name.eq_ignore_ascii_case(table))
    }

    pub fn packings(&self, table: &str) -> Vec<(&str, Packing)> {
        let mut packings = Vec::new();
        for (_, columns) in self.tables.iter().filter(|(name, _)| name.eq_ignore_ascii_case(table))
        {
            packings.extend(columns.addresses.iter().map(|name| (name.as_str(), Packing::Address)));
            packings.extend(columns.integers.iter().map(|name| (name.as_str(), Packing::Integer)));
        }
        packings
    }
}
