//! Takes the values out of SQL, so that it can be shown to those who may not see the data.

use crate::constant::{Class, Code};
use crate::lexer::{Kind, Token, tokens};

/// Stands for a value that is left out.
pub const BLANK: &str = "?";

/// `sql` without its comments, and with [`BLANK`] for each string and number. A row limit, a
/// column's position and a type's length stay. It takes a plan's conditions too.
pub fn without_values(sql: &str) -> String {
    let mut shown = String::with_capacity(sql.len());
    let mut copied = 0;
    for token in values(sql) {
        shown.push_str(&sql[copied..token.start]);
        shown.push_str(if token.is_comment() { " " } else { BLANK });
        copied = token.end();
    }
    shown.push_str(&sql[copied..]);
    shown.trim_ascii().to_owned()
}

/// The tokens that [`without_values`] takes out.
pub fn values(sql: &str) -> Vec<Token<'_>> {
    let (comments, code): (Vec<Token>, Vec<Token>) = tokens(sql).partition(Token::is_comment);
    let mut is_value: Vec<bool> =
        code.iter().map(|token| matches!(token.kind, Kind::String | Kind::Unterminated)).collect();
    for constant in Code(&code).constants() {
        let is_limit = Code(&code).is_any(constant.whole.start.wrapping_sub(1), &ROW_LIMITS);
        if constant.class == Class::Number && !is_limit {
            constant.core.for_each(|at| is_value[at] |= code[at].kind != Kind::Symbol);
        }
    }
    let literals = code.into_iter().zip(is_value).filter(|it| it.1).map(|it| it.0);
    let mut values: Vec<Token> = literals.chain(comments).collect();
    values.sort_by_key(|token| token.start);
    values
}

const ROW_LIMITS: [&str; 3] = ["limit", "first", "next"];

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
}
