//! Pushes filters through a join, and lets them make it a simpler kind.
//!
//! A filter above may enter a side that is never filled with NULLs. A term of ON may enter a side
//! whose rows are dropped if they have no match. The reverse is wrong: in `a LEFT JOIN b ON a.x = 1`,
//! the rows of `a` with `x = 2` remain.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_types::{Column, ColumnId, Expr, Kind, Value, build};

use super::transitive::carried;
use super::{Pushdown, Role, Term};
use crate::optimize::disjunctions::implied_on;
use crate::optimize::simplify::is_never_true;
use crate::optimize::terms::{
    definitions, equated, in_order, no_rows, rejects_null, uses_only, without_repeats,
};
use crate::{JoinKind, Rel};

/// One input of the join, and the terms on their way into it.
struct Input {
    columns: BTreeSet<ColumnId>,
    terms: Vec<Term>,
}

impl Input {
    fn of(rel: &Rel) -> Input {
        Input { columns: rel.column_ids(), terms: Vec::new() }
    }

    fn covers(&self, term: &Term) -> bool {
        uses_only(&term.expr, &self.columns)
    }

    /// Whether the terms drop every row in which this input is filled with NULLs.
    fn is_required_by(&self, terms: &[Term]) -> bool {
        terms.iter().any(|term| rejects_null(&term.expr, &|id| self.columns.contains(&id)))
    }

    /// Takes what terms that cannot enter still say about it.
    fn learn(&mut self, terms: &[Term]) {
        for Term { expr, role } in terms.iter().filter(|term| term.role != Role::Hint) {
            if expr.kind == Kind::Or {
                self.add(Term::all(implied_on(expr, &self.columns), Role::Implied));
            }
            let is_required = |node: &&Expr| {
                let own = node.as_column().filter(|id| self.columns.contains(id));
                own.is_some_and(|own| *role != Role::Implied && rejects_null(expr, &|id| id == own))
            };
            let columns = expr.nodes().filter(|node| node.as_column().is_some()).unique();
            let tests = columns.filter(is_required).cloned().map(build::is_not_null);
            self.add(Term::all(tests, Role::Hint));
        }
    }

    fn add(&mut self, terms: Vec<Term>) {
        for term in terms {
            if !self.terms.iter().any(|known| known.expr == term.expr && known.role != Role::Hint) {
                self.terms.push(term);
            }
        }
    }
}

impl Pushdown<'_> {
    pub(super) fn push_join(
        &mut self,
        left: Rel,
        mut kind: JoinKind,
        right: Rel,
        on: Vec<Expr>,
        terms: Vec<Term>,
    ) -> Rel {
        let (mut to_left, mut to_right) = (Input::of(&left), Input::of(&right));
        if kind == JoinKind::Full && to_left.is_required_by(&terms) {
            kind = JoinKind::Left;
        } else if kind == JoinKind::Full && to_right.is_required_by(&terms) {
            let columns = [left.columns(), right.columns()].concat();
            return self.push_join(right, JoinKind::Left, left, on, terms).select(&columns);
        }
        if kind == JoinKind::Left && to_right.is_required_by(&terms) {
            kind = JoinKind::Inner;
        }
        if let Some((kind, constants)) = as_existence_test(&kind, &right, &on, &terms) {
            let terms = self.restated(terms, &definitions(&constants));
            return self.push(left.join(kind, right, on), terms).extend(constants);
        }
        let needs_match = matches!(kind, JoinKind::Inner | JoinKind::Semi);
        let own = Term::all(on, Role::Written);
        if needs_match && own.iter().any(|term| is_never_true(&term.expr)) {
            return no_rows(left.join(kind, right, Vec::new()).columns());
        }

        let (on, above) = route(&kind, own, terms, &mut to_left, &mut to_right);
        if kind != JoinKind::Full {
            to_left.learn(if needs_match { &on } else { &[] });
            to_left.learn(&above);
            to_right.learn(&on);
        }
        let on = without_repeats(needed(on));
        let keys = if kind == JoinKind::Full { &[] } else { on.as_slice() };
        if needs_match {
            to_right.add(carried(keys, &left, &to_left.terms, &to_right.columns));
            to_left.add(carried(keys, &right, &to_right.terms, &to_left.columns));
        }
        let left = self.push(left, to_left.terms);
        to_right.add(carried(keys, &left, &[], &to_right.columns));
        let right = self.push(right, to_right.terms);
        left.join(kind, right, in_order(on)).filter(in_order(needed(above)))
    }
}

