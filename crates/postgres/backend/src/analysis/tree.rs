//! Reads the text form of the server's node trees: `{NAME :field value ...}`.

use std::ops::Index;

use planwright_base::problem::Problem;

pub type Oid = u32;

/// Deeper input is refused, which bounds every recursion over a tree.
const MAX_DEPTH: usize = 5_000;

/// These differ between two spellings of one expression, which must compare equal.
const IGNORED_FIELDS: [&str; 6] =
    ["location", "list_start", "list_end", "varnosyn", "varattnosyn", "varnullingrels"];

/// Asking for what a tree does not have gives `Null`, nothing, zero or false. So the safety check
/// first makes sure that each node has the fields that are asked for.
#[derive(Debug, PartialEq, Eq)]
pub enum Tree {
    Null,
    Atom(String),
    List(Vec<Tree>),
    Node { tag: String, fields: Vec<(String, Tree)> },
}

impl Index<&str> for Tree {
    type Output = Tree;

    fn index(&self, name: &str) -> &Tree {
        let field = self.fields().iter().find(|(field, _)| field == name);
        field.map_or(&Tree::Null, |(_, value)| value)
    }
}

impl Tree {
    pub fn parse(text: &str) -> Result<Tree, Problem> {
        let mut reader = Reader { rest: text };
        let tree = reader.value(0)?;
        if reader.peek().is_empty() { Ok(tree) } else { Err(unreadable()) }
    }

    pub fn tag(&self) -> &str {
        if let Tree::Node { tag, .. } = self { tag } else { "" }
    }

    pub fn is(&self, tag: &str) -> bool {
        self.tag() == tag
    }

    pub fn fields(&self) -> &[(String, Tree)] {
        if let Tree::Node { fields, .. } = self { fields } else { &[] }
    }

    pub fn items(&self) -> &[Tree] {
        if let Tree::List(items) = self { items } else { &[] }
    }

    /// Counts from 1, as the server's references do.
    pub fn item(&self, number: i64) -> &Tree {
        let index = usize::try_from(number).ok().and_then(|number| number.checked_sub(1));
        index.and_then(|index| self.items().get(index)).unwrap_or(&Tree::Null)
    }

    pub fn text(&self) -> &str {
        if let Tree::Atom(text) = self { text } else { "" }
    }

    pub fn number(&self) -> i64 {
        self.text().parse().unwrap_or(0)
    }

    pub fn oid(&self) -> Oid {
        self.text().parse().unwrap_or(0)
    }

    /// Whether the value is anything but absent or false.
    pub fn is_set(&self) -> bool {
        *self != Tree::Null && self.text() != "false"
    }

    pub fn has_any(&self, fields: &[&str]) -> bool {
        fields.iter().any(|&field| self[field].is_set())
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Tree> {
        self.items().iter().chain(self.fields().iter().map(|(_, value)| value))
    }

    /// This tree and all in it, parents first.
    pub fn descendants(&self) -> impl Iterator<Item = &Tree> {
        self.walk(|_| true)
    }

    /// As [`Tree::descendants`], but leaves out what is inside a tree that `enter` declines.
    pub fn walk(&self, enter: impl Fn(&Tree) -> bool) -> impl Iterator<Item = &Tree> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let tree = pending.pop()?;
            if enter(tree) {
                pending.extend(tree.children().rev());
            }
            Some(tree)
        })
    }
}

pub fn unreadable() -> Problem {
    not_understood("cannot be read")
}

pub fn not_understood(how: &str) -> Problem {
    Problem::new(
        format!("the server's tree of the statement {how}, so nothing shows that it is safe"),
        "report this with the statement and the server's version",
    )
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// The next token with its escapes, or `""` at the end.
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\n', '\t']);
        let mut escaped = false;
        let end = self.rest.find(|character| {
            let ends = !escaped && " \n\t(){}".contains(character);
            escaped = !escaped && character == '\\';
            ends
        });
        &self.rest[..end.map_or(self.rest.len(), |end| end.max(1))]
    }

    fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn value(&mut self, depth: usize) -> Result<Tree, Problem> {
        if depth > MAX_DEPTH {
            return Err(Problem::new(
                format!("the statement's tree is nested more than {MAX_DEPTH} levels deep"),
                "shorten its longest chain of operators, subqueries or UNIONs",
            ));
        }
        match self.take() {
            "" | ")" | "}" => Err(unreadable()),
            "<>" => Ok(Tree::Null),
            "{" => self.node(depth),
            "(" => {
                let mut items = Vec::new();
                while self.peek() != ")" {
                    items.push(self.value(depth + 1)?);
                }
                self.take();
                Ok(Tree::List(items))
            }
            token => Ok(Tree::Atom(unescape(token))),
        }
    }

    fn node(&mut self, depth: usize) -> Result<Tree, Problem> {
        let tag = self.take().to_owned();
        let mut fields = Vec::new();
        while let Some(name) = self.peek().strip_prefix(':') {
            self.take();
            // The first token is a value even if it starts with a colon, as an alias may.
            let mut value = self.value(depth + 1)?;
            let mut more = Vec::new();
            while !self.peek().starts_with([':', '}']) {
                more.push(self.value(depth + 1)?);
            }
            if !more.is_empty() {
                more.insert(0, value);
                value = Tree::List(more);
            }
            if !IGNORED_FIELDS.contains(&name) {
                fields.push((name.to_owned(), value));
            }
        }
        if self.take() == "}" { Ok(Tree::Node { tag, fields }) } else { Err(unreadable()) }
    }
}

fn unescape(token: &str) -> String {
    let unquoted = token.strip_prefix('"').and_then(|token| token.strip_suffix('"'));
    let mut characters = unquoted.unwrap_or(token).chars();
    std::iter::from_fn(|| match characters.next()? {
        '\\' => characters.next(),
        other => Some(other),
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_look_like_syntax() {
        let tree = Tree::parse(r#"{A :a :b :c \<> :d ("x\ \}" "") :e 4 [ 1 ] :f <>}"#).unwrap();
        assert_eq!([tree["a"].text(), tree["c"].text()], [":b", "<>"]);
        assert_eq!(tree["d"].items().iter().map(Tree::text).collect::<Vec<_>>(), ["x }", ""]);
        assert_eq!(tree["e"].items().len(), 4);
        assert!(!tree["f"].is_set());
    }

    #[test]
    fn broken_text_is_an_error() {
        for text in ["", "{", "{A :a", "{A :a 1", "{A 1}", "(1", "(1))", "{A :a (1}"] {
            assert_eq!(Tree::parse(text), Err(unreadable()), "{text}");
        }
    }
}
