//! What settles an input that can be read in two ways.

/// Without these, a seal reads what the files leave no doubt about, and refuses the rest.
///
/// Each holds for every file of the seal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SealOptions {
    /// Adds rows that the table already has from an earlier seal.
    pub again: bool,
    /// Of text that is not Unicode, by a label of the Encoding Standard, such as `windows-1251`.
    pub encoding: Option<String>,
    /// Between the fields of CSV: a tab, or a sign of ASCII.
    pub delimiter: Option<char>,
    /// How many lines of CSV stand above the header.
    pub skip: Option<u64>,
    /// The rows that begin on these lines are left out.
    pub skip_lines: Vec<u64>,
    /// So many rows at the end are left out.
    pub skip_last: u64,
    /// A row is data even if it looks like totals, a note or the header.
    pub all_data: bool,
    /// A line of delimiters alone is a row of NULLs, and is not passed over.
    pub keep_empty_rows: bool,
    pub json_layout: Option<JsonLayout>,
    pub dates: Option<DateOrder>,
    /// A time without an offset is in UTC, where the column's other times have one.
    pub times_are_utc: bool,
    /// Of numbers in CSV and in JSON's strings. The other mark may then group thousands.
    pub decimal: Option<DecimalMark>,
    /// Signs to drop from beside a number, such as `$` or `kg`.
    pub units: Vec<String>,
    /// Values that stand for NULL, such as `n/a`.
    pub nulls: Vec<String>,
    /// Columns to keep as they are written.
    pub as_text: Vec<String>,
    /// A column's name in the input, and its name in the table.
    pub renames: Vec<(String, String)>,
    /// A column that appears where another is missing is a new one, and not that one renamed.
    pub new_columns: bool,
}

impl SealOptions {
    pub(super) fn is_text(&self, column: &str) -> bool {
        self.as_text.iter().any(|it| it.eq_ignore_ascii_case(column))
    }

    pub(super) fn renamed<'a>(&'a self, column: &'a str) -> &'a str {
        let found = self.renames.iter().find(|(old, _)| old.eq_ignore_ascii_case(column));
        found.map_or(column, |(_, new)| new)
    }
}

/// How to read `01/02/2026`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// How to read `1,234` and `1.234`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// Where the rows of a JSON object are. The first three are pandas' names.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum JsonLayout {
    /// The object is one row.
    Records,
    /// Each key names a column: `{"a": {"0": 1, "1": 2}}` or `{"a": [1, 2]}`.
    Columns,
    /// Each key names a row: `{"0": {"a": 1}, "1": {"a": 2}}`.
    Index,
    /// This key has an array of rows: `{"data": [{"a": 1}, {"a": 2}]}`.
    Under(String),
}
