//! Operators between two or three values.

use planwright_types::{CompareOp, Error, Expr, Result, build};
use sqlparser::ast::{self, BinaryOperator};

use super::Binder;
use super::expr::negated_if;
use super::rows::fields;

pub fn comparison(op: &BinaryOperator) -> Option<CompareOp> {
    Some(match op {
        BinaryOperator::Eq => CompareOp::Eq,
        BinaryOperator::NotEq => CompareOp::NotEq,
        BinaryOperator::Lt => CompareOp::Lt,
        BinaryOperator::LtEq => CompareOp::LtEq,
        BinaryOperator::Gt => CompareOp::Gt,
        BinaryOperator::GtEq => CompareOp::GtEq,
        _ => return None,
    })
}

impl Binder<'_> {
    pub fn binary(
        &mut self,
        left: &ast::Expr,
        op: &BinaryOperator,
        right: &ast::Expr,
    ) -> Result<Expr> {
        if matches!(op, BinaryOperator::And | BinaryOperator::Or) {
            return self.logic(left, op, right);
        }
        if let Some(op) = comparison(op) {
            return self.compare(left, op, right);
        }
        let text = op.to_string();
        match text.as_str() {
            "IS DISTINCT FROM" => return self.compare(left, CompareOp::Distinct, right),
            "IS NOT DISTINCT FROM" => return self.compare(left, CompareOp::NotDistinct, right),
            ":" => return Err(Error::invalid("syntax error: a misplaced colon", "remove it")),
            _ => {}
        }
        let positive = text.strip_prefix('!').or(text.strip_prefix("NOT "));
        let mut args = self.exprs([left, right])?;
        let name = match positive.unwrap_or(&text) {
            "~" => "regexp_matches",
            "~*" => {
                args.push(build::string("i"));
                "regexp_matches"
            }
            "GLOB" => "~~~",
            "&&" => "list_has_any",
            "@>" => "list_has_all",
            reversed @ ("IN" | "AT TIME ZONE" | "<@") => {
                args.reverse();
                match reversed {
                    "IN" => "contains",
                    "<@" => "list_has_all",
                    _ => "timezone",
                }
            }
            name => name,
        };
        Ok(negated_if(positive.is_some(), self.call(name, args)?))
    }

    /// A long chain leans to the left, and is walked without recursion.
    fn logic(
        &mut self,
        mut first: &ast::Expr,
        op: &BinaryOperator,
        last: &ast::Expr,
    ) -> Result<Expr> {
        let mut terms = vec![last];
        while let ast::Expr::BinaryOp { left, op: inner, right } = first
            && inner == op
        {
            terms.push(right);
            first = left;
        }
        terms.push(first);
        let terms =
            terms.into_iter().rev().map(|term| self.condition(term)).collect::<Result<_>>()?;
        Ok(if *op == BinaryOperator::And { build::and(terms) } else { build::or(terms) })
    }

    pub fn compare(&mut self, left: &ast::Expr, op: CompareOp, right: &ast::Expr) -> Result<Expr> {
        match (fields(left), fields(right)) {
            (Some(left), Some(right)) => self.compare_rows(&left, op, &right),
            _ => build::compare(op, self.expr(left)?, self.expr(right)?),
        }
    }

    pub fn between(
        &mut self,
        value: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
    ) -> Result<Expr> {
        if fields(value).is_some() {
            let above = self.compare(value, CompareOp::GtEq, low)?;
            return Ok(build::and(vec![above, self.compare(value, CompareOp::LtEq, high)?]));
        }
        let value = self.expr(value)?;
        build::between(self.once(value), self.expr(low)?, self.expr(high)?)
    }

    pub fn in_list(&mut self, value: &ast::Expr, list: &[ast::Expr]) -> Result<Expr> {
        if fields(value).is_some() {
            let tests = list.iter().map(|item| self.compare(value, CompareOp::Eq, item));
            return Ok(build::or(tests.collect::<Result<_>>()?));
        }
        build::in_list(self.expr(value)?, self.exprs(list)?)
    }

    /// `names` are those of the function without an escape character, and with one.
    pub fn like(
        &mut self,
        names: [&str; 2],
        negated: bool,
        operands: [&ast::Expr; 2],
        escape: &Option<ast::ValueWithSpan>,
    ) -> Result<Expr> {
        let mut args = self.exprs(operands)?;
        args.extend(escape.as_ref().map(|escape| self.literal(&escape.value)).transpose()?);
        Ok(negated_if(negated, self.call(names[usize::from(escape.is_some())], args)?))
    }
}
