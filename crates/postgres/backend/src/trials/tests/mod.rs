//! Against a real server. They assert which writes are measured and what is left, and no time.

mod redundant;
mod writes;

use std::time::Duration;

use planwright_model::change::{Change, Definition, Index, TableName};
use planwright_model::sandbox::Sandbox;
use planwright_postgres_client::{Connection, Target};
use planwright_sandbox::{Adoption, claim};
use planwright_testbed::{Database, Server};

use super::Trials;
use crate::{Config, Postgres};

fn open(url: &str) -> Connection {
    Connection::open(&Target::parse(url).unwrap(), Default::default()).unwrap()
}

fn connect(url: &str, config: Config) -> Postgres {
    Postgres::new(open(url), Target::parse(url).unwrap(), config, Default::default()).unwrap()
}

fn btree(table: &str, keys: &[&str]) -> Index {
    let (schema, name) = table.split_once('.').unwrap_or(("public", table));
    Index {
        table: TableName { schema: schema.into(), name: name.into() },
        method: "btree".into(),
        keys: keys.iter().map(|it| it.to_string()).collect(),
        include: Vec::new(),
        predicate: None,
        is_partitioned: false,
    }
}

fn build(db: &Database, index: Index) -> Change {
    let change = Change::named(Definition::Index(index));
    db.sql(&change.sql().replace("CONCURRENTLY ", ""));
    change
}

#[test]
fn a_claimed_sandbox_tells_what_its_trials_cost_and_replace() {
    let schema = "CREATE TABLE t AS SELECT n AS a, n AS b FROM generate_series(1, 900) n;
                  CREATE INDEX narrow ON t (a); ANALYZE";
    let [source, copy] = [(); 2].map(|()| Server::shared().database(schema));
    Adoption::examine(open(&copy.url())).unwrap().confirm().unwrap();
    let claim = claim(&mut open(&source.url()), open(&copy.url())).unwrap();
    let mut trials = Trials::new(connect(&copy.url(), Config::default()), claim).unwrap();
    let index = Change::named(Definition::Index(btree("t", &["a", "b"])));
    let limit = Duration::from_secs(60);
    trials.build(&index, limit).unwrap().unwrap();
    assert_eq!(trials.makes_redundant(&index).unwrap(), ["public.narrow"]);
    let costs = trials.write_costs(&index, &[], limit).unwrap();
    let writes = Vec::from_iter(costs.iter().map(|it| &it.write));
    assert_eq!(writes, ["inserting 25 rows", "updating b in 25 rows"]);
    trials.put_back().unwrap();
}
