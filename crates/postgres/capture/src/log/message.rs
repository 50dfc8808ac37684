//! Reads the messages in which the server logs statements, their times and their values.

use planwright_model::traffic::Sent;

use crate::statement::literal::json_of_text;

#[derive(Debug, PartialEq)]
pub enum Message<'a> {
    Step {
        step: Step,
        sql: &'a str,
        ms: Option<f64>,
    },
    /// Of a step whose text was logged before it ran, or not at all.
    Duration(f64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// A whole call in the simple protocol.
    Statement,
    Parse,
    Bind,
    Execute(Sent),
    /// More rows of an earlier Execute.
    Fetch,
}

pub fn parse(text: &str) -> Option<Message<'_>> {
    let (ms, rest) = match text.strip_prefix("duration: ") {
        None => (None, text),
        Some(timed) => {
            let (number, rest) = timed.split_once(" ms")?;
            let ms = number.parse().ok().filter(|ms| (0.0..1e15).contains(ms))?;
            if rest.trim_ascii().is_empty() {
                return Some(Message::Duration(ms));
            }
            (Some(ms), rest.trim_ascii_start())
        }
    };
    let (head, sql) = rest.split_once(": ")?;
    let step = match head.split_once(' ') {
        None if head == "statement" => Step::Statement,
        Some(("parse", _)) if ms.is_some() => Step::Parse,
        Some(("bind", _)) if ms.is_some() => Step::Bind,
        Some(("execute", name)) if name.starts_with("fetch from ") => Step::Fetch,
        Some(("execute", name)) if name.starts_with("<unnamed>") => Step::Execute(Sent::Bound),
        Some(("execute", _)) => Step::Execute(Sent::Prepared),
        _ => return None,
    };
    Some(Message::Step { step, sql, ms })
}

/// The list in a detail such as `Parameters: $1 = 'a', $2 = NULL`.
pub fn parameter_list(detail: &str) -> Option<&str> {
    detail.strip_prefix(['P', 'p'])?.strip_prefix("arameters: ")
}

/// As JSON. `None` if the list is damaged, or if a value ends as one that the server shortened.
pub fn values(list: &str) -> Option<Vec<String>> {
    let (mut values, mut rest) = (Vec::new(), list.trim_ascii_end());
    loop {
        let (number, value) = rest.strip_prefix('$')?.split_once(" = ")?;
        if number.parse() != Ok(values.len() + 1) {
            return None;
        }
        rest = if let Some(after) = value.strip_prefix("NULL") {
            values.push("null".to_owned());
            after
        } else {
            let (text, after) = quoted(value).filter(|(text, _)| !text.ends_with("..."))?;
            values.push(json_of_text(&text.replace("''", "'")));
            after
        };
        if rest.is_empty() {
            return Some(values);
        }
        rest = rest.strip_prefix(", ")?;
    }
}

/// What is inside the quotes that open `text`, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let (inside, mut end) = (text.strip_prefix('\'')?, 0);
    loop {
        end += inside[end..].find('\'')?;
        if !inside[end + 1..].starts_with('\'') {
            return Some((&inside[..end], &inside[end + 1..]));
        }
        end += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_look_like_the_list_around_them() {
        assert_eq!(
            values("$1 = 'O''Neil, $2 = ''x''', $2 = '7', $3 = NULL, $4 = '', $5 = '07\n'")
                .unwrap(),
            [r#""O'Neil, $2 = 'x'""#, "7", "null", r#""""#, r#""07\n""#]
        );
        for damaged in ["$1 = 'abc...'", "$1 = 'abc", "$2 = '1'", "$1 = '1', $2"] {
            assert_eq!(values(damaged), None, "{damaged}");
        }
    }

    #[test]
    fn other_timed_messages_are_no_statements() {
        assert_eq!(parse("duration: 1.5 ms"), Some(Message::Duration(1.5)));
        assert_eq!(parse("duration: 1.5 ms  plan:\nQuery Text: SELECT 1"), None);
        assert_eq!(parse("duration: NaN ms  statement: SELECT 1"), None);
    }
}
