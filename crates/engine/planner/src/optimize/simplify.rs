//! Folds constants, and tidies logic.
//!
//! Each step holds in three-valued logic. A constant that fails is left as it is, since no row may
//! reach it: `CASE WHEN x > 9 THEN 'a'::INT END`. As in DuckDB, `x AND FALSE` and `x + NULL` never
//! evaluate `x`.

use planwright_types::{Context, Expr, Kind, Type, Value, build, eval};

use super::comparisons::without_widening;
use super::disjunctions;
use super::terms::{condition, is_strict, without_repeats};
use crate::Rel;

/// A plan's memory is outside the budget, so larger values are left to the run.
const MAX_FOLDED_BYTES: usize = 64 << 10;

pub fn simplify_all(rel: &mut Rel, context: &Context) {
    rel.op.exprs_mut().into_iter().for_each(|expr| simplify(expr, context));
    rel.inputs.iter_mut().for_each(|input| simplify_all(input, context));
}

pub fn simplify(expr: &mut Expr, context: &Context) {
    let context = Context { max_bytes: context.max_bytes.min(MAX_FOLDED_BYTES), ..*context };
    expr.rewrite(&mut |node| match &mut node.kind {
        Kind::Column(_) => {}
        Kind::Literal { adapts, .. } => *adapts = false,
        _ => {
            *node = match folded(node, &context) {
                Some(value) => value.into(),
                None => simplified(std::mem::replace(node, condition(Kind::And, Vec::new()))),
            };
            while matches!(node.kind, Kind::Compare(_))
                && let Some(narrower) = without_widening(node, &context)
            {
                *node = narrower;
            }
        }
    });
}

fn folded(expr: &Expr, context: &Context) -> Option<Value> {
    if is_strict(expr) && expr.args.iter().any(is_null) {
        return Some(Value::null(expr.ty.clone()));
    }
    if expr.args.iter().any(|arg| arg.as_value().is_none()) || expr.is_volatile() {
        return None;
    }
    let value = eval::constant(expr, context).ok()?;
    let bytes = value.array.to_data().get_slice_memory_size().ok()?;
    (bytes <= MAX_FOLDED_BYTES && value.ty == expr.ty).then_some(value)
}

fn is_null(expr: &Expr) -> bool {
    expr.as_value().is_some_and(Value::is_null)
}

pub fn truth(expr: &Expr) -> Option<bool> {
    expr.as_value()?.as_bool()
}

pub fn is_never_true(expr: &Expr) -> bool {
    is_null(expr) || truth(expr) == Some(false)
}

fn simplified(mut expr: Expr) -> Expr {
    match expr.kind {
        Kind::And => all(expr.args),
        Kind::Or => disjunctions::factored(any(expr.args)),
        Kind::Not => negated(expr.args.remove(0)),
        Kind::Compare(op) if expr.args[0].as_value().is_some() => {
            expr.args.reverse();
            condition(Kind::Compare(op.commuted()), expr.args)
        }
        Kind::Cast { .. } => build::unlabelled(&expr).cloned().unwrap_or(expr),
        Kind::Case => without_dead_branches(expr),
        Kind::Coalesce => {
            expr.args.retain(|arg| !is_null(arg));
            if let Some(last) = expr.args.iter().position(|arg| arg.as_value().is_some()) {
                expr.args.truncate(last + 1);
            }
            match expr.args.len() {
                0 => Value::null(expr.ty).into(),
                1 => expr.args.remove(0),
                _ => expr,
            }
        }
        _ => expr,
    }
}

pub fn all(terms: Vec<Expr>) -> Expr {
    connected(Kind::And, false, terms)
}

pub fn any(terms: Vec<Expr>) -> Expr {
    connected(Kind::Or, true, terms)
}

fn connected(kind: Kind, decisive: bool, terms: Vec<Expr>) -> Expr {
    let flat = terms.into_iter().flat_map(|it| if it.kind == kind { it.args } else { vec![it] });
    let terms = without_repeats(flat.filter(|term| truth(term) != Some(!decisive)).collect());
    if terms.iter().any(|term| truth(term) == Some(decisive)) {
        return Value::boolean(decisive).into();
    }
    if decisive { build::or(terms) } else { build::and(terms) }
}

fn negated(mut term: Expr) -> Expr {
    match term.kind {
        Kind::Not => term.args.remove(0),
        Kind::Or => all(term.args.into_iter().map(negated).collect()),
        // NaN is no exception: it equals itself, and is above every other number.
        Kind::Compare(op) if !matches!(term.args[0].ty, Type::List(_)) => {
            condition(Kind::Compare(op.negated()), term.args)
        }
        _ => condition(Kind::Not, vec![term]),
    }
}

fn without_dead_branches(case: Expr) -> Expr {
    let (mut kept, mut rest) = (Vec::new(), case.args.into_iter());
    while let Some(test) = rest.next() {
        match rest.next() {
            None => kept.push(test),
            Some(result) if truth(&test) == Some(true) => {
                kept.push(result);
                break;
            }
            Some(_) if is_never_true(&test) => {}
            Some(result) => kept.extend([test, result]),
        }
    }
    if kept.len() == 1 { kept.remove(0) } else { Expr::new(Kind::Case, kept, case.ty) }
}
