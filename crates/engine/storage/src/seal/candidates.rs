//! The candidate types and notations for a column of one input, and the choice among them.

use arrow::array::StringArray;
use planwright_types::{Error, Result, Type};

use super::chunk::{Chunk, Format};
use super::example::{Example, argument};
use super::infer::{Form, widen};
use super::notation::{Notation, without_unit};
use super::options::DateOrder::{DayFirst, MonthFirst};
use super::options::DecimalMark::{Comma, Point};
use super::options::SealOptions;

const EITHER_MARK: &str = "add --decimal comma or --decimal point";

/// Each form is `None` while all values are NULL, and `Text` once one does not fit.
#[derive(Default)]
pub struct Candidates {
    plain: Option<Form>,
    /// In the order of `Notation::ALL`.
    by_notation: [Option<Form>; Notation::ALL.len()],
    /// The first values that the order of day and month decides, and that the decimal mark does.
    ambiguous_date: Option<Example>,
    ambiguous_number: Option<Example>,
    /// The first number that SQL would not read as it is written.
    marked_number: Option<Example>,
    /// The first number whose point cannot group thousands.
    pointed_number: Option<Example>,
    /// The last value to rule out an order of day and month.
    invalid_date: Option<Example>,
    first_string: Option<Example>,
    has_literals: bool,
    has_unit: bool,
    has_dotted_date: bool,
    /// Whatever pads `12.5` to `12.500` would also pad `750`, so a column with both groups thousands.
    has_padded_number: bool,
    has_whole_number: bool,
    /// `F` and `NO` alone are more often a sex and a country than false.
    has_clear_boolean: bool,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub form: Option<Form>,
    pub notation: Option<Notation>,
}

/// The form of all values in each notation, if it reads them all.
#[derive(Clone, Copy)]
struct Forms {
    day_first: Option<Form>,
    month_first: Option<Form>,
    comma: Option<Form>,
    point: Option<Form>,
}

/// What the file as a whole says of the point in `1.234`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointMeaning {
    Decimal,
    Unknown,
}

impl PointMeaning {
    /// Where the comma is decimal, it does not part the fields, and dates are often `31.12.2026`.
    pub fn of(format: Format, columns: &[Candidates]) -> PointMeaning {
        let any = |holds: fn(&Candidates) -> bool| columns.iter().any(holds);
        let is_proven = any(|it| it.plain == Some(Form::Double) && it.pointed_number.is_some());
        let has_commas = any(|it| matches!(it.forms(), Forms { comma: Some(_), point: None, .. }));
        let is_usual = format == Format::Csv { delimiter: ',' } && !any(|it| it.has_dotted_date);
        match (is_proven || is_usual) && !has_commas {
            true => PointMeaning::Decimal,
            false => PointMeaning::Unknown,
        }
    }
}

