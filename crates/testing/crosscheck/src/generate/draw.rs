//! Fills the holes of a form, from the columns that are in scope.

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::grammar::Grammar;
use super::source::Source;
use crate::Expected;

const MAX_EXPRESSION_DEPTH: u32 = 2;
const MAX_QUERY_DEPTH: u32 = 3;
/// The rule that marks a statement as one that may fail.
const FALLIBLE: &str = "fallible_statement";
const MAX_ROWS: usize = 40_000;

#[derive(Clone)]
pub struct Column<'g> {
    pub sql: String,
    pub sort: &'g str,
}

#[derive(Clone, Default)]
pub struct Scope<'g> {
    pub local: Vec<Column<'g>>,
    pub outer: Vec<Column<'g>>,
    pub ctes: Vec<Source<'g>>,
    /// How many more levels of query may open.
    pub levels: u32,
    /// About how many rows a query here may work on.
    pub room: usize,
}

impl<'g> Scope<'g> {
    /// What a subquery sees.
    pub fn nested(&self) -> Scope<'g> {
        let outer = [&self.outer[..], &self.local].concat();
        Scope { local: Vec::new(), outer, levels: self.levels.saturating_sub(1), ..self.clone() }
    }

    /// What is evaluated for each row of the source sees.
    pub fn over(&self, source: &Source<'g>) -> Scope<'g> {
        Scope {
            local: source.columns.clone(),
            room: self.room / source.rows.max(1),
            ..self.clone()
        }
    }

    /// These columns alone, and no subqueries.
    pub fn only(local: Vec<Column<'g>>) -> Scope<'g> {
        Scope { local, ..Scope::default() }
    }
}

pub struct Draw<'g> {
    pub grammar: &'g Grammar,
    pub rng: StdRng,
    /// Of the statement that was drawn.
    pub expected: Expected,
    names: u32,
}

impl<'g> Draw<'g> {
    pub fn new(grammar: &'g Grammar, seed: u64) -> Draw<'g> {
        Draw { grammar, rng: StdRng::seed_from_u64(seed), expected: Expected::Answer, names: 0 }
    }

    pub fn statement(&mut self) -> String {
        let levels = self.rng.random_range(2..=MAX_QUERY_DEPTH + 1);
        self.rule("statement", &Scope { levels, room: MAX_ROWS, ..Scope::default() })
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.random_ratio(percent, 100)
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn form(&mut self, rule: &str) -> &'g str {
        self.grammar.forms(rule).choose(&mut self.rng).unwrap_or_else(|| panic!("no rule [{rule}]"))
    }

    /// Mostly the sort of a column at hand, so that expressions are seldom constant.
    pub fn sort(&mut self, scope: &Scope<'g>) -> &'g str {
        match scope.local.choose(&mut self.rng) {
            Some(column) if self.chance(85) => column.sort,
            _ => self.form("sort"),
        }
    }

    pub fn rule(&mut self, rule: &str, scope: &Scope<'g>) -> String {
        let depth = self.rng.random_range(1..=MAX_EXPRESSION_DEPTH);
        self.expand(rule, scope, depth)
    }

    pub fn fill(&mut self, form: &str, scope: &Scope<'g>, depth: u32) -> String {
        let form = form.replace('$', self.sort(scope));
        let (mut sql, mut rest) = (String::new(), form.as_str());
        while let Some((before, after)) = rest.split_once('{') {
            let (hole, after) = after.split_once('}').expect("a hole is closed");
            sql.extend([before, &self.expand(hole, scope, depth)]);
            rest = after;
        }
        sql + rest
    }

    fn expand(&mut self, hole: &str, scope: &Scope<'g>, depth: u32) -> String {
        if let Some(name) = hole.strip_prefix(['?', '!']) {
            let sorts = match self.grammar.forms("sort").iter().find(|it| *it == name) {
                Some(sort) => vec![sort.as_str()],
                None => {
                    let first = self.sort(scope);
                    self.sorts_from(first)
                }
            };
            let scope = scope.nested();
            return if hole.starts_with('!') {
                self.single_row(&sorts, &scope)
            } else {
                self.query(&sorts, &scope).sql
            };
        }
        if hole == FALLIBLE {
            self.expected = Expected::AnswerOrError;
        }
        if hole == "order" {
            let keys =
                scope.local.iter().map(|it| format!("{} {}", it.sql, self.form("direction")));
            return keys.collect_vec().join(", ");
        }
        let leaf = format!("{hole}.leaf");
        if self.grammar.forms(&leaf).is_empty() {
            let form = self.form(hole);
            return self.fill(form, scope, depth);
        }
        let column = self.column(hole, scope);
        if depth == 0 || self.chance(if column.is_some() { 50 } else { 10 }) {
            return column
                .filter(|_| self.chance(85))
                .unwrap_or_else(|| self.expand(&leaf, scope, 0));
        }
        let is_general = self.grammar.forms("sort").iter().any(|it| it == hole) && self.chance(25);
        let form = loop {
            let form = if is_general {
                self.form("general").replace('$', hole)
            } else {
                self.form(hole).to_owned()
            };
            if scope.levels > 0 || !(form.contains("{?") || form.contains("{!")) {
                break form;
            }
        };
        self.fill(&form, scope, depth - 1)
    }

    fn column(&mut self, sort: &str, scope: &Scope<'g>) -> Option<String> {
        let outer = if self.chance(30) { &scope.outer[..] } else { &[] };
        let columns = scope.local.iter().chain(outer).filter(|it| it.sort == sort).collect_vec();
        columns.choose(&mut self.rng).map(|it| it.sql.clone())
    }

    /// Compares a column from each side, if two have the same sort.
    pub fn link(&mut self, left: &[Column<'g>], right: &[Column<'g>]) -> Option<String> {
        let pairs =
            left.iter().cartesian_product(right).filter(|(a, b)| a.sort == b.sort).collect_vec();
        let (a, b) = pairs.choose(&mut self.rng)?;
        Some(format!("{} {} {}", a.sql, self.form("link"), b.sql))
    }
}
