//! What a rewrite changes in a statement's text.

use std::fmt;
use std::time::Duration;

use planwright_base::cut_to;
use planwright_base::lexer::{Kind, code_tokens};
use planwright_model::text::spliced;
use serde::Serialize;
use similar::{ChangeTag, TextDiff, TextDiffConfig};

const CONTEXT_LINES: usize = 2;
/// An ORM writes a statement as one line, so if a longer one changes, it is broken before each clause.
const MAX_LINE_CHARACTERS: usize = 120;
const CLAUSES: [&str; 12] = [
    "select",
    "from",
    "where",
    "group",
    "having",
    "order",
    "limit",
    "union",
    "except",
    "intersect",
    "and",
    "or",
];
const JOIN_WORDS: [&str; 7] = ["inner", "left", "right", "full", "cross", "outer", "join"];
/// After this, the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Serialize)]
pub(crate) struct DiffLine {
    /// `-`, `+` or a space.
    pub mark: char,
    pub text: String,
}

impl fmt::Display for DiffLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.mark, self.text)
    }
}

fn configured() -> TextDiffConfig {
    TextDiff::configure().timeout(PATIENCE).clone()
}

/// For programs: the texts exactly as they are.
pub(crate) fn unified(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| format!("{text}\n"));
    configured().diff_lines(&old, &new).unified_diff().header("before", "after").to_string()
}

/// For people. An ellipsis stands for the lines that are left out.
pub(crate) fn readable(old: &str, new: &str) -> Vec<DiffLine> {
    let lines = by_line(old, new);
    let is_wide = lines.iter().any(|it| it.mark != ' ' && it.text.len() > MAX_LINE_CHARACTERS);
    if is_wide { by_line(&by_clause(old), &by_clause(new)) } else { lines }
}

fn by_line(old: &str, new: &str) -> Vec<DiffLine> {
    let [old, new] = [old, new].map(|text| format!("{text}\n"));
    let diff = configured().diff_lines(&old, &new);
    let gap = || DiffLine { mark: ' ', text: "…".to_owned() };
    let (mut lines, mut shown) = (Vec::new(), 0);
    for operation in diff.grouped_ops(CONTEXT_LINES).concat() {
        lines.extend((operation.old_range().start > shown).then(gap));
        shown = shown.max(operation.old_range().end);
        lines.extend(diff.iter_changes(&operation).map(|change| {
            let text = change.value().trim_end();
            match change.tag() {
                ChangeTag::Equal => DiffLine { mark: ' ', text: cut_to(text, MAX_LINE_CHARACTERS) },
                ChangeTag::Delete => DiffLine { mark: '-', text: text.to_owned() },
                ChangeTag::Insert => DiffLine { mark: '+', text: text.to_owned() },
            }
        }));
    }
    lines.extend((shown < diff.old_slices().len()).then(gap));
    lines
}

fn by_clause(sql: &str) -> String {
    let (mut breaks, mut depth, mut end, mut in_join) = (Vec::new(), 0_usize, 0, false);
    // The word that the open `BETWEEN` or `extract` waits for, which starts no clause.
    let mut awaited = None;
    for token in code_tokens(sql) {
        let is_any = |words: &[&str]| {
            token.kind == Kind::Word && words.iter().any(|it| token.text.eq_ignore_ascii_case(it))
        };
        let is_awaited = awaited.take_if(|it| is_any(&[*it])).is_some();
        let pairs = [("between", "and"), ("extract", "from")];
        awaited = pairs.into_iter().find(|it| is_any(&[it.0])).map(|it| it.1).or(awaited);
        let starts_clause = !is_awaited && (is_any(&CLAUSES) || (is_any(&JOIN_WORDS) && !in_join));
        if starts_clause && end > 0 && &sql[end..token.start] == " " {
            breaks.push((end..token.start, format!("\n{}", "  ".repeat(depth.min(8)))));
        }
        depth =
            (depth + usize::from(token.text == "(")).saturating_sub(usize::from(token.text == ")"));
        (end, in_join) = (token.end(), is_any(&JOIN_WORDS));
    }
    spliced(sql, breaks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_and_a_date_part_stay_on_their_line() {
        let sql = "SELECT 1 WHERE extract(year FROM d) BETWEEN 1 AND 2 AND b";
        assert_eq!(by_clause(sql), "SELECT 1\nWHERE extract(year FROM d) BETWEEN 1 AND 2\nAND b");
    }

    #[test]
    fn one_long_line_is_compared_clause_by_clause() {
        let columns = "t.a, ".repeat(40);
        let old = format!(
            "SELECT {columns}1 FROM t LEFT OUTER JOIN u ON u.a = t.a WHERE t.b = 'x AND y' AND t.c ORDER BY 1 LIMIT 5"
        );
        let lines = readable(&old, &old.replace(" LEFT OUTER JOIN u ON u.a = t.a", ""));
        let lines = Vec::from_iter(lines.iter().map(DiffLine::to_string));
        assert!(lines[0].starts_with("  SELECT t.a") && lines[0].ends_with('…'));
        let rest = [
            "  FROM t",
            "- LEFT OUTER JOIN u ON u.a = t.a",
            "  WHERE t.b = 'x AND y'",
            "  AND t.c",
            "  …",
        ];
        assert_eq!(lines[1..], rest);
    }
}
