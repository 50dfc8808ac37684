//! Which statements the rewriter reads, as a real server confirms, and which it declines.

use planwright_model::semantics::{Kind, Semantics};
use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_rewrite::Rewriter;
use planwright_testbed::{Database, Server};

const SCHEMA: &str = r#"
    CREATE TABLE a (id int PRIMARY KEY, n numeric(7,2), s text, d timestamptz, j jsonb, l int[], "order" int, "Mixed ""Case" int);
    CREATE TABLE b (id bigint PRIMARY KEY, a_id int NOT NULL REFERENCES a, s varchar(9), ok bool);
    CREATE TABLE "user" (id int); CREATE SCHEMA other; CREATE TABLE other.a (id int);
    CREATE VIEW v AS SELECT id, n FROM a;"#;

const READ: &[&str] = &[
    r#"SELECT "a"."id" AS "col1", ("a"."d" AT TIME ZONE 'UTC')::date FROM "a" INNER JOIN "b" T3 ON ("a"."id" = T3."a_id") WHERE (UPPER("a"."s"::text) LIKE UPPER($1) AND NOT (T3."ok" AND T3."ok" IS NOT NULL)) ORDER BY 2 ASC LIMIT 21 OFFSET $2"#,
    r#"SELECT * FROM a, "user" u, other.a o, v WHERE a.order = u.id"#,
    "SELECT * FROM a JOIN other.a o USING (id) LEFT JOIN v USING (id, n)",
    "SELECT a.* FROM (a CROSS JOIN b) FULL JOIN v ON v.id = a.id RIGHT JOIN other.a o ON true",
    "SELECT DISTINCT ON (s) s, id AS n FROM a ORDER BY s DESC NULLS LAST, n FETCH FIRST 3 ROWS ONLY",
    "SELECT id + 1 AS id, count(*) FILTER (WHERE n > -1), 5 FROM a GROUP BY id, 3 HAVING sum(n) > 0 ORDER BY id",
    "SELECT s, grouping(s), rank() OVER (ORDER BY sum(n)) FROM a GROUP BY ROLLUP (s, (id, n))",
    "SELECT sum(n) OVER w, lag(n, 1) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) FROM a WINDOW w AS (PARTITION BY s)",
    "SELECT string_agg(DISTINCT s, ',' ORDER BY s), percentile_cont(0.5) WITHIN GROUP (ORDER BY n) FROM a",
    "(SELECT id FROM a ORDER BY n LIMIT 1) UNION SELECT id FROM b EXCEPT ALL SELECT 1 INTERSECT SELECT 2 ORDER BY id DESC",
    "WITH a (x) AS MATERIALIZED (SELECT id FROM a), y (p, q) AS (VALUES (1, 'x')) SELECT * FROM a, y, (VALUES (2)) z (r)",
    "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r",
    "SELECT * FROM a, LATERAL (SELECT b.id AS x FROM b WHERE a_id = a.id) k, unnest(l) WITH ORDINALITY u (e, at), generate_series(1, 2) g",
    "SELECT day FROM (SELECT generate_series(1, 7) AS day) d",
    "SELECT id FROM a WHERE id IN (SELECT id FROM a WHERE n > ALL (SELECT n FROM a)) AND id = ANY ($1) AND (id, s) > (1, 'a')",
    "SELECT ARRAY(SELECT id FROM b), EXISTS (SELECT FROM b), (SELECT max(id) FROM b), ARRAY[1, 2], l[1], a.l[2] FROM a",
    r"SELECT j -> 'a' ->> 'b', j @> '{}', s || 'it''s' || '\', E'\n', $$x$$, s ILIKE '%' || s, s COLLATE pg_catalog.default FROM a",
    "SELECT 1 - (2 - id), -(-id), (-1)::text, id * (n + 1) / 2, CAST(id AS double precision), (id = 1) = true FROM a",
    "SELECT extract(year FROM d), substring(s FROM 1 FOR 2), substr(s, 1), trim(LEADING 'x' FROM s), position('a' IN s), ceil(n) FROM a",
    "SELECT d + interval '1 day', date '2020-01-01', current_date, now(), CASE id WHEN 1 THEN s END, coalesce(n, 0) FROM a",
    "SELECT id FROM a WHERE n IS DISTINCT FROM 1 AND id NOT BETWEEN 1 AND 2 OR (s = 'x') IS NOT TRUE;",
];

