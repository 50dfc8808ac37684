//! Connecting and querying.

use planwright_postgres::client::{Connection, Target};

#[test]
fn a_query_returns_text() {
    let database = planwright_testbed::Server::shared().database("");
    let target = Target::parse(&database.url()).unwrap();
    let mut connection = Connection::open(&target, Default::default()).unwrap();
    let rows = connection.query("SELECT $1::int + 1, $2", &[Some("1".into()), None]).unwrap();
    assert_eq!(rows, [[Some("2".into()), None]]);
    assert_eq!(connection.describe("SELECT $1::int").unwrap().parameter_types, [23]);
}
