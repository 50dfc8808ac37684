use itertools::Itertools;
use planwright_model::backend::Wanted;
use planwright_model::fix::Kinds;
use planwright_postgres::Config;
use planwright_testbed::{Database, Server};

use super::{connect, propose, scripts, wanted};

const SETTINGS: Kinds = Kinds { setting: true, ..Kinds::NONE };

fn database() -> Database<'static> {
    Server::shared().database(
        "CREATE TABLE t AS SELECT n AS id, md5(n::text) AS body FROM generate_series(1, 10000) n;
         ALTER TABLE t ADD PRIMARY KEY (id); ANALYZE; GRANT SELECT ON t TO PUBLIC",
    )
}

fn set(name: &str, value: &str) -> Config {
    Config { settings: vec![(name.into(), value.into())], ..Config::default() }
}

/// Each proposal's settings, as `name=value`.
fn values(db: &Database, config: Config, sql: &str, wanted: Wanted) -> Vec<String> {
    let found = propose(&mut connect(&db.url(), config), sql, wanted);
    let each = found.iter().map(|proposal| {
        let changes = proposal.changes.iter();
        changes.map(|it| format!("{}={}", it.name, it.setting().unwrap().value)).join(" ")
    });
    each.filter(|it| !it.starts_with("random_page_cost")).collect()
}

#[test]
fn a_setting_goes_where_the_application_gets_it_or_nowhere() {
    let db = database();
    let (name, app, group) = (&db.name, format!("app_{}", db.name), format!("group_{}", db.name));
    db.sql(&format!("CREATE ROLE {app} LOGIN PASSWORD 'secret'; CREATE ROLE {group}"));
    let found = |url: &str, config| propose(&mut connect(url, config), "TABLE t", wanted(SETTINGS));
    let role = |role: &str| Config { role: Some(role.into()), ..Config::default() };
    let (admin, login) = (db.url(), db.url_as(&app, "secret"));
    let for_all = [format!("ALTER DATABASE {name} SET random_page_cost = '1.1'")];
    let alter_app = format!("ALTER ROLE {app} IN DATABASE {name} SET random_page_cost =");
    let for_app = [format!("{alter_app} '1.1'")];

    assert_eq!(scripts(&found(&admin, Config::default())), for_all);
    assert_eq!(scripts(&found(&admin, role(&group))), for_all);
    assert_eq!(scripts(&found(&admin, role(&app))), for_app);
    assert_eq!(scripts(&found(&login, Config::default())), for_app);
    assert_eq!(found(&admin, set("random_page_cost", "3")), []);

    db.sql(&format!("ALTER DATABASE {name} SET random_page_cost = 2"));
    let undo = |url: &str| found(url, Config::default())[0].changes[0].undo().unwrap();
    assert_eq!(undo(&admin), format!("ALTER DATABASE {name} SET random_page_cost = '2'"));
    assert!(undo(&login).ends_with("RESET random_page_cost"));

    db.sql(&format!("{alter_app} 3"));
    assert_eq!(undo(&login), format!("{alter_app} '3'"));
    assert_eq!(found(&admin, Config::default()), []);
    assert_eq!(found(&admin, role(&app))[0].changes[0].undo().unwrap(), format!("{alter_app} '3'"));

    db.sql(&format!("{alter_app} 1"));
    assert_eq!(found(&login, Config::default()), []);
}

#[test]
fn a_copy_proposes_settings_for_the_database_that_it_stands_in_for() {
    let (db, copy) = (database(), database());
    db.sql(&format!("ALTER DATABASE {} SET random_page_cost = 2", db.name));
    let [mut original, mut server] = [&db, &copy].map(|it| connect(&it.url(), Config::default()));
    server.stand_in_for(&mut original).unwrap();
    let undo = propose(&mut server, "TABLE t", wanted(SETTINGS))[0].changes[0].undo().unwrap();
    assert_eq!(undo, format!("ALTER DATABASE {} SET random_page_cost = '2'", db.name));
}

#[test]
fn jit_goes_off_only_for_a_plan_that_is_compiled() {
    let (db, unrun) = (database(), Wanted { limit: None, ..wanted(SETTINGS) });
    let sql = "SELECT sum(id + 1) FROM t";
    assert_eq!(values(&db, set("jit_above_cost", "0"), sql, unrun), ["jit=off"]);
    assert_eq!(values(&db, Config::default(), sql, unrun), [""; 0]);
}

#[test]
fn the_collapse_limits_rise_for_more_joins_than_they_allow() {
    let db = database();
    let joining = |tables: usize| {
        let joins = (1..tables).map(|n| format!("JOIN t t{n} ON t{n}.id = t{}.id + 1", n - 1));
        let sql = format!("SELECT 1 FROM t t0 {} WHERE t0.id = 1", joins.format(" "));
        values(&db, Config::default(), &sql, wanted(SETTINGS))
    };
    let limits = "join_collapse_limit=16 from_collapse_limit=16";
    assert_eq!(joining(8), [""; 0]);
    assert_eq!(joining(9), [limits]);
    assert_eq!(joining(12), [limits, &format!("{limits} geqo_threshold=17")]);
}

#[test]
fn more_memory_is_proposed_only_on_request_and_where_it_is_short() {
    let db = database();
    db.sql(&format!("ALTER DATABASE {} SET work_mem = '64kB'", db.name));
    let allowing = |bytes| Wanted { max_work_memory: Some(bytes), ..wanted(SETTINGS) };
    let found = |sql, wanted| values(&db, Config::default(), sql, wanted);
    let sorted = "SELECT * FROM t ORDER BY body";
    let unhashed = "SELECT 1 FROM t WHERE id = 1 AND body NOT IN (SELECT body FROM t)";
    for sql in [sorted, unhashed, "SELECT 1 FROM t a JOIN t b USING (body)"] {
        assert_eq!(found(sql, allowing(32 << 20)), ["work_mem=32MB"], "{sql}");
    }
    assert_eq!(found(sorted, Wanted { limit: None, ..allowing(32 << 20) }), ["work_mem=32MB"]);
    assert_eq!(found(sorted, wanted(SETTINGS)), [""; 0]);
    assert_eq!(found(sorted, allowing(64 << 10)), [""; 0]);
    assert_eq!(found("TABLE t", allowing(32 << 20)), [""; 0]);

    let found = propose(&mut connect(&db.url(), Config::default()), sorted, allowing(32 << 20));
    assert!(found[0].caveats[0].starts_with("each sort may take 32MB and each hash table 64MB"));
}
