//! One term of a condition, read as a test that an index can make.

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, tokens};
use planwright_model::backend::BackendError;

use super::constants::is_literal;
use super::methods::{self, Method};
use super::nodes::{inside_parentheses, is_operator};
use super::operand::{Operand, Operands};
use super::source::Source;
use crate::analysis::expression::Expression;

/// Guesses at the share of rows that pass. The rows that the whole filter keeps then correct them.
const RANGE_SHARE: f64 = 0.1;
const SEARCH_SHARE: f64 = 0.005;
const UNKNOWN_SHARE: f64 = 0.5;
const LIST_ITEMS: f64 = 3.0;
/// Each arm of an OR may need an index of its own.
const MAX_ARMS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Equal,
    /// `= ANY` and `IS NULL`, after which an index's next key is in no order that the planner knows.
    Among,
    Above,
    Below,
    Prefix,
    Search(Method),
    Other,
}

#[derive(Clone)]
pub struct Term {
    pub test: Test,
    /// Several for a comparison of rows, and none if the test is `Other`.
    pub operands: Vec<Operand>,
    /// Whether it compares with a bare number, whose type may be narrower than the operand's.
    pub has_number: bool,
    /// The term itself, if it may be the predicate of a partial index.
    pub predicate: Option<Operand>,
    /// The terms of each arm, if it is an OR.
    pub arms: Vec<Vec<Term>>,
    /// The table's columns that it reads, quoted.
    pub columns: Vec<String>,
    pub share: f64,
}

/// With the table's side first.
struct Comparison<'a> {
    tested: Expression<'a>,
    operator: &'a str,
    value: &'a str,
}

impl Term {
    pub fn other(columns: Vec<String>) -> Term {
        let (operands, arms) = Default::default();
        let (test, share) = (Test::Other, UNKNOWN_SHARE);
        Term { test, operands, has_number: false, predicate: None, arms, columns, share }
    }

    pub fn equal(operand: Operand) -> Term {
        let (share, other) = (1.0 / operand.distinct, Term::other(operand.columns.clone()));
        Term { test: Test::Equal, operands: vec![operand], share, ..other }
    }

    pub fn read(
        text: Expression,
        source: &Source,
        operands: &mut Operands,
    ) -> Result<Term, BackendError> {
        let mut term = Term::other(source.columns_in(text.0));
        let arms = text.split(|token| token.text == "OR");
        if (2..=MAX_ARMS).contains(&arms.len()) {
            for arm in arms {
                let terms = arm.terms().into_iter().map(|it| Term::read(it, source, operands));
                term.arms.push(terms.try_collect()?);
            }
            let share = |arm: &Vec<Term>| arm.iter().map(|it| it.share).product::<f64>();
            term.share = term.arms.iter().map(share).sum::<f64>().min(1.0);
        } else if let Some(comparison) = comparison(text, source) {
            let mut tested = Vec::new();
            for item in row_items(comparison.tested) {
                let operand = source.operand(item, operands)?;
                let Some(operand) = operand else { break };
                tested.push(operand);
            }
            if let Some(first) = tested.first() {
                (term.test, term.share) = test(&comparison, first);
                term.has_number = comparison.value.starts_with(|it: char| it.is_ascii_digit());
                term.operands = if term.test == Test::Other { Vec::new() } else { tested };
            }
        }
        if source.owns(text)
            && is_lasting(text, source, operands)
            && operands.constants.allow_predicate(source.relation, &text.with_prefix("r."))
        {
            term.predicate = source.operand(text, operands)?;
        }
        Ok(term)
    }

    pub fn operand(&self) -> Option<&Operand> {
        self.operands.first()
    }

    pub fn is_range(&self) -> bool {
        matches!(self.test, Test::Above | Test::Below | Test::Prefix)
    }

    pub fn fits_btree(&self) -> bool {
        !matches!(self.test, Test::Search(_)) && self.operand().is_some_and(Operand::fits_btree)
    }
}

