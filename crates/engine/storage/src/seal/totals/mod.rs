//! Finds rows that sum up the others, or comment on them, and so are no data.
//!
//! A sum can be chance: 10, 20, 30 is one. So the less a row stands out from the others, and the
//! farther it is from the edges of the table, the more digits have to match.

mod labels;
mod notes;
mod sum;
mod vocabulary;

use arrow::array::{Array, StringArray};
use itertools::Itertools;
use labels::{Shape, Shapes, Wording};
use notes::Notes;
use planwright_types::{Error, Result};
use sum::Sum;
use vocabulary::{Labels, Vocabulary};

use super::chunk::{Chunk, Format};
use super::notation::Notation;
use super::options::{DecimalMark, SealOptions};

const MAX_LINES_NAMED: usize = 50;
/// The digits that have to match in the last row, by what it begins with.
const DIGITS_AFTER_LABEL: u32 = 2;
const DIGITS_WITHOUT_LABEL: u32 = 3;
const DIGITS_AFTER_KEY: u32 = 4;
/// Each of the many rows in the middle is a chance of a false match.
const DIGITS_IN_MIDDLE: u32 = 7;
const DIGITS_IN_MIDDLE_SET_APART: u32 = 4;
/// A label on so many more rows of data than sums is usual, whatever rows follow.
const CLEAR_LEAD: i32 = 3;

#[derive(Default)]
pub struct Totals {
    columns: Vec<Sums>,
    shapes: Shapes,
    shapes_after_first: Shapes,
    first: Option<Row>,
    last_line: u64,
    rows: u64,
    vocabulary: Vocabulary,
    /// Rows that are totals wherever they stand, unless their labels turn out to be usual.
    found: Vec<(u64, Labels)>,
    /// Rows that are subtotals if the last row adds up with them.
    possible: Vec<u64>,
    /// What is totals if no more numbers follow.
    at_end: Vec<u64>,
    notes: Notes,
}

#[derive(Clone, Default)]
struct Sums {
    all: Sum,
    after_first: Sum,
    /// Without the possible subtotals.
    data: Sum,
    /// Since the last possible subtotal, or gap between rows.
    group: Sum,
    nulls: u64,
}

#[derive(Clone, Default)]
struct Row {
    line: u64,
    rows_before: u64,
    /// NaN where a cell has no number.
    numbers: Vec<f64>,
    nulls: Vec<bool>,
    shape: Shape,
    wording: Wording,
    /// Its first cell with a value is a word for "total" and nothing else.
    is_led_by_word: bool,
    labels: Labels,
}

/// How one row compares with sums of other rows.
#[derive(Default)]
struct Match {
    columns: usize,
    is_majority: bool,
    digits: u32,
    has_key: bool,
}

impl Totals {
    pub fn take(&mut self, chunk: &Chunk, options: &SealOptions) {
        self.columns.resize(chunk.columns.len(), Sums::default());
        let numbers = chunk.columns.iter().map(|texts| numbers(texts, options)).collect_vec();
        let has_numbers = |row: &usize| numbers.iter().any(|column| !column[*row].is_nan());
        let last = (0..chunk.lines.len()).rfind(has_numbers);
        let mut row = Row::default();
        for (index, &line) in chunk.lines.iter().enumerate() {
            let cells =
                || chunk.columns.iter().map(|it| it.is_valid(index).then(|| it.value(index)));
            let follows_gap = self.last_line > 0 && line > self.last_line + 1;
            (self.last_line, row.rows_before) = (line, self.rows);
            self.rows += 1;
            if chunk.format != Format::Json {
                self.notes.take(line, cells(), follows_gap);
                if follows_gap && !self.has_sum_in(&numbers, index) {
                    self.end_group();
                }
            }
            if !has_numbers(&index) {
                continue;
            }
            (row.line, row.shape) = (line, Shape::of(cells().next().flatten()));
            row.numbers.splice(.., numbers.iter().map(|column| column[index]));
            row.nulls.splice(.., cells().map(|cell| cell.is_none()));
            let is_at_edge = Some(index) == last || self.first.is_none();
            let may_be_totals = is_at_edge || self.has_sum_in(&numbers, index);
            let wordings = cells().flatten().map(Wording::of);
            row.is_led_by_word = is_at_edge && wordings.clone().next() == Some(Wording::Alone);
            row.wording = may_be_totals.then(|| wordings.max()).flatten().unwrap_or_default();
            row.labels = match may_be_totals || self.vocabulary.is_learning() {
                true => Labels::of(cells()),
                false => Labels::default(),
            };
            if Some(index) == last {
                self.at_end = self.totals_ending_with(&row);
            }
            self.add(&row);
        }
    }

