//! Advice on the views and policies that a statement reads.

use planwright_testbed::Server;

use crate::support::Desk;

/// The view's owner makes the policy apply to a superuser too.
const DIARY: &str = "
    CREATE FUNCTION caller() RETURNS int LANGUAGE sql STABLE AS $$
        SELECT (coalesce(current_setting('diary.caller', true), '{\"who\": 7}')::jsonb ->> 'who')::int $$;
    CREATE TABLE entries AS SELECT n AS id, n % 3000 AS writer FROM generate_series(1, 150000) n;
    ALTER TABLE entries ADD PRIMARY KEY (id), ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON entries FOR SELECT USING (writer = caller());
    CREATE VIEW mine AS SELECT * FROM entries;
    ALTER VIEW mine OWNER TO pg_read_all_data;
    CREATE TABLE shown AS SELECT n AS entry FROM generate_series(1, 150000, 2) n;
    ALTER TABLE shown ALTER entry SET NOT NULL;
    CREATE VIEW hidden AS SELECT id FROM entries WHERE id NOT IN (SELECT entry FROM shown);
    ANALYZE entries, shown;";

#[test]
fn a_view_or_a_policy_is_named_where_the_time_goes() {
    let db = Server::shared().database(DIARY);
    let desk = Desk::with(
        "SELECT count(*) FROM mine;
         SELECT writer FROM mine WHERE id = 7;
         SELECT count(DISTINCT md5(id::text)) FROM hidden",
    );
    let ended = desk.tune(&db.url(), &["--fixes", "rewrite"]).exits(0);
    let advice = Vec::from_iter(ended.queries().iter().map(|it| it["advice"].to_string()));
    assert!(advice[0].contains("policy own on public.entries calls public.caller() for each row"));
    assert_eq!(advice[1], "[]");
    assert!(advice[2].contains("the view public.hidden may be the cause"), "{}", advice[2]);
    assert!(!advice[2].contains("policy"), "{}", advice[2]);
    ended.says("untested advice: q:1: -- the policy own");
}
