//! Takes out of a script what psql would not send to the server. Lines keep their numbers.

use std::collections::HashSet;

use crate::lexer::{Kind, tokens};

/// The commands that send the statement before them.
const SENDING: [&str; 7] = ["g", "gx", "gset", "gexec", "gdesc", "watch", "crosstabview"];
/// A byte order mark, as joined files have, and the spaces of a web page.
pub const ODD_SPACES: [char; 3] = ['\u{feff}', '\u{a0}', '\u{200b}'];

pub struct Script {
    pub sql: String,
    /// The names that `\set` gave values to.
    pub variables: HashSet<String>,
}

/// Empties the backslash commands, leaving a semicolon for those that end a statement.
///
/// Any other backslash amid a statement stays, since dropping the rest of its line would leave
/// another statement that may be valid.
pub fn read(text: &str) -> Script {
    let (mut sql, mut variables) = (String::with_capacity(text.len()), HashSet::new());
    let (mut copied, mut code_end) = (0, None);
    for token in tokens(text).filter(|token| !token.is_comment()) {
        let mut put = |new: &str| {
            sql.extend([&text[copied..token.start], new]);
            copied = token.end();
        };
        match token.kind {
            Kind::Backslash => {
                let sends = sends(token.text);
                let opens_line = |end: usize| text[end..token.start].contains(['\n', '\r']);
                if sends || code_end.is_none_or(opens_line) {
                    put(if sends { ";" } else { " " });
                    let set = token.text.strip_prefix("\\set ");
                    variables.extend(set.and_then(|it| Some(it.split_whitespace().next()?.into())));
                    code_end = None;
                    continue;
                }
            }
            Kind::Word | Kind::Number
                if token.text.contains(ODD_SPACES) && !may_open_string(token.text) =>
            {
                put(&token.text.replace(ODD_SPACES, " "));
                if token.text.trim_matches(ODD_SPACES).is_empty() {
                    continue;
                }
            }
            _ => {}
        }
        code_end = (token.text != ";").then_some(token.end());
    }
    Script { sql: sql + &text[copied..], variables }
}

/// A plain space before `$$` would make a string of what was read as code.
fn may_open_string(word: &str) -> bool {
    word.matches('$').count() > 1
}

/// One line may hold several commands, as in `\bind 7 \g`.
fn sends(commands: &str) -> bool {
    let outside_quotes = commands.split('\'').step_by(2);
    let words = outside_quotes.flat_map(str::split_whitespace).filter(|it| it.starts_with('\\'));
    let mut names = (words.flat_map(|word| word.split('\\')))
        .filter_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_').next());
    commands == "\\;" || names.any(|name| SENDING.contains(&name))
}
