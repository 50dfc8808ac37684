//! The ways in which a column of one input can be read, and the choice among them.

use arrow::array::{Array, StringArray};
use planwright_values::{Error, Result};

use super::infer::{Form, widen};
use super::options::DateOrder::{DayFirst, MonthFirst};
use super::options::DecimalMark::{Comma, Point};
use super::options::SealOptions;
use super::spelling::Spelling;

const VALUES_SEEN: usize = 100;

/// Each form is `None` while all values are NULL, and `Text` once one does not fit.
#[derive(Default)]
pub struct Readings {
    plain: Option<Form>,
    spelt: [Option<Form>; Spelling::ALL.len()],
    /// The first value that the order of day and month decides, and the first with a mark.
    two_way_date: Option<Example>,
    marked_number: Option<Example>,
    /// The value that made text of a column which is mostly something else.
    stray: Option<Example>,
    /// The first number whose point cannot group thousands.
    pointed_number: Option<Example>,
    begins_with_dates: bool,
}

#[derive(Clone)]
struct Example {
    line: u64,
    text: String,
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub form: Option<Form>,
    pub spelling: Option<Spelling>,
}

impl Readings {
    /// Only CSV has numbers that are not plain.
    pub fn take(&mut self, texts: &StringArray, lines: &[u64], has_strings: bool, is_csv: bool) {
        if self.plain == Some(Form::Text) && self.spelt == [Some(Form::Text); Spelling::ALL.len()] {
            return;
        }
        let find = |is_wanted: &dyn Fn(&str) -> bool| {
            let row = texts.iter().position(|text| text.is_some_and(is_wanted))?;
            Some(Example { line: lines[row], text: texts.value(row).chars().take(100).collect() })
        };
        let own = widen(None, texts, has_strings);
        let and = |known: Option<Form>| known.into_iter().chain(own).reduce(Form::and);
        for (form, spelling) in self.spelt.iter_mut().zip(Spelling::ALL) {
            let fits = |text| spelling.plain(text).is_some_and(|it| Form::of(&it) != Form::Text);
            let is_plain = !matches!(
                (spelling, own),
                (_, Some(Form::Text)) | (Spelling::Numbers(Comma), Some(Form::Double))
            );
            *form = match spelling {
                _ if *form == Some(Form::Text) => continue,
                Spelling::Numbers(_) if !is_csv => Some(Form::Text),
                _ if is_plain => and(*form),
                _ if !texts.iter().flatten().all(fits) => Some(Form::Text),
                _ => widen(*form, &spelling.all_plain(texts), has_strings),
            };
        }
        let [day_first, month_first, comma, point] = self.spelt.map(|it| it != Some(Form::Text));
        if (day_first || month_first) && own == Some(Form::Text) && self.two_way_date.is_none() {
            self.two_way_date = find(&|text| {
                Spelling::Dates(DayFirst).plain(text) != Spelling::Dates(MonthFirst).plain(text)
            });
        }
        if (comma || point) && own == Some(Form::Text) && self.marked_number.is_none() {
            self.marked_number = find(&|text| Form::of(text) == Form::Text);
        }
        if !comma && own == Some(Form::Double) && self.pointed_number.is_none() {
            self.pointed_number = find(&|text| Spelling::Numbers(Comma).plain(text).is_none());
        }
        if self.plain.is_none() {
            self.begins_with_dates = are_mostly_dates(texts);
        }
        if own == Some(Form::Text) && self.plain != own && !has_strings {
            let is_typed = |text: &&str| !matches!(Form::of(text), Form::Text | Form::Boolean);
            let typed = texts.iter().flatten().filter(is_typed).count();
            if self.plain.is_some() || typed * 2 > texts.len() - texts.null_count() {
                self.stray = find(&|text| Form::of(text) == Form::Text);
            }
        }
        self.plain = and(self.plain);
    }

    pub fn as_written(&self) -> Reading {
        Reading { form: self.plain, spelling: None }
    }

    pub fn choose(&self, column: &str, options: &SealOptions) -> Result<Reading> {
        let [day_first, month_first, comma, point] =
            self.spelt.map(|form| form.filter(|it| *it != Form::Text));
        let spelt = |spelling, form| Ok(Reading { form: Some(form), spelling: Some(spelling) });
        let doubt = |Example { line, text }: &Example, cause: &str, option: &str| {
            let cause = format!("line {line}, column {column}: {text:?} {cause}");
            Err(Error::invalid(cause, format!("add {option}, or --as-text {column}")))
        };
        if let (Some(Comma), Some(form)) = (options.decimal, comma) {
            return spelt(Spelling::Numbers(Comma), form);
        } else if let (Some(Comma), Some(Form::Double), Some(number)) =
            (options.decimal, self.plain, &self.pointed_number)
        {
            let Example { line, text } = number;
            return Err(Error::invalid(
                format!("line {line}, column {column}: {text:?} has a decimal point"),
                format!("correct it, leave --decimal comma out, or add --as-text {column}"),
            ));
        } else if self.plain != Some(Form::Text) {
            return Ok(self.as_written());
        }
        if let Some(form) = day_first.or(month_first) {
            let order = match (options.dates, day_first.and(month_first), &self.two_way_date) {
                // A date in the other order then fails to convert, and is named.
                (Some(order), ..) => order,
                (None, Some(_), Some(date)) => {
                    let cause = "may have the day or the month first, and no other row tells";
                    return doubt(date, cause, "--dates day-first or --dates month-first");
                }
                _ if day_first.is_some() => DayFirst,
                _ => MonthFirst,
            };
            return spelt(Spelling::Dates(order), form);
        }
        match (&self.marked_number, comma, point) {
            (_, _, Some(form)) if options.decimal == Some(Point) => {
                spelt(Spelling::Numbers(Point), form)
            }
            (Some(number), Some(_), Some(_)) => {
                let cause = "may have a decimal comma, or a mark between thousands";
                doubt(number, cause, "--decimal comma or --decimal point")
            }
            (Some(number), Some(_), None) => {
                doubt(number, "looks like a number with a decimal comma", "--decimal comma")
            }
            (Some(number), None, Some(_)) => {
                doubt(number, "looks like a number with grouped thousands", "--decimal point")
            }
            // The table may have the column as numbers all the same.
            _ => Ok(Reading { form: self.plain, spelling: options.decimal.map(Spelling::Numbers) }),
        }
    }

    /// For a column that is read as text.
    pub fn note(&self, column: &str) -> Option<String> {
        let cause = match &self.stray {
            Some(Example { line, text }) => format!("line {line} has {text:?}"),
            None if self.begins_with_dates => {
                "not all of its values are real dates in one order of day and month".to_owned()
            }
            None => return None,
        };
        Some(format!("column {column} is VARCHAR, because {cause}"))
    }
}

fn are_mostly_dates(texts: &StringArray) -> bool {
    let is_date = |text: &&str| {
        let plain = [DayFirst, MonthFirst].map(|order| Spelling::Dates(order).plain(text));
        plain.iter().flatten().any(|it| matches!(Form::of(it), Form::Date | Form::Timestamp))
    };
    let first = || texts.iter().flatten().take(VALUES_SEEN);
    first().filter(is_date).count() * 2 > first().count()
}
