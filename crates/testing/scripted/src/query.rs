//! What a test declares: tables, their natural join, and what some of its plans do.

use itertools::Itertools;
use planwright_model::statement::{Sample, Statement};
use planwright_model::traffic::Traffic;

/// As the value of a key.
pub const NULL: usize = usize::MAX;

/// Each column is a function of the row's number.
#[derive(Clone)]
pub struct Table {
    pub(crate) name: &'static str,
    pub(crate) rows: usize,
    pub(crate) keys: Vec<Key>,
    pub(crate) filter: Option<fn(usize, usize) -> bool>,
    pub(crate) has_filter_index: bool,
    pub(crate) estimate: Option<f64>,
}

#[derive(Clone)]
pub(crate) struct Key {
    pub name: &'static str,
    pub value: fn(usize) -> usize,
    pub is_indexed: bool,
}

impl Table {
    pub fn new(name: &'static str, rows: usize) -> Table {
        Table { name, rows, keys: vec![], filter: None, has_filter_index: false, estimate: None }
    }

    /// Tables are joined on the keys that have the same name.
    pub fn key(mut self, name: &'static str, value: fn(usize) -> usize) -> Table {
        self.keys.push(Key { name, value, is_indexed: false });
        self
    }

    /// The index has the key's name.
    pub fn indexed_key(mut self, name: &'static str, value: fn(usize) -> usize) -> Table {
        self.keys.push(Key { name, value, is_indexed: true });
        self
    }

    /// `keeps` gets the row's number and `$1`.
    pub fn filter(self, keeps: fn(usize, usize) -> bool) -> Table {
        Table { filter: Some(keeps), ..self }
    }

    /// The index is named `filter`.
    pub fn indexed_filter(self, keeps: fn(usize, usize) -> bool) -> Table {
        Table { has_filter_index: true, ..self.filter(keeps) }
    }

    /// The rows that the planner expects the filter to keep. Without this, it is right.
    pub fn estimated(self, rows: f64) -> Table {
        Table { estimate: Some(rows), ..self }
    }

    pub(crate) fn kept(&self, parameter: usize) -> impl Iterator<Item = usize> {
        (0..self.rows).filter(move |&row| self.filter.is_none_or(|keeps| keeps(row, parameter)))
    }

    pub(crate) fn key_named(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.name == name)
    }
}

/// What a plan does, in place of what its rows imply.
#[derive(Clone, Copy)]
pub enum Effect {
    TakesMs(f64),
    /// Rows of one column, which holds floats if the first has a decimal point.
    Returns(&'static [&'static str]),
    Fails,
}

#[derive(Clone)]
struct Rule {
    plan: &'static str,
    parameter: Option<usize>,
    effect: Effect,
}

/// Counts the rows of its tables' natural join.
#[derive(Clone)]
pub struct Query {
    pub(crate) name: &'static str,
    pub(crate) tables: Vec<Table>,
    samples: Vec<usize>,
    pub(crate) probes: Vec<usize>,
    calls: Option<u64>,
    pub(crate) slowdown: f64,
    pub(crate) planning_ms: f64,
    rules: Vec<Rule>,
}

impl Query {
    pub fn new(name: &'static str, tables: impl IntoIterator<Item = Table>) -> Query {
        let (samples, probes, calls, rules) = Default::default();
        let tables = tables.into_iter().collect();
        Query { name, tables, samples, probes, calls, slowdown: 1.0, planning_ms: 0.1, rules }
    }

    /// Gives it the parameter `$1`, with these samples, and these values for the backend's probes.
    pub fn parameter(self, samples: &[usize], probes: &[usize]) -> Query {
        Query { samples: samples.to_vec(), probes: probes.to_vec(), ..self }
    }

    pub fn calls(self, calls: u64) -> Query {
        Query { calls: Some(calls), ..self }
    }

    /// Multiplies the time of all work on rows, so that small tables can make a slow statement.
    pub fn slowdown(self, slowdown: f64) -> Query {
        Query { slowdown, ..self }
    }

    pub fn planning_ms(self, planning_ms: f64) -> Query {
        Query { planning_ms, ..self }
    }

    /// For each plan whose text in a trace contains `plan`. A later rule overrides an earlier one.
    pub fn when(mut self, plan: &'static str, effect: Effect) -> Query {
        self.rules.push(Rule { plan, parameter: None, effect });
        self
    }

    /// As [`Query::when`], for one value of `$1`.
    pub fn when_given(mut self, parameter: usize, plan: &'static str, effect: Effect) -> Query {
        self.rules.push(Rule { plan, parameter: Some(parameter), effect });
        self
    }

    /// The one that overrides the others comes first.
    pub(crate) fn effects(&self, plan: &str, parameter: usize) -> Vec<Effect> {
        let applies = |rule: &&Rule| {
            plan.contains(rule.plan) && rule.parameter.is_none_or(|it| it == parameter)
        };
        self.rules.iter().rev().filter(applies).map(|rule| rule.effect).collect()
    }

    pub fn statement(&self) -> Statement {
        let from = self.tables.iter().map(|table| table.name).join(" NATURAL JOIN ");
        let (filter, samples) = match self.samples.is_empty() {
            true => ("", vec![Sample::new()]),
            false => (
                " WHERE keeps($1)",
                self.samples.iter().map(|it| vec![Some(it.to_string())]).collect(),
            ),
        };
        Statement {
            name: self.name.to_owned(),
            file: format!("{}.sql", self.name),
            line: 1,
            sql: format!("SELECT count(*) AS {} FROM {from}{filter}", self.name),
            samples,
            traffic: Traffic { calls: self.calls, ..Traffic::default() },
            defect: None,
        }
    }
}

/// `$1`, or 0 if there is none.
pub(crate) fn parameter(sample: &Sample) -> usize {
    sample.iter().flatten().next().map_or(0, |it| it.parse().expect("a parameter is a number"))
}
