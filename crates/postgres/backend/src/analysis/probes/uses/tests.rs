use serde_json::json;

use super::*;

fn uses(filter: &str) -> Uses {
    let table = json!({"Alias": "o", "Schema": "s", "Relation Name": "t", "Output": ["o.a"]});
    Uses::of(&json!({"Output": ["$8", "$1"], "Filter": filter, "Plans": [table]}))
}

fn found(filter: &str) -> String {
    let words = |it: &Comparison| {
        let operand = it.operand.as_ref().map_or("?", |it| &it.expression);
        let how = if it.is_direct { "" } else { " computed" };
        format!("{operand} {:?} {:?}{how}", it.test, it.parameters)
    };
    uses(filter).comparisons.iter().map(words).join("; ")
}

#[test]
fn each_parameter_is_found_with_what_it_is_compared_with() {
    for (filter, expected) in [
        ("((o.a = $1) OR ($2 <= o.b))", "r.a Equal [0]; r.b Above [1]"),
        ("(lower((o.a)::text) = lower($1))", "lower((r.a)::text) Equal [0]"),
        ("(o.a = ANY (ARRAY[$1, $2]))", "r.a Equal [0, 1]"),
        ("($1 = ANY (o.tags))", "(r.tags) Equal [0]"),
        ("(ROW(o.a, o.b) < ROW($1, $2))", "r.a Below [0]; r.b Below [1]"),
        ("(o.at > (now() - $1))", "r.at Above [0] computed"),
        ("(o.a ~~ ($1 || '%'::text))", "r.a Like [0] computed"),
        ("(NOT (o.a IS DISTINCT FROM $1))", "r.a Equal [0]"),
        ("((cte.a = $1) AND (cte.z = $2))", "r.a Equal [0]; ? Equal [1]"),
        ("(o.a = '$1 = ('::text)", ""),
    ] {
        assert_eq!(found(filter), expected, "{filter}");
    }
}

#[test]
fn a_join_is_found_in_a_subquery_too() {
    let scan = |alias| json!({"Alias": alias, "Schema": "s", "Relation Name": alias});
    let subquery = |name| json!({"Subplan Name": name, "Output": ["a.id"], "Plans": [scan("a")]});
    let plans = [scan("p"), subquery("InitPlan 1"), subquery("SubPlan 2")];
    for filter in [
        "((p.n > a.id) AND (p.owner = a.id))",
        "(p.owner = (InitPlan 1).col1)",
        "(ANY (p.owner = (hashed SubPlan 2).col1))",
    ] {
        let joins = Uses::of(&json!({"Filter": filter, "Plans": plans})).joins;
        let mut found =
            joins.iter().map(|[own, other]| format!("{} {}", own.table[1], other.expression));
        assert_eq!(found.join("; "), "p r.id; a r.owner", "{filter}");
    }
}

#[test]
fn null_counts_only_where_it_is_tested_and_a_filter_is_no_mere_output() {
    let uses = uses("((($1 IS NULL) OR (o.a = $1)) AND (o.b = $2))");
    assert_eq!((uses.null_tested, uses.only_returned), ([0].into(), [7].into()));
}
