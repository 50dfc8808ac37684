//! Small facts about expressions, which several passes need.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use planwright_types::{Column, ColumnId, CompareOp, Expr, Kind, Type};

use crate::{Op, Rel};

// What a node costs for each row, where one of a fixed width costs 1. They only order filters.
/// Most functions run row by row, and many read a whole text.
const CALL_COST: usize = 20;
/// A cast writes a new array, and may parse or rescale.
const CAST_COST: usize = 5;
/// Such values are reached through offsets, and compared byte by byte.
const VARIABLE_WIDTH_COST: usize = 4;

pub type Definitions = HashMap<ColumnId, Expr>;

pub fn size(expr: &Expr) -> usize {
    expr.nodes().count()
}

pub fn substitute(expr: &mut Expr, definitions: &Definitions) {
    expr.rewrite(&mut |node| {
        if let Some(definition) = node.as_column().and_then(|id| definitions.get(&id)) {
            *node = definition.clone();
        }
    });
}

pub fn definitions(outputs: &[(Column, Expr)]) -> Definitions {
    outputs.iter().map(|(column, expr)| (column.id, expr.clone())).collect()
}

pub fn uses_only(expr: &Expr, columns: &BTreeSet<ColumnId>) -> bool {
    expr.nodes().filter_map(Expr::as_column).all(|id| columns.contains(&id))
}

/// Whether it can be evaluated anywhere, and any number of times.
pub fn is_safe_to_move(expr: &Expr) -> bool {
    !expr.can_fail() && !expr.is_volatile()
}

/// Whether the operator only drops or reorders columns.
pub fn is_selection(op: &Op) -> bool {
    matches!(op, Op::Project(outputs)
        if outputs.iter().all(|(column, expr)| expr.as_column() == Some(column.id)))
}

/// Whether the operator takes the columns of this input by position.
pub fn is_positional(op: &Op, input: usize) -> bool {
    matches!((op, input), (Op::Union(_) | Op::Recursive { .. }, _) | (Op::With { .. }, 0))
}

pub fn no_rows(columns: Vec<Column>) -> Rel {
    Rel::new(Op::Values { columns, rows: Vec::new() }, Vec::new())
}

pub fn has_no_rows(rel: &Rel) -> bool {
    match &rel.op {
        Op::Values { rows, .. } => rows.is_empty(),
        Op::Project(_) | Op::Named(_) => has_no_rows(&rel.inputs[0]),
        _ => false,
    }
}

pub fn condition(kind: Kind, args: Vec<Expr>) -> Expr {
    Expr::new(kind, args, Type::Boolean)
}

/// The terms of an AND, or else the expression itself.
pub fn conjuncts(expr: &Expr) -> &[Expr] {
    if expr.kind == Kind::And { &expr.args } else { std::slice::from_ref(expr) }
}

/// The two sides of an equality that a join could hash.
pub fn equated(term: &Expr) -> Option<(&Expr, &Expr)> {
    match (&term.kind, term.args.as_slice()) {
        (Kind::Compare(CompareOp::Eq | CompareOp::NotDistinct), [left, right]) => {
            let varies = |side: &Expr| side.nodes().any(|node| node.as_column().is_some());
            (varies(left) && varies(right) && !term.is_volatile()).then_some((left, right))
        }
        _ => None,
    }
}

/// Whether the term cannot be true once all these columns are NULL.
pub fn rejects_null(term: &Expr, is_null: &dyn Fn(ColumnId) -> bool) -> bool {
    match (&term.kind, term.args.as_slice()) {
        (Kind::And, args) => args.iter().any(|arg| rejects_null(arg, is_null)),
        (Kind::Or, args) => args.iter().all(|arg| rejects_null(arg, is_null)),
        (Kind::Not, [test]) if test.kind == Kind::IsNull => gives_null(&test.args[0], is_null),
        _ => gives_null(term, is_null),
    }
}

fn gives_null(expr: &Expr, is_null: &dyn Fn(ColumnId) -> bool) -> bool {
    let mut args = expr.args.iter().map(|arg| gives_null(arg, is_null));
    match &expr.kind {
        Kind::Column(id) => is_null(*id),
        Kind::Literal { value, .. } => value.is_null(),
        Kind::In => expr.args.len() > 1 && args.next() == Some(true),
        Kind::And | Kind::Or | Kind::Coalesce => args.all(|null| null),
        _ => is_strict(expr) && args.any(|null| null),
    }
}

/// Whether any NULL argument makes it NULL.
pub fn is_strict(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Compare(op) => !matches!(op, CompareOp::Distinct | CompareOp::NotDistinct),
        Kind::Cast { .. } | Kind::Arithmetic { .. } | Kind::Not | Kind::Try | Kind::Key => true,
        Kind::Call(function) => function.strict,
        _ => false,
    }
}

/// The terms that are safe to move, the cheapest first, and then the others as they came, so that each still
/// follows all that guarded it.
pub fn in_order(terms: Vec<Expr>) -> Vec<Expr> {
    let mut terms = without_repeats(terms);
    terms.sort_by_cached_key(|term| {
        if is_safe_to_move(term) { evaluation_cost(term) } else { usize::MAX }
    });
    terms
}

pub fn without_repeats(terms: Vec<Expr>) -> Vec<Expr> {
    let firsts =
        (0..terms.len()).unique_by(|&at| (&terms[at], terms[at].is_volatile().then_some(at)));
    let firsts: BTreeSet<usize> = firsts.collect();
    terms.into_iter().enumerate().filter(|(at, _)| firsts.contains(at)).map(|it| it.1).collect()
}

fn evaluation_cost(expr: &Expr) -> usize {
    let of_node = |node: &Expr| match (&node.kind, &node.ty) {
        (Kind::Literal { .. }, _) => 0,
        (Kind::Call(_), _) => CALL_COST,
        (Kind::Cast { .. }, _) => CAST_COST,
        (_, Type::Varchar | Type::Blob | Type::BigNum | Type::List(_)) => VARIABLE_WIDTH_COST,
        _ => 1,
    };
    expr.nodes().map(of_node).sum()
}
