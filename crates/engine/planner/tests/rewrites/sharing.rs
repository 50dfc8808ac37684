use planwright_types::ErrorKind;

use crate::{plan, scans, shares, try_plan};

const TOTALS: &str = "(SELECT block, sum(fee) AS fees FROM transfers GROUP BY block)";
const TWICE: &str = "SELECT * FROM c a JOIN c b ON a.fees = b.fees";

#[test]
fn a_cte_used_twice_is_computed_once() {
    let sql = format!("WITH c AS {TOTALS} {TWICE}");
    assert_eq!(scans(&plan(&sql)), 1);
    assert_eq!(scans(&try_plan(&sql, |it| it.sharing = false).unwrap()), 2);
    assert_eq!(scans(&plan(&format!("WITH c AS NOT MATERIALIZED {TOTALS} {TWICE}"))), 2);
}

#[test]
fn a_cte_used_once_is_inlined_unless_materialized() {
    assert!(!shares(&plan(&format!("WITH c AS {TOTALS} FROM c"))));
    assert!(shares(&plan(&format!("WITH c AS MATERIALIZED {TOTALS} FROM c"))));
    assert_eq!(scans(&plan(&format!("WITH c AS MATERIALIZED {TOTALS} SELECT 1"))), 0);
}

#[test]
fn what_is_cheap_to_compute_again_is_not_shared() {
    for rest in ["", "ORDER BY block", "WHERE block > (SELECT max(block) FROM labels)"] {
        let sql = format!("WITH c AS (SELECT fee AS fees FROM transfers {rest}) {TWICE}");
        assert!(!shares(&plan(&sql)), "{sql}");
    }
}

#[test]
fn uses_whose_filters_reach_the_scan_get_their_own() {
    let sql = |terms| format!("WITH c AS {TOTALS} {TWICE} WHERE {terms}");
    assert_eq!(scans(&plan(&sql("a.block = 1 AND b.block = 2"))), 2);
    assert_eq!(scans(&plan(&sql("a.fees > 1 AND b.fees < 9"))), 1);
}

#[test]
fn a_volatile_cte_is_evaluated_once_whatever_the_switch() {
    let sql = format!("WITH c AS (SELECT random() AS fees FROM labels) {TWICE}");
    assert_eq!(scans(&try_plan(&sql, |it| it.sharing = false).unwrap()), 1);
}

#[test]
fn a_view_used_twice_is_computed_once() {
    assert_eq!(scans(&plan("SELECT * FROM totals a JOIN totals b USING (fees)")), 1);
}

#[test]
fn a_recursion_computes_once_what_does_not_depend_on_its_round() {
    let step = |from| {
        plan(&format!(
            "WITH RECURSIVE r(n) AS (SELECT 1::BIGINT UNION SELECT block FROM {from}) FROM r"
        ))
    };
    assert!(shares(&step("totals JOIN r ON n = fees")));
    assert!(!shares(&step("(SELECT DISTINCT block FROM transfers JOIN r ON n = fee)")));
}

#[test]
fn only_identical_subqueries_are_merged() {
    let both = |a: &str, b: &str| {
        scans(&plan(&format!("SELECT (SELECT {a} FROM transfers), (SELECT {b} FROM transfers t)")))
    };
    assert_eq!(both("sum(fee * 2)", "sum(t.fee * 2)"), 1);
    assert_eq!(both("sum(fee * 2)", "sum(fee * 2.0)"), 2);
    assert_eq!(both("sum(fee)", "sum(block)"), 2);
    assert_eq!(both("sum(fee)", "sum(DISTINCT fee)"), 2);
    assert_eq!(both("sum(random())", "sum(random())"), 2);
}

#[test]
fn a_correlated_subquery_is_not_merged() {
    let total = "(SELECT sum(block) FROM labels l WHERE l.address = t.sender)";
    assert_eq!(scans(&plan(&format!("SELECT {total}, 1 + {total} FROM transfers t"))), 3);
}

#[test]
fn a_chain_that_doubles_is_shared_or_refused() {
    let link = |n| format!(", c{} AS (FROM c{n} UNION ALL FROM c{n})", n + 1);
    let chain: String = (0..40).map(link).collect();
    let sql = format!("WITH c0 AS (SELECT block FROM labels){chain} FROM c40");
    assert!(plan(&sql).nodes().count() < 5000);
    let refusal = try_plan(&sql, |it| it.sharing = false).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unsupported);
}
