use planwright_postgres_client::Connection;

use super::{check_table, read, samples, session};

pub fn reasons(conn: &mut Connection, sql: &str) -> String {
    let analysis = read(conn, sql).analysis;
    let volatile = if analysis.volatile { "volatile: " } else { "" };
    format!("{volatile}{}", analysis.may_vary.join(" | "))
}

pub fn fits(actual: &str, expected: &str) -> bool {
    if expected == "fixed" { actual.is_empty() } else { actual.contains(expected) }
}

fn check(table: &str) {
    check_table(table, reasons, fits);
}

#[test]
fn exactly_the_nondeterministic_samples_have_a_reason() {
    let mut conn = session();
    for sql in samples(&["nondeterministic"]) {
        assert!(!read(&mut conn, &sql).analysis.may_vary.is_empty(), "{sql}");
    }
    for sql in samples(&["tuned", "tuned-or-kept"]) {
        let analysis = read(&mut conn, &sql).analysis;
        assert_eq!((analysis.may_vary, analysis.volatile), (vec![], false), "{sql}");
    }
}

#[test]
fn order_covers_the_columns_that_the_sort_keys_fix() {
    check_table(
        "SELECT id FROM orders ==> Columns([])
        sample 32-order-by-with-ties ==> Columns([0])
        sample 22-float-sums ==> Total
        SELECT status, total FROM orders ORDER BY id ==> Total
        SELECT total, status, upper(status) FROM orders ORDER BY channel, status ==> Columns([1, 2])
        SELECT o.id, c.email FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY o.customer_id ==> Columns([1])
        SELECT r.id, b.id FROM regions r LEFT JOIN brands b ON b.id = 1 AND r.id = 2 ORDER BY r.name ==> Columns([])
        SELECT s.x FROM regions r LEFT JOIN LATERAL (SELECT r.id AS x) s ON s.x = 1 ORDER BY r.name ==> Columns([])
        SELECT id, generate_series(1, 2) FROM regions ORDER BY id ==> Columns([0])
        SELECT id, name FROM regions GROUP BY CUBE (id, name) ORDER BY id ==> Columns([0])
        SELECT id, name FROM regions UNION ALL SELECT id, name FROM brands ORDER BY id ==> Columns([0])",
        |conn, sql| format!("{:?}", read(conn, sql).analysis.order),
        |actual, expected| actual == expected,
    );
}

#[test]
fn a_limit_needs_a_total_order() {
    check(
        "sample 33-limit-without-order ==> order by o.id
        sample 34-limit-with-ties ==> LIMIT cuts rows that tie on the ORDER BY; add t.id to it
        SELECT * FROM orders ORDER BY total OFFSET $1 ==> OFFSET cuts rows that tie
        SELECT * FROM orders LIMIT ALL OFFSET 0 ==> fixed
        SELECT * FROM orders ORDER BY total FETCH FIRST 3 ROWS WITH TIES ==> fixed
        SELECT total FROM orders ORDER BY total LIMIT 3 ==> fixed
        SELECT count(*) FROM orders LIMIT 1 ==> fixed
        SELECT EXISTS (SELECT * FROM orders LIMIT 1) ==> fixed
        SELECT (SELECT id FROM orders LIMIT 1) ==> in a subquery, LIMIT
        SELECT * FROM first_tickets ==> in first_tickets, LIMIT
        WITH w AS (SELECT * FROM orders LIMIT 1) SELECT * FROM w ==> in w, LIMIT
        WITH w AS (SELECT * FROM orders LIMIT 1) SELECT 1 ==> fixed
        SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 2 LIMIT 1 ==> add orders.status to
        SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 2, 1 LIMIT 1 ==> fixed
        SELECT DISTINCT status, channel FROM orders ORDER BY 1 LIMIT 1 ==> add orders.channel to
        SELECT id, name FROM regions UNION SELECT id, name FROM brands ORDER BY id LIMIT 1 ==> add name to",
    );
}

