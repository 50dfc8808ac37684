//! What another program would get wrong in a result that is itself exact.

use std::collections::BTreeSet;

use planwright_base::problem::Problem;

/// With it, `=1+1` in the middle of a value begins a cell too: spreadsheets in much of the world
/// split CSV at semicolons, and then no longer see which line breaks are quoted.
const CELL_BREAKS: [u8; 4] = *b";\t\r\n";
/// The last four are the full-width forms, which Excel takes for the others in East Asia.
const FORMULA_MARKS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// What a writer has met.
#[derive(Default)]
pub(super) struct Warnings {
    /// In CSV.
    pub formulas: Cells,
    /// In a workbook: the numbers, dates and times that only text holds exactly.
    pub kept_as_text: Cells,
    /// In Parquet: the columns of integers with 39 digits.
    pub too_wide: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Cells {
    count: u64,
    first: Option<String>,
}

impl Cells {
    /// Row 0 is the header.
    pub fn add(&mut self, row: u64, column: &str) {
        self.count += 1;
        self.first.get_or_insert_with(|| match row {
            0 => format!("the name of column {column}"),
            _ => format!("row {row} of column {column}"),
        });
    }

    fn describe(&self) -> Option<String> {
        self.first.as_ref().map(|first| match self.count {
            1 => format!("1 cell, {first}"),
            count => format!("{count} cells, beginning with {first}"),
        })
    }
}

impl Warnings {
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        let formulas = self.formulas.describe().map(|cells| {
            Problem::new(
                format!("the CSV holds text that a spreadsheet may run as a formula: {cells}"),
                "for a spreadsheet, use --output FILE.xlsx, which keeps text as text",
            )
        });
        let kept_as_text = self.kept_as_text.describe().map(|cells| {
            Problem::new(
                format!(
                    "numbers or times that a sheet cannot hold exactly are stored as text, \
                     which SUM passes over: {cells}"
                ),
                "to compute with them, round them in the query, or cast numbers to DOUBLE",
            )
        });
        let too_wide = self.too_wide.iter().map(|column| {
            Problem::new(
                format!(
                    "the column {column} has values of 39 digits, so DuckDB reads it as DOUBLE"
                ),
                "for readers other than planwright, cast it to BIGNUM, which is stored as text",
            )
        });
        formulas.into_iter().chain(kept_as_text).chain(too_wide)
    }
}

pub(super) fn may_run_as_formula(text: &str) -> bool {
    let is_formula = |cell: &str| {
        let cell =
            cell.trim_start_matches(|it: char| it.is_whitespace() || "\"\u{feff}".contains(it));
        let Some(rest) = cell.strip_prefix(FORMULA_MARKS).map(str::trim_end) else { return false };
        let is_signed_number = cell.starts_with(['+', '-']) && rest.parse::<f64>().is_ok();
        !rest.is_empty() && !is_signed_number
    };
    let breaks = text.bytes().enumerate().filter(|(_, byte)| CELL_BREAKS.contains(byte));
    let mut start = 0;
    breaks
        .map(|(at, _)| at)
        .chain([text.len()])
        .any(|end| is_formula(&text[std::mem::replace(&mut start, end + 1)..end]))
}
