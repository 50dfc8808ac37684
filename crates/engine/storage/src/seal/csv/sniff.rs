//! Tells from the first lines of CSV what parts its fields, and which line is the header.

use std::cmp::Reverse;
use std::io::Cursor;

use itertools::Itertools;
use planwright_types::{Error, Result};

use super::records::Reader;
use crate::seal::budget::Budget;
use crate::seal::infer::Form;
use crate::seal::input::HEAD_BYTES;
use crate::seal::notation::Notation;
use crate::seal::options::{DecimalMark, SealOptions};
use crate::seal::source::Source;

const ROWS_SEEN: usize = 100;
/// Rows with text. More of them need `--skip`.
const MAX_TITLE_ROWS: usize = 20;

pub struct Dialect {
    pub ending: u8,
    pub delimiter: char,
    /// The lines above the header.
    pub skip: u64,
    /// Whether some of those have text, which nobody asked to leave out.
    pub has_title: bool,
}

/// The first rows with text, as one delimiter cuts them.
struct Sample {
    delimiter: char,
    rows: Vec<Row>,
}

struct Row {
    line: u64,
    cells: Vec<String>,
    /// An empty line, or one of delimiters alone.
    follows_gap: bool,
    follows_empty_line: bool,
}

pub fn sniff(head: &[u8], prefers_tabs: bool, options: &SealOptions) -> Result<Dialect> {
    let ending = ending(head);
    let declared = declared_delimiter(head);
    let candidates: Vec<char> = match options.delimiter.or(declared) {
        Some(given) if given != '"' && (given == '\t' || given.is_ascii_punctuation()) => {
            vec![given]
        }
        Some(other) => {
            let cause = format!("{other:?} cannot part the fields");
            return Err(Error::invalid(cause, "give --delimiter a sign such as ; or the word tab"));
        }
        None if prefers_tabs => "\t,;|".chars().collect(),
        None if options.decimal == Some(DecimalMark::Comma) => ";\t,|".chars().collect(),
        None => ",\t;|".chars().collect(),
    };
    let skip = options.skip.unwrap_or(0).max(declared.is_some().into());
    let samples = candidates.into_iter().map(|it| Sample::of(head, ending, it, skip)).collect_vec();
    let best = |score: fn(&Sample) -> Option<(usize, usize)>| {
        samples.iter().min_by_key(|it| Reverse(score(it))).expect("there is a candidate")
    };
    // Commas in decimals or in prose can be as regular as the delimiter, but cut no header.
    let even = samples.iter().filter(|it| it.is_even()).collect_vec();
    let (by_body, by_first) = match even[..] {
        [] => (best(Sample::most_common_width), best(Sample::first_width)),
        [only] => (only, only),
        [tabs, ..] if prefers_tabs && tabs.delimiter == '\t' => (tabs, tabs),
        [one, other, ..] => {
            let (one, other) = (one.delimiter, other.delimiter);
            let cause = format!("both {one:?} and {other:?} may part the fields");
            return Err(Error::invalid(cause, "name the right one with --delimiter"));
        }
    };
    if options.skip.is_none() {
        if let Some(header) = by_body.header_below_title()? {
            let delimiter = by_body.delimiter;
            return Ok(Dialect { ending, delimiter, skip: header.line - 1, has_title: true });
        }
        // With the wrong delimiter, a table below a title would pass for one column.
        let is_decimal = by_body.delimiter == ',' && options.decimal == Some(DecimalMark::Comma);
        if by_first.first_width().is_none()
            && by_body.delimiter != by_first.delimiter
            && !is_decimal
            && let Some(top) = by_body.top_of_table()
        {
            return Err(title_or_header(&by_body.rows[0], top));
        }
    }
    Ok(Dialect { ending, delimiter: by_first.delimiter, skip, has_title: false })
}

fn title_or_header(first: &Row, header: &Row) -> Error {
    Error::invalid(
        format!("line {} may be the header, or a title above line {}", first.line, header.line),
        format!("add --skip {} if it is a title, or else --skip 0", header.line - 1),
    )
}

/// A carriage return, if that ends more lines than a line feed does.
fn ending(head: &[u8]) -> u8 {
    let is_lone = |&(a, b): &(&u8, &u8)| *a == b'\r' && !b"\r\n".contains(b);
    if !head.iter().tuple_windows().any(|pair| is_lone(&pair)) {
        return b'\n';
    }
    let unquoted = || head.split(|&byte| byte == b'"').step_by(2).flatten();
    let lone = unquoted().tuple_windows().filter(is_lone);
    let feeds = unquoted().filter(|&&byte| byte == b'\n').count();
    if feeds == 0 || lone.count() >= feeds { b'\r' } else { b'\n' }
}

/// Excel's `sep=;`.
fn declared_delimiter(head: &[u8]) -> Option<char> {
    let (word, rest) = head.strip_prefix(b"\"").unwrap_or(head).split_at_checked(4)?;
    match rest {
        [delimiter, b'\r' | b'\n', ..] | [delimiter, b'"', b'\r' | b'\n', ..] => {
            word.eq_ignore_ascii_case(b"sep=").then_some(char::from(*delimiter))
        }
        _ => None,
    }
}

