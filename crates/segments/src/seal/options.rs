//! What settles a text input that can be read in two ways.

/// Without these, a seal reads what the files leave no doubt about, and refuses the rest.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SealOptions {
    /// Between the fields of CSV: a tab, or a sign of ASCII.
    pub delimiter: Option<char>,
    /// How many lines of CSV stand above the header.
    pub skip: Option<u64>,
    pub dates: Option<DateOrder>,
    /// Of numbers in CSV. The other mark may then group thousands.
    pub decimal: Option<DecimalMark>,
    /// Columns to keep as they are written.
    pub as_text: Vec<String>,
    /// A line of delimiters alone is a row of NULLs, and is not passed over.
    pub keep_empty_rows: bool,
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
