//! Finds the constants of a statement: its literals and `$n`, each with its sign and casts.
//!
//! A number that is syntax, as in `ORDER BY 1` or `numeric(10, 2)`, is no constant.

use std::ops::Range;

use planwright_base::lexer::{Kind, Token};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Number,
    String,
    Boolean,
    Null,
    Parameter,
    /// `B'01'`, `U&'..'`, a string continued on the next line, or the field of an `EXTRACT`.
    Other,
}

/// The ranges count tokens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Constant {
    pub class: Class,
    pub whole: Range<usize>,
    /// The value and its sign, without any cast.
    pub core: Range<usize>,
    /// Written as `date '2024-01-01'` is.
    pub type_first: bool,
}

/// An operand starts after each of these, so a sign there is no subtraction.
#[rustfmt::skip]
const BEFORE_OPERAND: [&str; 38] = [
    "all", "and", "between", "both", "by", "case", "distinct", "else", "escape", "first", "for",
    "from", "groups", "having", "ilike", "in", "leading", "like", "limit", "next", "not", "offset",
    "on", "or", "placing", "range", "returning", "rows", "select", "similar", "symmetric", "then",
    "to", "trailing", "variadic", "when", "where", "zone",
];
#[rustfmt::skip]
const TYPES: [&str; 45] = [
    "bigint", "bit", "bool", "boolean", "box", "bytea", "char", "character", "cidr", "date",
    "daterange", "decimal", "double", "float", "float4", "float8", "inet", "int", "int2", "int4",
    "int4range", "int8", "int8range", "integer", "interval", "json", "jsonb", "jsonpath", "money",
    "numeric", "numrange", "point", "real", "smallint", "text", "time", "timestamp", "timestamptz",
    "timetz", "tsquery", "tsrange", "tstzrange", "uuid", "varchar", "xml",
];
const CLOCKS: [&str; 4] = ["current_time", "current_timestamp", "localtime", "localtimestamp"];
const INTERVAL_FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "to"];
#[rustfmt::skip]
const AFTER_SORT_KEYS: [&str; 13] = [
    "except", "fetch", "for", "groups", "having", "intersect", "limit", "offset", "order", "range",
    "rows", "union", "window",
];

