//! Join graphs, and plans that follow an action.

use planwright_plan::action::{
    CorrectionMode, JoinChoice, JoinMethod, JoinTree, ParallelChoice, PlanAction, RowCorrection,
    ScanChoice, ScanMethod,
};
use planwright_plan::effect::unmet;
use planwright_types::ErrorKind;

use crate::{outline, planned, steered};

const SALES: &str = "SELECT sum(price) FROM items i JOIN orders o ON sale = o.id
    JOIN users u ON buyer = u.id LEFT JOIN shops s USING (shop) WHERE age = 1";

fn names(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

/// Each relation is built, and probed by those before it.
fn leading(order: &str) -> PlanAction {
    let tree = names(order).into_iter().map(JoinTree::Relation).reduce(JoinTree::join);
    PlanAction { leading: Vec::from_iter(tree), ..PlanAction::default() }
}

fn forcing(relations: &str, method: JoinMethod) -> PlanAction {
    let choice =
        JoinChoice { relations: names(relations), force: Some(method), ..JoinChoice::default() };
    PlanAction { joins: vec![choice], ..PlanAction::default() }
}

#[test]
fn a_subquery_is_flattened_or_stands_for_its_block() {
    let sql = "FROM (SELECT o.* FROM orders o JOIN shops USING (shop)) flat
        JOIN (SELECT buyer, count(*) FROM orders o GROUP BY 1) busy USING (buyer)";
    let graph = planned(sql).graph;
    let relations: Vec<_> =
        graph.relations.iter().map(|it| (&*it.name, it.block, it.inside)).collect();
    assert_eq!(
        relations,
        [("o", 0, None), ("shops", 0, None), ("busy", 0, None), ("o#2", 1, Some(2))]
    );
    assert_eq!(Vec::from_iter(graph.edges), [(0, 1), (0, 2)]);
}

#[test]
fn actions_are_met_and_leave_the_graph_alone() {
    let default = planned(SALES);
    let actions = [
        leading("u o i s"),
        leading("s o u i"),
        forcing("i o", JoinMethod::Merge),
        forcing("o s", JoinMethod::NestLoop),
    ];
    for action in actions {
        let planned = steered(SALES, &action).unwrap();
        let plan = planned.describe(None);
        assert_eq!(planned.graph, default.graph);
        assert_eq!(unmet(&action, &planned.graph, &plan), [""; 0], "{planned}");
        assert_ne!(plan.fingerprint(), default.describe(None).fingerprint());
    }
}

#[test]
fn settings_and_corrections_change_the_plan() {
    let sql =
        "FROM items i JOIN orders o ON sale = o.id JOIN users u ON buyer = u.id WHERE age = 1";
    let with = |action: PlanAction| outline(&steered(sql, &action).unwrap());
    let setting = |name, value: bool| PlanAction::default().with_setting(name, value);
    assert_eq!(with(setting("enable_hashjoin", false)).matches("Merge").count(), 2);
    let only_loops = setting("enable_hashjoin", false).with_setting("enable_mergejoin", false);
    assert_eq!(with(only_loops).matches("Nested").count(), 2);
    let as_written = "Hash Join(Hash Join(Scan items as i, Scan orders as o), Scan users as u)";
    assert_eq!(with(PlanAction::default().with_setting("join_collapse_limit", 1.0)), as_written);
    assert_ne!(with(PlanAction::default()), as_written);

    let correcting = |relations, value| PlanAction {
        row_corrections: vec![RowCorrection {
            relations: names(relations),
            mode: CorrectionMode::Absolute,
            value,
        }],
        ..PlanAction::default()
    };
    assert_eq!(with(correcting("o u", 1e9)), as_written);
    assert!(with(correcting("i", 2.0)).contains("(Scan orders as o, Scan items as i)"));
    let plan = steered(sql, &correcting("o u", 77.0)).unwrap().describe(None);
    assert!(plan.nodes().any(|node| node.label == "Hash Join" && node.estimated_rows == 77.0));
}

#[test]
fn what_the_engine_cannot_do_is_named() {
    let scan = ScanChoice {
        relation: "o".into(),
        force: Some(ScanMethod::Index),
        ..ScanChoice::default()
    };
    let parallel = ParallelChoice { relation: "o".into(), workers: 2 };
    let mut memoizing = forcing("i o", JoinMethod::NestLoop);
    memoizing.joins[0].memoize = Some(true);
    let cases = [
        (leading("u o i"), "missing s"),
        (leading("u o i x"), "no alias x"),
        (forcing("i u", JoinMethod::Hash), "cannot be joined as the action asks"),
        (forcing("o s", JoinMethod::Merge), "cannot be joined as the action asks"),
        (memoizing, "cannot memoize"),
        (PlanAction::default().with_setting("jit", false), "no setting jit"),
        (PlanAction { scans: vec![scan], ..PlanAction::default() }, "only by a sequential scan"),
        (PlanAction { parallel: vec![parallel], ..PlanAction::default() }, "no workers"),
    ];
    for (action, message) in cases {
        let error = steered(SALES, &action).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn observed_rows_follow_a_join_that_is_turned_around() {
    let planned = planned("FROM shops WHERE EXISTS (FROM orders WHERE orders.shop = shops.shop)");
    let rows =
        planned.root.nodes().map(|node| Some(node.columns().len() as u64)).collect::<Vec<_>>();
    let plan = planned.describe(Some(&rows));
    let scans =
        plan.nodes().filter(|node| node.relation.is_some()).filter_map(|node| node.observed);
    let scans: Vec<_> = scans.map(|seen| (seen.rows, seen.rows_filtered)).collect();
    assert_eq!(scans, [(1.0, 999_999.0), (3.0, 97.0)]);
}
