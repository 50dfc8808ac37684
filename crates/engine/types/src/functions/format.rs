//! `printf` and `format`, with their common specifiers. Any other is refused.

use std::iter::repeat_n;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, AsArray, StringBuilder};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use regex::{Captures, Regex};

use super::registry::Param::{Is, Rest};
use super::registry::{Call, Registry};
use super::rows::{fits, nulls, parts};
use crate::{Error, ErrorKind, Expr, Result, Type};

/// Each matches a doubled mark, a whole field, or a stray mark.
static PRINTF: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    let field =
        r"(?:(?<at>[1-9])\$)?(?<flags>[-+ 0,]*)(?<width>[0-9]+)?(?:\.(?<digits>[0-9]+))?(?:ll?)?";
    Regex::new(&format!("(?<twice>%%)|%{field}(?<kind>[dixXosfFeEgG])|(?<stray>%)"))
});
static FORMAT: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    let align =
        "(?:(?<fill>[ -z|~])?(?<align>[<>^]))?(?<flags>[+ ]?0?)(?<width>[1-9][0-9]*)?(?<comma>,)?";
    let field =
        format!(r"(?<at>[0-9])?(?::{align}(?:\.(?<digits>[0-9]+))?(?<kind>[dxXobsfFeEgG])?)?");
    Regex::new(&format!(r"(?<twice>\{{\{{|\}}\}})|\{{{field}\}}|(?<stray>[{{}}])"))
});

pub fn register(registry: &mut Registry) {
    registry.generic("printf", &[Is(Type::Varchar), Rest], |call| bind(call, true));
    registry.generic("format", &[Is(Type::Varchar), Rest], |call| bind(call, false));
}

/// Plain text, and then an argument.
struct Field {
    before: String,
    at: usize,
    printf: bool,
    fill: char,
    align: Option<char>,
    sign: &'static str,
    zeros: bool,
    commas: bool,
    width: usize,
    digits: Option<usize>,
    kind: Option<char>,
}

fn bind(mut call: Call, printf: bool) -> Result<Expr> {
    for at in 1..call.args.len() {
        let ty = match &call.args[at].ty {
            Type::Boolean => Type::Boolean,
            Type::HugeInt | Type::UHugeInt | Type::UBigInt => Type::HugeInt,
            Type::Float | Type::Double | Type::Decimal { .. } => Type::Double,
            ty if ty.is_integer() => Type::BigInt,
            _ => Type::Varchar,
        };
        call = call.cast(at, &ty)?;
    }
    let count = call.args.len();
    call.prepared(0, Type::Varchar, true, move |pattern| {
        let (fields, last) = parse(pattern, printf, count)?;
        Ok(Arc::new(move |args, rows, context| {
            let (nulls, mut out, mut text) =
                (nulls(args, rows), StringBuilder::new(), String::new());
            for row in 0..rows {
                let valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                text.clear();
                for field in fields.iter().filter(|_| valid) {
                    let (array, mask) = parts(&args[field.at]);
                    fits(out.values_slice().len() + text.len() + field.width, context)?;
                    field.write(array, row & mask, &mut text)?;
                }
                text += &last;
                fits(out.values_slice().len() + text.len(), context)?;
                out.append_option(valid.then_some(&text));
            }
            Ok(Arc::new(out.finish()))
        }))
    })
}

fn parse(pattern: &str, printf: bool, count: usize) -> Result<(Vec<Field>, String)> {
    let syntax = if printf { &PRINTF } else { &FORMAT }.as_ref().map_err(Error::internal)?;
    let refused = || Error::unsupported(format!("the format {pattern:?}"));
    let (mut fields, mut plain, mut copied, mut numbered) = (Vec::new(), String::new(), 0, None);
    for found in syntax.captures_iter(pattern) {
        plain += &pattern[copied..found.get_match().start()];
        copied = found.get_match().end();
        if let Some(twice) = found.name("twice") {
            plain += &twice.as_str()[1..];
            continue;
        }
        let has_number = found.name("at").is_some();
        if found.name("stray").is_some() || *numbered.get_or_insert(has_number) != has_number {
            return Err(refused());
        }
        let field = Field::new(std::mem::take(&mut plain), &found, printf, fields.len() + 1)
            .ok_or_else(refused)?;
        if field.at >= count {
            return Err(Error::invalid(
                format!("the format {pattern:?} needs more arguments"),
                "add them",
            ));
        }
        fields.push(field);
    }
    Ok((fields, plain + &pattern[copied..]))
}

impl Field {
    fn new(before: String, found: &Captures, printf: bool, next: usize) -> Option<Field> {
        let text = |name| found.name(name).map(|it| it.as_str());
        let letter = |name| text(name).and_then(|it| it.chars().next());
        let number =
            |name| text(name).map(str::parse::<u16>).transpose().ok().map(|it| it.map(usize::from));
        let flags = text("flags").unwrap_or("");
        let align = if printf {
            Some(if flags.contains('-') { '<' } else { '>' })
        } else {
            letter("align")
        };
        let zeros = flags.contains('0');
        if zeros && (flags.contains('-') || letter("align").is_some()) {
            return None;
        }
        Some(Field {
            before,
            at: number("at")?.map_or(next, |at| at + usize::from(!printf)),
            printf,
            fill: letter("fill").unwrap_or(' '),
            align,
            sign: ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or(""),
            zeros,
            commas: flags.contains(',') || text("comma").is_some(),
            width: number("width")?.unwrap_or(0),
            digits: number("digits")?
                .map_or(Some(None), |digits| (digits <= 100).then_some(Some(digits)))?,
            kind: letter("kind"),
        })
    }

