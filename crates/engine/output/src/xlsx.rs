//! A workbook of one sheet. Text stays text, and so does any value that a cell would round.

use std::io::{self, Write};

use planwright_engine::Rows;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use super::text::values;
use super::warnings::Cells;
use super::{WriteError, is_number, names};

/// Excel's limits. The header takes one of the rows.
const MAX_ROWS: u32 = 1_048_576;
const MAX_COLUMNS: usize = 16_384;
const MAX_DIGITS: usize = 15;
const MAX_FRACTION_DIGITS: usize = 30;
/// Excel takes 1900 for a leap year, so programs disagree on the days before this one.
const FIRST_DAY: &str = "1900-03-01";
/// In characters. A number or a date that does not fit its column is shown as `###`.
const COLUMN_WIDTH: usize = 18;

struct Column {
    name: String,
    kind: Kind,
    format: Format,
    width: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Boolean,
    /// An integer or a decimal.
    Exact,
    Float,
    Date,
    Time,
    Timestamp,
}

pub(super) fn write(
    rows: Rows,
    out: &mut (impl Write + Send),
    kept_as_text: &mut Cells,
) -> Result<(), WriteError> {
    let columns: Vec<Column> =
        names(&rows).into_iter().zip(rows.type_names()).map(Column::new).collect();
    if columns.len() > MAX_COLUMNS {
        let cause = format!("a sheet holds 16,384 columns, and the result has {}", columns.len());
        return Err(WriteError::unsupported(cause, "select fewer, or write CSV or Parquet"));
    }
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet_with_constant_memory()?;
    // As text, a cell does not become a formula or a number when it is edited, either.
    let text = Format::new().set_num_format("@");
    let heading = text.clone().set_bold();
    sheet.set_freeze_panes(1, 0)?;
    for (index, column) in (0..).zip(&columns) {
        sheet.set_column_width(index, column.width as f64)?;
        write_text(sheet, (0, index), &column.name, &heading)?;
    }
    let mut row = 0;
    for batch in rows {
        let batch = batch?;
        for offset in 0..batch.num_rows() {
            row += 1;
            if row == MAX_ROWS {
                let cause =
                    "a sheet holds 1,048,575 rows under its header, and the result has more";
                return Err(WriteError::unsupported(
                    cause,
                    "filter or group them, or write CSV or Parquet",
                ));
            }
            for ((index, column), value) in (0..).zip(&columns).zip(values(&batch, offset)) {
                let Some(value) = value else { continue };
                if let Some(number) = column.kind.number(value) {
                    sheet.write_number_with_format(row, index, number, &column.format)?;
                } else if column.kind == Kind::Boolean {
                    sheet.write_boolean(row, index, value == "true")?;
                } else {
                    write_text(sheet, (row, index), value, &text)?;
                    if column.kind != Kind::Text {
                        kept_as_text.add(row.into(), &column.name);
                    }
                }
            }
        }
    }
    Ok(workbook.save_to_writer(out)?)
}

fn write_text(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    text: &str,
    format: &Format,
) -> Result<(), WriteError> {
    match sheet.write_string_with_format(row, column, text, format) {
        Err(XlsxError::MaxStringLengthExceeded) => {
            let place = if row == 0 { "the name".into() } else { format!("row {row}") };
            let cause = format!(
                "a cell holds 32,767 characters, and {place} of column {} has more",
                column + 1
            );
            Err(WriteError::unsupported(cause, "shorten it with left(), or write CSV or Parquet"))
        }
        written => Ok(written.map(drop)?),
    }
}

impl From<XlsxError> for WriteError {
    fn from(error: XlsxError) -> WriteError {
        WriteError::Output(match error {
            XlsxError::IoError(error) => error,
            XlsxError::ZipError(error) => error.into(),
            other => io::Error::other(other),
        })
    }
}

impl Column {
    fn new((name, ty): (String, String)) -> Column {
        let scale = ty.strip_suffix(')').and_then(|it| it.rsplit_once(',')?.1.parse().ok());
        let (kind, pattern) = match (ty.as_str(), scale) {
            ("BOOLEAN", _) => (Kind::Boolean, "General".into()),
            ("FLOAT" | "DOUBLE", _) => (Kind::Float, "General".into()),
            ("DATE", _) => (Kind::Date, "yyyy-mm-dd".into()),
            ("TIME", _) => (Kind::Time, "hh:mm:ss.000".into()),
            ("TIMESTAMP", _) => (Kind::Timestamp, "yyyy-mm-dd hh:mm:ss.000".into()),
            _ if !is_number(&ty) => (Kind::Text, String::new()),
            // "General" would show an integer of twelve digits with an exponent.
            (_, None | Some(0)) => (Kind::Exact, "0".into()),
            (_, Some(scale)) => {
                (Kind::Exact, format!("0.{}", "0".repeat(MAX_FRACTION_DIGITS.min(scale))))
            }
        };
        let width = match kind {
            Kind::Exact => MAX_DIGITS + pattern.len(),
            _ => pattern.len(),
        };
        let format = Format::new().set_num_format(pattern);
        Column { name, kind, format, width: COLUMN_WIDTH.max(width + 1) }
    }
}

impl Kind {
    /// The value as a sheet computes with it, unless that would change it.
    fn number(self, text: &str) -> Option<f64> {
        match self {
            Kind::Text | Kind::Boolean => None,
            Kind::Exact => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                let fraction = fraction.trim_end_matches('0');
                let digits = whole.bytes().chain(fraction.bytes());
                let digits = digits.skip_while(|byte| b"-0".contains(byte)).count();
                let fits = digits <= MAX_DIGITS && fraction.len() <= MAX_FRACTION_DIGITS;
                text.parse().ok().filter(|_| fits)
            }
            // A cell is a DOUBLE, without infinities, NaN and subnormal numbers.
            Kind::Float => text.parse().ok().filter(|it: &f64| it.is_normal() || *it == 0.0),
            Kind::Date => day(text),
            Kind::Time => time_of_day(text),
            Kind::Timestamp => {
                let (date, time) = text.split_once(' ')?;
                Some(day(date)? + time_of_day(time)?)
            }
        }
    }
}

fn day(text: &str) -> Option<f64> {
    let is_in_range = text.len() == FIRST_DAY.len() && text >= FIRST_DAY;
    ExcelDateTime::parse_from_str(text).ok().filter(|_| is_in_range).map(|it| it.to_excel())
}

/// As a part of a day. A sheet keeps milliseconds.
fn time_of_day(text: &str) -> Option<f64> {
    let is_in_range = text.len() <= "23:59:59.999".len() && text < "24";
    ExcelDateTime::parse_from_str(text).ok().filter(|_| is_in_range).map(|it| it.to_excel())
}
