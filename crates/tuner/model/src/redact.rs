//! Takes the values out of SQL, plans and messages, so that they can be shown to those who may not see the data.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, tokens};
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_plan::tree::Plan;

use crate::constant::{Class, Code};
use crate::statement::Statement;
use crate::text::spliced;

/// Stands for a value that is left out.
pub const BLANK: &str = "?";
/// The number after one of these, or after a plan's `Workers Planned:`, says nothing of the data.
const BEFORE_A_COUNT: [&str; 5] = ["limit", "first", "next", "subplan", "initplan"];
/// Outside quotes, a shorter value cannot be told from a message's own counts and words.
const MIN_BARE_VALUE_BYTES: usize = 4;

/// `sql` without its comments, and with [`BLANK`] for each string and number. A row limit, a
/// column's position and a type's length stay. It takes a plan's conditions too.
pub fn without_values(sql: &str) -> String {
    let blanks = values(sql)
        .into_iter()
        .map(|it| (it.start..it.end(), if it.is_comment() { " " } else { BLANK }));
    spliced(sql, blanks).trim_ascii().to_owned()
}

/// `sql` with [`BLANK`] for each string and number that `original` has too.
pub fn without_values_of(original: &str, sql: &str) -> String {
    let of_original: HashSet<&str> = values(original).iter().map(|it| it.text).collect();
    let shared =
        values(sql).into_iter().filter(|it| !it.is_comment() && of_original.contains(it.text));
    spliced(sql, shared.map(|it| (it.start..it.end(), BLANK)))
}

/// The tokens that [`without_values`] takes out.
fn values(sql: &str) -> Vec<Token<'_>> {
    let (comments, code): (Vec<Token>, Vec<Token>) = tokens(sql).partition(Token::is_comment);
    let mut is_value: Vec<bool> =
        code.iter().map(|token| matches!(token.kind, Kind::String | Kind::Unterminated)).collect();
    for constant in Code(&code).constants() {
        let before = |tokens: usize| constant.whole.start.wrapping_sub(tokens);
        let is_count = Code(&code).is_any(before(1), &BEFORE_A_COUNT)
            || (Code(&code).is(before(2), "planned") && Code(&code).is(before(1), ":"));
        if constant.class == Class::Number && !is_count {
            constant.core.for_each(|at| is_value[at] |= code[at].kind != Kind::Symbol);
        }
    }
    let literals = code.into_iter().zip(is_value).filter(|it| it.1).map(|it| it.0);
    let mut values: Vec<Token> = literals.chain(comments).collect();
    values.sort_by_key(|token| token.start);
    values
}

/// Hides one statement's values wherever they turn up.
pub struct Redactor {
    public_sql: String,
    /// The names and literals of the public text, which a message may quote.
    public: HashSet<String>,
    /// The longest first, since one may hold another.
    private: Vec<String>,
}

impl Redactor {
    pub fn of(statement: &Statement) -> Redactor {
        let samples = statement.samples.iter().flatten().flatten().cloned();
        let literals = values(if statement.traffic.captured { &statement.sql } else { "" });
        Redactor::new(statement.public_sql(), samples.chain(literals.iter().map(content)))
    }

    /// For what a command prints, which often ends up in a log. `None` if the user wrote the
    /// statement, and so knows its values.
    pub fn if_captured(statement: &Statement) -> Option<Redactor> {
        statement.traffic.has_captured_values().then(|| Redactor::of(statement))
    }

    /// For a text whose samples are not known.
    pub fn of_captured(sql: &str) -> Redactor {
        Redactor::new(without_values(sql), values(sql).iter().map(content))
    }

    fn new(public_sql: String, private: impl Iterator<Item = String>) -> Redactor {
        let public = tokens(&public_sql).map(|token| content(&token)).collect();
        let private = private.filter(|value| value.len() >= MIN_BARE_VALUE_BYTES).unique();
        let private = private.sorted_by_key(|value| std::cmp::Reverse(value.len())).collect();
        Redactor { public_sql, public, private }
    }

    pub fn sql(&self) -> &str {
        &self.public_sql
    }

    /// A planner folds values into new ones, so every constant of a condition goes.
    pub fn plan(&self, plan: &mut Plan) {
        let mut nodes = vec![&mut plan.root];
        while let Some(node) = nodes.pop() {
            // Apart, since the title's names have no quotes and may hold an apostrophe.
            let parts = node.label.splitn(2, "; ").map(without_values).join("; ");
            node.label = self.known(&parts);
            nodes.extend(node.inputs.iter_mut().chain(&mut node.subplans));
        }
    }