impl Sample {
    fn of(head: &[u8], ending: u8, delimiter: char, skip: u64) -> Sample {
        let text = String::from_utf8_lossy(head).into_owned();
        let source = Source::new(Box::new(Cursor::new(text)), Budget(usize::MAX), false);
        let mut reader = Reader::new(source, ending, delimiter);
        let (mut rows, mut follows_gap, mut follows_empty_line) = (Vec::new(), false, false);
        // Text in memory has no error to give.
        let _ = reader.skip(skip);
        while rows.len() < ROWS_SEEN {
            let cells = match reader.next(&[]) {
                Ok(false) => break,
                Ok(true) => reader.record.cells().map(|it| it.trim().to_owned()).collect(),
                // A title need not mind its quotes.
                Err(_) => vec!["\"".to_owned()],
            };
            let row = Row { line: reader.record.line, cells, follows_gap, follows_empty_line };
            follows_gap = row.filled() == 0;
            follows_empty_line = reader.record.is_blank;
            rows.extend(Some(row).filter(|_| !follows_gap));
        }
        if head.len() >= HEAD_BYTES as usize && rows.len() > 1 {
            rows.pop();
        }
        Sample { delimiter, rows }
    }

    /// How many rows are as wide as the first, and how wide that is.
    fn first_width(&self) -> Option<(usize, usize)> {
        let width = self.rows.first()?.cells.len();
        (width > 1).then(|| (self.rows.iter().filter(|it| it.cells.len() == width).count(), width))
    }

    /// The same for the width that most rows have.
    fn most_common_width(&self) -> Option<(usize, usize)> {
        let widths = self.rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1);
        widths.counts().into_iter().map(|(width, count)| (count, width)).max()
    }

    fn is_even(&self) -> bool {
        self.first_width().is_some_and(|(rows, _)| rows == self.rows.len())
    }

    /// The first row of the width that most rows have, if half of them do.
    fn top_of_table(&self) -> Option<&Row> {
        let (_, width) = self.most_common_width().filter(|it| it.0 * 2 >= self.rows.len())?;
        self.rows.iter().find(|row| row.cells.len() == width)
    }

    /// `None` if the first row is the header, or if none is.
    fn header_below_title(&self) -> Result<Option<&Row>> {
        let width = self.most_common_width().map_or(1, |it| it.1);
        let regular = self.rows.iter().filter(|row| row.cells.len() == width);
        let reach = regular.map(Row::reach).max().unwrap_or(1);
        let is_header = |row: &Row| {
            row.reach() >= reach
                && row.filled() * 2 >= reach
                && !row.cells.iter().any(|cell| is_value(cell))
                && (reach > 1 || row.follows_gap)
        };
        if let [first, second, rest @ ..] = &self.rows[..] {
            let is_double_spaced = !rest.is_empty() && rest.iter().all(|it| it.follows_empty_line);
            let is_wide = reach > 1 && first.filled() >= second.filled();
            if is_wide && second.follows_gap && is_header(second) && !is_double_spaced {
                return Err(title_or_header(first, second));
            } else if first.cells[0].is_empty() && first.reach() >= reach && !second.follows_gap {
                // An index has no name, as pandas writes it.
                return Ok(None);
            }
        }
        let found = self.rows.iter().take(MAX_TITLE_ROWS + 1).position(is_header);
        let (above, [header, body @ ..]) = self.rows.split_at(found.unwrap_or(0)) else {
            return Ok(None);
        };
        if above.is_empty() || body.iter().any(|row| row.cells.len() < header.reach()) {
            return Ok(None);
        }
        let names_values = (0..header.reach()).any(|column| {
            let cells = || body.iter().map(|row| &row.cells[column]).filter(|it| !it.is_empty());
            !header.cells[column].is_empty()
                && cells().count() > 0
                && cells().all(|it| is_value(it))
        });
        let all = |holds: &dyn Fn(&Row) -> bool| above.iter().all(holds);
        let are_titles = reach > 1 && all(&|it| it.filled() == 1 || it.cells[0].starts_with('#'));
        let is_set_apart = header.follows_gap
            || all(&|row| row.cells.len() >= reach || row.cells[0].starts_with('#'));
        let are_details = all(&|row| row.filled() * 2 <= header.filled())
            || header.follows_gap && all(&|row| row.filled() < header.filled());
        if (are_titles && is_set_apart) || (names_values && (are_titles || are_details)) {
            Ok(Some(header))
        } else if (are_titles && body.len() >= above.len()) || (header.follows_gap && names_values)
        {
            Err(title_or_header(&above[0], header))
        } else {
            Ok(None)
        }
    }
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The cells up to the last one with text.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// A number or a date in any notation, and so no name of a column.
fn is_value(cell: &str) -> bool {
    cell.contains(|it: char| it.is_ascii_digit())
        && Notation::ALL
            .iter()
            .filter_map(|it| it.normalize(cell, &[]))
            .any(|it| Form::of(&it) != Form::Text)
}
