use planwright_model::change::Index;
use planwright_testbed::{Database, Server};

use super::{btree, build, connect};
use crate::Config;
use crate::trials::redundant::makes_redundant;

/// The trials that are built before stay.
fn redundant(db: &Database, trials: Vec<Index>) -> Vec<String> {
    let built = Vec::from_iter(trials.into_iter().map(|it| build(db, it)));
    let mut postgres = connect(&db.url(), Config::default());
    let names = |index| makes_redundant(&mut postgres.link, &built, index).unwrap().join(" ");
    built.iter().map(names).map(|it| it.replace("public.", "")).collect()
}

#[test]
fn only_an_index_whose_whole_work_is_done_is_redundant() {
    let db = Server::shared().database(
        r#"CREATE TABLE t (a int NOT NULL, b text, c int, d int, tags int[]);
        CREATE INDEX "Prefix" ON t (a);
        CREATE INDEX backward ON t (a DESC, b DESC);
        CREATE INDEX covered ON t (a) INCLUDE (b, c);
        CREATE INDEX partial ON t (lower(b)) WHERE (c>0);
        CREATE INDEX tagged ON t USING gin (tags);

        CREATE INDEX second ON t (b);
        CREATE INDEX longer ON t (a, b, c);
        CREATE INDEX mixed ON t (a, b DESC);
        CREATE INDEX nulls ON t (a NULLS FIRST);
        CREATE INDEX pattern ON t (a, b text_pattern_ops);
        CREATE INDEX collated ON t (a, b COLLATE "POSIX");
        CREATE INDEX uncovered ON t (a) INCLUDE (d);
        CREATE INDEX other_rows ON t (a) WHERE c > 1;
        CREATE INDEX other_expression ON t (upper(b)) WHERE c > 0;
        CREATE INDEX hashed ON t USING hash (a);
        CREATE UNIQUE INDEX keyed ON t (a);
        ALTER TABLE t ADD EXCLUDE (a WITH =);
        CREATE INDEX clustered ON t (a); ALTER TABLE t CLUSTER ON clustered;
        CREATE INDEX invalid ON t (a);
        UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'invalid'::regclass;"#,
    );
    let trials = vec![
        btree("t", &["a"]),
        Index { include: vec!["c".into()], ..btree("t", &["a", "b"]) },
        Index { predicate: Some("c > 0".into()), ..btree("t", &["(lower(b))", "d"]) },
        Index { method: "gin".into(), ..btree("t", &["tags"]) },
    ];
    assert_eq!(
        redundant(&db, trials),
        [r#""Prefix""#, r#""Prefix" backward covered"#, "partial", "tagged"]
    );
}

#[test]
fn a_partitioned_index_is_named_whole() {
    let db = Server::shared().database(
        "CREATE TABLE p (a int, b int) PARTITION BY LIST (b);
         CREATE TABLE p1 (b int, a int); ALTER TABLE p ATTACH PARTITION p1 DEFAULT;
         CREATE INDEX whole ON p (a); CREATE INDEX own ON p1 (a DESC);",
    );
    let trials = vec![
        Index { is_partitioned: true, ..btree("p", &["a", "b"]) },
        btree("p1", &["a", "b DESC"]),
    ];
    assert_eq!(redundant(&db, trials), ["own whole", "own"]);
}
