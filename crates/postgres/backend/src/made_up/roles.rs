//! Guesses from the text around each `$n` what stood there.
//!
//! A constant that says what the statement computes, such as the unit of `date_trunc`, becomes a
//! literal again: that gives it a type, and makes the copies of an expression equal. A constant
//! that may choose rows stays a parameter, so that a plan is probed on its other values.

use std::ops::Range;

use planwright_base::lexer::Kind;
use planwright_model::constant::{Code, Constant};

use super::arguments;
use super::nesting::Nesting;

const COMPARISONS: [&str; 7] = ["=", "<>", "!=", "<", "<=", ">", ">="];
const PRODUCTS: [&str; 4] = ["*", "/", "%", "^"];
const JSON_OPERATORS: [&str; 5] = ["->", "->>", "?", "#>", "#>>"];
/// For a parameter that its context gives no type, or the wrong one.
const CASTS: [&str; 8] =
    ["", "::int", "::text", "::numeric", "::timestamptz", "::interval", "::boolean", "::uuid"];

/// One way to write a constant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    /// With this cast after it.
    Parameter(&'static str),
    Literal(String),
    /// A literal of the type that the server infers, as near to this number as the type allows.
    Inferred(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// It is compared, or nothing is known of it.
    Value,
    /// It says what the statement computes.
    Fixed,
    /// The part of a pattern between its wildcards, as in `'%' || $1 || '%'`.
    Fragment,
    /// With the token of its operator.
    JsonKey(usize),
    Limit(Limited),
    Offset,
    /// As in `current_date - $1`.
    Days,
}

/// What a LIMIT cuts short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Limited {
    Result,
    Subquery,
    /// A subquery that stands for one value, or that EXISTS tests.
    OneRow,
}

pub struct Guess {
    pub role: Role,
    /// The likeliest first.
    pub forms: Vec<Form>,
    /// Equal for the constants that must have one type, such as the results of a CASE.
    pub group: (usize, usize),
    /// Whether its cast is `capture`'s, which a literal does not need.
    pub drops_cast: bool,
}

pub fn guess(code: Code, nesting: &Nesting, constant: &Constant) -> Guess {
    let mut tokens = constant.whole.clone();
    while code.is(tokens.start.wrapping_sub(1), "(")
        && code.is(tokens.end, ")")
        && code.expects_operand(tokens.start - 1)
        && !code.is_any(tokens.start.wrapping_sub(2), &["in", "all", ","])
    {
        tokens = tokens.start - 1..tokens.end + 1;
    }
    let place = Place { code, nesting, constant, tokens };
    let mut guess = (place.after_keyword())
        .or_else(|| place.in_pattern())
        .or_else(|| place.in_operation())
        .or_else(|| place.in_list())
        .unwrap_or_else(|| place.parameter(Role::Value));
    // A cast names the type, so there is nothing to guess but the value.
    if place.has_cast() && !guess.drops_cast && guess.role == Role::Fixed {
        guess.forms.retain(|it| !matches!(it, Form::Literal(text) if !text.starts_with('\'')));
        guess.forms.push(Form::Inferred(1));
    }
    guess
}

struct Place<'a> {
    code: Code<'a>,
    nesting: &'a Nesting,
    constant: &'a Constant,
    /// With any brackets that hold nothing else.
    tokens: Range<usize>,
}

