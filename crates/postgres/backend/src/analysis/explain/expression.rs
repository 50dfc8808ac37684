//! Takes apart an expression as EXPLAIN prints it: every operation in parentheses of its own.

use planwright_base::lexer::{Kind, Token, tokens};
use planwright_model::text::spliced;

/// The fields of a node that hold conditions.
pub const CONDITIONS: [&str; 7] =
    ["Filter", "Join Filter", "Hash Cond", "Merge Cond", "Index Cond", "Recheck Cond", "TID Cond"];

#[derive(Debug, Clone, Copy)]
pub struct Expression<'a>(pub &'a str);

/// `alias.column`
pub struct Reference<'a> {
    pub alias: Token<'a>,
    pub column: Token<'a>,
}

impl<'a> Expression<'a> {
    /// The terms that AND joins.
    pub fn terms(self) -> Vec<Expression<'a>> {
        match &self.split(|token| token.text == "AND")[..] {
            [_] => vec![self],
            terms => terms.iter().flat_map(|term| term.terms()).collect(),
        }
    }

    pub fn equated(self) -> Option<[Expression<'a>; 2]> {
        self.split(|token| token.text == "=").try_into().ok()
    }

    /// What a comparison tests, or else the whole.
    pub fn tested(self) -> Expression<'a> {
        let compares = |token: &Token| {
            token.text == "IS" || token.text.bytes().all(|byte| b"<>=!~*@&".contains(&byte))
        };
        let sides = self.split(compares);
        sides.into_iter().find(|side| !side.references().is_empty()).unwrap_or(self)
    }

    /// Its name, if it is one column, perhaps under a cast.
    pub fn column(self) -> Option<Token<'a>> {
        let all: Vec<Token> = tokens(self.0).filter(|token| token.text != "(").collect();
        match &all[..] {
            [_, dot, column] if dot.text == "." => Some(*column),
            [_, dot, column, close, cast @ ..] if dot.text == "." && close.text == ")" => {
                let is_type = |token: &Token| token.kind == Kind::Word || token.text.ends_with(':');
                cast.iter().all(is_type).then_some(*column)
            }
            _ => None,
        }
    }

    pub fn references(self) -> Vec<Reference<'a>> {
        let all: Vec<Token> = tokens(self.0).collect();
        let text = |at: Option<usize>| at.and_then(|at| all.get(at)).map_or("", |it| it.text);
        // A schema stands before a function, or after a cast or COLLATE.
        let is_reference = |&at: &usize| {
            let before = text(at.checked_sub(1));
            all[at].name().is_some()
                && all[at + 1].text == "."
                && text(Some(at + 3)) != "("
                && !(before.ends_with([':', '.']) || before == "COLLATE")
        };
        let found = (0..all.len().saturating_sub(2)).filter(is_reference);
        found.map(|at| Reference { alias: all[at], column: all[at + 2] }).collect()
    }

    /// Whether it means something outside its plan.
    pub fn stands_alone(self) -> bool {
        !tokens(self.0).any(|token| {
            matches!(token.text, "SubPlan" | "InitPlan")
                || matches!(token.kind, Kind::Parameter | Kind::Unterminated)
        })
    }

    /// With `prefix` in place of each `alias.`.
    pub fn with_prefix(self, prefix: &str) -> String {
        spliced(
            self.0,
            self.references().iter().map(|it| (it.alias.start..it.column.start, prefix)),
        )
    }

    /// At the separators directly inside its outer parentheses.
    pub fn split(self, separates: impl Fn(&Token) -> bool) -> Vec<Expression<'a>> {
        let (mut parts, mut start, mut depth) = (Vec::new(), 1, 0);
        for token in tokens(self.0) {
            match token.text {
                "(" => depth += 1,
                ")" if depth == 1 && token.end() == self.0.len() && !parts.is_empty() => {
                    parts.push(Expression(self.0[start..token.start].trim()));
                    return parts;
                }
                _ if depth == 0 => break,
                ")" => depth -= 1,
                _ if depth == 1 && separates(&token) => {
                    parts.push(Expression(self.0[start..token.start].trim()));
                    start = token.end();
                }
                _ => {}
            }
        }
        vec![self]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_in_strings_and_names_is_no_syntax() {
        let filter = Expression(
            r#"(("a AND".x = ') AND (b.y'::text) AND (lower(("a AND".z)::text) ~~ s.f('1'::s.t)))"#,
        );
        let terms: Vec<String> = filter.terms().iter().map(|it| it.with_prefix("r.")).collect();
        assert_eq!(terms, ["(r.x = ') AND (b.y'::text)", "(lower((r.z)::text) ~~ s.f('1'::s.t))"]);
        assert_eq!(filter.terms()[1].tested().with_prefix(""), "lower((z)::text)");
    }

    #[test]
    fn only_an_equality_at_the_top_has_sides() {
        let sides = |text| Expression(text).equated().map(|sides| sides.map(|side| side.0));
        assert_eq!(sides("((a.x)::text = (1 + b.y))"), Some(["(a.x)::text", "(1 + b.y)"]));
        assert_eq!(sides("((a.x = 1) OR (b.y = 2))"), None);
        assert_eq!(sides("(a.x = b.y)::integer"), None);
    }

    #[test]
    fn a_cast_column_is_still_a_column() {
        let column = |text| Expression(text).column().map(|token| token.text);
        assert_eq!((column("a.x"), column("(a.x)::text")), (Some("x"), Some("x")));
        assert_eq!((column("lower(a.x)"), column("(a.x + 1)")), (None, None));
    }
}
