//! Seeded fuzzing of the splitter and hints. `PROPTEST_CASES` runs more.

use planwright_base::lexer::code_tokens;
use planwright_base::text;
use planwright_plan::action::{
    CorrectionMode, JoinChoice, JoinMethod, JoinTree, PlanAction, RowCorrection,
};
use planwright_plan::graph::JoinGraph;
use planwright_plan::hint::{self, Dialect, with_hint};
use planwright_plan::validate::validate;
use planwright_testbed::seeded;
use planwright_testbed::soup::{SQL, soup};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::statement::statement_key;
use crate::workload::split;

#[rustfmt::skip]
const HINT: &[&str] = &[
    "Leading", "HashJoin", "NoNestLoop", "Rows", "Set", "SeqScan", "Leading((a b))", "Rows(a ", "Set(a ",
    "HashJoin(", "(", "(", ")", ")", " ", " ", "a", "b", "é", "\"", "\"\"", "#", "*", "-", "1", "1e9", "off",
];

fn keys(text: &str) -> Vec<(String, String, bool)> {
    let statements = split("q.sql", "q", text).into_iter();
    statements.map(|it| (it.name, statement_key(&it.sql), it.defect.is_some())).collect()
}

/// A graph whose relations all join, and an action on it.
fn steered(aliases: &[String], cuts: &[Index], value: f64) -> (JoinGraph, PlanAction) {
    let mut graph = JoinGraph::default();
    for alias in aliases {
        let id = graph.add(alias, 0, None, None);
        (0..id).for_each(|other| graph.connect(id, other));
    }
    let names = graph.relations.iter().map(|it| JoinTree::Relation(it.name.clone()));
    let (mut trees, mut action) = (names.collect::<Vec<_>>(), PlanAction::default());
    for cut in &cuts[1..aliases.len()] {
        let (probe, build) = (trees.remove(cut.index(trees.len())), trees.remove(0));
        let tree = JoinTree::join(probe, build);
        let relations: Vec<String> = tree.leaves().into_iter().map(String::from).collect();
        let (method, forces) = (*cut.get(&JoinMethod::ALL), cut.index(64) % 2 == 0);
        let (force, forbid) = if forces { (Some(method), vec![]) } else { (None, vec![method]) };
        action.joins.push(JoinChoice {
            relations: relations.clone(),
            force,
            forbid,
            memoize: None,
        });
        use CorrectionMode::{Absolute, Add, Multiply, Subtract};
        let mode = *cut.get(&[Absolute, Add, Subtract, Multiply]);
        action.row_corrections.push(RowCorrection { relations, mode, value });
        trees.push(tree);
    }
    (graph, PlanAction { leading: trees, ..action }.with_setting("enable_hashjoin", false))
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_statement_is_one_and_keeps_its_key_under_a_hint(text in soup(SQL, 30)) {
        let statements = split("q.sql", "q", &text);
        prop_assert!(statements.iter().map(|it| it.sql.len()).sum::<usize>() <= 2 * text.len());
        for statement in statements.iter().filter(|it| it.defect.is_none()) {
            let sql = &statement.sql;
            prop_assert!(statement.line <= text.split('\n').count() && !statement.samples.is_empty());
            prop_assert!(code_tokens(sql).all(|token| token.text != ";"), "{sql:?}");
            let hinted = with_hint(sql, "SeqScan(a)");
            prop_assert_eq!(statement_key(&hinted), statement_key(sql), "{:?}", hinted);
            prop_assert_eq!(hint::find(&hinted), Some(" SeqScan(a) "));
            let exported = split("", "", &format!("{hinted};\nSELECT 1;\n"));
            let exported: Vec<String> = exported.iter().map(|it| statement_key(&it.sql)).collect();
            prop_assert_eq!(exported, [statement_key(sql), statement_key("SELECT 1")]);
        }
    }

    #[test]
    fn a_saved_script_has_the_clean_one_s_statements(text in soup(SQL, 30), form in 0..5) {
        let clean = format!("-- about\n{}", text.replace('\r', ""));
        let saved: Vec<u8> = match form {
            0 => format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
            1 => clean.replace('\n', "\r").into(),
            2 => format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            3 => format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => format!("\\timing on\n;;\n{clean}").into(),
        };
        prop_assert_eq!(keys(&text::decode(&saved).unwrap().text), keys(&clean));
    }

    #[test]
    fn a_hint_that_is_read_means_the_same_beside_another(text in soup(HINT, 12)) {
        if let Ok(action) = hint::parse(&text) {
            prop_assert!(action.hints() <= text.matches('(').count());
            let longer = hint::parse(&format!("{text} Set(\"geqo\" off)"));
            prop_assert_eq!(longer, Ok(action.with_setting("geqo", false)));
        }
    }

    #[test]
    fn a_compiled_hint_reads_back_whatever_its_names(
        aliases in prop::collection::vec(r#"[aB_1é #"()*/'\\\n;$-]{1,3}"#, 2..6),
        cuts in prop::collection::vec(any::<Index>(), 6),
        value in prop_oneof![0.0..1e18, 0.0..1e-9, Just(0.0), Just(1e18)],
    ) {
        let (graph, action) = steered(&aliases, &cuts, value);
        match hint::compile(validate(&action, &graph).unwrap(), Dialect::Engine) {
            Ok(text) => {
                let sql = with_hint("SELECT 1", &text);
                prop_assert_eq!(statement_key(&sql), statement_key("SELECT 1"));
                prop_assert_eq!(hint::parse(hint::find(&sql).unwrap()), Ok(action));
            }
            Err(_) => prop_assert!(aliases.iter().any(|it| it.contains("*/") || it.contains("/*"))),
        }
    }
}

#[test]
fn what_longer_runs_found_stays_mended() {
    assert!(hint::parse("Leading(\")").is_err());
    assert_eq!(split("", "", "/**/\\g \\\\ 'x'")[0].sql, "'x'");
    assert!(split("", "", "'x'\\SELECT")[0].defect.is_some());
}
