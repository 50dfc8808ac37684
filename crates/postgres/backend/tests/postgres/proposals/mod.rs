//! The statistics and settings that are proposed for a plan, and the order that HypoPG gives indexes.

mod as_printed;
mod hypothetical;
mod settings;
mod statistics;

use std::time::Duration;

use planwright_model::backend::{Backend, Variant, Wanted};
use planwright_model::change::{Change, Proposal};
use planwright_model::fix::Kinds;
use planwright_model::workload::split;
use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};

fn connect(url: &str, config: Config) -> Postgres {
    let target = Target::parse(url).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    Postgres::new(connection, target, config, Default::default()).unwrap()
}

fn wanted(kinds: Kinds) -> Wanted {
    Wanted { kinds, max_work_memory: None, limit: Some(Duration::from_secs(60)) }
}

fn propose(server: &mut Postgres, sql: &str, wanted: Wanted) -> Vec<Proposal> {
    let statement = &split("q.sql", "q", sql)[0];
    let mut session = server.open(statement).unwrap();
    session.proposals(&Variant::as_written(statement), &statement.samples[0], wanted).unwrap()
}

/// A script for each proposal, without the names that are made up.
fn scripts(proposals: &[Proposal]) -> Vec<String> {
    let sql = |change: &Change| change.sql().replace(&format!(" public.{}", change.name), "");
    proposals.iter().map(|it| Vec::from_iter(it.changes.iter().map(sql)).join("; ")).collect()
}
