//! The indexes that are proposed for a statement, and whether the planner then uses them.

use std::time::Duration;

use itertools::Itertools;
use planwright_model::backend::{Backend, Variant, Wanted};
use planwright_model::change::{Change, Definition, Proposal};
use planwright_model::fix::Kinds;
use planwright_model::statement::Statement;
use planwright_model::workload::split;
use planwright_postgres::Postgres;
use planwright_postgres_client::{Connection, Target};
use planwright_testbed::Server;

use crate::connect;

const SCHEMA: &str = include_str!("schema.sql");
const INDEXES: Kinds = Kinds { index: true, ..Kinds::NONE };
const RUN: Option<Duration> = Some(Duration::from_secs(60));

fn statement(sql: &str) -> Statement {
    split("q.sql", "q", sql).remove(0)
}

fn propose(server: &mut Postgres, statement: &Statement, limit: Option<Duration>) -> Vec<Proposal> {
    let wanted = Wanted { kinds: INDEXES, max_work_memory: None, limit };
    let mut session = server.open(statement).unwrap();
    session.proposals(&Variant::as_written(statement), &statement.samples[0], wanted).unwrap()
}

fn described(proposal: &Proposal) -> String {
    let words = |change: &Change| match &change.definition {
        Definition::Index(index) => format!("{} {}", index.table, index.body()),
        Definition::Extension { .. } => change.name.clone(),
        _ => change.sql(),
    };
    proposal.changes.iter().map(words).join(" + ")
}

/// Makes the changes under a `search_path` that finds none of the schema's objects.
fn is_used(db: &mut Connection, proposal: &Proposal, sql: &str) -> bool {
    let changes = proposal.changes.iter().map(|it| it.sql().replace(" CONCURRENTLY", "")).join(";");
    db.batch(&format!("BEGIN; SET LOCAL search_path = ''; {changes}; RESET search_path")).unwrap();
    let mut lines =
        |sql: &str| db.query(sql, &[]).unwrap().into_iter().flatten().flatten().collect_vec();
    let plan = lines(&format!("EXPLAIN {sql}")).concat();
    let built = lines("SELECT relname FROM pg_class WHERE relkind = 'i' AND age(xmin) = 0");
    db.batch("ROLLBACK").unwrap();
    !built.is_empty() && built.iter().all(|name| plan.contains(name))
}

