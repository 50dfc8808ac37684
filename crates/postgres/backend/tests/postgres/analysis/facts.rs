use planwright_model::backend::TableFacts;

use super::{SHOP, read, session};

fn tables(sql: &str) -> Vec<TableFacts> {
    read(&mut session(), sql).analysis.tables
}

#[test]
fn parameters_have_the_types_that_the_server_infers() {
    let sql = "SELECT FROM orders WHERE created_at > $2 AND id = ANY ($1) AND $3::char(2) = 'SE'";
    let types = read(&mut session(), sql).analysis.parameter_types;
    assert_eq!(types, ["integer[]", "timestamp with time zone", "bpchar"]);
}

#[test]
fn tables_and_views_are_listed_once_in_order() {
    let facts = tables("SELECT FROM ticket_load, events, events e, billing.orders");
    let listed: Vec<_> = facts.iter().map(|it| (it.name.as_str(), it.rows)).collect();
    let expected = [
        ("billing.orders", 2_000),
        ("public.customer_tickets", 0),
        ("public.customers", 12_000),
        ("public.events", 30_000),
        ("public.ticket_load", 0),
        ("public.tickets", 4_000),
    ];
    assert_eq!(listed, expected);
    let key = "CREATE UNIQUE INDEX orders_pkey ON billing.orders USING btree (id)";
    assert_eq!(facts[0].indexes, [key]);
}

#[test]
fn a_definition_changes_with_the_columns_or_the_query() {
    let after = |change: &str| {
        SHOP.sql(change);
        tables("SELECT FROM changing_view").into_iter().map(|it| it.definition).collect::<Vec<_>>()
    };
    let first = after("CREATE TABLE changing (a int); CREATE VIEW changing_view AS TABLE changing");
    assert_eq!(after("INSERT INTO changing VALUES (1); ANALYZE changing"), first);
    let second =
        after("CREATE OR REPLACE VIEW changing_view AS SELECT a FROM changing WHERE a > 0");
    assert!(second[0] == first[0] && second[1] != first[1]);
    assert_ne!(after("ALTER TABLE changing ADD b int")[0], first[0]);
}

#[test]
fn any_alias_survives_the_trip() {
    for alias in ["<>", ":alias", "1 {\"é\"} \\", &"(".repeat(63), &"x)".repeat(31)] {
        let sql = format!("SELECT * FROM regions \"{}\"", alias.replace('"', "\"\""));
        assert_eq!(read(&mut session(), &sql).analysis.graph.relations[0].alias, alias);
    }
}
