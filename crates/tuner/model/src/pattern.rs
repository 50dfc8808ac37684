//! What stays the same between the calls of one statement, however its values are sent.

use std::ops::Range;

use planwright_base::lexer::{Kind, Token, code_tokens};
use planwright_base::short_hash;

use crate::constant::{Code, Constant};

/// Equal for texts that differ only in comments, white space, keyword case, a trailing semicolon,
/// their constants (literal or `$n`, with any sign or cast) and the length of an IN list of them.
pub fn pattern_key(sql: &str) -> String {
    let pattern = Pattern::of(sql);
    short_hash([pattern.outline(|list| !list.is_array)])
}

/// For each IN list of constants, in order, the byte ranges of its items with their signs and casts.
pub fn value_lists(sql: &str) -> Vec<Vec<Range<usize>>> {
    let pattern = Pattern::of(sql);
    let bytes = |constant: &Constant| pattern.code().bytes(&constant.whole);
    let items = |list: &List| pattern.constants[list.items.clone()].iter().map(bytes).collect();
    pattern.lists.iter().filter(|list| !list.is_array).map(items).collect()
}

/// `IN (...)` or `ARRAY[...]` with nothing but constants in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct List {
    /// Indexes into [`Pattern::constants`].
    pub items: Range<usize>,
    pub is_array: bool,
}

pub struct Pattern<'a> {
    tokens: Vec<Token<'a>>,
    pub constants: Vec<Constant>,
    pub lists: Vec<List>,
}

impl<'a> Pattern<'a> {
    pub fn of(sql: &'a str) -> Pattern<'a> {
        let mut tokens: Vec<Token> = code_tokens(sql).collect();
        while tokens.pop_if(|last| last.text == ";").is_some() {}
        let constants = Code(&tokens).constants();
        let lists = (0..constants.len()).filter_map(|first| list(Code(&tokens), &constants, first));
        Pattern { lists: lists.collect(), constants, tokens }
    }

    pub fn code(&self) -> Code<'_> {
        Code(&self.tokens)
    }

    /// The tokens with a mark for each constant, and a single one for each list that `folds`.
    pub fn outline(&self, folds: impl Fn(&List) -> bool) -> Vec<u8> {
        let mut outline = Vec::new();
        let mut folded = self.lists.iter().filter(|list| folds(list)).peekable();
        let (mut at, mut next) = (0, 0);
        while let Some(token) = self.tokens.get(at) {
            if self.constants.get(next).is_some_and(|constant| constant.whole.start == at) {
                let list = folded.next_if(|list| list.items.start == next);
                next = list.map_or(next + 1, |list| list.items.end);
                at = self.constants[next - 1].whole.end;
            } else {
                let start = outline.len();
                outline.extend_from_slice(token.text.as_bytes());
                if token.kind == Kind::Word {
                    outline[start..].make_ascii_lowercase();
                }
                at += 1;
            }
            // No UTF-8 text holds this byte, and no token is empty as a constant's mark is.
            outline.push(0xff);
        }
        outline
    }
}

fn list(code: Code, constants: &[Constant], first: usize) -> Option<List> {
    let open = constants[first].whole.start.checked_sub(1)?;
    let (word, close) = match code.text(open) {
        "(" => ("in", ")"),
        "[" => ("array", "]"),
        _ => return None,
    };
    if !code.is(open.wrapping_sub(1), word) {
        return None;
    }
    let continues = |pair: &&[Constant]| {
        code.is(pair[0].whole.end, ",") && pair[1].whole.start == pair[0].whole.end + 1
    };
    let last = first + constants[first..].windows(2).take_while(continues).count();
    let list = List { items: first..last + 1, is_array: word == "array" };
    code.is(constants[last].whole.end, close).then_some(list)
}

#[cfg(test)]
mod tests {
    use planwright_testbed::seeded;
    use proptest::prelude::*;

    use super::*;

    fn key(condition: &str) -> String {
        pattern_key(&format!("SELECT a FROM t WHERE {condition}"))
    }

    #[test]
    fn the_key_ignores_layout() {
        assert_eq!(
            pattern_key("/*+ SeqScan(t) */ SELECT a -- why\nFROM t WHERE b=1;"),
            pattern_key("select a from t where b = 1")
        );
    }

    #[test]
    fn the_key_ignores_how_a_value_is_written() {
        let values = r"7 | -7 | - $2 | .5 | 1.5e-3 | 'x' | E'\'' | $$x$$ | x'1f' | U&'a' | true
            | NULL | '1'::int | $1::numeric(10, 2)[] | CAST(-1 AS double precision) | interval $1
            | interval '1' day | timestamp(3) with time zone '2024-01-01' | 'a'::app.mood::text";
        for value in values.split('|') {
            assert_eq!(key(&format!("b = {value} AND c")), key("b = $1 AND c"), "{value}");
        }
        assert_eq!(key("b IN (1, -2, '3'::int)"), key("b IN ($1)"));
        assert_eq!(key("b BETWEEN -2 AND -1"), key("b BETWEEN $1 AND $2"));
        assert_eq!(key("extract(year FROM d) = 1"), key("extract($1 FROM d) = $2"));
        assert_eq!(key("b ORDER BY 1 + c, f(2) LIMIT 3"), key("b ORDER BY $1 + c, f($2) LIMIT $3"));
    }

    #[test]
    fn everything_else_counts() {
        for (one, other) in [
            ("b - 1 > 0", "b + 1 > 0"),
            ("t.b = 1", "u.b = 1"),
            (r#""B" = 1"#, r#""b" = 1"#),
            ("b IS NULL", "b IS TRUE"),
            ("b IS NOT NULL", "b IS NOT FALSE"),
            ("b IN (1, c)", "b IN (1, 2, c)"),
            ("b = ANY (ARRAY[1])", "b = ANY (ARRAY[1, 2])"),
            ("b::int = 1", "b::text = 1"),
            ("b::numeric(9, 2) = 1", "b::numeric(9, 3) = 1"),
            ("CAST(b AS varchar(2)) = 'x'", "CAST(b AS varchar(3)) = 'x'"),
            ("b ORDER BY c DESC, 1", "b ORDER BY c DESC, 2"),
            ("b GROUP BY ROLLUP (1, 2)", "b GROUP BY ROLLUP (2, 1)"),
            ("b ? 'k'", "b 1 'k'"),
        ] {
            assert_ne!(key(one), key(other), "{one}");
        }
    }

    #[test]
    fn lists_give_their_items_whole() {
        let sql = "SELECT f(1, 2), ARRAY[3] FROM t WHERE a IN (1, - 2,'x,'::text) AND b IN (1, c)
            AND d IN (SELECT 1) AND e NOT IN (/* one */ $1)";
        let texts = |items: Vec<Range<usize>>| items.into_iter().map(|it| &sql[it]).collect();
        let lists: Vec<Vec<&str>> = value_lists(sql).into_iter().map(texts).collect();
        assert_eq!(lists, [vec!["1", "- 2", "'x,'::text"], vec!["$1"]]);
    }

    proptest! {
        #![proptest_config(seeded(2000))]
        #[test]
        fn any_text_has_a_key_that_ignores_a_semicolon(
            sql in r"(in|cast|as|order by|interval|day|array|1e|1|x|'a'|\$1|::|[(),.\[\] -]| ){0,30}"
        ) {
            prop_assert_eq!(pattern_key(&sql), pattern_key(&format!("{sql}\n;")));
            prop_assert!(value_lists(&sql).concat().is_sorted_by(|a, b| a.end < b.start));
        }
    }
}
