//! Rows such as `(a, b)`. The engine has no type for them, so each use is spelled out by field.
//!
//! Within a row, NULL is a value like another, which equals itself and is greater than the rest.

use planwright_aggregates::SortKey;
use planwright_types::parameter::as_number;
use planwright_types::{CompareOp, Error, Expr, Result, Type, build, refuse};
use sqlparser::ast;

use super::Binder;
use super::calls::plain_call;
use super::expr::unparenthesized;

pub fn fields(expr: &ast::Expr) -> Option<Vec<&ast::Expr>> {
    match unparenthesized(expr) {
        ast::Expr::Tuple(fields) => Some(fields.iter().collect()),
        other => plain_call(other).filter(|(name, _)| name == "row").map(|(_, args)| args),
    }
}

/// The fields of each row among `exprs`, and the others as they are.
pub fn flattened<'e>(exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Vec<&'e ast::Expr> {
    exprs.into_iter().flat_map(|expr| fields(expr).unwrap_or_else(|| vec![expr])).collect()
}

pub fn require_width(left: usize, right: usize) -> Result<()> {
    if left == right {
        return Ok(());
    }
    let cause = format!("one side has {left} columns and the other {right}");
    Err(Error::invalid(cause, "give both the same number"))
}

impl Binder<'_> {
    pub fn compare_rows(
        &mut self,
        left: &[&ast::Expr],
        op: CompareOp,
        right: &[&ast::Expr],
    ) -> Result<Expr> {
        use CompareOp::{Distinct, Eq, Gt, GtEq, Lt, LtEq, NotDistinct, NotEq};
        require_width(left.len(), right.len())?;
        let (left, right) = if matches!(op, Gt | GtEq) { (right, left) } else { (left, right) };
        let is_equality = matches!(op, Eq | NotDistinct | NotEq | Distinct);
        let mut pairs = Vec::new();
        for (left, right) in self.exprs(left.to_vec())?.into_iter().zip(self.exprs(right.to_vec())?)
        {
            refuse(left.is_volatile() || right.is_volatile(), "a volatile value in a row")?;
            // In a row, a literal keeps its own type, so a bound may lie past the other side's.
            let own = |field: &Expr, other: &Expr| match field.ty {
                Type::Unknown(_) if !is_equality && other.ty.fits_in(&Type::BigInt) => {
                    as_number(field.clone(), &Type::BigInt)
                }
                _ => build::cast(field.clone(), &field.ty, false),
            };
            pairs.push((own(&left, &right)?, own(&right, &left)?));
        }
        let equal =
            |(left, right): &(Expr, Expr)| build::compare(NotDistinct, left.clone(), right.clone());
        if is_equality {
            let all = build::and(pairs.iter().map(equal).collect::<Result<_>>()?);
            return Ok(if matches!(op, Eq | NotDistinct) { all } else { build::not(all) });
        }
        let mut branches = Vec::new();
        for pair in &pairs {
            let less = build::compare(Lt, pair.0.clone(), pair.1.clone())?;
            let less = build::coalesce(vec![less, build::is_null(pair.1.clone())])?;
            branches.push((build::not(equal(pair)?), less));
        }
        let when_equal = planwright_types::Value::boolean(matches!(op, LtEq | GtEq));
        refuse(branches.is_empty(), "an empty row")?;
        build::case(branches, Some(when_equal.into()))
    }

    /// Keys that sort as the row does.
    pub fn row_order(&mut self, fields: Vec<&ast::Expr>, descending: bool) -> Result<Vec<SortKey>> {
        let keys = self.exprs(fields)?.into_iter();
        Ok(keys.map(|expr| SortKey { expr, descending, nulls_first: descending }).collect())
    }

    /// A value that is equal for two rows exactly when they are, and is never NULL.
    pub fn row_identity(&mut self, fields: Vec<&ast::Expr>) -> Result<Expr> {
        let mut texts = Vec::new();
        for field in self.exprs(fields)? {
            refuse(matches!(field.ty, Type::List(_)), "a list in a row")?;
            texts.push(build::cast(build::key(field), &Type::Varchar, false)?);
        }
        self.call("list_value", texts)
    }
}
