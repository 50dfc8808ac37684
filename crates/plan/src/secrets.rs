//! Keeps passwords out of text that is printed or stored.

use std::sync::LazyLock;

use regex::Regex;

/// Each pattern's first and second group are what surrounds a password.
static PASSWORDS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(\w://[^:/@\s]*:)\S*(@)",
        // A plan prints a condition as `(password)::text = 'x'`.
        r#"(?i)(password"?(?:\)::[\w ]+?)?\s*=\s*)(?:''[^']+''|'(?:\\.|[^'])*'|[^\s&']+)()"#,
        r"(?i)(password\s+)(?:E?'(?:''|\\.|[^'])*'|\$\w*\$.*?\$\w*\$)()",
    ]
    .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
});

/// Blanks the password in a URL, a conninfo string or a `PASSWORD '...'` clause.
pub fn without_passwords(text: &str) -> String {
    PASSWORDS.iter().fold(text.to_owned(), |text, pattern| {
        pattern.replace_all(&text, "${1}***${2}").into_owned()
    })
}

/// Whether a setting with this name probably holds a secret.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["password", "secret", "token", "key", "jwt", "claim", "credential"]
        .iter()
        .any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_password_is_blanked() {
        for (text, blanked) in [
            ("postgres://me:p@s/s@db/app", "postgres://me:***@db/app"),
            ("postgres://db/app?password=hunter2&port=1", "postgres://db/app?password=***&port=1"),
            ("host=db password = 'a b\\' c' user=me", "host=db password = *** user=me"),
            ("ALTER ROLE me PASSWORD 'it''s'", "ALTER ROLE me PASSWORD ***"),
            ("dblink('host=db password=x1', 'q')", "dblink('host=db password=***', 'q')"),
            ("((password)::text = 'x'::text)", "((password)::text = ***::text)"),
            ("\"Password\" = 'x'", "\"Password\" = ***"),
            ("password authentication failed", "password authentication failed"),
        ] {
            assert_eq!(without_passwords(text), blanked);
        }
    }
}
