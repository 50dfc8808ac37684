//! Which constants of a plan may go into a definition, and so into the lock that anyone may read.
//!
//! A plan shows a parameter's value as a constant, and `flag = $1` as `flag`. Only what the generic
//! plan shows too was written in the statement.

use planwright_base::lexer::{Kind, Token, tokens};

use super::nodes::Nodes;
use crate::analysis::expression::{CONDITIONS, Expression};

const KEY_OPERATORS: [&str; 4] = ["->", "->>", "#>", "#>>"];
const TAKE_A_UNIT: [&str; 2] = ["date_trunc", "date_part"];
const MAX_KEY_BYTES: usize = 64;

pub struct Constants<'a> {
    /// If the statement has parameters.
    pub generic: Option<Nodes<'a>>,
    /// Then its literals are someone's data.
    pub is_captured: bool,
}

impl Constants<'_> {
    /// Each text has `r.` for its table.
    pub fn allow_key(&self, text: &str) -> bool {
        let is_written = |generic: &Nodes| {
            let mut texts =
                generic.0.iter().flat_map(|it| it.fields().flat_map(|field| it.texts(field)));
            texts.any(|it| Expression(it).with_prefix("r.").contains(text))
        };
        let has_constants =
            tokens(text).any(|it| is_literal(&it) || it.text == "true" || it.text == "false");
        self.is_public(text) && (!has_constants || self.generic.as_ref().is_none_or(is_written))
    }

    /// The planner uses a partial index only if its predicate holds for every value of a parameter.
    pub fn allow_predicate(&self, relation: [&str; 2], text: &str) -> bool {
        let is_written = |generic: &Nodes| {
            let scans = generic.scans().filter(|scan| scan.relation() == Some(relation));
            scans.flat_map(|scan| scan.terms(&CONDITIONS)).any(|it| it.with_prefix("r.") == text)
        };
        let is_private = self.is_captured && tokens(text).any(|it| is_literal(&it));
        !is_private && self.generic.as_ref().is_none_or(is_written)
    }

    fn is_public(&self, text: &str) -> bool {
        let all: Vec<Token> = tokens(text).collect();
        let mut literals = (0..all.len()).filter(|&at| is_literal(&all[at]));
        Expression(text).stands_alone()
            && (!self.is_captured || literals.all(|at| is_structure(&all, at)))
    }
}

pub fn is_literal(token: &Token) -> bool {
    matches!(token.kind, Kind::String | Kind::Number)
}

/// Whether a literal says how to compute a value, and is not one itself.
fn is_structure(all: &[Token], at: usize) -> bool {
    let word = |at: usize| all.get(at).map_or("", |token| token.text);
    let value = word(at).trim_matches('\'');
    // A key with a digit or an `@` may be someone's id or address.
    let is_words = value.len() <= MAX_KEY_BYTES
        && value.chars().all(|it| it.is_ascii_alphabetic() || "_{,}".contains(it));
    let names_a_part = KEY_OPERATORS.contains(&word(at.wrapping_sub(1)))
        || TAKE_A_UNIT.contains(&word(at.wrapping_sub(2)))
        || word(at + 3) == "\"char\"";
    (is_words && names_a_part)
        || word(at + 3) == "regconfig"
        || ["", " ", "0", "UTC"].contains(&value)
}