impl Candidates {
    pub fn take(&mut self, chunk: &Chunk, column: usize, units: &[String]) {
        if self.plain == Some(Form::Text)
            && self.by_notation == [Some(Form::Text); Notation::ALL.len()]
        {
            return;
        }
        let (texts, quoting) = (&chunk.columns[column], &chunk.quoting[column]);
        self.first_string = self.first_string.take().or_else(|| quoting.first_string.clone());
        self.has_literals = quoting.has_literals;
        let has_strings = self.first_string.is_some();
        let find = |is_wanted: &dyn Fn(&str) -> bool| {
            let row = texts.iter().position(|text| text.is_some_and(is_wanted))?;
            Some(Example::new(chunk.lines[row], texts.value(row)))
        };
        let own = widen(None, texts, has_strings);
        let and = |known: Option<Form>| known.into_iter().chain(own).reduce(Form::and);
        for (form, notation) in self.by_notation.iter_mut().zip(Notation::ALL) {
            let is_of_dates = matches!(notation, Notation::Dates(_));
            let is_plain = !matches!(
                (notation, own),
                (_, Some(Form::Text)) | (Notation::Numbers(Comma), Some(Form::Double))
            );
            let fits = |text| notation.form(text, units) != Form::Text;
            *form = match notation {
                _ if *form == Some(Form::Text) => continue,
                Notation::Numbers(Comma) if self.has_literals => Some(Form::Text),
                _ if is_plain => and(*form),
                _ if !texts.iter().flatten().all(fits) => Some(Form::Text),
                _ => {
                    widen(*form, &notation.normalize_all(texts, units), has_strings && is_of_dates)
                }
            };
            if is_of_dates && *form == Some(Form::Text) {
                let invalid = find(&|text| {
                    let alone = notation.normalize_all(&StringArray::from(vec![text]), units);
                    !widen(None, &alone, false).is_some_and(Form::has_date)
                });
                let known = self.invalid_date.take();
                self.invalid_date = known.into_iter().chain(invalid).max_by_key(|it| it.line);
            }
        }
        self.plain = and(self.plain);
        let any = |holds: &dyn Fn(&str) -> bool| texts.iter().flatten().any(holds);
        let differ = |one: Notation, other: Notation| {
            find(&|text| one.normalize(text, units) != other.normalize(text, units))
        };
        let Forms { day_first, month_first, comma, point } = self.forms();
        let (comma, point) = (comma.is_some(), point.is_some());
        let is_text = own == Some(Form::Text);
        if day_first.or(month_first).is_some() && is_text && self.ambiguous_date.is_none() {
            self.ambiguous_date = differ(Notation::Dates(DayFirst), Notation::Dates(MonthFirst));
            self.has_dotted_date |= any(&|it| it.bytes().take(3).any(|byte| byte == b'.'));
        }
        if (comma || point) && is_text {
            self.has_unit = self.has_unit || any(&|it| without_unit(it, units).is_some());
            let known = self.marked_number.take();
            self.marked_number = known.or_else(|| find(&|it| Form::of(it) == Form::Text));
        }
        if comma && point {
            if self.ambiguous_number.is_none() && (is_text || own == Some(Form::Double)) {
                self.ambiguous_number = differ(Notation::Numbers(Comma), Notation::Numbers(Point));
            }
            self.has_whole_number = self.has_whole_number || any(&|it| !it.contains('.'));
            self.has_padded_number |= any(&|it| it.ends_with('0') && it.contains('.'));
        }
        if !comma && own == Some(Form::Double) && self.pointed_number.is_none() {
            self.pointed_number =
                find(&|it| Notation::Numbers(Comma).normalize(it, units).is_none());
        }
        if own == Some(Form::Boolean) && !self.has_clear_boolean {
            self.has_clear_boolean = any(&|it| !["F", "NO"].contains(&it.trim()));
        }
    }

    fn forms(&self) -> Forms {
        let [day_first, month_first, comma, point] = self.by_notation;
        let date = |form: Option<Form>| form.filter(|it| it.has_date() || *it == Form::Time);
        let number = |form: Option<Form>| form.filter(|it| it.is_number());
        Forms {
            day_first: date(day_first),
            month_first: date(month_first),
            comma: number(comma),
            point: number(point),
        }
    }

    /// The form of all values so far, if they are numbers, dates or times in one notation.
    pub fn common_form(&self) -> Option<Form> {
        let Forms { day_first, month_first, comma, point } = self.forms();
        day_first.or(month_first).or(comma).or(point)
    }

    /// Why no order of day and month reads the column.
    pub fn invalid_date(&self) -> Option<&Example> {
        self.invalid_date
            .as_ref()
            .filter(|_| matches!(self.forms(), Forms { day_first: None, month_first: None, .. }))
    }

    pub fn as_written(&self) -> Choice {
        let is_code = self.plain == Some(Form::Boolean) && !self.has_clear_boolean;
        Choice { form: if is_code { Some(Form::Text) } else { self.plain }, notation: None }
    }

