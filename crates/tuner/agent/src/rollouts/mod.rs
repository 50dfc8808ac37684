//! The environment for reinforcement: a trainer's requests, each answered as a whole.
//!
//! All the work of a request is handed out before any is waited for, so databases work side by side.

mod advantage;
mod calibration;
mod group;
mod lines;
mod pool;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;
use planwright_base::cut_to;
use planwright_base::problem::Problem;
use planwright_model::statement::Statement;
use planwright_proof::Options;
use serde::Deserialize;
use serde_json::{Value, json};

use self::group::Group;
pub use self::lines::send_lines;
pub use self::pool::Connect;
use self::pool::{Pending, Pool};
use crate::RolloutLimits;
use crate::problems::{find_statement, problem_of};

/// Each holds a connection.
const MAX_GROUPS: usize = 64;
const ROLLOUTS: RangeInclusive<usize> = 1..=256;
const REPEATS: RangeInclusive<usize> = 1..=1000;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
enum Request {
    List {},
    Start { names: Vec<String>, rollouts: usize },
    Step { steps: Vec<Step> },
    Score { groups: Vec<u64> },
    Calibrate { names: Vec<String>, repeats: usize },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    rollout: u64,
    message: Value,
    #[serde(default)]
    cut_off: bool,
}

pub struct Environment {
    statements: Vec<Statement>,
    /// Their names, in the pool's order.
    databases: Vec<String>,
    pool: Pool,
    limits: RolloutLimits,
    pairs: usize,
    groups: BTreeMap<u64, Group>,
    groups_started: u64,
    rollouts_started: u64,
}

impl Environment {
    /// `pairs` of fresh runs stand behind each speed-up.
    pub fn new(
        statements: Vec<Statement>,
        databases: Vec<(String, Connect)>,
        options: Options,
        limits: RolloutLimits,
        pairs: usize,
    ) -> Result<Environment, Problem> {
        if let Some(name) = statements.iter().map(|it| &it.name).duplicates().next() {
            let cause = format!("two statements are named {name}");
            return Err(Problem::new(cause, "rename one, or give it a '-- name:' line"));
        }
        let (databases, connects): (Vec<String>, _) = databases.into_iter().unzip();
        if let Some(name) = databases.iter().duplicates().next() {
            let cause = format!("{name} is given twice, so its timed runs would overlap");
            return Err(Problem::new(cause, "give each --db once"));
        }
        if databases.is_empty() {
            return Err(Problem::new("there is no database", "give one with --db"));
        }
        // Each rollout has limits of its own, so what they share must not run out.
        let pool = Pool::new(connects, Options { budget: usize::MAX, ..options });
        let (groups, groups_started, rollouts_started) = Default::default();
        Ok(Environment {
            statements,
            databases,
            pool,
            limits,
            pairs,
            groups,
            groups_started,
            rollouts_started,
        })
    }

