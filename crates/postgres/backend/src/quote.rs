//! Text that must stay text inside SQL.

/// Reads the same whatever `standard_conforming_strings` is.
pub(crate) fn literal(text: &str) -> String {
    let escapes = if text.contains('\\') { "E" } else { "" };
    format!("{escapes}'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

pub(crate) fn value(value: &Option<String>) -> String {
    value.as_deref().map_or_else(|| "NULL".to_owned(), literal)
}

pub(crate) fn name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_end_nothing() {
        assert_eq!([literal("O'N"), literal(r"\'")], ["'O''N'", r"E'\\'''"]);
        assert_eq!(name(r#"a"b"#), r#""a""b""#);
    }
}
