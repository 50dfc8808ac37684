use planwright_plan::action::JoinMethod;
use planwright_planner::{JoinKind, Op, Rel};
use planwright_types::ErrorKind;

use crate::{count, plan, shares, try_plan};

fn joins(plan: &Rel, wanted: JoinKind) -> usize {
    count(plan, |op| matches!(op, Op::Join { kind, .. } if *kind == wanted))
}

fn loops(plan: &Rel) -> usize {
    count(
        plan,
        |op| matches!(op, Op::Join { strategy: Some(it), .. } if it.method == JoinMethod::NestLoop),
    )
}

#[test]
fn correlated_terms_become_the_join_condition() {
    let exists = "SELECT 1 FROM transfers t WHERE EXISTS \
        (FROM transfers u WHERE u.sender = t.receiver AND u.block > t.block";
    let pulled = plan(&format!("{exists})"));
    assert_eq!((joins(&pulled, JoinKind::Semi), loops(&pulled), shares(&pulled)), (1, 0, false));
    assert!(shares(&plan(&format!("{exists} OFFSET 1)"))));
}

#[test]
fn an_aggregate_is_grouped_by_the_inner_key() {
    let total = |of, op| {
        plan(&format!(
            "SELECT (SELECT {of} FROM transfers u WHERE u.block {op} t.block) FROM transfers t"
        ))
    };
    assert!(!shares(&total("count(*)", "=")));
    assert!(shares(&total("count(*)", "<")));
    assert!(shares(&total("max(value::INTEGER)", "=")), "the cast could fail for another key");
}

#[test]
fn few_outer_rows_narrow_a_large_subquery() {
    assert!(shares(&plan(
        "SELECT (SELECT count(*) FROM transfers WHERE sender = address) FROM labels"
    )));
    assert!(!shares(&plan(
        "SELECT (SELECT count(*) FROM labels WHERE sender = address) FROM transfers"
    )));
}

#[test]
fn shared_outer_rows_are_joined_and_filtered_first() {
    let plan = plan(
        "SELECT 1 FROM transfers t, labels l WHERE t.fee > (SELECT avg(fee) FROM transfers u \
         WHERE u.sender = l.address) AND t.receiver = l.address AND l.label = 'x'",
    );
    assert_eq!((shares(&plan), loops(&plan)), (true, 0));
}

#[test]
fn not_in_looks_for_nulls_only_where_there_can_be_some() {
    let not_in = |column| {
        plan(&format!("SELECT 1 FROM labels WHERE block NOT IN (SELECT {column} FROM transfers)"))
    };
    assert_eq!(joins(&not_in("block"), JoinKind::Anti), 1);
    assert_eq!(joins(&not_in("fee"), JoinKind::Anti), 2);
}

#[test]
fn correlated_not_in_runs_as_hash_joins() {
    let plan = plan(
        "SELECT 1 FROM transfers t WHERE fee NOT IN (SELECT fee FROM transfers u WHERE u.sender = t.sender)",
    );
    assert_eq!((joins(&plan, JoinKind::Anti), loops(&plan)), (2, 0));
}

#[test]
fn a_correlated_recursion_that_needs_no_input_is_refused() {
    let sql = |step| {
        format!(
            "SELECT (WITH RECURSIVE r(n) AS (SELECT block UNION SELECT {step} FROM r WHERE n < 9) \
             SELECT count(*) FROM r) FROM labels"
        )
    };
    assert!(try_plan(&sql("n + 1"), |_| {}).is_ok());
    assert_eq!(try_plan(&sql("count(*)"), |_| {}).unwrap_err().kind(), ErrorKind::Unsupported);
}