    pub fn answer(&mut self, line: &[u8]) -> Value {
        let request = serde_json::from_slice(line).map_err(|error| {
            let cause = format!("the request is unreadable: {}", cut_to(&error.to_string(), 300));
            Problem::new(cause, r#"send one JSON object a line, such as {"op": "list"}"#)
        });
        let reply = request.and_then(|request| match request {
            Request::List {} => Ok(self.list()),
            Request::Start { names, rollouts } => self.start(&names, rollouts),
            Request::Step { steps } => Ok(self.step(steps)),
            Request::Score { groups } => Ok(self.score(&groups)),
            Request::Calibrate { names, repeats } => self.calibrate(&names, repeats),
        });
        labelled(json!({}), reply)
    }

    fn list(&self) -> Value {
        let statements = self.statements.iter().map(|it| json!({"name": it.name, "sql": it.sql}));
        json!({"statements": statements.collect_vec()})
    }

    fn start(&mut self, names: &[String], rollouts: usize) -> Result<Value, Problem> {
        within("rollouts", rollouts, ROLLOUTS)?;
        if self.groups.len() + names.len() > MAX_GROUPS {
            let cause = format!("over {MAX_GROUPS} groups would be open");
            return Err(Problem::new(cause, "score some first, or start fewer"));
        }
        let opening = names.iter().map(|name| {
            let statement = find_statement(&self.statements, name)?;
            let (handle, opened) = self.pool.open(self.pool.least_busy(), statement);
            let first = self.rollouts_started + 1;
            self.rollouts_started += rollouts as u64;
            let group = Group::new(name.clone(), handle, first..first + rollouts as u64);
            Ok((opened, group.begin(self.limits), group))
        });
        let opening: Vec<Result<_, Problem>> = opening.collect();
        let groups = names.iter().zip(opening).map(|(name, opening)| {
            let reply = opening.and_then(|(opened, begun, group)| {
                let begun = wait_for(opened).and_then(|()| wait_for(begun));
                self.admit(group, begun)
            });
            labelled(json!({"name": name}), reply)
        });
        Ok(json!({"groups": groups.collect_vec()}))
    }

    fn admit(&mut self, group: Group, begun: Result<Value, Problem>) -> Result<Value, Problem> {
        if begun.is_err() {
            self.pool.close(group.handle);
            return begun;
        }
        self.groups_started += 1;
        let database = &self.databases[group.handle.database];
        self.groups.insert(self.groups_started, group);
        Ok(labelled(json!({"group": self.groups_started, "database": database}), begun))
    }

    fn step(&self, steps: Vec<Step>) -> Value {
        let pending = steps.into_iter().map(|Step { rollout, message, cut_off }| {
            let group = self.groups.values().find(|group| group.rollouts.contains(&rollout));
            let group = group.ok_or_else(|| not_open("rollout", rollout));
            (rollout, group.map(|group| group.step(rollout, message, cut_off)))
        });
        let steps = (pending.collect_vec().into_iter())
            .map(|(rollout, step)| labelled(json!({"rollout": rollout}), step.and_then(wait_for)));
        json!({"steps": steps.collect_vec()})
    }

    fn score(&mut self, groups: &[u64]) -> Value {
        let pending = groups.iter().map(|&number| match self.groups.remove(&number) {
            Some(group) => {
                let scores = group.score(self.pairs);
                self.pool.close(group.handle);
                (json!({"group": number, "name": group.name}), Ok(scores))
            }
            None => (json!({"group": number}), Err(not_open("group", number))),
        });
        let groups = (pending.collect_vec().into_iter())
            .map(|(label, scores)| labelled(label, scores.and_then(wait_for)));
        json!({"groups": groups.collect_vec()})
    }

    fn calibrate(&mut self, names: &[String], repeats: usize) -> Result<Value, Problem> {
        within("repeats", repeats, REPEATS)?;
        within("the number of names", names.len(), 1..=self.statements.len())?;
        let statements: Vec<_> =
            names.iter().map(|name| find_statement(&self.statements, name)).try_collect()?;
        let mut errors = vec![0; self.databases.len()];
        for statement in statements {
            let found = calibration::noop_errors(&mut self.pool, statement, repeats, self.pairs);
            let found = found.map_err(|error| problem_of(error).at(&statement.name))?;
            errors.iter_mut().zip(found).for_each(|(sum, found)| *sum += found);
        }
        let measurements = names.len() * repeats;
        let databases = self.databases.iter().zip(errors).map(|(database, errors)| {
            let rate = errors as f64 / measurements as f64;
            json!({"database": database, "measurements": measurements, "noop_error_rate": rate})
        });
        Ok(json!({"databases": databases.collect_vec()}))
    }
}

fn wait_for<T>(pending: Pending<T>) -> Result<T, Problem> {
    pending.wait().map_err(problem_of)
}

/// The fields of `label`, with those of the reply or else its error.
fn labelled(mut label: Value, reply: Result<Value, Problem>) -> Value {
    let reply = reply.unwrap_or_else(|problem| json!({"error": problem}));
    if let (Value::Object(fields), Value::Object(more)) = (&mut label, reply) {
        fields.extend(more);
    }
    label
}

fn not_open(what: &str, number: u64) -> Problem {
    Problem::new(
        format!("{what} {number} is not open"),
        "give one that start gave, before its score",
    )
}

fn within(what: &str, count: usize, range: RangeInclusive<usize>) -> Result<(), Problem> {
    let next = format!("give {} to {}", range.start(), range.end());
    if range.contains(&count) {
        Ok(())
    } else {
        Err(Problem::new(format!("{what} is {count}"), next))
    }
}
