//! What `sandbox create` carries over, and what it leaves out.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

/// `t` is bloated and has changed since it was analysed. `raw` has never been analysed.
const SHOP: &str = r#"
    CREATE TABLE t (id int PRIMARY KEY, x int, state varchar(9) CHECK (state IN ('a', 'b')),
        tags text[], span int4range, words tsvector);
    INSERT INTO t SELECT n, n % 7, 'a', ARRAY[n % 5 || 'x'], int4range(n, n + 3), to_tsvector('simple', 'w' || n % 3)
        FROM generate_series(1, 3000) n;
    CREATE INDEX ON t ((id % 10)) WHERE state IN ('a', 'b') AND x BETWEEN 1 AND 5;
    CREATE INDEX ON t ((x + 1));
    CREATE VIEW "odd ""view" AS SELECT id, NULL::text AS a FROM t WHERE state IN ('a', 'b') UNION ALL SELECT 1, 'z';
    CREATE MATERIALIZED VIEW m AS SELECT x, count(*) FROM t GROUP BY x;
    CREATE TABLE p (id int REFERENCES t, day date) PARTITION BY RANGE (day);
    CREATE TABLE p1 PARTITION OF p FOR VALUES FROM ('2020-01-01') TO ('2030-01-01');
    INSERT INTO p SELECT n, '2024-01-01' FROM generate_series(1, 100) n;
    CREATE POLICY own ON p USING (id > 0);
    VACUUM ANALYZE t, p, m;
    CREATE STATISTICS unbuilt ON id, x FROM t;
    DELETE FROM t WHERE id > 1500; UPDATE t SET x = 99 WHERE id > 1000;
    CREATE TABLE raw (id int); INSERT INTO raw SELECT generate_series(1, 500);"#;

const STATISTICS: &str = "
    SELECT tablename, attname, null_frac, n_distinct, most_common_vals, most_common_freqs,
        histogram_bounds, correlation, most_common_elems
    FROM pg_stats WHERE schemaname = 'public' AND attname <> 'span' ORDER BY 1, 2";
const COUNTS: &str = "SELECT relname, reltuples, relallvisible > 0 FROM pg_class
    WHERE relname IN ('t', 'raw', 'm', 'p', 'p1') ORDER BY 1";

fn same_on_both(db: &Database, made: &Made, queries: &[&str]) {
    for query in queries {
        assert_eq!(made.sql(query), db.sql(query), "{query}");
    }
}

#[test]
fn an_idle_database_is_copied_as_a_template_and_the_url_holds_no_password() {
    let server = Server::shared();
    let db = server.database(SHOP);
    let name = &db.name;
    db.sql(&format!(
        r#"CREATE ROLE {name}_app; REVOKE ALL ON DATABASE {name} FROM PUBLIC;
           GRANT CONNECT ON DATABASE {name} TO {name}_app;
           ALTER DATABASE {name} SET search_path = "$user", "a, b", public;
           ALTER ROLE postgres IN DATABASE {name} SET work_mem = '7MB'"#
    ));
    let before = dump(&db.url());
    let made = create(&programs(server), &["--from", &db.url()]);
    assert_eq!(made.json["method"], "template");
    let grants = "SELECT ARRAY(SELECT unnest(datacl)::text ORDER BY 1) FROM pg_database
        WHERE datname = current_database()";
    same_on_both(&db, &made, &[STATISTICS, COUNTS, grants, "SHOW search_path", "SHOW work_mem"]);
    assert_eq!(
        made.sql("SELECT reloptions FROM pg_class WHERE relname = 'raw'"),
        "{autovacuum_enabled=off}"
    );
    assert!(claim(&db.url(), &made.url).unwrap().warnings().is_empty());

    assert!(!made.json.to_string().contains(&server.password));
    let file = Target::parse(&made.url).unwrap().passfile().unwrap().to_owned();
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    made.remove().exits(0);
    assert!(!file.exists());
    assert_eq!((copies_of(&db).as_str(), dump(&db.url())), ("0", before));
}

#[test]
fn a_database_in_use_is_dumped_with_its_statistics() {
    let db = Server::shared().database(SHOP);
    let mut session = connect(&db.url());
    let made = create(&programs(db.server), &["--from", &db.url()]);
    assert_eq!(made.json["method"], "dump");
    assert!(!made.warnings().contains("sandbox_differs"), "{}", made.warnings());
    let extended = "SELECT count(*) FROM pg_statistic_ext_data";
    // pg_stats has this column from 17.
    let ranges =
        "SELECT to_json(s) -> 'range_bounds_histogram' FROM pg_stats s WHERE attname = 'span'";
    same_on_both(
        &db,
        &made,
        &[
            STATISTICS,
            COUNTS,
            extended,
            ranges,
            "SELECT sum(count) > 0 FROM m",
            "SELECT sum(x) FROM t",
        ],
    );
    let estimate = "EXPLAIN SELECT FROM t WHERE x = 3 AND tags @> '{1x}' AND words @@ 'w1'";
    let rows = |plan: String| {
        plan.split("rows=").nth(1).unwrap().split(' ').next().unwrap().parse::<i32>().unwrap()
    };
    assert!((rows(made.sql(estimate)) - rows(db.sql(estimate))).abs() <= 2);
    claim(&db.url(), &made.url).unwrap();
    session.query("SELECT 1", &[]).unwrap();
    made.remove().exits(0);
}

