//! A column that appears just where another goes missing may be that one under a new name.

use std::collections::HashMap;

use arrow::array::Array;
use itertools::Itertools;
use planwright_base::typos;
use planwright_types::{Error, Result};

use super::chunk::Chunk;
use super::example::argument;

const MAX_NAMES_SHOWN: usize = 5;
const MAX_PAIRS_COMPARED: usize = 100_000;
/// So many rows on each side make it no chance that one key ends where another begins.
const CLEAR_SPAN_ROWS: u64 = 10;

/// Each `added` column comes with whether it is an optional key. In a log of events, those come
/// and go, so only one that is like a `missing` name is suspect.
pub fn require_none<'a>(
    added: impl Iterator<Item = (&'a str, bool)>,
    missing: &[&str],
) -> Result<()> {
    let (optional, required): (Vec<_>, Vec<_>) = added.partition(|it| it.1);
    if !required.is_empty() && !missing.is_empty() {
        return Err(refusal(&required.iter().map(|it| it.0).collect_vec(), missing));
    }
    let pairs = optional.iter().map(|it| it.0).cartesian_product(missing);
    let alike = pairs.take(MAX_PAIRS_COMPARED).find(|(new, old)| are_alike(old, new));
    alike.map_or(Ok(()), |(new, old)| Err(refusal(&[new], &[old])))
}

/// Both lists have a name.
fn refusal(added: &[&str], missing: &[&str]) -> Error {
    let rename = format!("{}={}", added[0], missing[0]);
    Error::invalid(
        format!("it has the new column {}, and lacks {}", some_of(added), some_of(missing)),
        format!(
            "add --rename {} if that is one column, or --new-columns if none was renamed",
            argument(&rename)
        ),
    )
}

pub fn some_of(names: &[&str]) -> String {
    let more = (names.len() > MAX_NAMES_SHOWN).then_some(&"...");
    names.iter().take(MAX_NAMES_SHOWN).chain(more).join(", ")
}

/// The rows in which a column has values.
#[derive(Default)]
pub struct Span {
    start: u64,
    end: u64,
    values: u64,
    first_line: u64,
}

impl Span {
    pub fn take(&mut self, chunk: &Chunk, column: usize, rows_before: u64) {
        let texts = &chunk.columns[column];
        let mut rows = (0..texts.len()).filter(|&row| texts.is_valid(row));
        let Some(first) = rows.next() else { return };
        if self.values == 0 {
            (self.start, self.first_line) = (rows_before + first as u64, chunk.lines[first]);
        }
        self.end = rows_before + rows.next_back().unwrap_or(first) as u64 + 1;
        self.values += (texts.len() - texts.null_count()) as u64;
    }

    fn is_full(&self) -> bool {
        self.values > 0 && self.values == self.end - self.start
    }
}

/// JSON names its columns in each row, so a name can change within a file.
pub fn require_same_keys(names: &[String], spans: &[Span], rows: u64) -> Result<()> {
    let full = || names.iter().zip(spans).filter(|(_, span)| span.is_full());
    let mut ending: HashMap<u64, Vec<&String>> = HashMap::new();
    for (name, span) in full().filter(|(_, span)| span.start == 0) {
        ending.entry(span.end).or_default().push(name);
    }
    for (new, span) in full().filter(|(_, span)| span.end == rows) {
        let is_clear = span.start.min(span.values) >= CLEAR_SPAN_ROWS;
        let mut olds = ending.get(&span.start).into_iter().flatten().take(MAX_NAMES_SHOWN);
        if let Some(old) = olds.find(|old| is_clear || are_alike(old, new)) {
            return Err(refusal(&[new], &[old]).at(format_args!("line {}", span.first_line)));
        }
    }
    Ok(())
}

fn are_alike(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    let (one, other) = (letters(one), letters(other));
    // Any two short names are a slip apart.
    one.len().min(other.len()) > 2
        && (one.contains(&other) || other.contains(&one) || typos::is_typo(&one, &other))
}
