//! Text that must stay text inside SQL.

use itertools::Itertools;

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

/// A setting's list of libraries with one more, as SQL. `None` if an entry cannot be told apart.
pub(crate) fn list_with(list: &str, library: &str) -> Option<String> {
    let entries = list.split(',').map(str::trim).filter(|it| !it.is_empty());
    let unquoted = |entry: &str| {
        let bare = entry.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(entry);
        (!bare.contains('"')).then(|| literal(bare))
    };
    let entries: Option<Vec<String>> = entries.chain([library]).map(unquoted).collect();
    Some(entries?.iter().filter(|it| *it != "''").unique().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_libraries_keeps_its_entries() {
        let with = |list| list_with(list, "new");
        assert_eq!([with(""), with("\"\""), with("new")], [(); 3].map(|()| Some("'new'".into())));
        assert_eq!(with("a, \"$libdir/b's\"").unwrap(), "'a', '$libdir/b''s', 'new'");
        assert_eq!(with("\"a,b\""), None);
    }

    #[test]
    fn quotes_and_backslashes_end_nothing() {
        assert_eq!([literal("O'N"), literal(r"\'")], ["'O''N'", r"E'\\'''"]);
        assert_eq!(name(r#"a"b"#), r#""a""b""#);
    }
}