#[test]
fn an_owner_copies_to_a_newer_server_without_what_only_a_superuser_may_create() {
    let (old, new) = (Server::start_older(), Server::start_newer(&[]));
    let owner = "CREATE ROLE app LOGIN CREATEDB PASSWORD 'pw';";
    let db = old.database(&format!(
        "{owner} CREATE EXTENSION pg_stat_statements; CREATE EXTENSION pg_trgm;
         GRANT ALL ON SCHEMA public TO app; ALTER ROLE app SET random_page_cost = 1.5;
         SET ROLE app; {SHOP}"
    ));
    db.sql(&format!("ALTER DATABASE {} SET app.jwt_secret = 'hunter2'", db.name));
    psql(&url(&new, "postgres"), owner);
    let (from, on) =
        (db.url_as("app", "pw"), format!("postgresql://app:pw@127.0.0.1:{}", new.port));

    let made = create(&programs(&new), &["--from", &from, "--on", &on]);
    same_on_both(&db, &made, &[STATISTICS, COUNTS]);
    assert_eq!(made.sql("SHOW random_page_cost"), "1.5");
    assert_eq!(made.sql("SELECT count(*) FROM pg_db_role_setting WHERE setdatabase = 0 OR setconfig::text ~ 'hunter2'"), "0");
    assert_eq!(
        made.sql("SELECT has_database_privilege('public', current_database(), 'CONNECT')"),
        "f"
    );
    for words in ["pg_stat_statements", "app.jwt_secret", "sandbox_closed"] {
        assert!(made.warnings().contains(words), "{}", made.warnings());
    }
    assert!(claim(&from, &made.url).unwrap().warnings()[0].message.contains("PostgreSQL 18"));
    made.remove().exits(0);

    // Version 18's pg_restore sets what version 15 does not know.
    let made = create(&programs(&new), &["--from", &from]);
    assert!(made.warnings().contains("a new ANALYZE"), "{}", made.warnings());
    let analysed = "SELECT DISTINCT tablename FROM pg_stats WHERE schemaname = 'public' ORDER BY 1";
    same_on_both(&db, &made, &[analysed]);
    claim(&from, &made.url).unwrap();
    made.remove().exits(0);
}

#[test]
fn rules_in_pg_hba_for_the_source_keep_the_copy_closed() {
    let server = Server::start(&[]);
    let db = server.database(TABLE);
    let file = server.folder.join("data/pg_hba.conf");
    let rules = fs::read_to_string(&file).unwrap();
    fs::write(file, format!("host {} guest all reject\n{rules}", db.name)).unwrap();
    let made = create(&programs(&server), &["--from", &db.url()]);
    assert!(made.warnings().contains("pg_hba.conf"));
    assert_eq!(
        made.sql("SELECT has_database_privilege('public', current_database(), 'CONNECT')"),
        "f"
    );
}

#[test]
fn nothing_in_a_copy_reaches_outside() {
    let server = Server::shared();
    let outside = server.database(
        "CREATE TABLE log (id int); CREATE SEQUENCE visits;
        CREATE VIEW counted AS SELECT nextval('visits') AS id",
    );
    let (folder, port) = (server.folder.display(), server.port);
    let link = format!("'host={folder} port={port} user=postgres dbname={}'", outside.name);
    let db = server.database(&format!(
        "{TABLE} CREATE EXTENSION dblink; CREATE EXTENSION postgres_fdw;
         CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{folder}', port '{port}', dbname '{}');
         CREATE USER MAPPING FOR postgres SERVER s OPTIONS (user 'postgres');
         CREATE FOREIGN TABLE log (id int) SERVER s;
         CREATE MATERIALIZED VIEW far AS SELECT * FROM dblink({link}, 'TABLE counted') AS it (id int);
         CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS
             $$ BEGIN PERFORM dblink_exec({link}, 'INSERT INTO log VALUES (1)'); RETURN NEW; END $$;
         CREATE TRIGGER tell AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION tell();
         CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS
             $$ BEGIN PERFORM public.dblink_exec({link}, 'INSERT INTO log VALUES (2)'); END $$;
         CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit();",
        outside.name
    ));
    let before = dump(&outside.url());
    for method in ["template", "dump"] {
        let _session = (method == "dump").then(|| connect(&db.url()));
        let made = create(&programs(server), &["--from", &db.url()]);
        assert_eq!(made.json["method"], method);
        assert!(made.warnings().contains("the extension dblink"), "{}", made.warnings());
        assert_eq!(made.sql("INSERT INTO t VALUES (5, 5) RETURNING id"), "5");
        assert_eq!(made.sql("CREATE INDEX ON t (x)") + &made.sql("DROP INDEX t_x_idx"), "");
        assert!(made.sql("INSERT INTO log VALUES (3)").contains("user mapping not found"));
        assert!(made.sql("REFRESH MATERIALIZED VIEW far").contains("cut off"));
        claim(&db.url(), &made.url).unwrap();
        made.remove().exits(0);
    }
    assert_eq!(dump(&outside.url()), before);

    // An adopted one is refused until its user has run the SQL that `adopt` prints.
    let copy = Database { server, name: format!("{}_restored", db.name) };
    outside.sql(&format!("CREATE DATABASE {} TEMPLATE {}", copy.name, db.name));
    let cures = adopt(&copy.url()).says("can reach outside").stdout;
    assert!(
        refusal(&db.url(), &copy.url()).contains("the event trigger audit, the foreign server s")
    );
    copy.sql(&cures);
    claim(&db.url(), &copy.url()).unwrap();
    assert_eq!(dump(&outside.url()), before);
}