    fn has_sum_in(&self, numbers: &[Vec<f64>], row: usize) -> bool {
        self.columns.iter().zip(numbers).any(|(sums, column)| {
            let is_sum =
                |sum: &Sum| sum.equals(column[row]) || sum.digits_matched(column[row]).is_some();
            is_sum(&sums.group) || is_sum(&sums.data)
        })
    }

    fn end_group(&mut self) {
        self.columns.iter_mut().for_each(|sums| sums.group = Sum::default());
    }

    fn add(&mut self, row: &Row) {
        let is_set_apart = self.shapes.set_apart(row.shape);
        let needed = if is_set_apart { DIGITS_IN_MIDDLE_SET_APART } else { DIGITS_IN_MIDDLE };
        let matches = [self.compare(row, |it| &it.group), self.compare(row, |it| &it.data)];
        let mut matches = matches.iter().filter(|it| it.is_majority);
        // Among rows that begin with a key, a subtotal has a label or an empty cell.
        let has_label = row.shape != Shape::Key;
        let is_sure =
            |it: &Match| (has_label && it.digits >= needed) || row.wording != Wording::Other;
        let is_found = matches.clone().any(is_sure);
        let is_possible = is_found || matches.any(|it| !it.has_key);
        let is_usual = || self.vocabulary.has(&row.labels, CLEAR_LEAD);
        if is_found && self.found.len() < MAX_LINES_NAMED && !is_usual() {
            self.found.push((row.line, row.labels.clone()));
        }
        if is_possible && self.possible.len() < MAX_LINES_NAMED {
            self.possible.push(row.line);
        }
        if self.vocabulary.is_learning() {
            self.vocabulary.learn(&row.labels, row.numbers.len(), is_possible);
        }
        let is_first = self.first.is_none();
        for ((sums, &number), &is_null) in self.columns.iter_mut().zip(&row.numbers).zip(&row.nulls)
        {
            sums.nulls += u64::from(is_null);
            if number.is_nan() {
                continue;
            }
            sums.all.add(number);
            if !is_first {
                sums.after_first.add(number);
            }
            if !is_possible {
                sums.data.add(number);
                sums.group.add(number);
            }
        }
        if is_possible {
            self.end_group();
        }
        self.shapes.add(row.shape);
        if is_first {
            self.first = Some(row.clone());
        } else {
            self.shapes_after_first.add(row.shape);
        }
    }

    /// Not by its line, which rows of JSON may share.
    fn is_first(&self, row: &Row) -> bool {
        self.first.as_ref().is_some_and(|first| std::ptr::eq(first, row))
    }

    fn compare(&self, row: &Row, sum: fn(&Sums) -> &Sum) -> Match {
        let mut found = Match { has_key: row.shape == Shape::Key, ..Match::default() };
        let is_named_total = row.wording == Wording::Alone && !found.has_key;
        let (mut compared, mut max_digits) = (0, 0);
        for (index, (sums, &number)) in self.columns.iter().zip(&row.numbers).enumerate() {
            if number.is_nan() || number == 0.0 {
                continue;
            }
            let digits = match sum(sums).digits_matched(number) {
                // Each further term of one sign makes chance less likely.
                Some(digits @ 1..) if sums.all.has_one_sign() => {
                    let terms = if self.is_first(row) { sums.after_first } else { sums.all }.terms;
                    Some(digits + terms.saturating_sub(2).min(2) as u32)
                }
                None if is_named_total && sum(sums).equals(number) => Some(0),
                digits => digits,
            };
            if index == 0 && digits.is_none_or(|it| it == 0) && row.numbers.len() > 1 {
                continue;
            }
            compared += 1;
            let Some(digits) = digits else { continue };
            found.has_key &= index > 0;
            found.columns += 1;
            found.digits += digits;
            max_digits = max_digits.max(digits);
        }
        found.is_majority = found.columns > 0 && found.columns * 2 >= compared;
        // Among many columns, a few match by chance.
        Match { digits: if found.is_majority { found.digits } else { max_digits }, ..found }
    }

