//! The operators that need parentheses between them.
//!
//! sqlparser lets any operator follow any other. DuckDB's grammar rejects some pairs, and reads
//! others differently: `a = b = ANY (...)` is `a = (b = ANY (...))` there.

use planwright_types::{Error, ErrorKind, Result};
use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};

use super::dialect::{Level, level_of};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `AND`, `OR` and what has no operand.
    Free,
    Not,
    /// `IS NULL` and its like.
    Is,
    Distinct,
    Comparison,
    /// `= ANY (...)`.
    Quantified,
    /// `LIKE`, `BETWEEN` and their like.
    Like,
    /// `IN (...)`.
    In,
    Cast,
    /// What binds more tightly than `LIKE`.
    Tight,
}

pub fn check(expr: &Expr) -> Result<()> {
    use Form::{Cast, Comparison, Distinct, In, Is, Like, Not, Quantified, Tight};
    let (outer, left, others) = split(expr);
    let follows = !matches!(
        (left.map(|left| split(left).0), outer),
        (Some(Distinct), Distinct)
            | (Some(Comparison), Comparison)
            | (Some(Comparison | Quantified | Like | In), Quantified)
            | (Some(Is | Like), Like | In)
            | (Some(Quantified | Like), Cast | Tight)
            | (Some(In), Tight)
    );
    let has_not = others.into_iter().flatten().any(|operand| split(operand).0 == Not);
    if follows && !(has_not && outer != Comparison) {
        return Ok(());
    }
    let is_malformed = ![Some(outer), left.map(|left| split(left).0)].contains(&Some(Quantified));
    let (kind, cause) = match is_malformed {
        true => (ErrorKind::Invalid, "syntax error: these operators cannot be chained"),
        false => (ErrorKind::Unsupported, "ANY or ALL in a chain of operators is not supported"),
    };
    Err(Error::new(kind, cause, "add parentheses, or join the conditions with AND"))
}

/// The form, the operand before the operator, and those after it.
fn split(expr: &Expr) -> (Form, Option<&Expr>, [Option<&Expr>; 2]) {
    use BinaryOperator as B;
    use Expr as E;
    let (form, left, others) = match expr {
        E::UnaryOp { op: UnaryOperator::Not, .. } => return (Form::Not, None, [None; 2]),
        E::UnaryOp { expr, .. } => return (Form::Tight, None, [Some(expr), None]),
        E::BinaryOp { left, op, right } => {
            let form = match op {
                B::And | B::Or => return (Form::Free, None, [None; 2]),
                B::Eq | B::NotEq | B::Lt | B::LtEq | B::Gt | B::GtEq => Form::Comparison,
                B::Custom(op) => match level_of(op) {
                    Level::Alias => return (Form::Free, None, [None; 2]),
                    Level::Distinct => Form::Distinct,
                    Level::Like => Form::Like,
                    _ => Form::Tight,
                },
                _ => Form::Tight,
            };
            (form, left, [Some(&**right), None])
        }
        E::IsNull(left)
        | E::IsNotNull(left)
        | E::IsTrue(left)
        | E::IsNotTrue(left)
        | E::IsFalse(left)
        | E::IsNotFalse(left)
        | E::IsUnknown(left)
        | E::IsNotUnknown(left) => (Form::Is, left, [None; 2]),
        E::AnyOp { left, .. } | E::AllOp { left, .. } => (Form::Quantified, left, [None; 2]),
        E::Like { expr, pattern, .. }
        | E::ILike { expr, pattern, .. }
        | E::SimilarTo { expr, pattern, .. } => (Form::Like, expr, [Some(&**pattern), None]),
        E::Between { expr, low, high, .. } => (Form::Like, expr, [Some(&**low), Some(&**high)]),
        E::InList { expr, .. } | E::InSubquery { expr, .. } => (Form::In, expr, [None; 2]),
        E::Cast { kind: sqlparser::ast::CastKind::DoubleColon, expr, .. } => {
            (Form::Cast, expr, [None; 2])
        }
        _ => return (Form::Free, None, [None; 2]),
    };
    (form, Some(left), others)
}
