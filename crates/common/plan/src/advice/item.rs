//! Reads advice, as one item for each thing that it asks for.

use std::fmt;

use itertools::Itertools;

pub(super) const JOIN_ORDER: &str = "JOIN_ORDER";
/// Each of their targets is followed by an index.
const INDEX_TAGS: [&str; 2] = ["INDEX_SCAN", "INDEX_ONLY_SCAN"];

/// Such as `HASH_JOIN((a b))`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub tag: String,
    /// Names and brackets.
    tokens: Vec<String>,
    /// What EXPLAIN says of supplied advice, such as `matched, failed`.
    pub feedback: String,
}

impl Item {
    pub fn is_obeyed(&self) -> bool {
        self.feedback == "matched"
    }

    pub fn is_scan(&self) -> bool {
        self.tag.ends_with("_SCAN")
    }

    /// The relations that it names, as they are written.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        let count = if INDEX_TAGS.contains(&&*self.tag) { 1 } else { self.tokens.len() };
        self.tokens.iter().take(count).map(String::as_str).filter(|it| !is_bracket(it))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}(", self.tag)?;
        let mut previous = "(";
        for token in &self.tokens {
            let is_tight = ["(", "{"].contains(&previous) || [")", "}"].contains(&token.as_str());
            write!(f, "{}{token}", if is_tight { "" } else { " " })?;
            previous = token;
        }
        f.write_str(")")
    }
}

pub fn text(items: &[Item]) -> String {
    items.iter().join(" ")
}

/// `None` unless `advice` is a list of tags with their arguments in balanced brackets.
pub fn items(advice: &str) -> Option<Vec<Item>> {
    let (mut tokens, mut items) = (tokens(advice)?.into_iter().peekable(), Vec::new());
    while let Some(tag) = tokens.next() {
        let is_tag = tag.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_');
        tokens.next().filter(|&it| is_tag && it == "(")?;
        let tag = tag.to_ascii_uppercase();
        let mut arguments = Vec::new();
        while tokens.next_if_eq(&")").is_none() {
            arguments.push(argument(&mut tokens)?);
        }
        let comment = tokens.next_if(|it| it.starts_with("/*"));
        let feedback = comment.unwrap_or_default().trim_matches(['/', '*', ' ']);
        let width = match &*tag {
            JOIN_ORDER => arguments.len().max(1),
            tag if INDEX_TAGS.contains(&tag) => 2,
            _ => 1,
        };
        let item = |tokens| Item { tag: tag.clone(), tokens, feedback: feedback.to_owned() };
        items.extend(arguments.chunks(width).map(|it| item(it.concat())));
    }
    Some(items)
}

/// A name, or a list in brackets.
fn argument<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Option<Vec<String>> {
    let (mut argument, mut closers) = (Vec::new(), Vec::new());
    loop {
        let token = tokens.next().filter(|it| !it.starts_with("/*"))?;
        match token {
            "(" => closers.push(")"),
            "{" => closers.push("}"),
            ")" | "}" => drop(closers.pop().filter(|&it| it == token)?),
            _ => {}
        }
        argument.push(token.to_owned());
        if closers.is_empty() {
            return Some(argument);
        }
    }
}

fn is_bracket(token: &str) -> bool {
    ["(", ")", "{", "}"].contains(&token)
}

/// Brackets, comments and names. A name includes its punctuation, as in `o#2@"my cte"`.
fn tokens(advice: &str) -> Option<Vec<&str>> {
    let (mut rest, mut tokens) = (advice.trim_ascii_start(), Vec::new());
    while !rest.is_empty() {
        let length = if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/")? + "/**/".len()
        } else {
            let mut is_quoted = false;
            let end = rest.find(|it: char| {
                is_quoted ^= it == '"';
                !is_quoted && (it.is_ascii_whitespace() || "(){}".contains(it))
            });
            end.or((!is_quoted).then_some(rest.len()))?.max(1)
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_ascii_start();
    }
    Some(tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_becomes_an_item() {
        let advice = "JOIN_ORDER(a (b\n {c d}))\nhash_join(x (b c)) \
                      INDEX_SCAN(\"a) \"\"b\"@s public.i e/p.q \"I\")";
        let read = items(advice).unwrap();
        assert_eq!(
            text(&read),
            "JOIN_ORDER(a (b {c d})) HASH_JOIN(x) HASH_JOIN((b c)) \
             INDEX_SCAN(\"a) \"\"b\"@s public.i) INDEX_SCAN(e/p.q \"I\")"
        );
        assert_eq!(read[0].targets().collect_vec(), ["a", "b", "c", "d"]);
        assert_eq!(read[4].targets().collect_vec(), ["e/p.q"]);
    }

    #[test]
    fn only_a_plain_match_is_obeyed() {
        let feedback = "SEQ_SCAN(\"*/\") /* matched */\nSEQ_SCAN(b) /* matched, failed */\n\
                        JOIN_ORDER(a x) /* partially matched */\nHASH_JOIN(x) /* not matched */";
        let obeyed = items(feedback).unwrap().iter().map(Item::is_obeyed).collect_vec();
        assert_eq!(obeyed, [true, false, false, false]);
    }

    #[test]
    fn broken_advice_is_not_read() {
        for broken in ["SEQ_SCAN", "SEQ_SCAN(a", "SEQ_SCAN(\"a)", "A((a})", "A(a) /*", "'; é(a)"] {
            assert_eq!(items(broken), None, "{broken}");
        }
    }
}
