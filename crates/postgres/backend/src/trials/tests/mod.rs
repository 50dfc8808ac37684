//! Against a real server. They assert which writes are measured and what is left, and no time.

mod redundant;
mod writes;

use planwright_model::change::{Change, Definition, Index, TableName};
use planwright_postgres_client::{Connection, Target};
use planwright_testbed::Database;

use crate::{Config, Postgres};

fn connect(url: &str, config: Config) -> Postgres {
    let target = Target::parse(url).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    Postgres::new(connection, target, config, Default::default()).unwrap()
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
