//! Rewrites the cursor `a > x OR (a = x AND b > y)` as `(a, b) > (x, y)`, at which an index scan can
//! start. Where that is not the same, it adds the bound `a >= x` that the cursor implies.
//!
//! The row comparison is valid when all columns run in one direction, and each is compared with one
//! value throughout. An arm `OR a IS NULL` is left out only if `a` cannot be NULL.
//!
//! Counterexample: `a > 1 OR (a = 1 AND b < 5)` keeps (1, 4), and `(a, b) > (1, 5)` does not.

use itertools::Itertools;
use planwright_model::semantics::Kind;

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::tree::{Expr, Literal, Op, Select};

pub const RULE: Rule = Rule {
    why_valid: "A row comparison is defined as this chain of comparisons, and every arm of the chain implies the bound on its first column.",
    orm: Some(Orm {
        django: "add filter(first__gte=value) beside the cursor's Q objects, or use extra(where=[\"(a, b) > (%s, %s)\"], params=[x, y])",
        rails: "where(\"(a, b) > (?, ?)\", x, y), or add where(first: value..) beside the cursor",
        sqlalchemy: "where(tuple_(Model.a, Model.b) > tuple_(x, y)), or add where(Model.a >= x) beside the cursor",
    }),
    apply,
};

const MAX_ARMS: usize = 64;

/// `column op value`
struct Test<'a> {
    column: &'a Expr,
    op: Op,
    value: &'a Expr,
}

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    (0..select.filter.len()).filter_map(|at| cx.attempt(|| rewrite(cx, select, at))).collect()
}

fn rewrite(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let cursor @ Expr::Or(_) = &select.filter[at] else { return None };
    let mut new = select.clone();
    new.filter.remove(at);
    let mut arms = arms(cx, &new, cursor)?;
    arms.sort_by_key(Vec::len);
    let first =
        arms.first()?.iter().filter_map(|it| test(select, it)).find(|it| it.op != Op::Eq)?;
    // An index scan computes its bounds before it meets a row.
    let is_cursor = arms.len() > 1 && arms.last()?.len() > 1;
    let mut tests = arms.iter().flatten().filter_map(|it| test(select, it));
    (is_cursor && tests.all(|it| !cx.can_fail(it.value))).then_some(())?;
    let promise = if cx.place_in_index(first.column)? == 0 { 8.0 } else { 4.0 };
    let what = match row_comparison(cx, select, &arms) {
        Some(comparison) => {
            new.filter.insert(at, comparison);
            "turns a cursor into a row comparison"
        }
        None => {
            let bound = implied_bound(cx, select, &arms, &first)?;
            (!select.filter.contains(&bound)).then_some(())?;
            // After the cursor, from which the server infers the types of the parameters.
            new.filter.splice(at..at, [cursor.clone(), bound]);
            "adds the bound that a cursor implies"
        }
    };
    Some(Change { select: new, what: what.to_owned(), promise })
}

/// The condition as an `OR` of `AND`s, without the arms that need a NULL where there is none.
fn arms<'a>(cx: &Context, rest: &Select, condition: &'a Expr) -> Option<Vec<Vec<&'a Expr>>> {
    let found = match condition {
        Expr::Or(any) => {
            any.iter().map(|it| arms(cx, rest, it)).collect::<Option<Vec<_>>>()?.concat()
        }
        Expr::And(all) => all.iter().try_fold(vec![Vec::new()], |before, next| {
            let pairs = before.into_iter().cartesian_product(arms(cx, rest, next)?);
            let joined = Vec::from_iter(pairs.map(|(before, next)| [before, next].concat()));
            (joined.len() <= MAX_ARMS).then_some(joined)
        })?,
        // A composite value of NULLs is NULL to this test, but not to `NOT NULL`.
        Expr::IsNull { expr, negated: false } if cx.kind_of(expr) != Kind::Other => {
            let is_dead = cx.requires("the column is not NULL", cx.is_not_null(rest, expr));
            is_dead.map_or(vec![vec![condition]], |()| Vec::new())
        }
        _ => vec![vec![condition]],
    };
    (found.len() <= MAX_ARMS).then_some(found)
}