fn check_cases(server: &Server) {
    let db = server.database(SCHEMA);
    let mut server = connect(&db);
    let mut owner =
        Connection::open(&Target::parse(&db.url()).unwrap(), Default::default()).unwrap();
    let lines =
        include_str!("cases.txt").lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
    let mut failures = Vec::new();
    for (sql, expected) in lines.tuples() {
        let proposals = propose(&mut server, &statement(sql), RUN);
        let found = proposals.iter().map(described).join("\n  ");
        let holds = match (expected, expected.strip_prefix("never ")) {
            ("nothing", _) => proposals.is_empty(),
            (_, Some(text)) => !found.contains(text),
            _ => {
                let parts = |text: &str| text.split(" + ").map(String::from).sorted().collect_vec();
                let proposal = proposals.iter().find(|it| parts(&described(it)) == parts(expected));
                proposal.is_some_and(|it| is_used(&mut owner, it, sql))
            }
        };
        failures
            .extend((!holds).then(|| format!("{sql}\nexpected {expected}, but got\n  {found}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn each_case_gets_its_index() {
    check_cases(Server::shared());
}

#[test]
fn each_case_gets_its_index_on_the_oldest_version() {
    check_cases(&Server::start_older());
}

#[test]
fn each_case_gets_its_index_on_the_newest_version() {
    check_cases(&Server::start_newer(&[]));
}

#[test]
fn no_sample_or_captured_literal_is_in_a_proposal() {
    let db = Server::shared().database(SCHEMA);
    let mut server = connect(&db);
    let mut all = |sql: &str, values: &[&str], captured: bool| {
        let mut statement = statement(sql);
        statement.samples = vec![values.iter().map(|it| Some(it.to_string())).collect()];
        statement.traffic.captured = captured;
        let proposals = propose(&mut server, &statement, RUN);
        proposals
            .iter()
            .map(|it| format!("{} {} {:?}\n", described(it), it.why, it.caveats))
            .join("")
    };
    let page =
        |state: &str| format!("SELECT * FROM orders WHERE state = {state} ORDER BY total LIMIT $1");
    assert!(all(&page("'held'"), &["5"], false).contains("WHERE state = 'held'"));
    for found in [all(&page("$2"), &["5", "held"], false), all(&page("'held'"), &["5"], true)] {
        assert!(found.contains("(state, total)") && !found.contains("held"), "{found}");
    }
    let flag = all("SELECT * FROM users WHERE is_staff = $1", &["true"], false);
    assert!(flag.contains("(is_staff)") && !flag.contains("WHERE"), "{flag}");

    let by_key = |key: &str| format!("SELECT * FROM users WHERE profile ->> {key} = $1");
    assert!(all(&by_key("'plan'"), &["p5"], true).contains("((profile ->> 'plan'::text))"));
    assert!(!all("SELECT sum(total) FROM orders WHERE shop_id = 0", &[], true).contains("= 0"));
    assert_eq!(all(&by_key("$2"), &["p5", "plan"], false), "");
    assert_eq!(all(&by_key("'ann@example.com'"), &["p5"], true), "");
    assert_eq!(all("SELECT * FROM users WHERE coalesce(name, 'ann') = 'x'", &[], true), "");
}

#[test]
fn what_may_fail_a_write_has_a_caveat() {
    let db = Server::shared().database(SCHEMA);
    let mut server = connect(&db);
    let mut caveats = |condition: &str| {
        let statement = statement(&format!("SELECT * FROM users WHERE {condition}"));
        propose(&mut server, &statement, None)[0].caveats.join("\n")
    };
    assert_eq!(caveats("email = 'x'"), "");
    assert!(caveats("name = 'x'").contains("a longer value to name would fail"));
    assert!(caveats("fold(email) = 'x'").contains("each write calls public.fold"));
}

#[test]
fn what_a_trial_left_is_proposed_again_and_what_is_installed_is_not() {
    let db = Server::shared().database(SCHEMA);
    let search = statement("SELECT * FROM users WHERE name ILIKE '%c4ca42%'");
    let found = || propose(&mut connect(&db), &search, RUN).iter().map(described).join("\n");
    db.sql(r#"CREATE EXTENSION pg_trgm SCHEMA "Odd one""#);
    let index = r#"public.users USING gin (name "Odd one".gin_trgm_ops)"#;
    assert_eq!(found(), index);
    // The planner would use it, as it does not in an arm of a trial.
    db.sql(&format!(
        "CREATE INDEX other ON {index}; ALTER DATABASE {} SET enable_bitmapscan = off",
        db.sql("SELECT current_database()").trim()
    ));
    assert_eq!(found(), "");
    db.sql("COMMENT ON INDEX other IS 'planwright trial'; COMMENT ON EXTENSION pg_trgm IS 'planwright trial'");
    assert_eq!(found(), format!("pg_trgm + {index}"));
}

#[test]
fn a_role_that_sees_only_a_view_gets_an_index_for_a_policy_on_all_partitions() {
    let db = Server::shared().database(&format!(
        "{SCHEMA}
         CREATE ROLE indexes_owner; CREATE ROLE indexes_reader LOGIN PASSWORD 'reader';
         ALTER TABLE events ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON events USING (device = me());
         CREATE VIEW my_events AS TABLE events; ALTER VIEW my_events OWNER TO indexes_owner;
         GRANT SELECT ON events TO indexes_owner; GRANT SELECT ON my_events TO indexes_reader;"
    ));
    let target = Target::parse(&db.url_as("indexes_reader", "reader")).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    let mut server =
        Postgres::new(connection, target, Default::default(), Default::default()).unwrap();
    for limit in [RUN, None] {
        let proposals = propose(&mut server, &statement("TABLE my_events"), limit);
        let narrow =
            proposals.iter().find(|it| described(it) == "public.events USING btree (device)");
        assert!(narrow.unwrap().changes[0].index().unwrap().is_partitioned);
        assert!(proposals.iter().all(|it| !described(it).contains("events_")));
    }
}
