//! Markdown in which users' text stays text.

use planwright_base::printable;

/// Also keeps a forge from making a mention, an issue's link or an address of it.
pub fn text(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            _ if character.is_control() => escaped.push(' '),
            '@' | '#' => escaped.extend([character, '\u{2060}']),
            ':' if characters.peek() == Some(&'/') => escaped.push_str(":\u{2060}"),
            '.' if escaped
                .as_bytes()
                .last_chunk::<3>()
                .is_some_and(|it| it.eq_ignore_ascii_case(b"www")) =>
            {
                escaped.push_str("\u{2060}.");
            }
            _ if r"\`*_[]<>|~&$!".contains(character) => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Text that starts a line, where it must not start a list, a rule or a block of code.
pub fn line(words: &str) -> String {
    let mut escaped = text(words).trim().to_owned();
    let digits = escaped.bytes().take_while(u8::is_ascii_digit).count();
    let marks: &[&str] = if digits == 0 { &["-", "+", "="] } else { &[". ", ") "] };
    if marks.iter().any(|mark| escaped[digits..].starts_with(mark)) {
        escaped.insert(digits, '\\');
    }
    escaped
}

/// An indented block, which no line of the text can end.
pub fn verbatim(text: &str) -> String {
    text.lines().map(|line| format!("    {}\n", printable(line))).collect()
}

/// The first row is the header.
pub fn table(rows: &[Vec<String>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut lines: Vec<String> =
        rows.iter().map(|row| line(row.iter().map(|cell| text(cell)).collect())).collect();
    if let Some(header) = rows.first() {
        lines.insert(1, line(vec!["---".to_owned(); header.len()]));
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_cannot_end_its_row_or_become_markup() {
        let rows = [vec!["name".to_owned()], vec!["a|b\n<i>[x](y)".to_owned()]];
        assert_eq!(table(&rows), "| name |\n| --- |\n| a\\|b \\<i\\>\\[x\\](y) |\n");
    }

    #[test]
    fn a_line_cannot_start_a_block() {
        assert_eq!(["---", "    1. x", "1.5x"].map(line), [r"\---", r"1\. x", "1.5x"]);
    }
}
