//! Each rule where it applies, and a near miss where it must not.

use itertools::Itertools;
use planwright_planner::Op;

use crate::{outline, planned};

fn assert_outlines(cases: &[(&str, &str)]) {
    for (sql, expected) in cases {
        assert_eq!(outline(&planned(sql)), *expected, "{sql}");
    }
}

/// The filters of the table's scans, without column ids.
fn filters(sql: &str, name: &str) -> String {
    let planned = planned(sql);
    let filters = planned.root.nodes().flat_map(|node| match &node.op {
        Op::Scan { table, filters, .. } if table.name == name => filters.as_slice(),
        _ => &[],
    });
    let text = filters.format(" ").to_string();
    text.split('#').map(|part| part.trim_start_matches(char::is_numeric)).join("#")
}

#[test]
fn filters_reach_scans() {
    let join = "FROM users u JOIN orders o ON u.id = o.buyer";
    let cases = [
        ("FROM users WHERE 1 + 2 < age", "Gt(#, 3)"),
        ("FROM users WHERE age = 2::HUGEINT", "Eq(#, 2)"),
        ("FROM users WHERE age::INTEGER = 2", "Eq(INTEGER(#), 2)"),
        ("FROM users WHERE age = 1 OR age = 2 OR age IN (3, 4)", "In(#, 1, 2, 3, 4)"),
        ("FROM users WHERE note::BIGINT > 0 AND age = 1", "Eq(#, 1) Gt(BIGINT(#), 0)"),
        (
            "FROM (SELECT age, count(*) n FROM users GROUP BY age) WHERE age = 1 AND n = 2",
            "Eq(#, 1)",
        ),
        (
            "FROM (SELECT *, rank() OVER (PARTITION BY age) FROM users) WHERE age = 1 AND id = 2",
            "Eq(#, 1)",
        ),
        (
            "FROM (SELECT id FROM users UNION ALL SELECT age FROM users) WHERE id = 1",
            "Eq(#, 1) Eq(#, 1)",
        ),
        ("FROM (FROM users LIMIT 5) WHERE age = 1", ""),
        ("FROM users WHERE age < random()", ""),
        (&format!("{join} WHERE o.buyer < 7"), "Lt(#, 7)"),
        ("FROM users u LEFT JOIN orders o ON u.id = o.buyer AND o.buyer < 7", ""),
        (&format!("{join} WHERE (age = 1 AND shop = 1) OR (age = 2 AND shop = 2)"), "In(#, 1, 2)"),
        (&format!("{join} WHERE (age = 1 AND shop = 1) OR shop = 2"), ""),
        (&format!("{join} WHERE u.note::BIGINT > 0"), "Gt(BIGINT(#), 0)"),
        (&format!("FROM (SELECT u.note {join}) WHERE note::BIGINT > 0"), ""),
        (
            "WITH c AS MATERIALIZED (FROM users) FROM c a, c b WHERE a.age = 1 AND b.age = 1",
            "Eq(#, 1)",
        ),
        ("WITH c AS MATERIALIZED (FROM users) FROM c a, c b WHERE a.age = 1", ""),
    ];
    for (sql, expected) in cases {
        assert_eq!(filters(sql, "users"), expected, "{sql}");
    }
}

#[test]
fn filters_simplify_joins() {
    let left = "FROM orders LEFT JOIN users ON users.id = buyer WHERE";
    let full = "FROM orders FULL JOIN users ON users.id = buyer WHERE";
    assert_outlines(&[
        (&format!("{left} age > 1"), "Hash Join(Scan orders, Scan users)"),
        (&format!("{left} users.id IS NULL"), "Hash Anti Join(Scan orders, Scan users)"),
        (&format!("{left} age IS NULL"), "Filter(Hash Left Join(Scan orders, Scan users))"),
        (&format!("{full} age > 1"), "Hash Right Join(Scan orders, Scan users)"),
        (
            "FROM (SELECT EXISTS (FROM orders WHERE buyer = users.id) hit FROM users) WHERE hit",
            "Hash Right Semi Join(Scan orders, Scan users)",
        ),
        (
            "FROM orders o, users u WHERE (u.id = buyer AND age = 1) OR (u.id = buyer AND shop = 1)",
            "Hash Join(Scan orders as o, Scan users as u)",
        ),
    ]);
}

