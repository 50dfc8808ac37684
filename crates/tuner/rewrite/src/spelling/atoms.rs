//! Cuts a text into atoms: its tokens, with each qualified name as one.

use planwright_base::lexer::{Kind, Token, code_tokens};

use super::outline::{Place, outline};

pub struct Atom<'a> {
    pub text: &'a str,
    /// The white space and the comments before it.
    pub gap: &'a str,
    /// The names of a qualified name, or else the one token.
    pub parts: Vec<Token<'a>>,
    /// What it is matched by: the last part, whatever its case and quotes.
    pub key: String,
    /// Counted in bytes, from 0.
    pub column: usize,
}

impl Atom<'_> {
    /// The keyword or the symbol that it may be, in lower case.
    pub fn syntax(&self) -> &str {
        match self.parts[..] {
            [Token { kind: Kind::Word | Kind::Symbol, .. }] => &self.key,
            _ => "",
        }
    }

    pub fn qualifier(&self) -> Option<String> {
        self.parts.iter().nth_back(1)?.name()
    }

    /// Whether either may be written for the other, wherever they stand.
    pub fn means_the_same(&self, other: &Atom) -> bool {
        let meaning = |it: &Token| (it.kind, it.name());
        self.key == other.key && self.parts.iter().map(meaning).eq(other.parts.iter().map(meaning))
    }
}

pub struct Text<'a> {
    pub sql: &'a str,
    pub atoms: Vec<Atom<'a>>,
    pub places: Vec<Place>,
    /// What follows the last atom.
    pub tail: &'a str,
}

impl<'a> Text<'a> {
    pub fn of(sql: &'a str) -> Text<'a> {
        let tokens = Vec::from_iter(code_tokens(sql));
        let (mut atoms, mut rest) = (Vec::new(), &tokens[..]);
        let (mut end, mut line_start) = (0, 0);
        while let Some((first, after)) = rest.split_first() {
            let mut parts = vec![*first];
            rest = after;
            while let [Token { text: ".", .. }, part, after @ ..] = rest
                && first.name().is_some()
                && (part.name().is_some() || part.text == "*")
            {
                parts.push(*part);
                rest = after;
            }
            let (last, gap) = (parts[parts.len() - 1], &sql[end..first.start]);
            line_start = gap.rfind('\n').map_or(line_start, |at| end + at + 1);
            end = last.end();
            let key = last.name().unwrap_or_else(|| last.text.to_owned());
            let (text, column) = (&sql[first.start..end], first.start - line_start);
            atoms.push(Atom { text, gap, parts, key, column });
        }
        let places = outline(&Vec::from_iter(atoms.iter().map(Atom::syntax)));
        Text { sql, atoms, places, tail: &sql[end..] }
    }
}
