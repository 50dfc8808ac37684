//! Tells a column of text from one of numbers or dates that a few other values would make text.
//!
//! Text has many different words. `n/a`, a unit or a typo in any language is one of a few, or rare.

use std::rc::Rc;

use arrow::array::Array;
use planwright_types::{Error, Result};

use super::candidates::Candidates;
use super::chunk::{Chunk, Format};
use super::example::{Example, argument};
use super::infer::Form;
use super::kinds::Kind;

/// Up to so many different words, or units, are not yet the variety of text.
const FEW: usize = 3;
/// Beside so many typed values for each, words are typos however varied they are.
const TYPED_PER_TYPO: u64 = 9;
/// After so many values of text, and fewer of any other kind, the rest are not looked at.
const ENOUGH_TEXT: u64 = 1000;
const MAX_PLACEHOLDER_CHARS: usize = 20;
const KINDS_KEPT: usize = 8;

/// Of one column, in all the inputs of a seal.
#[derive(Default)]
pub struct ColumnProfile {
    numbers: Count,
    /// Whole numbers in JSON's quotes.
    quoted: Count,
    dates: Count,
    times: Count,
    quantities: Count,
    ambiguous_dates: Count,
    exact: Count,
    codes: Count,
    words: Count,
    nulls: Count,
    vague_nulls: Count,
    /// The first different ones, up to one more than `FEW`.
    seen_words: Vec<String>,
    seen_units: Vec<String>,
    has_fractions: bool,
    /// Some quantity cannot be a code.
    has_clear_unit: bool,
    invalid_date: Option<Occurrence>,
    /// The column's type is known, so its values need no look.
    has_known_type: bool,
}

#[derive(Default)]
struct Count {
    values: u64,
    first: Option<Box<Occurrence>>,
}

struct Occurrence {
    file: Rc<str>,
    format: Format,
    example: Example,
}

impl Occurrence {
    fn refusal(&self, column: &str, cause: &str, next: &str) -> Error {
        self.example.refusal(column, cause, next).at(&self.file)
    }

    fn outlier(&self, column: &str, cause: &str) -> Error {
        let Example { line, text } = &self.example;
        let null = format!("--null {} if it stands for no value", argument(text.trim()));
        let next = match self.format {
            Format::Json => format!("correct it, add {null}"),
            Format::Csv { .. } => format!(
                "add --skip-line {line} if that row is no data, such as units or totals, {null}"
            ),
        };
        self.refusal(column, cause, &next)
    }
}

impl ColumnProfile {
    pub fn of_known_type() -> ColumnProfile {
        ColumnProfile { has_known_type: true, ..ColumnProfile::default() }
    }

    /// `candidates` has taken the chunk already.
    pub fn take(
        &mut self,
        file: &Rc<str>,
        chunk: &Chunk,
        column: usize,
        candidates: &Candidates,
        units: &[String],
    ) {
        if self.has_known_type {
            return;
        }
        let (texts, quoting) = (&chunk.columns[column], &chunk.quoting[column]);
        let is_quoted = quoting.first_string.is_some() && !quoting.has_literals;
        let occurrence = |example| Occurrence { file: file.clone(), format: chunk.format, example };
        if self.invalid_date.is_none() {
            let date = candidates.invalid_date().filter(|it| Kind::of(&it.text, &[]) == Kind::Date);
            self.invalid_date = date.cloned().map(occurrence);
        }
        let common = candidates.common_form().and_then(Kind::of_form);
        // A column that never shows the variety of text mostly repeats a few values.
        let mut known: Vec<(&str, Kind)> = Vec::new();
        for (text, &line) in texts.iter().zip(chunk.lines) {
            let Some(text) = text else { continue };
            let kind = match common {
                Some(kind) => kind,
                None if self.is_text() => return,
                None => known.iter().find(|it| it.0 == text).map(|it| it.1).unwrap_or_else(|| {
                    let kind = Kind::of(text, units);
                    known.extend((known.len() < KINDS_KEPT).then_some((text, kind)));
                    kind
                }),
            };
            let is_quoted = is_quoted && Form::of(text).is_number();
            let count = self.count_of(kind, text.trim(), is_quoted);
            count.first.get_or_insert_with(|| Box::new(occurrence(Example::new(line, text))));
            if common.is_some() {
                count.values += (texts.len() - texts.null_count()) as u64;
                return;
            }
            count.values += 1;
        }
    }

