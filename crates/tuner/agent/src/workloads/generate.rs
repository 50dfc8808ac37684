//! Draws statements from a schema.
//!
//! A statement grows from one real row: each join follows a key to a row that matches, and the
//! filters are ones that those rows pass. So its joins are connected, and its result is never empty.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::secrets::{holds_a_secret, looks_secret};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::catalog::{TableSchema, TypeFamily};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::filters::{filter, literal};
use super::keys::{Link, find_table, links};
use super::reader::{Reader, Values};

/// A first row is one of this many at the start of its table.
const FIRST_ROWS: usize = 1_000_000;
const SAMPLE_ROWS: usize = 1000;
const MATCHING_ROWS: usize = 50;
const FILTER_CHANCE: f64 = 0.65;
const MAX_FILTERS: usize = 4;
const MAX_MISSES_IN_A_ROW: usize = 100;

pub struct GenerateOptions {
    pub count: usize,
    pub joins: RangeInclusive<usize>,
    /// Empty means all.
    pub tables: Vec<String>,
    /// Further keys, as `a.x=b.y`.
    pub keys: Vec<String>,
    /// A statement whose default plan takes another time is left out.
    pub time: RangeInclusive<Duration>,
    pub seed: u64,
}

pub struct Generated {
    pub statements: Vec<String>,
    /// Why there are fewer than were asked for.
    pub shortfall: Option<Problem>,
}

pub enum GenerateError {
    BadOptions(Problem),
    Backend(BackendError),
}

/// `progress` is told how many statements there are.
pub fn generate(
    backend: &mut dyn Backend,
    options: &GenerateOptions,
    progress: &mut dyn FnMut(usize),
) -> Result<Generated, GenerateError> {
    let tables = backend.tables().map_err(GenerateError::Backend)?;
    let (tables, links) = schema(tables, options).map_err(GenerateError::BadOptions)?;
    let mut generator = Generator {
        reader: Reader { backend, timeout: *options.time.end(), last_problem: None },
        tables: &tables,
        links: &links,
        samples: HashMap::new(),
        rng: StdRng::seed_from_u64(options.seed),
    };
    let (mut statements, mut seen, mut misses) = (Vec::new(), HashSet::new(), 0);
    while statements.len() < options.count && misses < MAX_MISSES_IN_A_ROW {
        misses += 1;
        if let Some(sql) =
            generator.statement(options, &mut seen).map_err(GenerateError::Backend)?
        {
            statements.push(sql);
            misses = 0;
            progress(statements.len());
        }
    }
    let shortfall = (statements.len() < options.count).then(|| {
        let cause = format!("only {} of {} statements were found", statements.len(), options.count);
        match generator.reader.last_problem {
            Some(last) => last.at(cause),
            None => Problem::new(cause, "lower --min-joins or --min-time, or add keys with --key"),
        }
    });
    Ok(Generated { statements, shortfall })
}

fn schema(
    mut tables: Vec<TableSchema>,
    options: &GenerateOptions,
) -> Result<(Vec<TableSchema>, Vec<Link>), Problem> {
    if options.joins.is_empty() || options.time.is_empty() {
        let next = "keep --min-joins to --max-joins, and --min-time to --timeout";
        return Err(Problem::new("a least value is above its greatest", next));
    }
    if tables.is_empty() {
        return Err(Problem::new("the database has no table that can be read", "check --db"));
    }
    if !options.tables.is_empty() {
        let named: Vec<usize> =
            options.tables.iter().map(|it| find_table(&tables, it)).try_collect()?;
        tables = named.into_iter().unique().map(|at| tables[at].clone()).collect();
    }
    let links = links(&tables, &options.keys)?;
    if links.is_empty() {
        let cause = "no foreign key joins two of the tables, and no column's name suggests one";
        return Err(Problem::new(cause, "name some with --key TABLE.COLUMN=TABLE.COLUMN"));
    }
    Ok((tables, links))
}

struct Generator<'a> {
    reader: Reader<'a>,
    tables: &'a [TableSchema],
    links: &'a [Link],
    samples: HashMap<usize, TableSample>,
    rng: StdRng,
}