/// Sends down the terms that can go, and gives those for ON and those for above the join.
fn route(
    kind: &JoinKind,
    mut own: Vec<Term>,
    mut terms: Vec<Term>,
    left: &mut Input,
    right: &mut Input,
) -> (Vec<Term>, Vec<Term>) {
    let (mut on, mut above) = (Vec::new(), Vec::new());
    if *kind == JoinKind::Full {
        return (own, terms);
    }
    if *kind == JoinKind::Inner {
        own.append(&mut terms);
    }
    let drops_rows = matches!(kind, JoinKind::Inner | JoinKind::Semi | JoinKind::Anti);
    for term in own {
        let enters_left =
            *kind == JoinKind::Inner || *kind == JoinKind::Semi && !term.expr.can_fail();
        if must_wait(&term, &on, drops_rows) {
            on.push(term);
        } else if enters_left && left.covers(&term) {
            left.terms.push(term);
        } else if right.covers(&term) {
            right.terms.push(term);
        } else {
            on.push(term);
        }
    }
    for term in terms {
        if left.covers(&term) && !must_wait(&term, &above, drops_rows) {
            left.terms.push(term);
        } else {
            above.push(term);
        }
    }
    (on, above)
}

fn must_wait(term: &Term, earlier: &[Term], join_drops_rows: bool) -> bool {
    let mut earlier = earlier.iter().filter(|it| it.is_needed());
    let is_guarded = |earlier: &Term| {
        equated(&earlier.expr).is_none()
            && !earlier.expr.columns().is_disjoint(&term.expr.columns())
    };
    match term.role {
        Role::Implied | Role::Hint => false,
        _ if term.expr.is_volatile() => true,
        _ if !term.expr.can_fail() => false,
        Role::Guarded => join_drops_rows || earlier.next().is_some(),
        Role::Written => earlier.any(is_guarded),
    }
}

fn needed(terms: Vec<Term>) -> Vec<Expr> {
    terms.into_iter().filter(Term::is_needed).map(|term| term.expr).collect()
}

/// A semi or anti join that gives the rows which `terms` keep, and the columns that it lacks.
fn as_existence_test(
    kind: &JoinKind,
    right: &Rel,
    on: &[Expr],
    terms: &[Term],
) -> Option<(JoinKind, Vec<(Column, Expr)>)> {
    terms.iter().find_map(|Term { expr, .. }| {
        let argument = expr.args.first().and_then(Expr::as_column);
        match (kind, &expr.kind) {
            (JoinKind::Mark(mark), Kind::Column(id)) if *id == mark.id => {
                Some((JoinKind::Semi, vec![(mark.clone(), Value::boolean(true).into())]))
            }
            (JoinKind::Mark(mark), Kind::Not) if argument == Some(mark.id) => {
                Some((JoinKind::Anti, vec![(mark.clone(), Value::boolean(false).into())]))
            }
            // A right column that no match leaves NULL is NULL only where there was no match.
            (JoinKind::Left, Kind::IsNull) => {
                let (tested, columns) = (argument?, right.columns());
                let is_proof = columns.iter().any(|column| column.id == tested)
                    && on.iter().any(|term| rejects_null(term, &|id| id == tested));
                let null = |column: Column| (column.clone(), Value::null(column.ty).into());
                is_proof.then(|| (JoinKind::Anti, columns.into_iter().map(null).collect()))
            }
            _ => None,
        }
    })
}
