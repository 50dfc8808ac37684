use planwright_planner::{Op, Rel};
use planwright_types::{Kind, Packing, Type};

use crate::{count, exprs, plan, try_plan};

const ADDRESS: Type = Type::Packed(Packing::Address);
const INTEGER: Type = Type::Packed(Packing::Integer);

fn reads(plan: &Rel, ty: Type) -> bool {
    let scans = plan.nodes().filter(|node| matches!(node.op, Op::Scan { .. }));
    scans.flat_map(Rel::columns).any(|column| column.ty == ty)
}

#[test]
fn addresses_are_grouped_packed_and_shown_as_text() {
    let sql = "SELECT sender, count(DISTINCT receiver) FROM transfers GROUP BY sender";
    let on = plan(sql);
    assert!(reads(&on, ADDRESS) && !reads(&on, Type::Varchar));
    assert_eq!(exprs(&on).filter(|it| it.kind == Kind::Unpack).count(), 1);
    assert_eq!(on.columns()[0].ty, Type::Varchar);
    assert!(!reads(&try_plan(sql, |it| it.addresses = false).unwrap(), ADDRESS));
}

#[test]
fn an_address_that_is_only_shown_or_ordered_stays_text() {
    for sql in [
        "SELECT sender FROM transfers ORDER BY sender",
        "SELECT min(sender) FROM transfers WHERE receiver > '0x8'",
        "SELECT upper(sender) FROM transfers GROUP BY 1",
    ] {
        assert!(!reads(&plan(sql), ADDRESS), "{sql}");
    }
}

#[test]
fn the_other_side_of_a_comparison_is_packed() {
    let joined = plan("SELECT label FROM transfers JOIN labels ON sender = address");
    assert!(exprs(&joined).any(|it| it.kind == Kind::Pack(Packing::Address)));
    assert!(exprs(&joined).all(|it| it.kind != Kind::Unpack));

    let listed = plan("SELECT block FROM transfers WHERE sender IN ('0xa', '0xB')");
    assert_eq!(exprs(&listed).filter(|it| it.as_value().is_some() && it.ty == ADDRESS).count(), 2);
}

#[test]
fn a_filter_on_the_text_reads_both_forms() {
    let both = plan("SELECT DISTINCT sender FROM transfers WHERE sender > '0x8'");
    assert!(reads(&both, ADDRESS) && reads(&both, Type::Varchar));
}

#[test]
fn a_recursion_carries_packed_addresses() {
    let reached = plan(
        "WITH RECURSIVE r(a) AS (SELECT '0xa' UNION SELECT receiver FROM transfers JOIN r ON sender = a) FROM r",
    );
    let packed = |op: &Op| matches!(op, Op::Recursive { columns, .. } if columns[0].ty == ADDRESS);
    assert_eq!(count(&reached, packed), 1);
}

#[test]
fn a_cast_to_a_number_reads_the_stored_integer() {
    let sql = "SELECT sum(v::HUGEINT) FROM (SELECT value AS v FROM transfers UNION ALL SELECT '1')";
    let on = plan(sql);
    assert!(reads(&on, INTEGER) && !reads(&on, Type::Varchar));
    assert!(!reads(&try_plan(sql, |it| it.sealed_integers = false).unwrap(), INTEGER));
    assert!(!reads(&plan("SELECT value::DATE FROM transfers"), INTEGER));
}

#[test]
fn an_integer_is_unpacked_only_for_a_few_rows() {
    let unpacks = |sql| exprs(&plan(sql)).any(|it| it.kind == Kind::Unpack);
    assert!(unpacks("SELECT value FROM transfers ORDER BY value::BIGNUM LIMIT 5"));
    assert!(!unpacks("SELECT value FROM transfers ORDER BY value::BIGNUM"));
}