    fn count_of(&mut self, kind: Kind, text: &str, is_quoted: bool) -> &mut Count {
        let note = |seen: &mut Vec<String>, text: &str| {
            if seen.len() <= FEW && !seen.iter().any(|it| it == text) {
                let text = Example::new(0, text).text;
                seen.extend((!seen.contains(&text)).then_some(text));
            }
        };
        match kind {
            Kind::Number { is_whole: true } if is_quoted => &mut self.quoted,
            Kind::Number { is_whole } => {
                self.has_fractions |= !is_whole;
                &mut self.numbers
            }
            Kind::Date => &mut self.dates,
            Kind::Time => &mut self.times,
            Kind::Quantity { unit, may_be_code } => {
                note(&mut self.seen_units, unit);
                self.has_clear_unit |= !may_be_code;
                &mut self.quantities
            }
            Kind::AmbiguousDate => &mut self.ambiguous_dates,
            Kind::Exact => &mut self.exact,
            Kind::Null { is_vague: false } => &mut self.nulls,
            Kind::Null { is_vague: true } => &mut self.vague_nulls,
            Kind::Code | Kind::Word => {
                note(&mut self.seen_words, text);
                if kind == Kind::Code { &mut self.codes } else { &mut self.words }
            }
        }
    }

    fn typed(&self) -> u64 {
        self.numbers.values + self.dates.values + self.times.values
    }

    fn is_text(&self) -> bool {
        let text = self.words.values + self.codes.values + self.exact.values;
        let is_varied = self.seen_words.len() > FEW || self.exact.values > 0;
        is_varied && text >= ENOUGH_TEXT && text > self.typed() + self.quantities.values
    }

    /// `1st` and `2nd`, or `5A` and `5B`, are no quantities.
    fn has_quantities(&self) -> bool {
        match self.seen_units.len() {
            0 => false,
            1 => true,
            units => self.has_clear_unit && (units <= FEW || self.has_sign_for_unit()),
        }
    }

    fn has_sign_for_unit(&self) -> bool {
        self.seen_units.iter().any(|unit| !unit.contains(char::is_alphabetic))
    }

    /// For a new column that would be text, though nobody said that it is.
    pub fn require_text(&self, column: &str) -> Result<()> {
        let others =
            [&self.quoted, &self.quantities, &self.ambiguous_dates, &self.exact, &self.codes];
        let has_others = others.into_iter().chain([&self.words]).any(|it| it.values > 0);
        // As text, it would turn the numbers of all later files into text.
        if let Some(null) = self.nulls.first.as_ref().filter(|_| self.typed() == 0 && !has_others) {
            let next = format!("add --null {} if it does", argument(null.example.text.trim()));
            let cause = "may stand for no value, and the column has no other to tell its type";
            return Err(null.refusal(column, cause, &next));
        }
        let (quantities, codes) = match self.has_quantities() {
            true => (self.quantities.values, self.codes.values),
            false => (0, self.codes.values + self.quantities.values),
        };
        let (typed, words) = (self.typed(), self.words.values + codes);
        let loose = quantities + self.ambiguous_dates.values;
        let is_placeholder = |word: &String| {
            word.chars().count() <= MAX_PLACEHOLDER_CHARS && !word.contains(char::is_numeric)
        };
        let are_placeholders = codes == 0 && self.seen_words.iter().all(is_placeholder);
        // A whole number is also a name, as a size or a title.
        let may_be_names = !self.has_fractions && typed == self.numbers.values;
        let is_mostly_typed = match &self.seen_words[..] {
            [] if are_placeholders => true,
            [_] if are_placeholders && (typed > 0 || self.has_sign_for_unit()) => true,
            few if few.len() <= FEW && are_placeholders && !may_be_names => true,
            few if few.len() <= FEW => typed >= words || typed + loose > words,
            _ if self.has_fractions && codes == 0 => typed + loose >= words,
            _ => typed + loose >= words * TYPED_PER_TYPO,
        };
        let line = |count: &Count| count.first.as_ref().map(|it| it.example.line);
        // As `M3` or `FY26` in a second row of the header.
        let is_heading = self.codes.values == 1 && line(&self.codes) < line(&self.numbers);
        let are_identifiers = codes > 0 && may_be_names && !is_heading;
        if self.exact.values > 0 || are_identifiers || typed + loose == 0 || !is_mostly_typed {
            return Ok(());
        }
        self.refusal(column).map_or(Ok(()), Err)
    }

