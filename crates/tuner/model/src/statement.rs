//! One statement of a workload, and what can be read from its text alone.

use planwright_base::lexer::{Kind, code_tokens, tokens};
use planwright_base::problem::{Problem, line_at};
use planwright_base::short_hash;
use serde::{Deserialize, Serialize};

use crate::redact::{BLANK, without_values};
use crate::traffic::Traffic;

/// Values for `$1`, `$2`, ... as the server reads them. `None` is NULL.
pub type Sample = Vec<Option<String>>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub name: String,
    pub file: String,
    /// The line of `file` on which `sql` starts.
    pub line: usize,
    /// As written, without its semicolon.
    pub sql: String,
    /// Never empty: a statement without parameters has one sample, of no values.
    pub samples: Vec<Sample>,
    #[serde(default, skip_serializing_if = "Traffic::is_unknown")]
    pub traffic: Traffic,
    /// What is wrong with the text, if it cannot be sent as it is.
    #[serde(skip)]
    pub defect: Option<Problem>,
}

impl Statement {
    /// `file:line` of a byte of `sql`, or else of its first keyword.
    pub fn place(&self, offset: Option<usize>) -> String {
        let first_keyword = || code_tokens(&self.sql).next().map_or(0, |token| token.start);
        let line = self.line + line_at(&self.sql, offset.unwrap_or_else(first_keyword)) - 1;
        format!("{}:{line}", self.file)
    }

    /// The text that anyone may see.
    pub fn public_sql(&self) -> String {
        if self.traffic.captured { without_values(&self.sql) } else { self.sql.clone() }
    }

    /// Whether it has samples, or a text that not everyone may see.
    pub fn has_private_values(&self) -> bool {
        self.samples.iter().any(|sample| !sample.is_empty()) || self.public_sql() != self.sql
    }

    /// Identifies it in the lock.
    pub fn key(&self) -> String {
        lock_key(&self.public_sql(), &self.name, &self.traffic)
    }

    pub fn has_hint(&self) -> bool {
        tokens(&self.sql).any(|token| token.kind == Kind::Hint)
    }

    pub fn has_parameters(&self) -> bool {
        parameter_count(&self.sql) > 0
    }
}

pub fn parameter_count(sql: &str) -> usize {
    let parameters = tokens(sql).filter(|token| token.kind == Kind::Parameter);
    parameters.map(|token| token.text[1..].parse().unwrap_or(usize::MAX)).max().unwrap_or(0)
}

/// Identifies a statement whatever its comments, white space and keyword case.
pub fn statement_key(sql: &str) -> String {
    short_hash(code_tokens(sql).map(|token| match token.kind {
        Kind::Word => token.text.to_ascii_lowercase(),
        _ => token.text.to_owned(),
    }))
}

/// A short value could be guessed from its hash, so a captured statement goes by its name in place
/// of its literals.
pub fn lock_key(public_sql: &str, name: &str, traffic: &Traffic) -> String {
    let key = statement_key(public_sql);
    if traffic.captured && public_sql.contains(BLANK) { short_hash([&key, name]) } else { key }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_ignores_layout_but_not_literals_or_aliases() {
        let key = statement_key("SELECT a FROM t o WHERE b=-1 AND c = 'x'");
        assert_eq!(
            key,
            statement_key("/*+ SeqScan(o) */ select a -- hi\nfrom t o where b = -1 and c='x'")
        );
        assert_ne!(key, statement_key("SELECT a FROM t o WHERE b=-1 AND c = 'X'"));
        assert_ne!(key, statement_key("SELECT a FROM t z WHERE b=-1 AND c = 'x'"));
    }
}
