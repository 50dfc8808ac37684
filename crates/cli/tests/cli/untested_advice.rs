//! The SQL that `tune` prints without having tried it.

use planwright_testbed::Server;
use serde_json::json;

use crate::support::Desk;

/// Every way to come by rows and no statistics, beside tables that need no ANALYZE.
const UNANALYSED: &str = r#"
    CREATE TABLE loaded AS SELECT n AS id, n - 1 AS parent FROM generate_series(1, 300) n;
    CREATE TABLE restored AS TABLE loaded; CREATE INDEX ON restored (parent); VACUUM restored;
    CREATE TABLE "Once empty" (LIKE loaded); ANALYZE "Once empty"; INSERT INTO "Once empty" TABLE loaded;
    CREATE TABLE whole (LIKE loaded) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF whole DEFAULT;
    INSERT INTO whole TABLE loaded; ANALYZE part;
    CREATE TABLE known AS TABLE loaded; ANALYZE known;
    CREATE TABLE empty (LIKE loaded);
    CREATE TABLE emptied AS TABLE loaded; DELETE FROM emptied; ANALYZE emptied;"#;

#[test]
fn a_table_without_statistics_gets_an_analyze_from_tune_and_from_doctor() {
    let db = Server::shared().database(UNANALYSED);
    let desk = Desk::with(
        r#"WITH RECURSIVE below AS (SELECT id FROM restored WHERE parent = 290
             UNION ALL SELECT r.id FROM below b JOIN restored r ON r.parent = b.id) TABLE below;
           SELECT id FROM loaded WHERE id = (SELECT max(id) FROM "Once empty");
           SELECT count(*) FROM whole;
           TABLE known UNION ALL TABLE empty UNION ALL TABLE emptied"#,
    );
    let ended = desk.steer(&db.url(), &["--budget", "1"]).exits(0);
    assert_eq!(
        json!(Vec::from_iter(ended.queries().iter().map(|it| &it["advice"]))),
        json!([
            ["ANALYZE public.restored;"],
            ["ANALYZE public.loaded;", "ANALYZE public.\"Once empty\";"],
            ["ANALYZE public.whole;"],
            []
        ])
    );
    ended.says("q:1: ANALYZE public.restored;");

    let doctor = || desk.run(&["doctor", "--db", &db.url(), "--json"]).stdout;
    let analyze = r#"ANALYZE "public"."Once empty", "public"."loaded", "public"."restored", "public"."whole";"#;
    let found = doctor();
    assert!(found.contains(&analyze.replace('"', "\\\"")), "{found}");
    db.sql(analyze);
    assert!(doctor().contains("no table lacks statistics"));
}