const DECLINED: &[(&str, &str)] = &[
    ("SELECT random() FROM a", "volatile"),
    ("SELECT id FROM a FOR UPDATE", "locking"),
    ("SELECT id FROM a ORDER BY n FETCH FIRST 1 ROW WITH TIES", "WITH TIES"),
    ("SELECT to_jsonb(a) FROM a", "no ordinary column"),
    ("SELECT unnest(l) FROM a", "returns a set"),
    ("SELECT (SELECT max(a.id) FROM b) FROM a", "outer query"),
    ("SELECT (SELECT id FROM b LIMIT 1 OFFSET count(a.id)) FROM a", "outer query"),
    ("SELECT DISTINCT ON (id, unnest(l)) id FROM a", "returns a set"),
    ("SELECT * FROM (SELECT * FROM a, b) x", "two columns of one name"),
    // The merged column is a bigint, and neither side's own.
    ("SELECT id FROM a JOIN b USING (id)", "reads it otherwise"),
    // The parser takes ONLY for a table, and lets NOT reach over the AND.
    ("SELECT id FROM ONLY a", "cannot find"),
    ("SELECT id FROM a WHERE NOT n IS DISTINCT FROM 1 AND id = 2", "reads it otherwise"),
];

fn connect(db: &Database) -> Postgres {
    let target = Target::parse(&db.url()).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    Postgres::new(connection, target, Config::default(), Default::default()).unwrap()
}

fn why_declined(server: &mut Postgres, sql: &str) -> String {
    Rewriter::new(server, sql).unwrap().err().map_or(String::new(), |why| why.0)
}