    fn refusal(&self, column: &str) -> Option<Error> {
        let numbers = self.numbers.values + self.quantities.values;
        let dates = self.dates.values + self.ambiguous_dates.values;
        let groups = [(self.times.values, "time"), (dates, "date"), (numbers, "number")];
        let (_, usual) = groups.into_iter().max_by_key(|it| it.0)?;
        let others = [(&self.numbers, "number"), (&self.dates, "date"), (&self.times, "time")];
        let others = others.into_iter().filter(|it| it.1 != usual).map(|it| it.0);
        let outliers = [&self.words, &self.codes, &self.nulls, &self.vague_nulls];
        let outliers = outliers.into_iter().chain(others);
        if let Some(outlier) =
            outliers.filter_map(|it| it.first.as_ref()).min_by_key(|it| it.example.line)
        {
            let cause = format!("is not a {usual}, as the column's other values are");
            return Some(outlier.outlier(column, &cause));
        } else if let Some(date) = &self.ambiguous_dates.first {
            let cause = "looks like a date with a short year, or a month that is not in English";
            return Some(date.refusal(column, cause, "write dates as 2026-12-31"));
        } else if let Some(quantity) = &self.quantities.first {
            let next = match &self.seen_units[..] {
                [_] if self.quantities.values == 1 && self.numbers.values > 1 => format!(
                    "correct it, drop the unit with --unit {} or its row with --skip-line {}",
                    argument(&self.seen_units[0]),
                    quantity.example.line
                ),
                [unit] => format!("drop the unit with --unit {}", argument(unit)),
                units => format!("give all values one unit, not {}", units.join(" and ")),
            };
            return Some(quantity.refusal(column, "is a number with a unit", &next));
        } else if let Some(date) = &self.invalid_date {
            let cause = "is no real date, or has day and month in another order than those above";
            return Some(date.outlier(column, cause));
        }
        let cause = "is in quotes, which the column's other numbers are not";
        let quoted = self.quoted.first.as_ref()?;
        Some(quoted.refusal(column, cause, "add --decimal point to read it as a number"))
    }

    /// Why a column that is rightly text may have been meant as numbers.
    pub fn note(&self, column: &str) -> Option<String> {
        let texts = [
            &self.exact,
            &self.codes,
            &self.words,
            &self.quantities,
            &self.nulls,
            &self.vague_nulls,
        ];
        let text: u64 = texts.iter().map(|it| it.values).sum();
        let odd = texts.into_iter().find_map(|it| it.first.as_ref());
        let (occurrence, why) = match (odd, &self.quoted.first, &self.numbers.first) {
            _ if self.typed() + self.quoted.values <= text => return None,
            (Some(odd), ..) => (odd, ""),
            (None, Some(quoted), _) => (quoted, " in quotes; --decimal point reads numbers there"),
            (None, None, number) => (number.as_ref()?, ", and no type holds all its numbers"),
        };
        let Occurrence { file, example: Example { line, text }, .. } = &**occurrence;
        Some(format!("{file}: column {column} is VARCHAR, because line {line} has {text:?}{why}"))
    }
}