#[derive(Default)]
struct TableSample {
    /// Up to [`FIRST_ROWS`].
    rows: usize,
    sample: Vec<Values>,
}

/// A table of the statement, with one of its rows that is in the result.
struct Joined {
    table: usize,
    alias: String,
    row: Values,
    on: String,
}

impl Generator<'_> {
    fn statement(
        &mut self,
        options: &GenerateOptions,
        seen: &mut HashSet<String>,
    ) -> Result<Option<String>, BackendError> {
        let wanted = self.rng.random_range(options.joins.clone());
        let Some(first) = self.first()? else { return Ok(None) };
        let (mut joined, mut followed) = (vec![first], HashSet::new());
        while joined.len() <= wanted {
            let place = |table| joined.iter().position(|it: &Joined| it.table == table);
            let open = self
                .links
                .iter()
                .filter(|it| !followed.contains(it) && place(it.tables[1]).is_none());
            let open = open.filter_map(|link| Some((place(link.tables[0])?, link))).collect_vec();
            let weight = |(_, link): &(usize, &Link)| weight(&self.tables[link.tables[1]]);
            let Ok(&(from, link)) = open.choose_weighted(&mut self.rng, weight) else { break };
            followed.insert(link);
            let next = self.follow(&joined, from, link)?;
            joined.extend(next);
        }
        if joined.len() <= *options.joins.start() {
            return Ok(None);
        }
        let Some(sql) = self.write(&joined)?.filter(|sql| seen.insert(sql.clone())) else {
            return Ok(None);
        };
        Ok(self.reader.time(&sql)?.filter(|time| time >= options.time.start()).map(|_| sql))
    }

    fn first(&mut self) -> Result<Option<Joined>, BackendError> {
        let linked = self.links.iter().map(|link| link.tables[0]).unique().collect_vec();
        let Ok(&table) = linked.choose_weighted(&mut self.rng, |&it| weight(&self.tables[it]))
        else {
            return Ok(None);
        };
        let rows = self.sample_table(table)?.rows;
        let offset = self.rng.random_range(0..rows.max(1));
        let row = self.read(table, &format!("LIMIT 1 OFFSET {offset}"))?.pop();
        Ok(row.map(|row| Joined { table, alias: self.alias(table, &[]), row, on: String::new() }))
    }

    /// `None` if no row matches.
    fn follow(
        &mut self,
        joined: &[Joined],
        from: usize,
        link: &Link,
    ) -> Result<Option<Joined>, BackendError> {
        let (from, table) = (&joined[from], link.tables[1]);
        let [old, new] = link.tables.map(|at| &self.tables[at].columns);
        let alias = self.alias(table, joined);
        let (mut matching, mut on) = (Vec::new(), Vec::new());
        for &[here, there] in &link.columns {
            let (key, Some(Some(value))) = (&new[there], from.row.get(here)) else {
                return Ok(None);
            };
            matching.push(format!("{} = {}", key.sql_name, literal(key, value)));
            on.push(format!("{alias}.{} = {}.{}", key.sql_name, from.alias, old[here].sql_name));
        }
        let rows =
            self.read(table, &format!("WHERE {} LIMIT {MATCHING_ROWS}", matching.join(" AND ")))?;
        let row = rows.choose(&mut self.rng).cloned();
        Ok(row.map(|row| Joined { table, alias, row, on: on.join(" AND ") }))
    }

    /// `None` if it would have no filter.
    fn write(&mut self, joined: &[Joined]) -> Result<Option<String>, BackendError> {
        let (mut from, mut conditions, mut ordered) = (String::new(), Vec::new(), Vec::new());
        for it @ Joined { table, alias, on, .. } in joined {
            let TableSchema { sql_name, columns, .. } = &self.tables[*table];
            from += &match on.as_str() {
                "" => format!("FROM {sql_name} {alias}"),
                _ => format!("\nJOIN {sql_name} {alias} ON {on}"),
            };
            let has_order = [TypeFamily::Number, TypeFamily::Time];
            let columns = columns.iter().filter(|column| has_order.contains(&column.family));
            ordered.extend(columns.map(|column| format!("max({alias}.{})", column.sql_name)));
            if self.rng.random_bool(FILTER_CHANCE) {
                conditions.extend(self.conditions(it)?);
            }
        }
        let chosen = ordered.choose(&mut self.rng).filter(|_| self.rng.random());
        let result = chosen.map_or("count(*)", String::as_str);
        let sql = format!("SELECT {result} {from}\nWHERE {}", conditions.join(" AND "));
        Ok((!conditions.is_empty()).then_some(sql))
    }

    fn conditions(&mut self, joined: &Joined) -> Result<Vec<String>, BackendError> {
        self.sample_table(joined.table)?;
        let sample = &self.samples[&joined.table].sample;
        let is_secret = looks_secret(&self.tables[joined.table].name);
        let mut found = Vec::new();
        for (at, (column, value)) in
            self.tables[joined.table].columns.iter().zip(&joined.row).enumerate()
        {
            let Some(value) = value else { continue };
            if is_secret || looks_secret(&column.name) || holds_a_secret(value) {
                continue;
            }
            let seen = sample.iter().filter_map(|row| row.get(at)?.as_deref()).collect_vec();
            let test = filter(column, value, &seen, &mut self.rng);
            found.extend(
                test.map(|test| (at, format!("{}.{} {test}", joined.alias, column.sql_name))),
            );
        }
        found.shuffle(&mut self.rng);
        // Filters on keys come last: applications seldom choose rows by them.
        found.sort_by_key(|(at, _)| self.is_key(joined.table, *at));
        let plain = found.iter().filter(|(at, _)| !self.is_key(joined.table, *at)).count();
        found.truncate(self.rng.random_range(1..=MAX_FILTERS).min(plain.max(1)));
        Ok(found.into_iter().sorted().map(|(_, condition)| condition).collect())
    }

    fn sample_table(&mut self, table: usize) -> Result<&TableSample, BackendError> {
        if !self.samples.contains_key(&table) {
            let name = &self.tables[table].sql_name;
            let count = format!("SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {FIRST_ROWS}) s");
            let count = self.reader.rows(&count)?.into_iter().flatten().flatten().flatten().next();
            let sample = self.read(table, &format!("LIMIT {SAMPLE_ROWS}"))?;
            let rows = count.and_then(|count| count.parse().ok()).unwrap_or(sample.len());
            self.samples.insert(table, TableSample { rows, sample });
        }
        Ok(&self.samples[&table])
    }

    /// A column that is of no use comes back as NULL, since it may be large.
    fn read(&mut self, table: usize, clauses: &str) -> Result<Vec<Values>, BackendError> {
        let TableSchema { sql_name, columns, .. } = &self.tables[table];
        let columns = columns.iter().enumerate().map(|(at, column)| {
            let is_useful = column.family != TypeFamily::Other || self.is_key(table, at);
            if is_useful { &column.sql_name } else { "NULL" }
        });
        let sql = format!("SELECT {} FROM {sql_name} {clauses}", columns.format(", "));
        Ok(self.reader.rows(&sql)?.unwrap_or_default())
    }

    fn is_key(&self, table: usize, column: usize) -> bool {
        let own = self.links.iter().filter(|link| link.tables[0] == table);
        own.flat_map(|link| &link.columns).any(|pair| pair[0] == column)
    }

    /// A letter, or a letter and a number, is never a keyword.
    fn alias(&self, table: usize, joined: &[Joined]) -> String {
        let letter = self.tables[table].name.chars().find(char::is_ascii_alphabetic).unwrap_or('t');
        let letter = letter.to_ascii_lowercase();
        match joined.iter().filter(|it| it.alias.starts_with(letter)).count() {
            0 => letter.to_string(),
            earlier => format!("{letter}{}", earlier + 1),
        }
    }
}

/// Plans differ more on large tables, so those are drawn more often.
fn weight(table: &TableSchema) -> f64 {
    (table.rows.max(0.0) + 2.0).ln()
}
