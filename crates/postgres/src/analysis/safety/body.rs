//! Reads the source of an SQL or PL/pgSQL function, for which the server keeps no tree.
//!
//! Only kinds of statement that are known to read pass. Words count by their position, so a
//! column called `comment` or `update` is no command.

use std::collections::BTreeSet;

use planwright_plan::lexer::{Kind, Token, code_tokens};
use serde::Serialize;

const READING_STATEMENTS: &str = "select with values table ( show call return perform raise \
    assert if elsif elseif case when while for foreach exit continue end null open fetch move \
    close get";

#[derive(Default)]
pub struct Body {
    /// What it does besides reading, as in "runs DELETE".
    pub effect: Option<String>,
    /// Why it may do more than its text shows.
    pub doubt: Option<&'static str>,
    pub samples_randomly: bool,
    pub mentions: BTreeSet<Mention>,
}

/// A name that may stand for an object of the database.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Mention {
    role: Role,
    qualifier: Option<String>,
    name: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Call,
    Relation,
    Operator,
    Other,
}

/// Tokens, with each one's text as keywords are compared: in lower case.
struct Code<'a> {
    tokens: Vec<Token<'a>>,
    words: Vec<String>,
}

pub fn read(source: &str, procedural: bool) -> Body {
    // The lexer would take `1..f` in a FOR loop's range for one number.
    let source = source.replace("..", " ");
    let tokens: Vec<Token> = code_tokens(&source).collect();
    let words = tokens.iter().map(|token| token.text.to_ascii_lowercase()).collect();
    let code = Code { tokens, words };
    let mut body = Body::default();
    let starts = code.statement_starts(procedural);
    for (at, token) in code.tokens.iter().enumerate() {
        let word = code.word(at, 0);
        let starts_statement = starts.contains(&at);
        let dynamic = starts_statement || matches!(code.word(at, -1), "query" | "in" | "for");
        if word == "execute" && dynamic && !code.assigns(at) {
            body.doubt = Some("runs SQL that it builds as text, with EXECUTE");
        } else if matches!(token.kind, Kind::Unterminated | Kind::Backslash) {
            body.doubt = Some("has a body that cannot be read");
        } else if body.effect.is_none() {
            body.effect = code.effect(at, starts_statement, procedural);
        }
        body.samples_randomly |= word == "tablesample" && !code.is_repeatable(at);
        body.mentions.extend(code.mention(at));
    }
    body
}

impl Code<'_> {
    fn word(&self, at: usize, offset: isize) -> &str {
        at.checked_add_signed(offset).and_then(|at| self.words.get(at)).map_or("", String::as_str)
    }

    /// Where each statement starts; declarations are none.
    fn statement_starts(&self, procedural: bool) -> BTreeSet<usize> {
        let (mut starts, mut at, mut declaring) = (BTreeSet::new(), 0, false);
        while at < self.words.len() {
            match self.word(at, 0) {
                ";" => at += 1,
                // A label, or a compiler option such as `#variable_conflict use_column`.
                "<<" | "#" if procedural => at += 3,
                word @ ("declare" | "begin" | "else" | "loop" | "exception")
                    if procedural && !self.assigns(at) =>
                {
                    declaring = word == "declare";
                    at += 1;
                }
                _ => {
                    starts.extend((!declaring).then_some(at));
                    at = self.end_of_statement(at) + 1;
                }
            }
        }
        starts
    }

    /// The semicolon, or the THEN or LOOP after which a nested statement starts.
    fn end_of_statement(&self, start: usize) -> usize {
        let closer = match self.word(start, 0) {
            "if" | "elsif" | "elseif" | "case" | "when" => "then",
            "while" | "for" | "foreach" => "loop",
            _ => ";",
        };
        let mut open_cases = 0;
        let end = (start + 1..self.words.len()).find(|&at| {
            let word = self.word(at, 0);
            if word != ";" && matches!(self.word(at, -1), "." | "as") {
                return false;
            }
            open_cases += i32::from(word == "case") - i32::from(word == "end");
            word == ";" || (word == closer && open_cases <= 0)
        });
        end.unwrap_or(self.words.len())
    }

    fn assigns(&self, at: usize) -> bool {
        matches!(self.word(at, 1), ":" | "=" | "." | "[")
    }

    fn effect(&self, at: usize, starts_statement: bool, procedural: bool) -> Option<String> {
        let word = self.word(at, 0);
        let runs = || format!("runs {}", word.to_ascii_uppercase());
        if starts_statement {
            let reads = READING_STATEMENTS.split(' ').any(|it| it == word) || self.assigns(at);
            return (!reads).then(runs);
        }
        // Inside another statement a write follows a CTE's AS (, a whole WITH, or IN, FOR or QUERY.
        let may_be_command = match self.word(at, -1) {
            "(" => matches!(self.word(at, -2), "as" | "materialized" | "in" | "query" | "for"),
            ")" => true,
            "select" | "distinct" | "as" => false,
            _ => at > 0 && self.tokens[at - 1].kind != Kind::Symbol,
        };
        match (word, self.word(at, 1), self.word(at, 2)) {
            ("insert" | "merge", "into", _) | ("delete", "from", _) if may_be_command => {
                Some(runs())
            }
            ("update", ..) if may_be_command && (2..=8).any(|n| self.word(at, n) == "set") => {
                Some(runs())
            }
            ("for", "update" | "share", _) | ("for", "no", "key") | ("for", "key", "share") => {
                Some(super::LOCKS_ROWS.to_owned())
            }
            ("into", ..) if !procedural && !matches!(self.word(at, -1), "." | "as") => {
                Some(super::CREATES_TABLE.to_owned())
            }
            _ => None,
        }
    }

    fn is_repeatable(&self, tablesample: usize) -> bool {
        let rest = self.words[tablesample + 1..].iter();
        rest.take_while(|it| *it != ";" && *it != "tablesample").any(|it| it == "repeatable")
    }

    fn mention(&self, at: usize) -> Option<Mention> {
        let token = self.tokens[at];
        let qualified = at >= 2 && self.word(at, -1) == ".";
        let qualifier = if qualified { self.tokens[at - 2].name() } else { None };
        if token.kind == Kind::Symbol {
            let name = token.text.replace("!=", "<>");
            return Some(Mention { role: Role::Operator, qualifier, name });
        }
        let mut first = at;
        while first >= 2 && self.word(first, -1) == "." {
            first -= 2;
        }
        let role = match (self.word(first, -1), self.word(at, 1)) {
            (_, "(") => Role::Call,
            (_, ".") => return None,
            ("from" | "join" | "only" | "table" | "," | "(", _) => Role::Relation,
            _ => Role::Other,
        };
        Some(Mention { role, qualifier, name: token.name()? })
    }
}
