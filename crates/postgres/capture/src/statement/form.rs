//! How a constant is written, and the parameter that means the same.
//!
//! A bare string has no type until its context gives it one, just as a parameter has none. A
//! number has one of its own: `day + 1` is valid and `day + $1` is not, and `n / 2.0` is no
//! integer division. So a number's parameter is cast, unless a comparison already types it.

use std::ops::Range;

use planwright_base::lexer::Kind;
use planwright_model::constant::{Class, Code, Constant};

/// Functions that take any type, and so give none to a parameter.
#[rustfmt::skip]
const TAKE_ANY: [&str; 13] = [
    "concat", "concat_ws", "count", "format", "json_build_array", "json_build_object",
    "json_object_agg", "jsonb_build_array", "jsonb_build_object", "jsonb_object_agg",
    "num_nonnulls", "num_nulls", "pg_typeof",
];
const COMPARISONS: [&str; 7] = ["=", "<>", "!=", "<", "<=", ">", ">="];
/// How far back to look for the function that a constant is passed to, in tokens.
const MAX_CALL_TOKENS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Int,
    BigInt,
    Numeric,
    Boolean,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    /// Fits any literal's form.
    Null,
    /// A parameter can stand for it, between these two texts.
    Literal { own: Type, before: String, after: String },
    /// It is a parameter already, or none can stand for it.
    Verbatim(String),
}

impl Form {
    /// `json` is the literal's value. `None` if no parameter is valid in its place.
    pub fn of(sql: &str, code: Code, constant: &Constant, json: &str) -> Option<Form> {
        let Constant { class, whole, core, type_first } = constant;
        // After any other word, that word is the literal's type.
        if !code.expects_operand(whole.start) || code.is(whole.start.wrapping_sub(1), ".") {
            return None;
        }
        // `interval '1' day` is read by its field, and `char 'ab'` has no length of one.
        if *type_first
            && (code.is_name(core.end) && whole.end > core.end
                || code.is_any(whole.start, &["char", "character", "bit"]))
        {
            return None;
        }
        let own = match (class, json.trim_matches('"')) {
            (Class::Null, _) if whole == core => return Some(Form::Null),
            (Class::Boolean, _) => Type::Boolean,
            (Class::Number, digits) if digits.parse::<i32>().is_ok() => Type::Int,
            (Class::Number, digits) if digits.parse::<i64>().is_ok() => Type::BigInt,
            (Class::Number, _) => Type::Numeric,
            _ => Type::Unknown,
        };
        let (before, after) = casts(sql, code, constant);
        Some(Form::Literal { own, before, after })
    }

    /// The form that fits both. Where values are only compared, 1 may be sent as a numeric.
    pub fn with(&self, other: &Form, is_compared: bool) -> Option<Form> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Form::Null, Form::Literal { .. }) => Some(other.clone()),
            (Form::Literal { .. }, Form::Null) => Some(self.clone()),
            (
                Form::Literal { own, before, after },
                Form::Literal { own: other, before: other_before, after: other_after },
            ) if (before, after) == (other_before, other_after) => {
                let (own, widest) =
                    (*own.max(other), if is_compared { Type::Numeric } else { Type::BigInt });
                (own <= widest).then(|| Form::Literal {
                    own,
                    before: before.clone(),
                    after: after.clone(),
                })
            }
            _ => None,
        }
    }

    /// What to write before and after `$n`, in place of `constant`.
    pub fn around_parameter(
        &self,
        code: Code,
        constant: &Constant,
        is_compared: bool,
    ) -> Option<(String, String)> {
        let Form::Literal { own, before, after } = self else { return None };
        let casts_to_integer = ["::int", "::int4", "::integer", "::int8", "::bigint"]
            .iter()
            .any(|cast| after.eq_ignore_ascii_case(cast));
        let is_typed = (is_compared && after.is_empty()) || casts_to_integer;
        let cast = match own {
            Type::Int if is_typed => "",
            Type::BigInt if casts_to_integer || counts_rows(code, &constant.whole) => "",
            Type::Boolean if is_compared && after.is_empty() => "",
            Type::Int => "::int",
            Type::BigInt => "::bigint",
            Type::Numeric => "::numeric",
            Type::Boolean => "::boolean",
            Type::Unknown if after.is_empty() && gets_no_type(code, &constant.whole) => "::text",
            Type::Unknown => "",
        };
        Some((before.clone(), format!("{cast}{after}")))
    }
}

/// The texts around a constant's value, with `date '...'` turned into `::date`.
pub fn casts(sql: &str, code: Code, constant: &Constant) -> (String, String) {
    if constant.whole == constant.core {
        return Default::default();
    }
    let (whole, core) = (code.bytes(&constant.whole), code.bytes(&constant.core));
    let (before, after) = (&sql[whole.start..core.start], &sql[core.end..whole.end]);
    match constant.type_first {
        true => (String::new(), format!("::{}{after}", before.trim_ascii_end())),
        false => (before.to_owned(), after.to_owned()),
    }
}

/// Whether these tokens, a constant or the items of a list, are only compared with something
/// that has a type.
pub fn is_compared(code: Code, tokens: &Range<usize>) -> bool {
    let back = |n: usize| tokens.start.wrapping_sub(n);
    let has_type = |at| !matches!(code.kind(at), Some(Kind::String | Kind::Parameter));
    if code.is(back(1), "(") && code.is(back(2), "in") && code.is(tokens.end, ")") {
        return has_type(back(if code.is(back(3), "not") { 4 } else { 3 }));
    }
    let ends_operand = match code.kind(tokens.end) {
        Some(Kind::Symbol) => code.is_any(tokens.end, &[")", ",", "]"]),
        _ => !code.is_any(tokens.end, &["in", "not", "between", "is"]),
    };
    let is_bound = code.is_any(back(1), &["between", "and"]);
    counts_rows(code, tokens)
        || (ends_operand && (is_bound || code.is_any(back(1), &COMPARISONS)) && has_type(back(2)))
}

/// `FETCH FIRST` takes no cast.
fn counts_rows(code: Code, tokens: &Range<usize>) -> bool {
    code.is_any(tokens.start.wrapping_sub(1), &["limit", "offset", "first", "next"])
        && (code.kind(tokens.end) != Some(Kind::Symbol) || code.is(tokens.end, ")"))
}

/// Whether the server would refuse a bare parameter here, for want of a type.
pub fn gets_no_type(code: Code, tokens: &Range<usize>) -> bool {
    let before = tokens.start.wrapping_sub(1);
    if code.is(tokens.end, "is") {
        let test = tokens.end + 1 + usize::from(code.is(tokens.end + 1, "not"));
        let is_alone = code.kind(before) != Some(Kind::Symbol) || code.is_any(before, &["(", ","]);
        return is_alone && code.is(test, "null");
    }
    if !code.is_any(before, &["(", ","]) || !code.is_any(tokens.end, &[")", ","]) {
        return false;
    }
    let mut depth = 0;
    let open = (0..tokens.start).rev().take(MAX_CALL_TOKENS).find(|&at| {
        depth += i32::from(code.is_any(at, &[")", "]"])) - i32::from(code.is_any(at, &["(", "["]));
        depth < 0
    });
    open.is_some_and(|open| code.is_any(open.wrapping_sub(1), &TAKE_ANY))
}
