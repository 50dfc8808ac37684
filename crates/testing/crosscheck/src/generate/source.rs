//! What follows FROM: tables, subqueries and joins.

use itertools::Itertools;
use rand::Rng;
use rand::seq::IndexedRandom;

use super::draw::{Column, Draw, Scope};

/// A table of this size always fits.
const FEW_ROWS: usize = 9;
const MAX_COLUMNS: usize = 5;

#[derive(Clone)]
pub struct Source<'g> {
    pub sql: String,
    pub columns: Vec<Column<'g>>,
    /// An estimate from above, which keeps joins small.
    pub rows: usize,
}

impl Source<'_> {
    fn has(&self, sort: &str) -> bool {
        self.columns.iter().any(|it| it.sort == sort)
    }
}

impl<'g> Draw<'g> {
    /// Prefers tables that have the wanted sorts.
    pub fn source(&mut self, wanted: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        if scope.levels > 0 && self.chance(8) {
            return self.using(wanted[0], scope);
        }
        let mut source = self.item(wanted, scope);
        for percent in [35, 25] {
            if source.rows > scope.room || !self.chance(percent) {
                break;
            }
            source = self.join(source, scope);
        }
        source
    }

    fn item(&mut self, wanted: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        let ctes = scope.ctes.iter().filter(|it| it.rows <= scope.room.max(FEW_ROWS)).collect_vec();
        let source = match ctes.choose(&mut self.rng) {
            Some(&cte) if self.chance(75) => cte.clone(),
            _ if scope.levels > 0 && self.chance(25) => self.derived(wanted[0], &scope.nested()),
            _ => self.table(wanted, scope),
        };
        self.aliased(source)
    }

    fn derived(&mut self, wanted: &'g str, scope: &Scope<'g>) -> Source<'g> {
        let sorts = self.sorts_from(wanted);
        let query = self.query(&sorts, scope);
        Source { sql: format!("({})", query.sql), ..query }
    }

    fn aliased(&mut self, mut source: Source<'g>) -> Source<'g> {
        let alias = self.name("r");
        source.sql = format!("{} {alias}", source.sql);
        source.columns.iter_mut().for_each(|it| it.sql = format!("{alias}.{}", it.sql));
        source
    }

    fn table(&mut self, wanted: &[&'g str], scope: &Scope<'g>) -> Source<'g> {
        loop {
            let table = self.any_table();
            let missing = wanted.iter().filter(|sort| !table.has(sort)).count();
            if table.rows <= scope.room.max(FEW_ROWS) && (0..missing).all(|_| self.chance(2)) {
                return Source { sql: self.fill(&table.sql, &Scope::default(), 0), ..table };
            }
        }
    }

    /// A form of `[table]`, with its holes still open, and some of its columns.
    fn any_table(&mut self) -> Source<'g> {
        let (rows, columns, form) =
            self.form("table").splitn(3, ": ").collect_tuple().expect("three parts");
        let columns = columns.split(", ").map(|it| it.split_once(' ').expect("a name and a sort"));
        let columns =
            columns.map(|(name, sort)| Column { sql: name.to_owned(), sort }).collect_vec();
        let columns = columns.choose_multiple(&mut self.rng, MAX_COLUMNS).cloned().collect();
        Source { sql: form.to_owned(), columns, rows: rows.parse().expect("a number of rows") }
    }

    /// That sort and up to two more, which some table can mostly supply together.
    pub fn sorts_from(&mut self, first: &'g str) -> Vec<&'g str> {
        let table =
            std::iter::repeat_with(|| self.any_table()).find(|it| it.has(first)).expect("endless");
        let count = self.rng.random_range(0..=2);
        let mut sorts = vec![first];
        for column in table.columns.iter().take(count) {
            sorts.push(if self.chance(80) { column.sort } else { self.form("sort") });
        }
        sorts
    }

    fn join(&mut self, left: Source<'g>, scope: &Scope<'g>) -> Source<'g> {
        let beside = scope.over(&left);
        let key = self.sort(&beside);
        let (kind, right) = if scope.levels > 0 && self.chance(20) {
            let right = self.derived(key, &beside.nested());
            (self.form("lateral_join"), self.aliased(right))
        } else {
            (self.form("join"), self.item(&[key], &Scope { room: beside.room, ..scope.clone() }))
        };
        let both = [&left.columns[..], &right.columns].concat();
        let mut condition = self.link(&left.columns, &right.columns).unwrap_or("true".into());
        if self.chance(35) {
            let second = self.link(&left.columns, &right.columns).filter(|_| self.chance(40));
            let second = second.unwrap_or_else(|| self.rule("bool", &Scope::only(both.clone())));
            condition = format!("{condition} {} {second}", self.form("connective"));
        }
        let sql = format!(
            "{} {}",
            left.sql,
            kind.replace("CONDITION", &condition).replacen("SOURCE", &right.sql, 1)
        );
        if kind.starts_with("SEMI") || kind.starts_with("ANTI") {
            return Source { sql, ..left };
        }
        Source { sql, columns: both, rows: left.rows * right.rows }
    }

    /// A chain of joins on one shared name, whose bare form is the merged key.
    fn using(&mut self, key: &'g str, scope: &Scope<'g>) -> Source<'g> {
        let shared = self.name("k");
        let mut chain = Source {
            sql: String::new(),
            columns: vec![Column { sql: shared.clone(), sort: key }],
            rows: 1,
        };
        for _ in 0..self.rng.random_range(2..=3) {
            let sorts = [key, self.form("sort")];
            let mut part = self
                .query(&sorts, &Scope { room: scope.room.isqrt() / chain.rows, ..scope.nested() });
            part.sql = format!("({})", part.sql);
            part.columns[0].sql.clone_from(&shared);
            let part = self.aliased(part);
            let sql = format!("{}({shared})", part.sql);
            chain.sql = match chain.sql.as_str() {
                "" => sql,
                left => format!("{left} {} {sql} USING ({shared})", self.form("using_join")),
            };
            chain.columns.extend(part.columns);
            chain.rows *= part.rows;
        }
        chain
    }
}