/// A statement's tokens without its comments. Every index is safe, also one that has wrapped.
#[derive(Clone, Copy)]
pub struct Code<'a>(pub &'a [Token<'a>]);

impl<'a> Code<'a> {
    pub fn text(self, at: usize) -> &'a str {
        self.0.get(at).map_or("", |token| token.text)
    }

    pub fn kind(self, at: usize) -> Option<Kind> {
        self.0.get(at).map(|token| token.kind)
    }

    pub fn is(self, at: usize, text: &str) -> bool {
        self.text(at).eq_ignore_ascii_case(text)
    }

    pub fn is_any(self, at: usize, texts: &[&str]) -> bool {
        let text = self.text(at);
        texts.iter().any(|it| it.len() == text.len() && it.eq_ignore_ascii_case(text))
    }

    pub fn is_name(self, at: usize) -> bool {
        matches!(self.kind(at), Some(Kind::Word | Kind::QuotedName))
    }

    /// The bytes that a range of tokens covers. It must not be empty.
    pub fn bytes(self, tokens: &Range<usize>) -> Range<usize> {
        self.0[tokens.start].start..self.0[tokens.end - 1].end()
    }

    /// Whether an operand, rather than an operator, is due at this token.
    pub fn expects_operand(self, at: usize) -> bool {
        let before = at.wrapping_sub(1);
        match self.kind(before) {
            None => true,
            Some(Kind::Symbol) => !self.is_any(before, &[")", "]"]),
            _ => self.is_any(before, &BEFORE_OPERAND) && !self.is(at.wrapping_sub(2), "."),
        }
    }

    /// Whether this token ends the items of a GROUP BY or ORDER BY.
    pub fn ends_sort_keys(self, at: usize) -> bool {
        self.is_any(at, &AFTER_SORT_KEYS) && !self.is(at.wrapping_sub(1), ".")
    }

    pub fn constants(self) -> Vec<Constant> {
        let mut constants = Vec::new();
        // For each open bracket, whether a bare integer in it is a column's position.
        let (mut positional, mut outer) = (false, Vec::new());
        let mut at = 0;
        while at < self.0.len() {
            let before = at.wrapping_sub(1);
            let opens_item = positional && self.is_any(before, &["by", ",", "("]);
            if !(opens_item && self.is_position(at))
                && let Some(constant) = self.constant(at)
            {
                at = constant.whole.end;
                constants.push(constant);
                continue;
            }
            match self.text(at) {
                "(" | "[" => {
                    let groups = positional && self.is_any(before, &["rollup", "cube", "sets"]);
                    let distinct = self.is(before, "on") && self.is(at.wrapping_sub(2), "distinct");
                    outer.push(positional);
                    positional = (opens_item || groups || distinct)
                        && !self.is_any(at + 1, &["select", "with", "values"]);
                }
                ")" | "]" => positional = outer.pop().unwrap_or(false),
                _ if self.is(at, "by") => positional = self.is_any(before, &["order", "group"]),
                _ if positional && self.ends_sort_keys(at) => positional = false,
                _ => {}
            }
            let names_type = self.is(before, "as")
                || self.is_cast(at.wrapping_sub(2))
                || (self.is(at + 1, "(") && self.is_any(at, &CLOCKS));
            at = names_type.then(|| self.type_name(at)).flatten().unwrap_or(at + 1);
        }
        constants
    }

    fn is_position(self, at: usize) -> bool {
        self.text(at).bytes().all(|byte| byte.is_ascii_digit())
            && (self.kind(at + 1) != Some(Kind::Symbol) || self.is_any(at + 1, &[",", ")", ";"]))
    }

    fn touches_next(self, at: usize) -> bool {
        matches!(self.0.get(at..), Some([this, next, ..]) if this.end() == next.start)
    }

    fn is_cast(self, at: usize) -> bool {
        self.text(at) == ":" && self.text(at + 1) == ":" && self.touches_next(at)
    }

    fn constant(self, start: usize) -> Option<Constant> {
        let in_cast = self.is(start, "cast") && self.is(start + 1, "(");
        let mut constant = self.typed_or_plain(if in_cast { start + 2 } else { start })?;
        let mut end = self.after_casts(constant.whole.end);
        if in_cast {
            let close = self.type_name(end + 1).filter(|&close| self.is(close, ")"))?;
            if !self.is(end, "as") || constant.type_first {
                return None;
            }
            end = self.after_casts(close + 1);
        }
        constant.whole = start..end;
        Some(constant)
    }

    fn after_casts(self, mut at: usize) -> usize {
        while let Some(end) = self.is_cast(at).then(|| self.type_name(at + 2)).flatten() {
            at = end;
        }
        at
    }

    fn typed_or_plain(self, start: usize) -> Option<Constant> {
        let may_be_type = self.kind(start) == Some(Kind::Word)
            && (self.kind(start + 1) != Some(Kind::Symbol) || self.is(start + 1, "("))
            && self.is_any(start, &TYPES);
        let typed = (may_be_type.then(|| self.type_name(start)).flatten())
            .filter(|&at| matches!(self.kind(at), Some(Kind::String | Kind::Parameter)));
        let first = typed.unwrap_or(start);
        let (class, last) = self.plain(first)?;
        let has_fields = typed.is_some() && self.is(start, "interval");
        let end = if has_fields { self.after_interval_fields(last) } else { last };
        Some(Constant { class, whole: start..end, core: first..last, type_first: typed.is_some() })
    }

    /// The class and the end of a value that has no cast.
    fn plain(self, at: usize) -> Option<(Class, usize)> {
        let before = at.wrapping_sub(1);
        match self.kind(at)? {
            Kind::Parameter => Some((Class::Parameter, at + 1)),
            Kind::String => Some(match self.after_strings(at) {
                end if end == at + 1 => (Class::String, end),
                end => (Class::Other, end),
            }),
            Kind::Symbol if matches!(self.text(at), "-" | "+") && self.expects_operand(at) => {
                match self.kind(at + 1)? {
                    Kind::Parameter => Some((Class::Parameter, at + 2)),
                    _ => self.after_number(at + 1).map(|end| (Class::Number, end)),
                }
            }
            Kind::Number | Kind::Symbol => self.after_number(at).map(|end| (Class::Number, end)),
            Kind::Word if self.is_any(at, &["true", "false", "null"]) => {
                let is_test = self.is(before, "not") && self.is(at.wrapping_sub(2), "is");
                let class = if self.is(at, "null") { Class::Null } else { Class::Boolean };
                (!is_test && !self.is_any(before, &["is", "as", "."])).then_some((class, at + 1))
            }
            // pg_stat_statements turns the field into `$1`.
            Kind::Word if self.text(before) == "(" && self.is(at.wrapping_sub(2), "extract") => {
                self.is(at + 1, "from").then_some((Class::Other, at + 1))
            }
            Kind::Word if self.text(at).len() == 1 && self.touches_next(at) => {
                let unicode = self.is(at, "u") && self.is(at + 1, "&") && self.touches_next(at + 1);
                let string = at + 1 + usize::from(unicode);
                let marks = unicode || self.is_any(at, &["b", "x", "n"]);
                (marks && self.kind(string) == Some(Kind::String))
                    .then(|| (Class::Other, self.after_strings(string)))
            }
            _ => None,
        }
    }

    fn after_strings(self, at: usize) -> usize {
        at + self.0[at..].iter().take_while(|token| token.kind == Kind::String).count()
    }

    /// The lexer cuts `.5` and `1e-5` in pieces.
    fn after_number(self, at: usize) -> Option<usize> {
        let digits = at + usize::from(self.text(at) == "." && self.touches_next(at));
        if self.kind(digits) != Some(Kind::Number) {
            return None;
        }
        let text = self.text(digits);
        let has_exponent = text.ends_with(['e', 'E'])
            && !text.contains(['x', 'X'])
            && self.is_any(digits + 1, &["-", "+"])
            && self.kind(digits + 2) == Some(Kind::Number);
        Some(digits + if has_exponent { 3 } else { 1 })
    }

    /// The end of the type that is named from `start`.
    fn type_name(self, start: usize) -> Option<usize> {
        if !self.is_name(start) {
            return None;
        }
        let mut at = start + 1;
        while self.is(at, ".") && self.is_name(at + 1) {
            at += 2;
        }
        at += usize::from(self.is_any(at, &["precision", "varying"]));
        at = self.after_modifiers(at);
        if self.is_any(at, &["with", "without"])
            && self.is(at + 1, "time")
            && self.is(at + 2, "zone")
        {
            at += 3;
        }
        if self.is(start, "interval") {
            at = self.after_interval_fields(at);
        }
        while self.is(at, "[") && self.is(at + 1, "]") {
            at += 2;
        }
        Some(at)
    }

    fn after_modifiers(self, open: usize) -> usize {
        let mut at = open;
        while self.is(at, if at == open { "(" } else { "," })
            && matches!(self.kind(at + 1), Some(Kind::Number | Kind::Word))
        {
            at += 2;
        }
        if at > open && self.is(at, ")") { at + 1 } else { open }
    }

    fn after_interval_fields(self, start: usize) -> usize {
        let end = (start..).find(|&at| !self.is_any(at, &INTERVAL_FIELDS)).unwrap_or(start);
        if end == start { start } else { self.after_modifiers(end) }
    }
}
