use itertools::Itertools;
use planwright_model::backend::{Backend, Variant};
use planwright_model::change::Proposal;
use planwright_model::fix::Kinds;
use planwright_model::workload::split;
use planwright_postgres::{Config, Postgres};
use planwright_testbed::Server;

use super::{connect, propose, wanted};

const INDEXES: Kinds = Kinds { index: true, ..Kinds::NONE };
/// The planner still believes that each row of `large` has a 7, so it would use no index there.
const TABLES: &str = r#"
    CREATE TABLE large WITH (autovacuum_enabled = false) AS
    SELECT n AS id, 7 AS k, md5(n::text) AS body FROM generate_series(1, 20000) n;
    CREATE TABLE small AS SELECT id, id AS k, body FROM large WHERE id <= 6000;
    CREATE TABLE tagged AS SELECT id, ARRAY[id] AS tags, body FROM large WHERE id <= 12000;
    ANALYZE; UPDATE large SET k = id; CREATE SCHEMA "Odd; schema";
    GRANT SELECT ON large, small, tagged TO PUBLIC;"#;
const SQL: &str = "SELECT * FROM large WHERE k = 7 UNION ALL SELECT * FROM small WHERE k = 7
                   UNION ALL SELECT id, 0, body FROM tagged WHERE tags @> '{7}'";

fn place(proposals: &[Proposal], table: &str) -> usize {
    let is_it = |it: &Proposal| it.changes.iter().all(|it| it.table().unwrap().name == table);
    proposals.iter().position(is_it).unwrap()
}

fn plan(server: &mut Postgres) -> String {
    let statement = &split("q.sql", "q", SQL)[0];
    let (variant, sample) = (Variant::as_written(statement), &statement.samples[0]);
    format!("{:?}", server.open(statement).unwrap().explain(&variant, sample).unwrap().root)
}

#[test]
fn hypopg_changes_only_the_order_and_leaves_no_index_behind() {
    let newer = Server::start_newer(&[]);
    for db in [Server::shared().database(TABLES), newer.database(TABLES)] {
        let server = &mut connect(&db.url(), Config::default());
        let (default, plain) = (plan(server), propose(server, SQL, wanted(INDEXES)));
        assert_eq!(db.sql("SELECT count(*) FROM pg_extension WHERE extname = 'hypopg'"), "0");
        db.sql(r#"CREATE EXTENSION hypopg SCHEMA "Odd; schema""#);
        let ranked = propose(server, SQL, wanted(INDEXES));

        assert!(place(&plain, "large") < place(&plain, "small"), "{plain:#?}");
        assert!(place(&ranked, "large") > place(&ranked, "small"), "{ranked:#?}");
        assert_eq!(place(&ranked, "tagged"), place(&plain, "tagged"));
        let promises = |all: &[Proposal]| all.iter().map(|it| it.promise).collect_vec();
        assert_eq!(promises(&ranked), promises(&plain));
        assert!(plain.iter().all(|one| ranked.iter().any(|other| other.changes == one.changes)));
        assert_eq!(plan(server), default);

        // This role may not use the extension's schema.
        let role = format!("reader_{}", db.name);
        db.sql(&format!("CREATE ROLE {role}"));
        let reader = &mut connect(&db.url(), Config { role: Some(role), ..Config::default() });
        assert_eq!(place(&propose(reader, SQL, wanted(INDEXES)), "large"), place(&plain, "large"));
    }
}
