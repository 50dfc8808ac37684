//! Finds the effects in the source of an SQL or PL/pgSQL function.
//!
//! Only kinds of statement that are known to read pass. Words count by their position, so a
//! column called `comment` or `update` is no command.

use std::collections::BTreeSet;

use planwright_base::lexer::Kind;

use crate::analysis::code::Code;
use crate::analysis::scope::Scope;

const READING_STATEMENTS: &str = "select with values table ( show call return perform raise \
    assert if elsif elseif case when while for foreach exit continue end null open fetch move \
    close get";

#[derive(Default)]
pub struct Body {
    /// What it does besides reading, as in "runs DELETE".
    pub effect: Option<String>,
    /// Why it may do more than its text shows.
    pub unknown: Option<&'static str>,
    pub samples_randomly: bool,
    /// Whether it has a write that was allowed.
    pub writes: bool,
}

pub fn read(code: &Code, procedural: bool, scope: &Scope, may_write: bool) -> Body {
    let mut body = Body::default();
    let statements = code.statements(procedural).into_iter().filter(|it| !it.is_declaration);
    let starts: BTreeSet<usize> = statements.map(|it| it.tokens.start).collect();
    for at in 0..code.tokens.len() {
        let word = code.word(at, 0);
        let starts_statement = starts.contains(&at);
        let is_command = (starts_statement
            || matches!(code.word(at, -1), "query" | "in" | "for" | "is"))
            && !code.assigns(at);
        if word == "execute" && is_command {
            body.unknown = Some("runs SQL that it builds as text, with EXECUTE");
        } else if is_ambiguous(code, at, scope) {
            body.unknown = Some("has a body that cannot be read");
        } else if may_write && super::writes::allows_word(code, at) {
            body.writes |= !matches!(word, "for" | "notify");
        } else if body.effect.is_none() {
            let starts_command = starts_statement || (word == "explain" && is_command);
            body.effect = effect(code, at, starts_command, procedural);
        }
        body.samples_randomly |= word == "tablesample" && !is_repeatable(code, at);
    }
    body
}

/// Whether the server may cut or decode this token otherwise than the lexer does.
pub fn is_ambiguous(code: &Code, at: usize, scope: &Scope) -> bool {
    let token = code.tokens[at];
    match token.kind {
        Kind::Unterminated | Kind::Backslash => true,
        Kind::QuotedName => [code.word(at, -2), code.word(at, -1)] == ["u", "&"],
        // The next line of an E'' string has escapes too.
        Kind::String if token.text.starts_with('\'') && token.text.contains("\\'") => {
            !scope.has_standard_strings || code.word(at, -1).ends_with('\'')
        }
        _ => false,
    }
}

fn effect(code: &Code, at: usize, starts_command: bool, procedural: bool) -> Option<String> {
    let word = code.word(at, 0);
    let runs = || format!("runs {}", word.to_ascii_uppercase());
    if starts_command {
        let reads = READING_STATEMENTS.split(' ').any(|it| it == word) || code.assigns(at);
        return (!reads).then(runs);
    }
    // Inside another statement a write follows a CTE's AS (, a whole WITH, or IN, FOR or QUERY.
    let may_be_command = match code.word(at, -1) {
        "(" => matches!(code.word(at, -2), "as" | "materialized" | "in" | "query" | "for"),
        ")" => true,
        "select" | "distinct" | "as" => false,
        _ => at > 0 && code.tokens[at - 1].kind != Kind::Symbol,
    };
    match (word, code.word(at, 1), code.word(at, 2)) {
        ("insert" | "merge", "into", _) | ("delete", "from", _) if may_be_command => Some(runs()),
        // At its longest: UPDATE ONLY (db.schema.t) AS alias SET.
        ("update", ..) if may_be_command && (2..=11).any(|n| code.word(at, n) == "set") => {
            Some(runs())
        }
        ("for", "update" | "share", _) | ("for", "no", "key") | ("for", "key", "share") => {
            Some(super::LOCKS_ROWS.to_owned())
        }
        ("into", ..) if !procedural && !matches!(code.word(at, -1), "." | "as") => {
            Some(super::CREATES_TABLE.to_owned())
        }
        _ => None,
    }
}

fn is_repeatable(code: &Code, tablesample: usize) -> bool {
    let rest = (tablesample + 1..code.tokens.len()).map(|at| code.word(at, 0));
    rest.take_while(|it| *it != ";" && *it != "tablesample").any(|it| it == "repeatable")
}
