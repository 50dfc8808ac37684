//! Golden plans: for each pass, a statement that it changes and a near miss that it leaves alone.
//!
//! `UPDATE_EXPECT=1` rewrites the files in `golden/`.

use std::collections::BTreeSet;

use expect_test::expect_file;
use planwright_plan::action::PlanAction;
use planwright_planner::{PASSES, Pass, Rel, Rewrites, bind, optimize_traced};
use planwright_types::Context;

use crate::Folder;

struct Case {
    pass: &'static str,
    fires: &'static str,
    declines: &'static str,
    switch_off: Option<fn(&mut Rewrites)>,
}

const CASES: &[Case] = &[
    Case {
        pass: "merge_duplicates",
        fires: "SELECT (SELECT sum(block / 2) FROM labels), (SELECT sum(l.block / 2) FROM labels l)",
        declines: "SELECT (SELECT sum(block / 2) FROM labels), (SELECT sum(block / 3) FROM labels)",
        switch_off: Some(|it| it.sharing = false),
    },
    Case {
        pass: "inline_ctes",
        fires: "WITH c AS (SELECT block FROM labels) FROM c",
        declines: "WITH c AS MATERIALIZED (SELECT block FROM labels) FROM c",
        switch_off: None,
    },
    Case {
        pass: "keep_order",
        fires: "SELECT fee FROM (FROM labels ORDER BY label) JOIN transfers USING (block)",
        declines: "SELECT max(fee) FROM (FROM labels ORDER BY label) JOIN transfers USING (block)",
        switch_off: None,
    },
    Case {
        pass: "unnest_subqueries",
        fires: "SELECT label FROM labels WHERE block IN (SELECT block FROM transfers)",
        declines: "SELECT label FROM labels SEMI JOIN (SELECT block FROM transfers) USING (block)",
        switch_off: None,
    },
    Case {
        pass: "simplify",
        fires: "SELECT fee FROM transfers WHERE fee > 6 // 2",
        // The error belongs to the run, where no row may reach it.
        declines: "SELECT CASE WHEN fee > 9 THEN 6 // 0 END FROM transfers",
        switch_off: None,
    },
    Case {
        pass: "push_filters",
        fires: "SELECT block FROM labels WHERE block < 1",
        declines: "SELECT block FROM labels WHERE block < random()",
        switch_off: None,
    },
    Case {
        pass: "prune_columns",
        fires: "SELECT label FROM labels",
        declines: "SELECT block // 2, address, label FROM labels",
        switch_off: None,
    },
    Case {
        pass: "drop_sorts",
        fires: "SELECT max(block) FROM (FROM labels ORDER BY label)",
        declines: "SELECT list(block) FROM (FROM labels ORDER BY label)",
        switch_off: None,
    },
    Case {
        pass: "push_limits",
        fires: "SELECT upper(label) FROM (FROM labels ORDER BY block) LIMIT 3",
        declines: "FROM (SELECT block, count(*) FROM labels GROUP BY block) ORDER BY 2 LIMIT 3",
        switch_off: None,
    },
    Case {
        pass: "merge_projections",
        fires: "SELECT length(big) FROM (SELECT label || address AS big FROM labels)",
        declines: "SELECT length(min(label || address)) FROM labels",
        switch_off: None,
    },
    Case {
        pass: "order_joins",
        fires: "SELECT fee FROM labels JOIN transfers USING (block)",
        declines: "SELECT block FROM labels UNION ALL SELECT block FROM transfers",
        switch_off: None,
    },
    Case {
        pass: "pack_addresses",
        fires: "SELECT DISTINCT sender FROM transfers",
        declines: "SELECT sender FROM transfers ORDER BY sender",
        switch_off: Some(|it| it.addresses = false),
    },
    Case {
        pass: "pack_integers",
        fires: "SELECT sum(value::HUGEINT) FROM transfers",
        declines: "SELECT max(value::DATE) FROM transfers",
        switch_off: Some(|it| it.sealed_integers = false),
    },
    Case {
        pass: "common_subexpressions",
        fires: "SELECT md5(label), length(md5(label)) FROM labels",
        // The cast must not see the other rows.
        declines: "SELECT CASE WHEN block > 1 THEN label::INT // label::INT END FROM labels",
        switch_off: None,
    },
    Case {
        pass: "drop_checks",
        fires: "SELECT block * 2 FROM transfers",
        declines: "SELECT fee * 2 FROM transfers",
        switch_off: Some(|it| it.proven_ranges = false),
    },
];

/// The passes that changed the plan, and the plan as bound and after each of them.
fn trace(sql: &str, rewrites: Rewrites) -> (Vec<&'static str>, String) {
    let context = Context { max_bytes: 1 << 20, ..Context::PLAIN };
    let query = bind(sql, &[], &Folder, &context).unwrap();
    let mut last = query.root.to_string();
    let (mut fired, mut text) = (Vec::new(), format!("{sql}\n\n-- bound\n{last}"));
    let mut record = |pass: &Pass, root: &Rel| {
        let plan = root.to_string();
        if plan != last {
            text += &format!("\n-- {}\n{plan}", pass.name);
            fired.push(pass.name);
            last = plan;
        }
    };
    optimize_traced(query, &PlanAction::default(), rewrites, &context, &mut record).unwrap();
    (fired, text)
}

#[test]
fn every_pass_has_a_case_and_every_switch_is_tested() {
    let passes = BTreeSet::from_iter(PASSES.iter().map(|it| (it.name, it.switch.is_some())));
    let cases = BTreeSet::from_iter(CASES.iter().map(|it| (it.pass, it.switch_off.is_some())));
    assert_eq!(passes, cases);
}

#[test]
fn each_pass_fires_and_declines_its_near_miss() {
    for Case { pass, fires, declines, .. } in CASES {
        let (fired, text) = trace(fires, Rewrites::default());
        assert!(fired.contains(pass), "{pass} did not fire on {text}");
        let (fired, text) = trace(declines, Rewrites::default());
        assert!(!fired.contains(pass), "{pass} fired on {text}");
    }
}

#[test]
fn a_pass_that_is_switched_off_does_not_fire() {
    for Case { pass, fires, switch_off, .. } in CASES {
        let Some(switch_off) = switch_off else { continue };
        let mut rewrites = Rewrites::default();
        switch_off(&mut rewrites);
        let (fired, text) = trace(fires, rewrites);
        assert!(!fired.contains(pass), "{pass} fired on {text}");
    }
}

#[test]
fn the_plans_after_each_pass_are_the_golden_ones() {
    for Case { pass, fires, declines, .. } in CASES {
        let [fires, declines] = [fires, declines].map(|sql| trace(sql, Rewrites::default()).1);
        let text = format!("== {pass} fires\n{fires}\n== {pass} declines\n{declines}");
        expect_file![format!("golden/{pass}.txt")].assert_eq(&text);
    }
}