fn comparison<'a>(text: Expression<'a>, source: &Source) -> Option<Comparison<'a>> {
    let negated = inside_parentheses(text.0).and_then(|it| it.strip_prefix("NOT "));
    let flag = negated.map_or(text, Expression);
    if flag.column().is_some() && source.owns(flag) {
        return Some(Comparison { tested: flag, operator: "=", value: "" });
    }
    let sides = text.split(|token| is_operator(token.text) || token.text == "IS");
    let [left, right] = sides.try_into().ok()?;
    let operator = tokens(text.0.get(1 + left.0.len()..)?).next()?.text;
    let is_value = |side: Expression| {
        // A subplan that is not an InitPlan runs again for each row.
        source.columns_in(side.0).is_empty() && !tokens(side.0).any(|it| it.text == "SubPlan")
    };
    if source.owns(left) && is_value(right) {
        return Some(Comparison { tested: left, operator, value: right.0 });
    }
    let operator = match operator {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        "<@" => "@>",
        "@>" => "<@",
        "<%" => "%>",
        ">>" | ">>=" => "<<",
        "<<" | "<<=" => ">>",
        "=" | "&&" | "@@" | "%" => operator,
        _ => return None,
    };
    let is_list = right.0.starts_with("ANY ") || right.0.starts_with("ALL ");
    let flipped = Comparison { tested: right, operator, value: left.0 };
    (source.owns(right) && is_value(left) && !is_list).then_some(flipped)
}

fn row_items(side: Expression) -> Vec<Expression> {
    let items =
        side.0.strip_prefix("ROW").map(|it| Expression(it).split(|token| token.text == ","));
    items.unwrap_or(vec![side])
}

fn test(comparison: &Comparison, operand: &Operand) -> (Test, f64) {
    let Comparison { operator, value, .. } = *comparison;
    let one_value = 1.0 / operand.distinct;
    match (operator, value) {
        _ if value.starts_with("ALL ") => (Test::Other, UNKNOWN_SHARE),
        ("=", _) if value.starts_with("ANY ") => (Test::Among, (LIST_ITEMS * one_value).min(0.9)),
        ("=", _) => (Test::Equal, one_value),
        ("IS", "NULL") => (Test::Among, operand.null_share.max(SEARCH_SHARE)),
        ("IS", "NOT NULL") => (Test::Other, (1.0 - operand.null_share).max(SEARCH_SHARE)),
        (">" | ">=", _) => (Test::Above, RANGE_SHARE),
        ("<" | "<=", _) => (Test::Below, RANGE_SHARE),
        _ if has_prefix(operator, value) && methods::pattern_class(operand).is_some() => {
            (Test::Prefix, SEARCH_SHARE)
        }
        _ => match methods::for_operator(operator, operand) {
            Some(method) => (Test::Search(method), SEARCH_SHARE),
            None => (Test::Other, UNKNOWN_SHARE),
        },
    }
}

/// Only a constant pattern lets the planner turn its start into a range.
fn has_prefix(operator: &str, pattern: &str) -> bool {
    let Some(pattern) = pattern.strip_prefix('\'') else { return false };
    match operator {
        "~~" => !pattern.starts_with(['%', '_']),
        "~" => pattern.strip_prefix('^').is_some_and(|it| it.starts_with(char::is_alphanumeric)),
        "^@" => true,
        _ => false,
    }
}

/// Whether other calls will make the same test. A constant on a column of many values, such as a
/// date or an id, would give an index for this call alone.
fn is_lasting(text: Expression, source: &Source, operands: &Operands) -> bool {
    let is_value = |token: &Token| is_literal(token) && token.text != "''";
    let is_label = |sql: &String| {
        let column = source.column(sql, operands.catalog);
        // A written id is one example of many, however few there are today.
        let is_id = |it: &Operand| {
            it.data_type.category == 'N'
                && it.sql.trim_end_matches('"').to_lowercase().ends_with("id")
        };
        column.is_some_and(|it| {
            it.is_label() && "BENS".contains(it.data_type.category) && !is_id(&it)
        })
    };
    let is_label_test = || {
        let calls = tokens(text.0).tuple_windows().any(|(name, next)| {
            name.kind == Kind::Word && next.text == "(" && name.end() == next.start
        });
        !calls && source.columns_in(text.0).iter().all(is_label)
    };
    !tokens(text.0).any(|token| is_value(&token)) || is_label_test()
}
