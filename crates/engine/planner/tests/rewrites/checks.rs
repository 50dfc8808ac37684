use planwright_types::Kind;

use crate::{exprs, try_plan};

fn is_checked(sql: &str) -> bool {
    exprs(&crate::plan(sql)).any(|it| matches!(it.kind, Kind::Arithmetic { checked: true, .. }))
}

#[test]
fn statistics_prove_a_check_needless() {
    let sql = "SELECT block * 2 FROM transfers";
    assert!(!is_checked(sql));
    assert!(is_checked("SELECT fee * 2 FROM transfers"));
    let off = try_plan(sql, |it| it.proven_ranges = false).unwrap();
    assert!(exprs(&off).any(|it| it.can_fail()));
}

#[test]
fn a_union_covers_all_its_inputs() {
    let union = "SELECT n + 1 FROM (SELECT block AS n FROM labels UNION ALL SELECT";
    assert!(!is_checked(&format!("{union} block FROM transfers)")));
    assert!(is_checked(&format!("{union} fee FROM transfers)")));
}

#[test]
fn an_outer_join_brings_nulls() {
    let join = |kind| {
        format!(
            "SELECT coalesce(l.block, t.fee) + 1 FROM transfers t {kind} JOIN labels l ON sender = address"
        )
    };
    assert!(is_checked(&join("LEFT")));
    assert!(is_checked(&join("FULL")));
}

#[test]
fn a_maximum_keeps_its_bounds_and_a_recursion_does_not() {
    assert!(!is_checked("SELECT max(block) * 2 FROM transfers"));
    assert!(is_checked("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n * 2 FROM r) FROM r"));
}