    fn write(&self, array: &dyn Array, row: usize, out: &mut String) -> Result<()> {
        let as_text = matches!(self.kind, None | Some('s'));
        let (number, body) = match array.data_type() {
            DataType::Utf8 => (false, self.text(array.as_string::<i32>().value(row))),
            DataType::Boolean if as_text => {
                (false, self.text(&array.as_boolean().value(row).to_string()))
            }
            DataType::Boolean => (true, self.integer(array.as_boolean().value(row).into())),
            DataType::Int64 => {
                (true, self.integer(array.as_primitive::<Int64Type>().value(row).into()))
            }
            DataType::Float64 => {
                let value = array.as_primitive::<Float64Type>().value(row);
                // Infinity and NaN line up as text does.
                (value.is_finite() || self.align.is_some() || self.width == 0, self.float(value))
            }
            _ if !self.sign.is_empty() => (true, None),
            _ => (true, self.integer(array.as_primitive::<Decimal128Type>().value(row))),
        };
        let wrong = || format!("the format does not suit argument {}, or its value", self.at + 1);
        let body = body.ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, wrong(), "cast it, or choose another specifier")
        })?;
        let (sign, body) = match body.strip_prefix('-') {
            Some(rest) if number => ("-", rest),
            _ => (self.sign, &body[..]),
        };
        let spare = self.width.saturating_sub(sign.len() + body.chars().count());
        let (left, zeros) = match self.align.unwrap_or(if number { '>' } else { '<' }) {
            _ if self.zeros => (0, spare),
            '>' => (spare, 0),
            '^' => (spare / 2, 0),
            _ => (0, 0),
        };
        *out += &self.before;
        out.extend(repeat_n(self.fill, left).chain(sign.chars()).chain(repeat_n('0', zeros)));
        out.extend(body.chars().chain(repeat_n(self.fill, spare - left - zeros)));
        Ok(())
    }

    fn text(&self, text: &str) -> Option<String> {
        let plain = matches!(self.kind, None | Some('s'))
            && self.sign.is_empty()
            && !self.zeros
            && !self.commas;
        match self.digits {
            Some(max_length) => text.is_ascii().then(|| &text[..max_length.min(text.len())]),
            None => Some(text),
        }
        .filter(|_| plain)
        .map(str::to_owned)
    }

    fn integer(&self, value: i128) -> Option<String> {
        let (sign, size) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
        match self.kind {
            _ if self.digits.is_some() => None,
            None | Some('d' | 'i') => Some(self.grouped(value.to_string())),
            _ if self.commas || (self.printf && (value < 0 || !self.sign.is_empty())) => None,
            Some('x') => Some(format!("{sign}{size:x}")),
            Some('X') => Some(format!("{sign}{size:X}")),
            Some('o') => Some(format!("{sign}{size:o}")),
            Some('b') => Some(format!("{sign}{size:b}")),
            Some(_) => None,
        }
    }

    fn float(&self, value: f64) -> Option<String> {
        let digits = self.digits.unwrap_or(6);
        let text = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            Some('f' | 'e' | 'g') | None if !value.is_finite() && !self.zeros => {
                let sign = if value.is_sign_negative() { "-" } else { "" };
                format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" })
            }
            // DuckDB's digits are not exact for the greatest numbers.
            Some('f') if value.abs() < 1e30 => format!("{value:.digits$}"),
            Some('e') => with_exponent(&format!("{value:.digits$e}"))?,
            Some('g') if self.printf => general(value, digits.max(1))?,
            None if self.digits.is_none() => {
                match value == 0.0 || (1e-4..1e16).contains(&value.abs()) {
                    true => format!("{value:?}"),
                    false => with_exponent(&format!("{value:e}"))?,
                }
            }
            _ => return None,
        };
        let text =
            if self.kind.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text };
        (value.is_finite() || !self.zeros).then(|| self.grouped(text))
    }

    fn grouped(&self, mut number: String) -> String {
        let start = usize::from(number.starts_with('-'));
        let end = start + number[start..].bytes().take_while(u8::is_ascii_digit).count();
        for at in (start + 1..end.saturating_sub(2)).rev().step_by(3).filter(|_| self.commas) {
            number.insert(at, ',');
        }
        number
    }
}

/// Rewrites Rust's exponent as C's.
fn with_exponent(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once('e')?;
    Some(format!("{mantissa}e{:+03}", exponent.parse::<i32>().ok()?))
}

/// C's `%g`.
fn general(value: f64, digits: usize) -> Option<String> {
    fn short(text: &str) -> &str {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
    }
    let scientific = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e')?;
    match exponent.parse::<i64>().ok()? {
        power if (-4..digits as i64).contains(&power) => {
            Some(short(&format!("{value:.*}", (digits as i64 - 1 - power) as usize)).to_owned())
        }
        _ => with_exponent(&format!("{}e{exponent}", short(mantissa))),
    }
}