fn test<'a>(select: &Select, condition: &'a Expr) -> Option<Test<'a>> {
    let is_own =
        |it: &Expr| it.as_column().is_some_and(|it| select.relation(it.relation).is_some());
    let is_value = |it: &Expr| it.is_constant() || (it.as_column().is_some() && !is_own(it));
    let sides = condition.as_comparison_both_ways()?.into_iter();
    let mut tests = sides.map(|(column, op, value)| Test { column, op, value });
    tests.find(|it| is_own(it.column) && is_value(it.value) && it.op != Op::NotEq)
}

/// The inclusive operator of the same direction.
fn inclusive(op: &Op) -> Op {
    match op {
        Op::Gt => Op::GtEq,
        Op::Lt => Op::LtEq,
        other => other.clone(),
    }
}

/// The arm of each length tests one more column, where those before it are equal.
fn row_comparison(cx: &Context, select: &Select, arms: &[Vec<&Expr>]) -> Option<Expr> {
    let mut steps: Vec<Test> = Vec::new();
    for arm in arms {
        let mut tests: Vec<Test> = arm.iter().map(|it| test(select, it)).collect::<Option<_>>()?;
        for step in &steps {
            let at = tests.iter().position(|it| it.column == step.column && it.op == Op::Eq)?;
            cx.requires("each column meets one value", tests.remove(at).value == step.value)?;
        }
        let step = tests.into_iter().exactly_one().ok().filter(|it| it.op != Op::Eq)?;
        (cx.kind_of(step.column) != Kind::Other).then_some(())?;
        if let Some(last) = steps.last() {
            let follows =
                last.op != inclusive(&last.op) && inclusive(&last.op) == inclusive(&step.op);
            cx.requires("the columns run in one direction", follows)?;
        }
        steps.push(step);
    }
    steps.iter().map(|it| it.column.relations()).all_equal().then_some(())?;
    let (columns, values) = steps.iter().map(|it| (it.column.clone(), it.value.clone())).unzip();
    Some(Expr::Row(columns).binary(steps.pop()?.op, Expr::Row(values)))
}

fn implied_bound(cx: &Context, select: &Select, arms: &[Vec<&Expr>], first: &Test) -> Option<Expr> {
    let op = inclusive(&first.op);
    let mut values = Vec::new();
    for arm in arms {
        let mut tests = arm.iter().filter_map(|it| test(select, it));
        let bounds = |it: &Test| it.op == Op::Eq || inclusive(&it.op) == op;
        let value = tests.find(|it| it.column == first.column && bounds(it)).map(|it| it.value);
        cx.requires("every arm bounds the first column", value.is_some())?;
        values.extend(value.filter(|it| !values.contains(it)));
    }
    let own = cx.type_of(first.column).filter(|it| it.kind != Kind::Other)?;
    let value = match values[..] {
        [only] => only.clone(),
        _ => {
            // Among themselves, the values must be ordered as the column orders them.
            let is_alike = |it: &&Expr| {
                !matches!(it, Expr::Literal(Literal::Text(_) | Literal::Null))
                    && cx.compare_exactly(first.column, it)
            };
            (own.collation.is_none() && values.iter().all(is_alike)).then_some(())?;
            let holes = (1..=values.len()).map(|n| format!("_{n}")).join(", ");
            let name = if op == Op::GtEq { "least" } else { "greatest" };
            let typed: Vec<Expr> = values.iter().map(|it| cx.typed(it)).collect::<Option<_>>()?;
            cx.expr(&format!("{name}({holes})"), &Vec::from_iter(&typed))?
        }
    };
    Some(first.column.clone().binary(op, value))
}
