//! Tells whether a hint was compiled from an action, without the statement at hand.

use itertools::Itertools;

use super::{Dialect, compile};
use crate::action::PlanAction;
use crate::graph::{JoinGraph, Table};
use crate::validate::ValidAction;

/// Where the action disables indexes, its scan hints depend on the tables, and are not compared.
pub fn is_compiled_from(hint: &str, action: &PlanAction) -> bool {
    let mut graph = JoinGraph::default();
    for scan in &action.scans {
        let table = Table { name: scan.relation.clone(), indexes: Vec::new() };
        graph.add(&scan.relation, 0, None, Some(table));
    }
    let has_scans = action.disabled_indexes.is_empty();
    let action = &PlanAction { disabled_indexes: Vec::new(), ..action.clone() };
    let compiled = compile(ValidAction { action, graph: &graph }, Dialect::Engine);
    compiled.is_ok_and(|compiled| pieces(&compiled, has_scans) == pieces(hint, has_scans))
}

/// In any order, and with `o` for the action's `o#2`.
fn pieces(hint: &str, with_scans: bool) -> Vec<String> {
    let is_scan = |piece: &str| piece.contains("Scan(") || piece.starts_with("DisableIndex(");
    let plain = |piece: &str| {
        let mut parts = piece.split('#');
        let first = parts.next().unwrap_or_default();
        // `Rows(a b #10)` has a space before its sign.
        let joined = parts.fold(first.to_owned(), |text, part| match text.ends_with(' ') {
            true => format!("{text}#{part}"),
            false => text + part.trim_start_matches(|it: char| it.is_ascii_digit()),
        });
        joined.replace('"', "")
    };
    let pieces = hint.strip_suffix(')').unwrap_or(hint).split(") ");
    pieces.filter(|it| !it.is_empty() && (with_scans || !is_scan(it))).map(plain).sorted().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_actions_own_hint_is_taken() {
        let action = serde_json::from_str(
            r#"{"leading": {"left": {"left": "a", "right": "o#2"}, "right": "c"},
                "scans": [{"relation": "c", "force": "seq"}, {"relation": "a", "force": "bitmap"}],
                "row_corrections": [{"relations": ["a", "c"], "mode": "absolute", "value": 10}]}"#,
        );
        let (action, own) =
            (action.unwrap(), "Leading(((a o) c)) BitmapScan(a) SeqScan(c) Rows(a c #10)");
        assert!(is_compiled_from(own, &action));
        for (from, to) in [("a o", "o a"), ("Seq", "Index"), ("#10", "#99"), (" SeqScan(c)", "")] {
            assert!(!is_compiled_from(&own.replace(from, to), &action), "{to}");
        }
        assert!(is_compiled_from("", &PlanAction::default()));
        assert!(!is_compiled_from("SeqScan(c)", &PlanAction::default()));
    }
}