#[test]
fn only_a_sort_that_is_seen_remains() {
    let sorted = "FROM (FROM users ORDER BY age)";
    assert_outlines(&[
        (&format!("SELECT max(id) {sorted}"), "Aggregate(Scan users)"),
        (&format!("SELECT list(id) {sorted}"), "Aggregate(Sort(Scan users))"),
        (&format!("{sorted} ORDER BY id"), "Sort(Scan users)"),
    ]);
    let top = planned(&format!("SELECT id + 1 {sorted} LIMIT 3"));
    let limit = top.root.nodes().find(|node| matches!(node.op, Op::Limit { .. })).unwrap();
    assert!(matches!(limit.inputs[0].op, Op::Sort(_)), "{top}");
}

#[test]
fn unused_columns_are_not_read() {
    let sql = "WITH c AS MATERIALIZED (FROM users UNION ALL FROM users) SELECT a.age FROM c a, c b";
    let widths = |sql| {
        let planned = planned(sql);
        let scans = planned.root.nodes().filter(|node| matches!(node.op, Op::Scan { .. }));
        scans.map(|scan| scan.columns().len()).unique().collect_vec()
    };
    assert_eq!(widths(sql), [1]);
    assert_eq!(widths("SELECT age FROM (SELECT DISTINCT * FROM users)"), [3]);
}

#[test]
fn a_repeated_expression_is_computed_once() {
    let calls = |sql, name| planned(sql).to_string().matches(name).count();
    assert_eq!(calls("SELECT md5(note), length(md5(note)) FROM users", "md5"), 1);
    assert_eq!(calls("SELECT h || h FROM (SELECT md5(note) h FROM users)", "md5"), 1);
    assert_eq!(calls("SELECT random() + id, random() + id FROM users", "random"), 2);
}

#[test]
fn selective_joins_come_first_and_the_smaller_side_is_built() {
    assert_outlines(&[
        (
            "SELECT sum(price) FROM users u, items, orders o WHERE sale = o.id AND buyer = u.id AND age = 1",
            "Aggregate(Hash Join(Scan items, Hash Join(Scan orders as o, Scan users as u)))",
        ),
        (
            "SELECT sum(price) FROM items JOIN orders ON sale = id WHERE shop IN (SELECT shop FROM shops WHERE city = 1)",
            "Aggregate(Hash Join(Scan items, Hash Semi Join(Scan orders, Scan shops)))",
        ),
        ("FROM shops, users WHERE city < age", "Nested Loop Join(Scan users, Scan shops)"),
    ]);
}

#[test]
fn large_statements_are_planned() {
    let count = |sql: &str, label| planned(sql).to_string().matches(label).count();
    let joins =
        (1..150).map(|n| format!("JOIN shops s{n} ON s{n}.shop = s{}.city", n - 1)).join(" ");
    assert_eq!(count(&format!("SELECT count(*) FROM shops s0 {joins}"), "Hash Join"), 149);
    let branches = (0..2000).map(|n| format!("SELECT {n} n, id FROM users")).join(" UNION ALL ");
    assert_eq!(count(&format!("FROM ({branches}) WHERE n < 1500"), "Scan"), 1500);
    let equalities = (0..5000).map(|n| format!("id = {n}")).join(" OR ");
    assert_eq!(count(&format!("FROM users WHERE {equalities}"), "In("), 1);
    let doubled = (0..40)
        .fold("FROM users".to_owned(), |sql, _| format!("SELECT id + id AS id FROM ({sql})"));
    assert!(count(&format!("FROM ({doubled}) WHERE id > 0"), "Add") < 200);
}
