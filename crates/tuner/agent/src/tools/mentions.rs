//! How a statement's text uses columns and values. It reads no catalog, and so knows names only.

use std::ops::Range;

use planwright_base::lexer::Kind;
use planwright_base::secrets::looks_secret;
use planwright_model::constant::Code;

const COMPARISONS: [&str; 10] = ["=", "<>", "!=", "<", "<=", ">", ">=", "like", "ilike", "between"];
#[rustfmt::skip]
const ENDS_A_CLAUSE: [&str; 11] = [
    "except", "fetch", "group", "intersect", "join", "limit", "offset", "order", "qualify",
    "union", "window",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Clause {
    SelectList,
    Condition,
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Column {
    pub qualifier: Option<String>,
    pub name: String,
}

/// Each token's clause, and its depth in brackets.
fn clauses(code: Code) -> Vec<(Clause, usize)> {
    let (mut clause, mut outer) = (Clause::Other, Vec::new());
    // Whether a comma would end the condition, as it does after ON.
    let mut opened_at = 0;
    let place = |at: usize| {
        let before = at.wrapping_sub(1);
        if code.is_any(at, &["(", "["]) {
            outer.push((clause, opened_at));
        } else if code.is_any(at, &[")", "]"]) {
            (clause, opened_at) = outer.pop().unwrap_or((Clause::Other, 0));
        } else if !code.is(before, ".") && !code.is(before, "distinct") {
            let next = if code.is(at, "select") {
                Some(Clause::SelectList)
            } else if code.is_any(at, &["where", "having", "on"]) {
                Some(Clause::Condition)
            } else {
                let is_own = opened_at == outer.len();
                let opens_query = code.is(at, "from") && code.is(before, "(");
                let ends = code.is(at, "from") || (code.is(at, ",") && clause == Clause::Condition);
                (code.is_any(at, &ENDS_A_CLAUSE) || opens_query || (ends && is_own))
                    .then_some(Clause::Other)
            };
            if let Some(next) = next {
                (clause, opened_at) = (next, outer.len());
            }
        }
        (clause, outer.len())
    };
    (0..code.0.len()).map(place).collect()
}

fn name(code: Code, at: usize) -> Option<String> {
    code.0.get(at)?.name()
}

/// The first token of the qualified name that ends at `last`.
fn start_of_name(code: Code, last: usize) -> usize {
    let mut first = last;
    while code.is(first.wrapping_sub(1), ".") && code.is_name(first.wrapping_sub(2)) {
        first -= 2;
    }
    first
}

/// The last token of the qualified name that starts at `first`.
fn end_of_name(code: Code, first: usize) -> usize {
    let mut last = first;
    while code.is(last + 1, ".") && code.is_name(last + 2) {
        last += 2;
    }
    last
}

/// For each token, whether it is in WHERE, HAVING or ON.
pub(super) fn in_conditions(code: Code) -> Vec<bool> {
    clauses(code).into_iter().map(|(clause, _)| clause == Clause::Condition).collect()
}

/// The names in WHERE, HAVING and ON, but for those that only join. Keywords are among them.
pub(super) fn filtered(code: Code) -> Vec<Column> {
    let in_condition = in_conditions(code);
    let is_column = |at: usize| {
        code.is_name(at)
            && !code.is_any(at, &["true", "false", "null", "current_date", "current_timestamp"])
            && !code.is_any(at + 1, &["(", "."])
            && code.kind(at + 1) != Some(Kind::String)
    };
    let joins = |at: usize| {
        let before = start_of_name(code, at).wrapping_sub(1);
        (code.is(at + 1, "=") && is_column(end_of_name(code, at + 2)))
            || (code.is(before, "=") && is_column(before.wrapping_sub(1)))
    };
    let filters = |&at: &usize| in_condition[at] && is_column(at) && !joins(at);
    let column = |at: usize| {
        let qualifier = code.is(at.wrapping_sub(1), ".").then(|| name(code, at.wrapping_sub(2)));
        Some(Column { qualifier: qualifier.flatten(), name: name(code, at)? })
    };
    (0..code.0.len()).filter(filters).filter_map(column).collect()
}

/// Whether the statement does more with something that looks secret than return it as it is.
pub(super) fn works_on_a_secret(code: Code) -> bool {
    let clauses = clauses(code);
    let is_secret = |at: usize| name(code, at).is_some_and(|name| looks_secret(&name));
    let is_only_returned = |at: usize| {
        let last = if code.is(at + 1, "as") && is_secret(at + 2) { at + 2 } else { at };
        let is_alias = code.is(at.wrapping_sub(1), "as") && is_secret(at.wrapping_sub(2));
        let before = start_of_name(code, at).wrapping_sub(1);
        clauses[at] == (Clause::SelectList, 0)
            && (is_alias || code.is_any(before, &["select", "distinct", ","]))
            && code.is_any(last + 1, &[",", "from"])
    };
    (0..code.0.len()).any(|at| match code.kind(at) {
        // A JSON document's key, or the name in a table of settings.
        Some(Kind::String) => {
            !code.is_any(at.wrapping_sub(1), &COMPARISONS) && looks_secret(code.text(at))
        }
        _ => is_secret(at) && !is_only_returned(at),
    })
}

/// The column that these tokens, a constant or the items of a list, are compared with, if the
/// comparison holds nothing else.
pub(super) fn compared_with(code: Code, value: &Range<usize>) -> Option<String> {
    let (mut before, mut after) = (value.start.checked_sub(1)?, value.end);
    if code.is(before, "(") && code.is(after, ")") && code.is(before.wrapping_sub(1), "in") {
        (before, after) = (before - 1, after + 1);
    } else if code.is(before, "and") && code.is(before.wrapping_sub(2), "between") {
        before -= 2;
    } else if !code.is_any(before, &COMPARISONS) {
        return None;
    }
    let column = before.checked_sub(1 + usize::from(code.is(before.wrapping_sub(1), "not")))?;
    let opener = start_of_name(code, column).wrapping_sub(1);
    let is_alone = code.is_any(opener, &["where", "having", "on", "and", "or", "not", "("])
        && (code.kind(after) != Some(Kind::Symbol) || code.is(after, ")"));
    name(code, column).filter(|_| is_alone)
}

#[cfg(test)]
mod tests {
    use planwright_model::pattern::Pattern;

    use super::*;

    #[test]
    fn only_a_condition_filters() {
        let sql = "SELECT DISTINCT ON (no1) no2, (SELECT no3 FROM no4 WHERE s.yes1 > 1), no5
            FROM no6 JOIN no7 ON a.no8 = b.no9 AND extract(year FROM yes2) = 1, no10
            WHERE (yes3, yes4) = (1, 2) AND yes5 IN (SELECT no11 FROM no12) AND yes6 = true
              AND yes7 IS DISTINCT FROM 1 AND yes8 = date '2024-01-01'
            GROUP BY no13 HAVING max(yes9) > 1 ORDER BY no14";
        let names = filtered(Pattern::of(sql).code()).into_iter().map(|it| it.name);
        let names: Vec<String> = names.filter(|it| it.ends_with(char::is_numeric)).collect();
        assert_eq!(names, (1..=9).map(|n| format!("yes{n}")).collect::<Vec<_>>());
    }

    #[test]
    fn a_secret_may_be_returned() {
        for (sql, works) in [
            (r#"SELECT u.password, u."token" AS "token" FROM u WHERE grade = 'pass'"#, false),
            ("SELECT password AS p FROM u", true),
            ("SELECT 'x' AS password FROM u", true),
            ("SELECT 1 WHERE 'x' IN (SELECT password FROM u)", true),
            ("SELECT password = 'x' FROM u", true),
            ("SELECT 1 FROM u WHERE data ->> 'api_key' = 'x'", true),
        ] {
            assert_eq!(works_on_a_secret(Pattern::of(sql).code()), works, "{sql}");
        }
    }
}
