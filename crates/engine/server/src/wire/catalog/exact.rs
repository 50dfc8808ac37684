//! The expressions that the stock session computes exactly. Any other is refused.
//!
//! Counterexamples: its integers wrap, `0.1` is a float, `10` beside `'9'` becomes text, and it
//! turns subqueries into joins that lose a NULL or a count of 0.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::utils::{merge_schema, split_conjunction};
use datafusion::logical_expr::{
    BinaryExpr, Distinct, Expr, ExprSchemable, JoinType, LogicalPlan, Operator, Subquery,
};

use super::refused;
use crate::wire::fault::Result;

pub fn check(step: &LogicalPlan) -> Result<()> {
    let (input, mut exprs) = (merge_schema(&step.inputs()), step.expressions());
    match step {
        LogicalPlan::Distinct(Distinct::On(_)) => return Err(refused("DISTINCT ON")),
        LogicalPlan::Union(union) if !have_same_kinds(&union.inputs) => {
            return Err(refused("a UNION of different types"));
        }
        // INTERSECT and EXCEPT are joins.
        LogicalPlan::Join(join)
            if matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
                && !have_same_kinds(&[join.left.clone(), join.right.clone()]) =>
        {
            return Err(refused("an INTERSECT or EXCEPT of different types"));
        }
        // Here alone, it does not matter whether IN gives NULL or false.
        LogicalPlan::Filter(filter) => {
            let term = |term: &Expr| match term {
                Expr::InSubquery(it) if !it.negated && is_joinable(&it.subquery) => {
                    (*it.expr).clone()
                }
                _ => term.clone(),
            };
            exprs = split_conjunction(&filter.predicate).into_iter().map(term).collect();
        }
        _ => {}
    }
    let mut inexact = None;
    for expr in &exprs {
        expr.apply(|part| {
            if is_exact(part, &input) {
                return Ok(TreeNodeRecursion::Continue);
            }
            inexact = Some(refused(part.human_display()));
            Ok(TreeNodeRecursion::Stop)
        })?;
    }
    inexact.map_or(Ok(()), Err)
}

fn is_exact(expr: &Expr, input: &DFSchema) -> bool {
    use Operator as Op;
    let is_narrow = |it: &Expr| matches!(it.get_type(input), Ok(DataType::Int16 | DataType::Int32));
    let is_small_literal = |it: &Expr| match it {
        Expr::Literal(ScalarValue::Int64(Some(value)), _) => i32::try_from(*value).is_ok(),
        _ => false,
    };
    let has_same_text = |it: &Expr| {
        it.get_type(input).is_ok_and(|ty| ty.is_string() || ty.is_integer() || ty.is_null())
    };
    match expr {
        Expr::Literal(value, _) => {
            let ty = value.data_type();
            ty.is_string() || matches!(ty, DataType::Null | DataType::Boolean | DataType::Int64)
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            // It is computed in 64 bits.
            Op::Plus | Op::Minus | Op::Multiply => {
                is_narrow(left) && is_small_literal(right)
                    || is_small_literal(left) && is_narrow(right)
            }
            Op::StringConcat => has_same_text(left) && has_same_text(right),
            Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq | Op::And | Op::Or => true,
            Op::IsDistinctFrom | Op::IsNotDistinctFrom => true,
            Op::RegexMatch | Op::RegexIMatch | Op::RegexNotMatch | Op::RegexNotIMatch => true,
            _ => false,
        },
        Expr::Case(case) => {
            let results = case.when_then_expr.iter().map(|it| &it.1).chain(&case.else_expr);
            let types: Option<Vec<_>> = results.map(|it| it.get_type(input).ok()).collect();
            types.is_some_and(|types| are_of_one_kind(&types))
        }
        Expr::AggregateFunction(call) if call.func.name() == "sum" => {
            call.params.args.iter().all(is_narrow)
        }
        Expr::WindowFunction(call) => {
            ["row_number", "rank", "dense_rank"].contains(&call.fun.name())
        }
        Expr::ScalarSubquery(it) => is_closed(&it.subquery) && has_true_nullability(&it.subquery),
        Expr::Exists(exists) => is_joinable(&exists.subquery),
        Expr::Cast(cast) if cast.field.data_type().is_string() => has_same_text(&cast.expr),
        Expr::ScalarFunction(call) if call.name() == "concat" => {
            call.args.iter().all(has_same_text)
        }
        // `syntax` and `functions` have chosen the other casts and functions.
        Expr::Cast(_) | Expr::ScalarFunction(_) | Expr::AggregateFunction(_) => true,
        Expr::Alias(_) | Expr::Column(_) | Expr::OuterReferenceColumn(..) => true,
        Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => true,
        Expr::IsTrue(_) | Expr::IsNotTrue(_) | Expr::IsFalse(_) | Expr::IsNotFalse(_) => true,
        Expr::Like(_) | Expr::Between(_) | Expr::InList(_) => true,
        _ => false,
    }
}

/// It names no column of an outer query, not even in a subquery of its own.
fn is_closed(plan: &LogicalPlan) -> bool {
    let walked = plan.apply_with_subqueries(|step| {
        Ok(match step.contains_outer_reference() {
            true => TreeNodeRecursion::Stop,
            false => TreeNodeRecursion::Continue,
        })
    });
    matches!(walked, Ok(TreeNodeRecursion::Continue))
}

/// A scalar subquery without rows is NULL, but is declared to be as nullable as its column.
fn has_true_nullability(plan: &LogicalPlan) -> bool {
    let is_one_row = matches!(plan, LogicalPlan::Projection(top)
        if matches!(&*top.input, LogicalPlan::Aggregate(it) if it.group_expr.is_empty()));
    is_one_row || plan.schema().fields().iter().all(|field| field.is_nullable())
}

/// It names the outer query only in its own WHERE, and has no aggregate or LIMIT above that.
fn is_joinable(subquery: &Subquery) -> bool {
    match &*subquery.subquery {
        plan if is_closed(plan) => true,
        LogicalPlan::Projection(top) => {
            !top.expr.iter().any(Expr::contains_outer)
                && matches!(&*top.input, LogicalPlan::Filter(it) if is_closed(&it.input))
        }
        _ => false,
    }
}

fn have_same_kinds(branches: &[Arc<LogicalPlan>]) -> bool {
    let columns = branches.first().map_or(0, |first| first.schema().fields().len());
    (0..columns).all(|at| {
        let fields = branches.iter().filter_map(|it| it.schema().fields().get(at));
        are_of_one_kind(&Vec::from_iter(fields.map(|it| it.data_type().clone())))
    })
}

fn are_of_one_kind(types: &[DataType]) -> bool {
    let known: Vec<&DataType> = types.iter().filter(|ty| !ty.is_null()).collect();
    known.iter().all(|ty| ty.is_string())
        || known.iter().all(|ty| ty.is_signed_integer())
        || known.iter().all(|ty| *ty == known[0])
}
