//! The tokens and statements of an SQL or PL/pgSQL body, for which the server keeps no tree.

use std::ops::Range;

use planwright_base::lexer::{Kind, Token, code_tokens};

pub struct Code<'a> {
    pub tokens: Vec<Token<'a>>,
    /// Each token's text as keywords are compared: in lower case.
    words: Vec<String>,
}

/// The tokens up to a semicolon, or up to the THEN or LOOP after which a nested statement starts.
pub struct Statement {
    pub tokens: Range<usize>,
    pub is_declaration: bool,
}

impl<'a> Code<'a> {
    pub fn of(source: &'a str) -> Code<'a> {
        let (mut tokens, mut at) = (Vec::new(), 0);
        while let Some(token) = code_tokens(&source[at..]).next() {
            let start = at + token.start;
            let rest = &source[start..];
            // The workload's lexer takes `1..f` for one number, and `:=` for two symbols.
            let length = match token.kind {
                Kind::Number => number_length(token.text),
                Kind::Symbol if rest.starts_with("..") || rest.starts_with(":=") => 2,
                _ => token.text.len(),
            };
            tokens.push(Token { kind: token.kind, text: &rest[..length], start });
            at = start + length;
        }
        let words = tokens.iter().map(|token| token.text.to_ascii_lowercase()).collect();
        Code { tokens, words }
    }

    pub fn word(&self, at: usize, offset: isize) -> &str {
        at.checked_add_signed(offset).and_then(|at| self.words.get(at)).map_or("", String::as_str)
    }

    pub fn name(&self, at: usize) -> Option<String> {
        self.tokens.get(at)?.name()
    }

    pub fn assigns(&self, at: usize) -> bool {
        matches!(self.word(at, 1), ":=" | "=" | "." | "[")
    }

    pub fn statements(&self, procedural: bool) -> Vec<Statement> {
        let (mut statements, mut at, mut is_declaration) = (Vec::new(), 0, false);
        while at < self.words.len() {
            match self.word(at, 0) {
                ";" => at += 1,
                // A label, or a compiler option such as `#variable_conflict use_column`.
                "<<" | "#" if procedural => at += 3,
                word @ ("declare" | "begin" | "else" | "loop" | "exception")
                    if procedural && !self.assigns(at) =>
                {
                    is_declaration = word == "declare";
                    at += 1;
                }
                word => {
                    let closer = match word {
                        "if" | "elsif" | "elseif" | "case" | "when" => "then",
                        "while" | "for" | "foreach" => "loop",
                        _ => ";",
                    };
                    let rest = at + 1..self.words.len();
                    let semicolon = rest.clone().find(|&it| self.word(it, 0) == ";");
                    let rest = rest.start..semicolon.unwrap_or(rest.end);
                    let end = self.outermost(rest.clone(), &[closer]).unwrap_or(rest.end);
                    statements.push(Statement { tokens: at..end, is_declaration });
                    at = end + 1;
                }
            }
        }
        statements
    }

    /// The first of these words outside any brackets that open within the range.
    pub fn outermost(&self, mut range: Range<usize>, words: &[&str]) -> Option<usize> {
        let mut depth = 0;
        range.find(|&at| {
            let word = self.word(at, 0);
            let is_found = depth == 0 && words.contains(&word);
            depth += i32::from(matches!(word, "(" | "[")) - i32::from(matches!(word, ")" | "]"));
            is_found
        })
    }
}

/// PostgreSQL 14 also reads `1from` as two tokens.
fn number_length(text: &str) -> usize {
    let text = text.split("..").next().unwrap_or(text);
    let bytes = text.as_bytes();
    let ends = |&at: &usize| {
        !matches!(bytes[at..], [b'0'..=b'9' | b'.', ..] | [b'e' | b'E' | b'_', b'0'..=b'9', ..])
    };
    (0..bytes.len()).find(ends).unwrap_or(bytes.len())
}