impl Place<'_> {
    fn follows(&self, words: &[&str]) -> bool {
        self.code.is_any(self.tokens.start.wrapping_sub(1), words)
    }

    fn precedes(&self, words: &[&str]) -> bool {
        self.code.is_any(self.tokens.end, words)
    }

    fn has_cast(&self) -> bool {
        self.constant.whole != self.constant.core
    }

    fn with(&self, role: Role, forms: Vec<Form>) -> Guess {
        Guess { role, forms, group: (self.tokens.start, 0), drops_cast: false }
    }

    fn parameter(&self, role: Role) -> Guess {
        let count = if self.has_cast() { 1 } else { CASTS.len() };
        self.with(role, CASTS[..count].iter().map(|it| Form::Parameter(it)).collect())
    }

    fn literal(&self, text: &str) -> Guess {
        self.with(Role::Fixed, vec![Form::Literal(text.to_owned()), Form::Inferred(1)])
    }

    /// Most such constants are integers.
    fn of_any_type(&self, number: usize) -> Guess {
        let literal = |text: &str| Form::Literal(text.to_owned());
        let number_first = [literal(&number.to_string()), Form::Inferred(number)];
        let others = [literal(if number == 1 { "true" } else { "false" }), literal("NULL")];
        self.with(Role::Fixed, [number_first, others].concat())
    }

    fn after_keyword(&self) -> Option<Guess> {
        let (code, start) = (self.code, self.tokens.start);
        let is_whole = code.kind(self.tokens.end) != Some(Kind::Symbol) || self.precedes(&[")"]);
        Some(if self.follows(&["limit", "first", "next"]) {
            self.with(Role::Limit(self.limited()), vec![Form::Parameter("")])
        } else if self.follows(&["offset"]) {
            self.with(Role::Offset, vec![Form::Parameter("")])
        } else if self.follows(&["zone"]) {
            self.literal("'UTC'")
        } else if self.follows(&["escape"]) {
            self.literal("'!'")
        } else if self.follows(&JSON_OPERATORS) {
            let key = if code.text(start - 1).starts_with('#') { "'{key}'" } else { "'key'" };
            Guess { role: Role::JsonKey(start - 1), ..self.literal(key) }
        } else if self.precedes(&["preceding", "following"]) {
            self.literal("1")
        } else if self.follows(&["then", "else"]) && self.precedes(&["when", "else", "end"]) {
            let (case, branch) = self.nesting.case_of(start);
            let number = if self.follows(&["else"]) { 0 } else { branch };
            Guess { group: (case, 0), ..self.of_any_type(number) }
        } else if self.follows(&["when"]) && self.precedes(&["then"]) {
            self.with(Role::Fixed, vec![Form::Inferred(self.nesting.case_of(start).1)])
        } else if self.follows(&["on", "where"])
            && is_whole
            && !self.precedes(&["in", "is", "not", "between", "like", "ilike"])
        {
            self.literal("true")
        } else {
            return None;
        })
    }

    fn limited(&self) -> Limited {
        let Some(mut open) = self.nesting.at(self.tokens.start).open else {
            return Limited::Result;
        };
        while self.code.is(open.wrapping_sub(1), "(") {
            open -= 1;
        }
        #[rustfmt::skip]
        let takes_many = [
            "from", "join", "lateral", "as", "materialized", "in", "any", "all", "array", "union",
        ];
        let is_listed = self.code.is(open.wrapping_sub(1), ",") && !self.nesting.at(open).is_output;
        match open == 0 || is_listed || self.code.is_any(open - 1, &takes_many) {
            true => Limited::Subquery,
            false => Limited::OneRow,
        }
    }

    /// Of the parts that `||` or `concat` makes a pattern from, the outer ones are wildcards.
    fn in_pattern(&self) -> Option<Guess> {
        let pattern = self.nesting.pattern_around(self.code, self.tokens.start)?;
        let separates = |at: &usize| self.code.is_any(*at, &["||", ","]);
        if !pattern.clone().any(|at| self.code.is_any(at, &["||", "concat"])) {
            return None;
        }
        let before = (pattern.start..self.tokens.start).filter(separates).count();
        let after = (self.tokens.end..pattern.end).filter(separates).count();
        let is_second = |at: usize| self.code.kind(at) == Some(Kind::Parameter);
        let has_second = (self.tokens.end..pattern.end).any(is_second);
        Some(match (before, after) {
            (0, 1) if has_second => self.parameter(Role::Fragment),
            (0, _) | (_, 0) => {
                Guess { drops_cast: self.follows(&["(", ","]), ..self.literal("'%'") }
            }
            _ => self.parameter(Role::Fragment),
        })
    }

    fn in_operation(&self) -> Option<Guess> {
        let (code, Range { start, end }) = (self.code, self.tokens.clone());
        let is_parameter = |at: usize| code.kind(at) == Some(Kind::Parameter);
        let opens_term = |at: usize| code.is_any(at, &["where", "and", "or", "on", "(", "when"]);
        let closes_term = |at: usize| code.kind(at) != Some(Kind::Symbol) || code.is(at, ")");
        let is_tautology = |left: usize| {
            opens_term(left.wrapping_sub(1))
                && is_parameter(left)
                && code.is_any(left + 1, &COMPARISONS)
                && is_parameter(left + 2)
                && closes_term(left + 3)
        };
        let is_factor = self.follows(&PRODUCTS) || self.precedes(&PRODUCTS);
        let is_term = self.follows(&["+", "-"]) || self.precedes(&["+", "-"]);
        let is_bound = self.follows(&COMPARISONS) || self.follows(&["between", "and"]);
        let names_time =
            |at: usize| code.is_any(at, &["interval", "date", "timestamp", "timestamptz"]);
        Some(if is_tautology(start) || (start > 1 && is_tautology(start - 2)) {
            self.literal("1")
        } else if self.follows(&["||"]) || self.precedes(&["||"]) {
            self.with(Role::Fixed, vec![Form::Inferred(1), Form::Literal("1".into())])
        } else if !(is_factor || is_term) || (start..end).any(names_time) {
            return None;
        } else if is_bound && !is_factor {
            self.parameter(Role::Value)
        } else if self.follows(&["-", "+"]) && code.is(start.wrapping_sub(2), "current_date") {
            self.with(Role::Days, vec![Form::Parameter("::int")])
        } else {
            let number = if self.follows(&PRODUCTS) { 2 } else { 1 };
            let literal = Form::Literal(number.to_string());
            let interval = Some(Form::Parameter("::interval")).filter(|_| !self.has_cast());
            let forms = [literal].into_iter().chain(interval).chain([Form::Inferred(number)]);
            self.with(Role::Fixed, forms.collect())
        })
    }

    /// An item of the select list, of a list of values, or of a function's arguments.
    fn in_list(&self) -> Option<Guess> {
        let (code, level) = (self.code, self.nesting.at(self.tokens.start));
        let is_last = code.kind(self.tokens.end) != Some(Kind::Symbol);
        if !(self.precedes(&[",", ")", "]"]) || is_last) || self.precedes(&["in", "is", "between"])
        {
            return None;
        }
        if level.is_output {
            return self.follows(&["select", "distinct", ","]).then(|| self.of_any_type(1));
        }
        let open = level.open?;
        let name = code.0.get(open.wrapping_sub(1)).and_then(|it| it.name()).unwrap_or_default();
        let is_named = self.follows(&["from", "for", "both", "leading", "trailing", "=>"]);
        if !(self.follows(&["(", "[", ","]) || is_named) {
            return None;
        }
        if code.is(open, "[") && name != "array" {
            return Some(self.literal("1"));
        }
        let is_only = self.follows(&["("]) && self.precedes(&[")"]);
        if let Some(form) = arguments::of(&name, level.item, is_only) {
            let drops_cast =
                arguments::takes_any_type(&name) && code.is(self.constant.whole.end - 1, "text");
            let forms = vec![form, Form::Inferred(1), Form::Literal("1".into())];
            return Some(Guess { drops_cast, ..self.with(Role::Fixed, forms) });
        }
        let group = match self.nesting.values_around(code, open) {
            Some(values) => (values, level.item),
            None if name == "in" || name == "array" => (open, 0),
            None => return None,
        };
        Some(Guess { group, ..self.parameter(Role::Value) })
    }
}
