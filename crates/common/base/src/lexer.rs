//! Cuts SQL into tokens by PostgreSQL's lexical rules.
//!
//! It never fails and keeps byte offsets, so one broken statement in a file costs no other, and
//! a statement's text can be cut out exactly as it was written.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, or a name without quotes.
    Word,
    QuotedName,
    String,
    Number,
    /// `$1`
    Parameter,
    Symbol,
    LineComment,
    BlockComment,
    /// `/*+ ... */`
    Hint,
    /// psql's commands: a backslash and the rest of its line, or up to `\\`.
    Backslash,
    /// A string, name or comment that is still open at the end of the text.
    Unterminated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.kind, Kind::LineComment | Kind::BlockComment | Kind::Hint)
    }

    /// The name that a word or a quoted name stands for.
    pub fn name(&self) -> Option<String> {
        match self.kind {
            Kind::Word => Some(self.text.to_ascii_lowercase()),
            Kind::QuotedName => Some(self.text[1..self.text.len() - 1].replace("\"\"", "\"")),
            _ => None,
        }
    }
}

pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let rest = sql[position..].trim_start_matches([' ', '\t', '\n', '\r', '\x0b', '\x0c']);
        let start = sql.len() - rest.len();
        let (kind, length) = scan(rest)?;
        let (kind, length) = length.map_or((Kind::Unterminated, rest.len()), |n| (kind, n));
        position = start + length;
        Some(Token { kind, text: &rest[..length], start })
    })
}

/// The tokens that the server acts on: all but comments.
pub fn code_tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(sql).filter(|token| !token.is_comment())
}

/// The kind and length of the token that opens `rest`; no length if it is never closed.
fn scan(rest: &str) -> Option<(Kind, Option<usize>)> {
    let bytes = rest.as_bytes();
    let run = |from: usize, continues: fn(u8) -> bool| {
        Some(from + bytes[from..].iter().take_while(|&&byte| continues(byte)).count())
    };
    Some(match bytes {
        [] => return None,
        [b'-', b'-', ..] => (Kind::LineComment, run(0, |byte| !b"\n\r".contains(&byte))),
        [b'/', b'*', b'+', ..] => (Kind::Hint, block_comment(bytes)),
        [b'/', b'*', ..] => (Kind::BlockComment, block_comment(bytes)),
        [b'\\', ..] => (Kind::Backslash, Some(commands(bytes))),
        [b'"', ..] => (Kind::QuotedName, quoted(bytes, 0, false)),
        [b'\'', ..] => (Kind::String, quoted(bytes, 0, false)),
        [b'e' | b'E', b'\'', ..] => (Kind::String, quoted(bytes, 1, true)),
        [b'$', b'0'..=b'9', ..] => (Kind::Parameter, run(1, |byte| byte.is_ascii_digit())),
        [b'$', ..] => match run(1, in_tag).and_then(|end| rest.get(..=end)) {
            Some(tag) if tag.len() > 1 && tag.ends_with('$') => {
                (Kind::String, rest[tag.len()..].find(tag).map(|body| body + 2 * tag.len()))
            }
            _ => (Kind::Symbol, Some(1)),
        },
        [b'0'..=b'9', ..] => (Kind::Number, run(0, |byte| in_tag(byte) || byte == b'.')),
        [first, ..] if in_tag(*first) => (Kind::Word, run(0, |byte| in_tag(byte) || byte == b'$')),
        _ => (Kind::Symbol, Some(operator(bytes))),
    })
}

fn in_tag(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn commands(bytes: &[u8]) -> usize {
    let mut in_quotes = false;
    for at in 0..bytes.len() {
        match bytes[at..] {
            [b'\\', b';', ..] if at == 0 => return 2,
            [b'\n' | b'\r', ..] => return at,
            [b'\\', b'\\', ..] if at > 0 && !in_quotes => return at + 2,
            [b'\'', ..] => in_quotes = !in_quotes,
            _ => {}
        }
    }
    bytes.len()
}

fn block_comment(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        match bytes.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

fn quoted(bytes: &[u8], opening: usize, backslash_escapes: bool) -> Option<usize> {
    let (quote, mut at) = (bytes[opening], opening + 1);
    loop {
        match *bytes.get(at)? {
            b'\\' if backslash_escapes => at += 2,
            byte if byte == quote && bytes.get(at + 1) == Some(&quote) => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn operator(bytes: &[u8]) -> usize {
    const MAX_NAME_BYTES: usize = 63;
    let opens_comment = |at: usize| matches!(&bytes[at..], [b'-', b'-', ..] | [b'/', b'*', ..]);
    let mut length = (0..bytes.len().min(MAX_NAME_BYTES))
        .take_while(|&at| b"+-*/<>=~!@#%^&|`?".contains(&bytes[at]) && !opens_comment(at))
        .count();
    // `a=-1` is `a = -1`, but `a@-1` has the operator `@-`.
    if !bytes[..length].iter().any(|byte| b"~!@#%^&|`?".contains(byte)) {
        while length > 1 && b"+-".contains(&bytes[length - 1]) {
            length -= 1;
        }
    }
    length.max(1)
}

#[cfg(test)]
mod tests {
    use planwright_testbed::seeded;
    use proptest::prelude::*;

    use super::*;

    fn texts(sql: &str) -> Vec<&str> {
        tokens(sql).map(|token| token.text).collect()
    }

    #[test]
    fn strings_hide_what_is_in_them() {
        assert_eq!(
            texts(r#"$$a;$1$$ $t$ $$ $t$ E'\';' 'a\' "x"";" $2"#),
            ["$$a;$1$$", "$t$ $$ $t$", r"E'\';'", r"'a\'", r#""x"";""#, "$2"]
        );
    }

    #[test]
    fn comments_nest_and_end_operators() {
        assert_eq!(
            texts("a</* /* ; */ */b=-1--c"),
            ["a", "<", "/* /* ; */ */", "b", "=", "-", "1", "--c"]
        );
    }

    #[test]
    fn a_dollar_inside_a_name_opens_nothing() {
        assert_eq!(texts("a$b$ ;"), ["a$b$", ";"]);
    }

    proptest! {
        #![proptest_config(seeded(2000))]
        #[test]
        fn tokens_cover_any_text(sql in r#"[a-eE1é$'"\\/*+; \n-]{0,40}"#) {
            let squeeze = |text: &str| text.replace([' ', '\n'], "");
            prop_assert_eq!(squeeze(&texts(&sql).concat()), squeeze(&sql));
        }
    }
}