    /// A message without the statement's values, and without anything else that it quotes but for
    /// the public text's own words: a server's error can quote any row.
    pub fn prose(&self, message: &str) -> String {
        let message = self.known(message);
        let (mut shown, mut rest) = (String::new(), message.as_str());
        while let Some((before, quoted, after)) = split_at_quotes(rest) {
            let inner = quoted[1..].strip_suffix(&quoted[..1]).unwrap_or(quoted);
            // Our own messages quote directives, as in '-- params:'.
            let is_public = (inner.starts_with("-- ") && inner.ends_with(':'))
                || inner.split('.').all(|name| self.public.contains(name));
            shown.extend([before, if is_public { quoted } else { BLANK }]);
            rest = after;
        }
        shown + rest
    }

    /// The next step too, since it may be the server's hint.
    pub fn problem(&self, problem: &mut Problem) {
        *problem = Problem::new(self.prose(&problem.cause), self.prose(&problem.next));
    }

    pub fn warning(&self, warning: &mut Warning) {
        // These quote only the SQL that mends the server.
        if !matches!(warning.code, WarningCode::NoPgHintPlan | WarningCode::HintsNotEnabled) {
            warning.message = self.prose(&warning.message);
        }
    }

    fn known(&self, text: &str) -> String {
        let mut shown = text.to_owned();
        for value in self.private.iter().filter(|value| text.contains(*value)) {
            let found = shown.match_indices(value).map(|(start, _)| start..start + value.len());
            // The value `order` is not in the name `orders`.
            let whole = found.filter(|it| {
                !shown[..it.start].ends_with(in_word) && !shown[it.end..].starts_with(in_word)
            });
            shown = spliced(&shown, whole.map(|bytes| (bytes, BLANK)));
        }
        shown
    }
}

fn in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// What a literal or a name stands for.
fn content(token: &Token) -> String {
    let quoted = token.text.split_once('\'').and_then(|(_, rest)| rest.strip_suffix('\''));
    let string = quoted.filter(|_| token.kind == Kind::String).map(|it| it.replace("''", "'"));
    string.or(token.name()).unwrap_or_else(|| token.text.to_owned())
}

/// What comes before the first quotation, that with its marks, and the rest.
fn split_at_quotes(text: &str) -> Option<(&str, &str, &str)> {
    let is_apostrophe = |at: usize| text[..at].ends_with(in_word) && !text[..at].ends_with(" E");
    let mut marks = text.match_indices(['"', '\'']);
    let (start, mark) = marks.find(|&(at, mark)| mark == "\"" || !is_apostrophe(at))?;
    let closes = |at: &usize| {
        let after = &text[at + 1..];
        !text[..*at].ends_with('\\') && !after.starts_with(in_word) && !after.starts_with(mark)
    };
    let mut ends = marks.filter(|it| it.1 == mark).map(|it| it.0).filter(closes);
    // A server ends a message with `: "value"`, and does not escape the quotes within.
    let end = if text[..start].ends_with(": ") { ends.next_back() } else { ends.next() };
    let end = end.map_or(text.len(), |at| at + 1);
    Some((&text[..start], &text[start..end], &text[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_value_is_blanked() {
        for (sql, shown) in [
            ("a = 'x''y' AND b <> E'\\'z' AND c = $q$w$q$", "a = ? AND b <> ? AND c = ?"),
            (
                "a IN (4111, -1.5e3, 0xFF) AND b > date '2024-01-01'",
                "a IN (?, -?, ?) AND b > date ?",
            ),
            ("/* user='ann' */ SELECT $1, true, NULL -- ann", "SELECT $1, true, NULL"),
            ("((key)::text = ANY ('{a,b}'::text[]))", "((key)::text = ANY (?::text[]))"),
            ("a = 'cut of", "a = ?"),
            ("a::numeric(10, 2) ORDER BY 1 LIMIT 20", "a::numeric(10, 2) ORDER BY 1 LIMIT 20"),
        ] {
            assert_eq!(without_values(sql), shown);
            assert_eq!(without_values(shown), shown);
        }
    }

    #[test]
    fn a_message_keeps_its_words_and_loses_its_values() {
        let text = "-- query_id: 1\n-- params: [\"order\", 987654]\n\
                    SELECT total FROM orders WHERE a = $1 AND b = $2 AND c = 'O''Neil'";
        let redactor = Redactor::of(&crate::workload::split("q.sql", "q", text)[0]);
        for (message, shown) in [
            ("orders has no order for O'Neil", "orders has no ? for ?"),
            ("value 987654 is out of range, on 3 rows", "value ? is out of range, on 3 rows"),
            (r#"column "total" isn't in 'x''y'"#, r#"column "total" isn't in ?"#),
            (r#"with $1 = "a\" b", the plan's slower"#, "with $1 = ?, the plan's slower"),
            (r#"invalid input: "{"pin": 4111}"; mend it"#, "invalid input: ?; mend it"),
            ("add '-- params:' lines", "add '-- params:' lines"),
            ("it is \"cut of", "it is ?"),
        ] {
            assert_eq!(redactor.prose(message), shown);
        }
        let mut problem = Problem::new("987654 is too large", "try \"Ann\"");
        redactor.problem(&mut problem);
        assert_eq!(problem, Problem::new("? is too large", "try ?"));
    }
}
