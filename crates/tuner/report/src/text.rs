//! Tables and paragraphs for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use planwright_base::lexer::tokens;
use planwright_base::printable;
use planwright_base::problem::Problem;
use serde::Serialize;

const SQL_INDENT: usize = 6;

/// The first row is the header, and the first `words` columns are set to the left. A column with
/// nothing but its header is left out.
pub fn table(
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
    words: usize,
) -> String {
    let mut rows: Vec<Vec<String>> = rows.into_iter().map(Vec::from_iter).collect();
    let removed = remove_empty_columns(&mut rows);
    let lines = aligned(&rows, words - removed.iter().filter(|&&column| column < words).count());
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// As [`table`], under a header that is known.
pub fn titled<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    words: usize,
) -> String {
    table([header.map(String::from)].into_iter().chain(rows), words)
}

/// The name that a variant has in JSON.
pub(crate) fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// Removes each column that has nothing but its header, and gives their positions.
pub(crate) fn remove_empty_columns(rows: &mut [Vec<String>]) -> Vec<usize> {
    let is_empty = |&at: &usize| rows.len() > 1 && rows[1..].iter().all(|row| row[at].is_empty());
    let empty = Vec::from_iter((0..rows[0].len()).rev().filter(is_empty));
    for row in rows {
        empty.iter().for_each(|&column| drop(row.remove(column)));
    }
    empty
}

/// A line for each row, all of one width. The first `words` columns are set to the left.
pub fn aligned<'a>(
    rows: impl IntoIterator<Item = impl IntoIterator<Item = &'a String>>,
    words: usize,
) -> Vec<String> {
    let mut table = Table::new();
    let cells = rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(|it| printable(it))));
    table.load_preset(presets::NOTHING).add_rows(cells);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= words {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.lines().collect()
}

/// Each on one line, whatever it holds.
pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}

/// Makes a sentence of a message, which starts in lower case and has no full stop.
pub(crate) fn sentence(message: &str) -> String {
    let mut characters = message.trim_end_matches('.').chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).chain(['.']).collect()
}

/// The cause after `label`, and the next step under it.
pub fn labelled(label: &str, Problem { cause, next }: &Problem) -> String {
    let width = label.len() + 1;
    format!("{label}: {}\n{:width$} {}", printable(cause), "next:", printable(next))
}

/// A pipe or a file has no limit.
pub fn terminal_width() -> usize {
    terminal_size::terminal_size_of(std::io::stdout())
        .map_or(usize::MAX, |(width, _)| width.0.into())
}

/// Breaks lines between words. The first starts with `label`, and the others with as many spaces.
pub fn wrapped(label: &str, text: &str, width: usize) -> String {
    filled(label, label.len(), text.split_whitespace(), width)
}

/// As [`wrapped`], but never within a literal or a quoted name, so that it can be copied.
pub(crate) fn wrapped_sql(label: &str, sql: &str, width: usize) -> String {
    let sql = printable(sql);
    let touching = tokens(&sql).map(|token| token.start..token.end()).coalesce(|one, next| {
        if one.end == next.start { Ok(one.start..next.end) } else { Err((one, next)) }
    });
    filled(label, label.len() + SQL_INDENT, touching.map(|bytes| &sql[bytes]), width)
}

/// Lines after the first start with `indent` spaces.
fn filled<'a>(
    label: &str,
    indent: usize,
    words: impl Iterator<Item = &'a str>,
    width: usize,
) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            None => lines.push(format!("{label}{word}")),
            Some(line) if line.len() + 1 + word.len() < width => line.extend([" ", word]),
            Some(_) => lines.push(format!("{:indent$}{word}", "")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_go_left_figures_right_and_an_empty_column_away() {
        let rows = [["name", "note", "ms"], ["a\x1b[m", "", "1"], ["b", "", "100"]];
        let shown = table(rows.map(|row| row.map(String::from)), 2);
        assert_eq!(shown, "name   ms\na [m    1\nb     100\n");
    }

    #[test]
    fn later_lines_stand_under_the_first() {
        assert_eq!(wrapped("ok  ", "one two three", 12), "ok  one two\n    three\n");
        assert_eq!(wrapped_sql("1. ", "f(a) = 'b  c d'", 12), "1. f(a) =\n         'b  c d'\n");
        let problem = Problem::new("two\nlines", "mend it");
        assert_eq!(labelled("warning", &problem), "warning: two lines\nnext:    mend it");
    }
}
