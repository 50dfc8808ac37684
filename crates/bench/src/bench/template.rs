//! Fills `{name}` in a bench file's commands and paths.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use planwright_base::problem::Problem;
use planwright_base::typos::unknown;
use regex::Regex;

/// The shell's own `${name}`, the escape `{{name}}`, or a placeholder.
static BRACES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{\w+\}|\{(\{[A-Za-z_][\w-]*\})\}|\{([A-Za-z_][\w-]*)\}")
        .expect("the pattern is valid")
});

/// Each is any number of words.
pub type Values = BTreeMap<String, Vec<String>>;

/// For a path or a variable of the environment.
pub fn as_text(template: &str, values: &Values) -> Result<String, Problem> {
    fill(template, values, |words, _| words.join(" "))
}

/// Each word stays one word and is never run, even where the template has quotes around it.
pub fn as_command(template: &str, values: &Values) -> Result<String, Problem> {
    fill(template, values, |words, before| match open_quote(before) {
        None => shell_words::join(words),
        Some(quote) => format!("{quote}{}{quote}", shell_words::quote(&words.join(" "))),
    })
}

fn fill(
    template: &str,
    values: &Values,
    write: impl Fn(&[String], &str) -> String,
) -> Result<String, Problem> {
    let (mut filled, mut copied) = (String::new(), 0);
    for found in BRACES.captures_iter(template) {
        let whole = found.get_match();
        filled += &template[copied..whole.start()];
        copied = whole.end();
        let Some(name) = found.get(2).map(|name| name.as_str()) else {
            filled += found.get(1).unwrap_or(whole).as_str();
            continue;
        };
        let words = values.get(name).ok_or_else(|| {
            let problem = unknown("placeholder", name, values.keys().map(String::as_str));
            let next = format!("{}; for plain braces, write {{{{{name}}}}}", problem.next);
            Problem { next, ..problem }
        })?;
        filled += &write(words, &template[..whole.start()]);
    }
    Ok(filled + &template[copied..])
}

/// The quote that a shell is inside after reading `text`. Each `$(` starts afresh.
fn open_quote(text: &str) -> Option<char> {
    let (mut open, mut outer) = (None, Vec::new());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (open, character) {
            (Some(quote), _) if quote == character => open = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$') if characters.next_if_eq(&'(').is_some() => outer.push(open.take()),
            (None, '(') => outer.push(None),
            (None, ')') => open = outer.pop().flatten(),
            (None, '\'' | '"') => open = Some(character),
            _ => {}
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;

    const NASTY: &str = "a b'c\"d $(echo no) `echo no`;\\";

    fn printed(template: &str) -> String {
        let values = [("one", vec![NASTY]), ("two", vec!["x", "y z"]), ("none", vec![])];
        let values = values.map(|(k, v)| (k.into(), v.into_iter().map(String::from).collect()));
        let command = as_command(&format!("printf '<%s>' {template}"), &values.into()).unwrap();
        let output = std::process::Command::new("sh").args(["-c", &command]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_value_stays_text_inside_any_quotes() {
        for template in ["{one}/x", "'{one}/x'", "\"{one}/x\"", "\"$(printf %s {one})/x\""] {
            assert_eq!(printed(template), format!("<{NASTY}/x>"), "{template}");
        }
    }

    #[test]
    fn a_list_is_so_many_words_and_other_braces_stay() {
        assert_eq!(
            printed("{two} {none} {{print}} '${HOME}' {}"),
            "<x><y z><{print}><${HOME}><{}>"
        );
    }
}
