//! The statement that a start means.
//!
//! The lock has one plan for all statements with the same tokens, whatever their hints and samples.
//! So a client must not get to choose the default that it beats, or drop a sample that it harms.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::backend::Environment;
use planwright_model::statement::{Sample, Statement, statement_key};
use planwright_model::workload::{MAX_STATEMENT_BYTES, split};
use planwright_store::LockFile;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::problems::find_statement;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    sql: Option<String>,
    name: Option<String>,
}

/// What the user has said about statements.
pub(super) struct KnownStatements<'a> {
    pub workload: &'a [Statement],
    pub lock: &'a LockFile,
    pub environment: Environment,
}

impl KnownStatements<'_> {
    pub fn statement(&self, start: Start) -> Result<Statement, Problem> {
        let asked = match (start.sql, start.name) {
            (Some(sql), name) => only_statement(&sql, name)?,
            (None, Some(name)) => find_statement(self.workload, &name)?.clone(),
            (None, None) => return Err(Problem::new("no statement is given", "give sql or name")),
        };
        if asked.defect.is_some() {
            return Ok(asked);
        }
        let (text, key) = (statement_key(&asked.sql), asked.key());
        let is_duplicate = |it: &&Statement| {
            it.defect.is_none() && (statement_key(&it.sql) == text || it.key() == key)
        };
        let duplicates = self.workload.iter().filter(is_duplicate).collect_vec();
        let Some(&own) = duplicates.iter().find(|it| ***it == asked).or(duplicates.first()) else {
            return self.outside_the_workload(asked, &key);
        };
        let samples = pooled(duplicates.iter().map(|it| &it.samples).chain([&asked.samples]));
        Ok(Statement { samples, ..own.clone() })
    }

    fn outside_the_workload(&self, sent: Statement, key: &str) -> Result<Statement, Problem> {
        // A hint's `Set` would also pass by the list of allowed settings.
        if sent.has_hint() {
            return Err(Problem::new(
                "sql holds a hint, which would count as its default plan",
                "leave it out and use evaluate_candidate; if the application sends it, have the \
                 statement added to the workload",
            ));
        }
        // The episode reports a lock that cannot be read.
        let lock = self.lock.read().ok().flatten();
        let entry = lock.as_ref().and_then(|lock| {
            lock.find(&self.environment, key).or(lock.find_rewrite(&self.environment, key))
        });
        let Some(entry) = entry else { return Ok(sent) };
        if let Some(problem) = entry.statement().defect {
            return Err(problem);
        }
        let samples = pooled([&entry.samples, &sent.samples].into_iter());
        Ok(Statement { samples, traffic: entry.traffic.clone(), ..sent })
    }
}

fn only_statement(sql: &str, name: Option<String>) -> Result<Statement, Problem> {
    if sql.len() > MAX_STATEMENT_BYTES {
        return Err(Problem::new("the statement is over the limit of 1 MiB", "shorten it"));
    }
    let name = name.unwrap_or_else(|| format!("mcp-{}", &statement_key(sql)[..8]));
    let found = split("sql", &name, sql);
    let cause = format!("sql holds {} statements", found.len());
    let [only] = found.try_into().map_err(|_| Problem::new(cause, "give one"))?;
    Ok(only)
}

fn pooled<'a>(lists: impl Iterator<Item = &'a Vec<Sample>>) -> Vec<Sample> {
    lists.flatten().unique().cloned().collect()
}
