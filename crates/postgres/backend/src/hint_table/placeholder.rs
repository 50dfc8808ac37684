//! A place in a statement that a client fills with a value, or with an IN list of them.

use std::ops::Range;

use itertools::Itertools;
use planwright_model::constant::{Class, Constant};
use planwright_model::pattern::Pattern;
use planwright_model::statement::Sample;

use crate::quote;

pub const INFERRED: &str = "unknown";
pub const INTEGERS: [&str; 3] = ["smallint", "integer", "bigint"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Literal,
    /// A number in quotes.
    Quoted,
    /// A number as a literal of another type, which has another query id: `1.0`, `1` or `true`.
    Retyped(ValueKind),
    Bound(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    Integer,
    Decimal,
    Text,
    /// With the other types that a client may give it.
    Like(&'static [&'static str]),
    Other,
}

pub struct Item {
    /// Bytes of the statement, with and without the casts.
    pub whole: Range<usize>,
    pub core: Range<usize>,
    pub value: Option<String>,
    /// Its index, if it is written as a parameter.
    pub parameter: Option<usize>,
    kind: ValueKind,
}

pub struct Placeholder {
    /// Never empty.
    pub items: Vec<Item>,
    pub is_list: bool,
}

/// `types` are those that the server infers for the parameters.
pub fn placeholders(sql: &str, types: &[String], sample: &Sample) -> Vec<Placeholder> {
    let pattern = Pattern::of(sql);
    let item = |constant: &Constant| Item::of(sql, &pattern, constant, types, sample);
    let (mut placeholders, mut at) = (Vec::new(), 0);
    while at < pattern.constants.len() {
        let list = pattern.lists.iter().find(|list| !list.is_array && list.items.start == at);
        let members = list.map_or(at..at + 1, |list| list.items.clone());
        let items = pattern.constants[members.clone()].iter().filter_map(item).collect_vec();
        match list.is_some() && items.len() == members.len() {
            true => placeholders.push(Placeholder { items, is_list: true }),
            false => placeholders.extend(
                items.into_iter().map(|it| Placeholder { items: vec![it], is_list: false }),
            ),
        }
        at = members.end;
    }
    placeholders
}

impl Item {
    /// `None` for a constant that can only stay as it is.
    fn of(
        sql: &str,
        pattern: &Pattern,
        constant: &Constant,
        types: &[String],
        sample: &Sample,
    ) -> Option<Item> {
        let code = pattern.code();
        let (whole, mut core) = (code.bytes(&constant.whole), code.bytes(&constant.core));
        let text = &sql[core.clone()];
        let (mut parameter, mut value) = (None, Some(text.replace(' ', "")));
        let kind = match constant.class {
            _ if constant.type_first => return None,
            Class::Parameter => {
                core.start += text.rfind('$')?;
                let index = sql[core.start + 1..core.end].parse::<usize>().ok()?.checked_sub(1)?;
                (parameter, value) = (Some(index), sample.get(index)?.clone());
                match types.get(index)?.as_str() {
                    ty if INTEGERS.contains(&ty) => ValueKind::Integer,
                    "numeric" | "real" | "double precision" => ValueKind::Decimal,
                    "text" | "character varying" | "bpchar" => ValueKind::Text,
                    "smallint[]" | "integer[]" | "bigint[]" => {
                        ValueKind::Like(&["smallint[]", "integer[]", "bigint[]"])
                    }
                    "text[]" | "character varying[]" => ValueKind::Like(&["text[]", "varchar[]"]),
                    ty if ty == "date" || ty.starts_with("timestamp") && !ty.ends_with("[]") => {
                        ValueKind::Like(&["date", "timestamp", "timestamptz"])
                    }
                    _ => ValueKind::Other,
                }
            }
            Class::Number if text.parse::<i64>().is_ok() => ValueKind::Integer,
            Class::Number => ValueKind::Decimal,
            Class::String => {
                value = Some(text.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'"));
                ValueKind::Text
            }
            Class::Boolean => ValueKind::Other,
            Class::Null | Class::Other => return None,
        };
        Some(Item { whole, core, value, parameter, kind })
    }

    pub fn retyped(&self, kind: ValueKind) -> String {
        let number = self.value.as_ref().and_then(|it| it.parse::<f64>().ok()).unwrap_or(0.0);
        // The sign is no part of a query id.
        let number = number.abs();
        match kind {
            ValueKind::Integer => format!("{number:.0}"),
            ValueKind::Decimal => format!("{number:.1}"),
            _ => (number != 0.0).to_string(),
        }
    }

    /// A second minus sign would open a comment.
    pub fn literal(&self, follows_minus: bool) -> String {
        let is_number = |text: &&String| {
            matches!(self.kind, ValueKind::Integer | ValueKind::Decimal)
                && text.parse::<f64>().is_ok_and(f64::is_finite)
        };
        match self.value.as_ref().filter(is_number) {
            Some(number) if follows_minus => format!(" {number}"),
            Some(number) => number.clone(),
            None => quote::value(&self.value),
        }
    }
}

impl Placeholder {
    pub fn kind(&self) -> ValueKind {
        self.items[0].kind
    }

    pub fn is_bound(&self) -> bool {
        self.items.iter().any(|item| item.parameter.is_some())
    }

    /// NULL in the text can make another statement: `IS DISTINCT FROM NULL` is read as `IS NOT NULL`.
    pub fn takes(&self, binding: Binding) -> bool {
        matches!(binding, Binding::Bound(_)) || self.items.iter().all(|item| item.value.is_some())
    }

    pub fn smallest_integer(&self) -> &'static str {
        let all =
            |fits: fn(&str) -> bool| self.items.iter().flat_map(|it| &it.value).all(|it| fits(it));
        match (all(|it| it.parse::<i16>().is_ok()), all(|it| it.parse::<i32>().is_ok())) {
            (true, _) => "smallint",
            (_, true) => "integer",
            _ => "bigint",
        }
    }

    pub fn bindings(&self) -> Vec<Binding> {
        let (types, quoted): (&[_], _) = match self.kind() {
            ValueKind::Integer => (&INTEGERS, Some(Binding::Quoted)),
            ValueKind::Decimal => (&["numeric", "double precision"], Some(Binding::Quoted)),
            ValueKind::Text => (&["varchar", "text"], None),
            ValueKind::Like(types) => (types, None),
            ValueKind::Other => (&[], None),
        };
        let bound = [INFERRED].iter().chain(types).map(|&ty| Binding::Bound(ty));
        let all = [Binding::Literal].into_iter().chain(bound).chain(quoted);
        all.filter(|it| self.takes(*it)).collect()
    }
}