fn reads_and_declines(server: &Server) {
    let server = &mut connect(&server.database(SCHEMA));
    let mut faults = Vec::new();
    for sql in READ {
        match Rewriter::new(server, sql).unwrap() {
            Ok(read) if read.accepts(server, &read.original().rewrite.sql).unwrap() => {}
            Ok(read) => {
                faults.push(format!("{sql}: other columns in {}", read.original().rewrite.sql))
            }
            Err(why) => faults.push(format!("{sql}: {why:?}")),
        }
    }
    for (sql, why) in DECLINED {
        let found = why_declined(server, sql);
        faults.extend((!found.contains(why)).then(|| format!("{sql}: {found:?}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn common_syntax_is_read_as_each_version_of_the_server_reads_it() {
    reads_and_declines(Server::shared());
    reads_and_declines(&Server::start_older());
    reads_and_declines(&Server::start_newer(&[]));
}

#[test]
fn a_statement_past_a_limit_is_declined() {
    let server = &mut connect(&Server::shared().database(SCHEMA));
    for (sql, why) in [
        (format!("SELECT id{} FROM a", " + 1".repeat(1000)), "levels of nesting"),
        (format!("SELECT {}id{} FROM a", "(".repeat(500), ")".repeat(500)), "cannot parse"),
        (format!("SELECT id FROM a WHERE true{}", " OR id = 1".repeat(1000)), "conditions"),
        (format!("SELECT id FROM a WHERE id IN (1{})", ", 1".repeat(20_000)), "tokens"),
    ] {
        assert!(why_declined(server, &sql).contains(why), "{why}");
    }
}

#[test]
fn texts_that_differ_in_more_than_spelling_have_other_meanings() {
    let server = &mut connect(&Server::shared().database(SCHEMA));
    let texts = [
        "SELECT id FROM a WHERE (id = 1 OR id = 2) AND n = 3",
        "SELECT id FROM a WHERE id = 1 OR id = 2 AND n = 3",
        "SELECT id FROM a WHERE s = 'x'",
        "SELECT id FROM a WHERE s = 'X'",
        "SELECT id FROM a WHERE NOT NOT s = 'x'",
        "SELECT id FROM a WHERE NOT s = 'x'",
        "SELECT id FROM a",
        "SELECT id FROM ONLY a",
        "SELECT id FROM other.a",
        "SELECT id FROM a ORDER BY n",
        "SELECT id FROM a ORDER BY n NULLS FIRST",
        "SELECT x.id FROM a x JOIN a y ON x.id = y.id",
        "SELECT y.id FROM a x JOIN a y ON x.id = y.id",
        "SELECT x.id FROM a x LEFT JOIN a y ON x.id = y.id",
        "SELECT id FROM a WHERE id IN (SELECT a_id FROM b)",
        "SELECT id FROM a WHERE id < ANY (SELECT a_id FROM b)",
        "WITH p AS (SELECT 1), q AS (SELECT 2) SELECT * FROM p",
        "WITH p AS (SELECT 1), q AS (SELECT 2) SELECT * FROM q",
    ];
    let meanings = texts.map(|sql| server.meaning(sql).unwrap().unwrap());
    assert_eq!(std::collections::HashSet::from(meanings).len(), texts.len());
}

#[test]
fn a_rewrite_must_also_suit_a_client_that_writes_its_values_into_the_text() {
    let server = &mut connect(&Server::shared().database(SCHEMA));
    let rewriter = Rewriter::new(server, "SELECT id FROM a WHERE d::date = $1").unwrap().unwrap();
    let mut accepts = |value: &str| {
        let sql = format!("SELECT id FROM a WHERE d::date = $1 AND d > {value} - interval '1 day'");
        rewriter.accepts(server, &sql).unwrap()
    };
    assert!(accepts("$1::date") && !accepts("$1"));
}

#[test]
fn a_users_operator_or_function_is_not_taken_for_the_servers_own() {
    let db = Server::shared()
        .database(&format!("{SCHEMA} CREATE EXTENSION citext; CREATE EXTENSION intarray;"));
    let server = &mut connect(&db);
    assert_eq!(why_declined(server, "SELECT 1"), "");
    assert!(server.function("min").unwrap().unwrap().is_builtin);
    db.sql(
        "CREATE FUNCTION lower(varchar) RETURNS text IMMUTABLE RETURN 'x';
         CREATE FUNCTION same(varchar, varchar) RETURNS bool IMMUTABLE RETURN true;
         CREATE OPERATOR = (LEFTARG = varchar, RIGHTARG = varchar, FUNCTION = same);",
    );
    assert!(!server.function("lower").unwrap().unwrap().is_builtin);
    assert!(why_declined(server, "SELECT 1").contains("operator"));
}

#[test]
fn only_constraints_that_always_hold_are_given() {
    let db = Server::shared().database(
        "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE hidden (id int PRIMARY KEY);
         ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
         CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
         CREATE DOMAIN price AS numeric(7,2);
         CREATE TABLE t (a int NOT NULL REFERENCES p, b int UNIQUE DEFERRABLE REFERENCES p DEFERRABLE,
                         c int REFERENCES hidden, d price, e text COLLATE loose, f text);
         ALTER TABLE t ADD FOREIGN KEY (c) REFERENCES p NOT VALID;
         CREATE UNIQUE INDEX ON t (c, a) INCLUDE (d); CREATE UNIQUE INDEX ON t (d) WHERE a > 0;
         CREATE UNIQUE INDEX ON t (a, lower(f), b); CREATE UNIQUE INDEX ON t (f COLLATE loose);
         CREATE TABLE parent (id int PRIMARY KEY REFERENCES p); CREATE TABLE child () INHERITS (parent);
         CREATE TABLE parted (id int PRIMARY KEY REFERENCES p) PARTITION BY RANGE (id);
         CREATE TABLE part PARTITION OF parted DEFAULT;",
    );
    let server = &mut connect(&db);
    let mut table = |name| server.table(name).unwrap().unwrap();
    let t = table("t");
    assert_eq!(t.keys, [["c", "a"]]);
    assert_eq!(t.indexes, [&["b"][..], &["c", "a"], &["a"], &["f"]]);
    assert_eq!(
        Vec::from_iter(t.foreign_keys.iter().map(|it| (&*it.columns[0], &*it.parent))),
        [("a", "public.p")]
    );
    assert_eq!((t.columns[3].ty.sql.as_str(), t.columns[4].ty.kind), ("numeric(7,2)", Kind::Other));
    let mut counts = |name| {
        let found = table(name);
        [found.keys.len(), found.foreign_keys.len(), found.columns[0].not_null.into()]
    };
    assert_eq!([counts("parent"), counts("parted")], [[0; 3], [1; 3]]);
    db.sql("ALTER TABLE part DISABLE TRIGGER ALL");
    assert_eq!(counts("parted"), [1, 0, 1]);
}

#[test]
fn the_manual_lists_each_rule() {
    let manual = include_str!("../../../../docs/rewrites.md");
    let rows = manual.lines().filter_map(|it| it.strip_prefix("| `")?.split_once("` |"));
    let listed = std::collections::BTreeSet::from_iter(rows.map(|it| it.0));
    assert_eq!(listed, planwright_rewrite::rule_names().collect());
}
