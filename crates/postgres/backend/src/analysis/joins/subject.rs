//! What statistics can describe: a column, or an expression of one.
//!
//! ANALYZE evaluates such an expression on rows that no statement may ever give it, and one error
//! would leave the whole table without statistics. So only a few total functions are accepted.

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, tokens};
use planwright_model::text::spliced;

use super::statistics::TableStatistics;
use crate::analysis::explain::expression::Expression;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    /// Its name, without quotes.
    Column(String),
    /// In parentheses.
    Expression(String),
}

/// Whether a constant, as it is written, may appear in a definition.
pub type MayQuote<'a> = &'a dyn Fn(&str) -> bool;
pub const NO_CONSTANTS: MayQuote = &|_| false;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Text,
    /// `varchar` or `char`.
    Characters,
    Integer,
    Timestamp,
    Date,
    Jsonb,
    Other,
}

/// `#` is the argument, `?` a constant, and `UNIT` one of [`UNITS`]. Then come the argument's type
/// and the result's.
const TOTAL: [(&str, Type, Type); 19] = [
    ("(#)::text", Type::Characters, Type::Text),
    ("(#)::text", Type::Text, Type::Text),
    ("(#)::text", Type::Integer, Type::Text),
    ("(#)::numeric", Type::Integer, Type::Other),
    ("(#)::date", Type::Timestamp, Type::Date),
    ("date(#)", Type::Timestamp, Type::Date),
    ("lower(#)", Type::Text, Type::Text),
    ("upper(#)", Type::Text, Type::Text),
    ("btrim(#)", Type::Text, Type::Text),
    ("TRIM(BOTH FROM #)", Type::Text, Type::Text),
    ("length(#)", Type::Text, Type::Integer),
    ("(# % ?)", Type::Integer, Type::Integer),
    ("(# AT TIME ZONE 'UTC'::text)", Type::Timestamp, Type::Timestamp),
    ("date_trunc(UNIT::text, #)", Type::Timestamp, Type::Timestamp),
    ("date_part(UNIT::text, #)", Type::Timestamp, Type::Other),
    ("EXTRACT(UNIT FROM #)", Type::Timestamp, Type::Other),
    ("EXTRACT(UNIT FROM #)", Type::Date, Type::Other),
    ("(# -> ?::text)", Type::Jsonb, Type::Jsonb),
    ("(# ->> ?::text)", Type::Jsonb, Type::Text),
];
const UNITS: [&str; 5] = ["year", "quarter", "month", "week", "day"];

impl Subject {
    pub fn of(
        expression: Expression,
        table: &TableStatistics,
        may_quote: MayQuote,
    ) -> Option<Self> {
        let reference = expression.references().into_iter().exactly_one().ok()?;
        let name = reference.column.name()?;
        let attribute = table.attributes.get(&name)?;
        let column = Type::named(&attribute.base_type);
        let text = spliced(expression.0, [(reference.alias.start..reference.column.end(), "#")]);
        let shape = shape(&text, may_quote)?;
        // A key of GROUP BY may have parentheses to spare.
        let mut inner = shape.as_str();
        while type_of(inner, column).is_none() {
            inner = inner.strip_prefix('(')?.strip_suffix(')')?;
        }
        let is_relabelled = inner == "(#)::text" && attribute.base_type != "character";
        if inner == "#" || (is_relabelled && column != Type::Integer) {
            return Some(Subject::Column(name));
        }
        let (text, spare) = (expression.with_prefix(""), (shape.len() - inner.len()) / 2);
        Some(Subject::Expression(format!("({})", &text[spare..text.len() - spare])))
    }

    /// What the filters compare with constants.
    pub fn tested_by(filters: &[Expression], table: &TableStatistics, may: MayQuote) -> Vec<Self> {
        let tested = filters.iter().flat_map(|term| {
            let (side, references) = (term.tested(), term.references());
            if tokens(term.0).any(|token| matches!(token.text, "OR" | "NOT"))
                && side.0.len() == term.0.len()
            {
                let spans = references.iter().map(|it| it.alias.start..it.column.end());
                return spans.map(|span| Expression(&term.0[span])).collect();
            }
            // No statistics tell how two columns compare.
            Vec::from_iter((references.len() == 1).then_some(side))
        });
        tested.filter_map(|it| Subject::of(it, table, may)).unique().collect()
    }
}

impl Type {
    fn named(name: &str) -> Type {
        match name {
            "text" => Type::Text,
            "character varying" | "character" => Type::Characters,
            "smallint" | "integer" | "bigint" => Type::Integer,
            "timestamp with time zone" | "timestamp without time zone" => Type::Timestamp,
            "date" => Type::Date,
            "jsonb" => Type::Jsonb,
            _ => Type::Other,
        }
    }
}

/// The text as [`TOTAL`] spells it. `None` if it has a constant that must not be quoted.
fn shape(text: &str, may_quote: MayQuote) -> Option<String> {
    let all: Vec<Token> = tokens(text).collect();
    let mut marks = Vec::new();
    for (at, token) in all.iter().enumerate() {
        let before = |steps: usize| at.checked_sub(steps).map_or("", |at| all[at].text);
        let is_unit = matches!(before(2), "date_trunc" | "date_part" | "EXTRACT")
            && UNITS.iter().any(|it| it.eq_ignore_ascii_case(token.text.trim_matches('\'')));
        let mark = match token.kind {
            _ if is_unit => "UNIT",
            Kind::String if before(1) == "ZONE" => continue,
            Kind::String | Kind::Number if token.text == "0" || !may_quote(token.text) => {
                return None;
            }
            Kind::String | Kind::Number => "?",
            _ => continue,
        };
        marks.push((token.start..token.end(), mark));
    }
    Some(spliced(text, marks))
}

fn type_of(shape: &str, column: Type) -> Option<Type> {
    if shape == "#" {
        return Some(column);
    }
    let mut forms = TOTAL.iter().filter_map(|(form, argument, result)| {
        let (before, after) = form.split_once('#')?;
        Some((shape.strip_prefix(before)?.strip_suffix(after)?, argument, result))
    });
    let (inner, ..) = forms.clone().next()?;
    let given = type_of(inner, column)?;
    forms.find(|(_, argument, _)| **argument == given).map(|(.., result)| *result)
}