    /// `ty` is the type that the table has for the column.
    pub fn choose(
        &self,
        column: &str,
        ty: Option<&Type>,
        point: PointMeaning,
        options: &SealOptions,
    ) -> Result<Choice> {
        let chosen = |notation, form| Ok(Choice { form: Some(form), notation: Some(notation) });
        let Forms { day_first, month_first, comma: with_comma, point: with_point } = self.forms();
        let given = |mark| options.decimal == Some(mark);
        if let Some(form) = with_comma.filter(|_| given(Comma)) {
            return chosen(Notation::Numbers(Comma), form);
        } else if self.plain == Some(Form::Double) && !self.has_literals && !given(Point) {
            self.require_decimal_point(column, ty, point, options)?;
        }
        if self.plain != Some(Form::Text) {
            return Ok(self.as_written());
        } else if let Some(form) = day_first.or(month_first) {
            let order = match (options.dates, day_first.and(month_first), &self.ambiguous_date) {
                // A date in the other order then fails to convert, and is named.
                (Some(order), ..) => order,
                (None, Some(_), Some(date)) => {
                    let cause = "may have the day or the month first, and no other row tells";
                    let next = "add --dates day-first or --dates month-first";
                    return Err(date.refusal(column, cause, next));
                }
                _ if day_first.is_some() => DayFirst,
                _ => MonthFirst,
            };
            return chosen(Notation::Dates(order), form);
        }
        let is_asked = options.decimal.is_none() && self.has_unit;
        let ambiguous =
            self.ambiguous_number.as_ref().filter(|_| with_comma.and(with_point).is_some());
        let refuse = |it: &Example, cause: &str, next: &str| Err(it.refusal(column, cause, next));
        match (&self.marked_number, with_comma, with_point, ambiguous) {
            (_, _, Some(form), _) if given(Point) => chosen(Notation::Numbers(Point), form),
            (Some(_), .., Some(number)) => {
                let cause = "may have a decimal mark, or a mark between thousands";
                refuse(number, cause, EITHER_MARK)
            }
            (_, _, Some(form), _) if is_asked => chosen(Notation::Numbers(Point), form),
            (_, Some(form), ..) if is_asked => chosen(Notation::Numbers(Comma), form),
            (Some(number), _, Some(_), _) => {
                let cause = "looks like a number with grouped thousands or in another notation";
                refuse(number, cause, "add --decimal point")
            }
            (Some(number), Some(_), ..) => {
                refuse(number, "looks like a number with a decimal comma", "add --decimal comma")
            }
            // Whole numbers in quotes are mostly identifiers, unless others lack the quotes.
            (None, _, Some(form), _) => match &self.first_string {
                Some(string) if ty.is_none() && (self.has_literals || form == Form::Double) => {
                    refuse(string, "is a number in quotes", "add --decimal point to read it as one")
                }
                _ => Ok(self.as_written()),
            },
            // The table may have the column as numbers all the same.
            _ => {
                let mark = options.decimal.filter(|_| !self.has_literals);
                Ok(Choice { form: self.plain, notation: mark.map(Notation::Numbers) })
            }
        }
    }

    /// For a column of CSV whose numbers have points and nothing else.
    fn require_decimal_point(
        &self,
        column: &str,
        ty: Option<&Type>,
        point: PointMeaning,
        options: &SealOptions,
    ) -> Result<()> {
        let may_group = point == PointMeaning::Unknown
            || (self.has_padded_number && self.has_whole_number)
            || ty.is_some_and(Type::is_integer);
        match (&self.pointed_number, &self.ambiguous_number) {
            (Some(Example { line, text }), _) if options.decimal == Some(Comma) => {
                Err(Error::invalid(
                    format!("line {line}, column {column}: {text:?} has a decimal point"),
                    format!(
                        "correct it, leave --decimal comma out, or add --as-text {}",
                        argument(column)
                    ),
                ))
            }
            (None, Some(number)) if may_group => Err(number.refusal(
                column,
                "may have a decimal point, or a point between thousands",
                "add --decimal comma if points group thousands, --decimal point if they do not",
            )),
            _ => Ok(()),
        }
    }
}
