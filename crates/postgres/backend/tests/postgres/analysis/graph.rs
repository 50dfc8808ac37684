use itertools::Itertools;
use planwright_postgres_client::Connection;

use super::{check_table, read, session};

/// The blocks, each with the relation that it is inside, and then the edges.
fn outline(conn: &mut Connection, sql: &str) -> String {
    let graph = read(conn, sql).analysis.graph;
    let name = |id: usize| &graph.relations[id].name;
    let blocks = (0..graph.relations.len()).map(|id| graph.block_of(id)).unique().map(|block| {
        let inside = graph.relations[*block.first().unwrap()].inside;
        format!("{}({})", inside.map_or("", |id| name(id)), graph.names(&block).join(" "))
    });
    blocks.chain(graph.edges.iter().map(|&(a, b)| format!("{}-{}", name(a), name(b)))).join(" ")
}

fn check(table: &str) {
    let is_19 = planwright_testbed::version() >= 19;
    let table =
        &if is_19 { table.replace("ANY_subquery", "unnamed_subquery") } else { table.into() };
    check_table(table, outline, |actual, expected| actual == expected);
}

#[test]
fn subqueries_are_flattened_as_the_planner_does() {
    check(
        "sample 04-inside-cte ==> (per_priority) per_priority(c t) (per_priority#2) c-t
        sample 05-inside-view-on-view ==> (l) l(c t) c-t
        sample 20-recursive-cte ==> (tree p) tree(categories) tree(c tree#2) tree-p c-tree#2
        SELECT FROM customer_tickets v JOIN orders o ON o.customer_id = v.customer_id ==> (c t o) c-t c-o
        SELECT FROM (SELECT id FROM brands b OFFSET 0) s JOIN regions r USING (id) ==> (s r) s(b) s-r
        SELECT * FROM (SELECT random() FROM brands b) s ==> (s) s(b)
        SELECT FROM barrier v ==> (v) v(g)
        WITH w AS (SELECT id FROM brands b) SELECT FROM w, regions r WHERE w.id = r.id ==> (b r) b-r
        WITH w AS MATERIALIZED (SELECT id FROM brands b) SELECT FROM w ==> (w) w(b)
        WITH w AS NOT MATERIALIZED (SELECT id FROM brands b) SELECT FROM w, w x ==> (b b#2)
        SELECT FROM (SELECT id FROM brands b UNION ALL SELECT id FROM regions r) u ==> (u) u(b) u(r)
        SELECT FROM regions r, generate_series(1, r.id) g, (VALUES (1), (2)) v ==> (r g *VALUES*) r-g
        SELECT FROM regions r, LATERAL (SELECT FROM brands b WHERE b.id = r.id LIMIT 1) s ==> (r s) s(b) r-s
        SELECT FROM guarded g ==> (g) (b)",
    );
}

#[test]
fn sublinks_become_joins_as_the_planner_allows() {
    check(
        "sample 13-alias-reused ==> (o o_1 o#2) (o#3) o-o_1 o-o#2
        SELECT FROM regions r WHERE NOT EXISTS (SELECT FROM brands b WHERE b.id = r.id LIMIT 1) ==> (r b) r-b
        SELECT FROM regions r WHERE EXISTS (SELECT FROM brands b) ==> (r) (b)
        SELECT FROM regions r WHERE r.id = 1 OR EXISTS (SELECT FROM brands b WHERE b.id = r.id) ==> (r) (b)
        SELECT FROM regions r WHERE EXISTS (SELECT count(*) FROM brands b WHERE b.id = r.id) ==> (r) (b)
        SELECT FROM regions r WHERE id IN (SELECT max(id) FROM brands b) ==> (r ANY_subquery) ANY_subquery(b) r-ANY_subquery
        SELECT FROM regions r WHERE id NOT IN (SELECT id FROM brands b) ==> (r) (b)
        SELECT FROM regions r LEFT JOIN carriers c ON c.id IN (SELECT id FROM brands b) ==> (r c b) c-b
        SELECT FROM regions r LEFT JOIN carriers c ON r.id IN (SELECT id FROM brands b) ==> (r c) (b)",
    );
}

#[test]
fn only_inner_equalities_make_chains() {
    check(
        "SELECT FROM regions r JOIN brands b ON b.id = r.id JOIN carriers c ON c.id = b.id ==> (r b c) r-b r-c b-c
        SELECT FROM regions r JOIN brands b ON b.id = r.id JOIN carriers c ON c.id > b.id ==> (r b c) r-b b-c
        SELECT FROM regions r JOIN brands b ON b.id = r.id LEFT JOIN carriers c ON c.id = b.id ==> (r b c) r-b b-c
        SELECT FROM regions r FULL JOIN brands b USING (id) JOIN carriers c USING (id) ==> (r b c) r-b r-c b-c",
    );
}

#[test]
fn a_graph_that_would_explode_is_left_empty() {
    let level = |n| format!("c{n} AS NOT MATERIALIZED (SELECT a.id FROM c{0} a, c{0} b)", n - 1);
    let levels = (1..40).map(level).join(", ");
    let sql = format!("WITH c0 AS (SELECT id FROM regions), {levels} SELECT * FROM c39 LIMIT 1");
    assert_eq!(outline(&mut session(), &sql), "");
}