#[test]
fn only_a_true_key_makes_an_order_total() {
    check(
        "SELECT * FROM customers WHERE email = $1 LIMIT 1 ==> fixed
        SELECT * FROM customers ORDER BY email LIMIT 1 ==> add customers.id
        SELECT * FROM keyed WHERE a = 1 ORDER BY b LIMIT 1 ==> fixed
        SELECT * FROM keyed WHERE a = 1 OR a = 2 ORDER BY b LIMIT 1 ==> LIMIT
        SELECT * FROM keyed ORDER BY partly LIMIT 1 ==> add keyed.a, keyed.b to
        SELECT * FROM ONLY ancestor ORDER BY id LIMIT 1 ==> fixed
        SELECT * FROM ancestor ORDER BY id LIMIT 1 ==> LIMIT
        SELECT * FROM customers c LEFT JOIN countries k ON k.code = c.country_code ORDER BY c.id LIMIT 1 ==> fixed
        SELECT * FROM customers c LEFT JOIN orders o ON o.customer_id = c.id ORDER BY c.id LIMIT 1 ==> add o.id
        SELECT * FROM orders o LEFT JOIN customers c ON o.id = c.id ORDER BY c.id LIMIT 1 ==> add o.id
        SELECT * FROM regions r FULL JOIN brands b ON b.id = r.id ORDER BY r.id LIMIT 1 ==> add b.id
        SELECT * FROM customer_tickets ORDER BY ticket_id, customer_id LIMIT 1 ==> fixed
        SELECT * FROM customer_tickets ORDER BY ticket_id LIMIT 1 ==> add customer_tickets.customer_id to
        WITH n AS (SELECT customer_id AS id, count(*) FROM orders GROUP BY 1) SELECT * FROM customers JOIN n USING (id) ORDER BY count, id LIMIT 1 ==> fixed
        SELECT * FROM customers c, LATERAL (SELECT * FROM orders WHERE customer_id = c.id ORDER BY id LIMIT 1) o ORDER BY c.id LIMIT 1 ==> fixed
        SELECT * FROM customers c, LATERAL (SELECT * FROM orders WHERE customer_id = c.id ORDER BY id LIMIT 2) o ORDER BY c.id LIMIT 1 ==> add o.id",
    );
}

#[test]
fn ties_matter_to_distinct_on_aggregates_and_windows() {
    check(
        "sample 36-distinct-on-ties ==> DISTINCT ON keeps any one of the rows that tie; add t.id to
        SELECT DISTINCT ON (state) state, id FROM tickets ORDER BY state, id ==> fixed
        SELECT DISTINCT ON (state) state, priority FROM tickets ORDER BY state, priority ==> fixed
        SELECT string_agg(name, ',') FROM brands ==> string_agg() takes rows in no fixed order; add brands.id
        SELECT json_agg(id ORDER BY priority) FROM tickets ==> json_agg()
        SELECT string_agg(name, ',' ORDER BY name), array_agg(name ORDER BY id), array_agg(DISTINCT name) FROM brands ==> fixed
        SELECT json_agg(s) FROM (SELECT * FROM brands ORDER BY id) s ==> fixed
        SELECT json_agg(s) FROM (SELECT * FROM brands ORDER BY name) s ==> json_agg()
        SELECT jsonb_object_agg(id, name) FROM brands ==> fixed
        SELECT jsonb_object_agg(name, id) FROM brands ==> jsonb_object_agg()
        SELECT ARRAY(SELECT name FROM brands) ==> ARRAY(subquery)
        SELECT ARRAY(SELECT name FROM brands ORDER BY name) ==> fixed
        SELECT id, row_number() OVER (PARTITION BY state ORDER BY priority) FROM tickets ==> row_number() depends on the order of rows that tie in its window; add tickets.id
        SELECT id, lag(state) OVER (ORDER BY priority, id), rank() OVER (ORDER BY priority) FROM tickets ==> fixed
        SELECT id, sum(id) OVER (ORDER BY priority ROWS 1 PRECEDING) FROM tickets ==> sum()
        SELECT id, sum(id) OVER (ORDER BY priority), first_value(state) OVER (ORDER BY state) FROM tickets ==> fixed
        SELECT first_value(id) OVER (ORDER BY state) FROM tickets ==> first_value()
        SELECT state, lag(count(*)) OVER (ORDER BY state) FROM tickets GROUP BY state ==> fixed",
    );
}

#[test]
fn what_differs_within_one_transaction_is_volatile() {
    check(
        "SELECT dice() ==> volatile: the statement calls public.dice(), which calls random()
        SELECT clock_timestamp() ==> volatile
        SELECT statement_timestamp() ==> volatile
        SELECT now(), current_date, plain(1), pg_sleep(0) ==> fixed
        SELECT * FROM orders TABLESAMPLE system (1) ==> volatile
        SELECT * FROM orders TABLESAMPLE system (1) REPEATABLE (7) ==> fixed",
    );
}