    /// For the first or last row. The others have the `shapes`.
    fn is_total_at_edge(&self, row: &Row, sum: fn(&Sums) -> &Sum, shapes: Shapes) -> bool {
        let is_first = self.is_first(row);
        // The first row has been learnt as data itself.
        if self.vocabulary.has(&row.labels, 1 + i32::from(is_first)) {
            return false;
        }
        let columns = || self.columns.iter().zip(&row.nulls);
        let has_hole = columns().any(|(sums, &null)| null && sums.nulls == u64::from(is_first));
        if row.is_led_by_word {
            if row.rows_before > 1 && row.numbers.contains(&(row.rows_before as f64)) {
                return true;
            }
            let mut pairs = self.columns.iter().map(sum).zip(&row.numbers).skip(1);
            let has_others = self.columns.iter().any(|sums| sum(sums).terms > 0);
            if has_others && (has_hole || pairs.any(|(it, &value)| it.may_be_summarized_by(value)))
            {
                return true;
            }
        }
        let found = self.compare(row, sum);
        let needed = match row.shape {
            _ if row.wording != Wording::Other || shapes.set_apart(row.shape) => 0,
            _ if found.has_key => DIGITS_AFTER_KEY,
            Shape::Key => DIGITS_WITHOUT_LABEL,
            _ => DIGITS_AFTER_LABEL,
        };
        let against = 2 * u32::from(!found.is_majority) + u32::from(is_first && needed > 0);
        found.columns > 0 && found.digits + u32::from(has_hole) >= needed + against
    }

    fn totals_ending_with(&self, row: &Row) -> Vec<u64> {
        let is_total = |sum| self.is_total_at_edge(row, sum, self.shapes);
        let adds_up = |sum| self.compare(row, sum).columns > 0 && is_total(sum);
        if !self.possible.is_empty() && (adds_up(|it| &it.data) || adds_up(|it| &it.group)) {
            [&self.possible[..], &[row.line]].concat()
        } else {
            Vec::from_iter((is_total(|it| &it.all) || is_total(|it| &it.group)).then_some(row.line))
        }
    }

    /// To be asked once all rows are taken.
    pub fn require_none(&self, format: Format) -> Result<()> {
        let first = self.first.iter().filter(|first| {
            self.is_total_at_edge(first, |it| &it.after_first, self.shapes_after_first)
        });
        // The row itself has counted against its labels.
        let found = self.found.iter().filter(|(_, labels)| !self.vocabulary.has(labels, 0));
        let totals = found.map(|it| it.0).chain(self.at_end.clone()).chain(first.map(|it| it.line));
        let totals = totals.sorted().dedup().collect_vec();
        let lines = totals.iter().chain(self.notes.lines()).sorted().dedup().collect_vec();
        let Some(line) = totals.first().or(lines.first().copied()) else { return Ok(()) };
        let what =
            if totals.is_empty() { "a note below the table" } else { "totals of other rows" };
        let is_last = lines == [&self.last_line];
        let option = match format {
            Format::Json if self.at_end.is_empty() => "take it out".to_owned(),
            Format::Json => "take it out, add --skip-last 1 if it is the last row".to_owned(),
            _ if is_last => format!("leave it out with --skip-last 1 or --skip-line {line}"),
            _ => format!("leave such rows out with --skip-line {}", lines.iter().join(",")),
        };
        Err(Error::invalid(
            format!("line {line} looks like {what}"),
            format!("{option}, or add --all-data if every row is data"),
        ))
    }
}

/// Without these options, a number in another notation is refused anyway.
fn numbers(texts: &StringArray, options: &SealOptions) -> Vec<f64> {
    let is_spelt = options.decimal.is_some() || !options.units.is_empty();
    let marks = options.decimal.map_or(vec![DecimalMark::Point, DecimalMark::Comma], |it| vec![it]);
    let number = |text: &str| match is_spelt {
        true => marks.iter().find_map(|&mark| {
            Notation::Numbers(mark).normalize(text, &options.units)?.parse::<f64>().ok()
        }),
        false => text.trim_ascii().parse().ok(),
    };
    let finite = |text: Option<&str>| number(text?).filter(|it| it.is_finite());
    texts.iter().map(|text| finite(text).unwrap_or(f64::NAN)).collect()
}
