//! Pushes filters towards the scans.
//!
//! A term may pass an operator if it is true of an output row exactly when it is true of the input
//! rows that made it. So it never passes a limit, and passes a grouping or a window only on its
//! keys. A volatile term stays where it is. A term that can fail follows those that guard it:
//! `length(v) < 19 AND v::BIGINT > 0` must not cast a longer `v`, whichever view holds each half.
//!
//! `0.0` and `-0.0` are one key with two texts. A term on that text passes too, as in DuckDB.

mod join;
mod transitive;

use std::collections::HashMap;

use planwright_types::{Column, Context, Expr};

use super::disjunctions::either;
use super::simplify::{is_never_true, simplify, truth};
use super::terms::{
    Definitions, definitions, has_no_rows, in_order, is_safe_to_move, no_rows, size, substitute,
    uses_only,
};
use crate::{Op, Rel, SharedId};

/// In nodes. Each of a stack of views could double a term.
const MAX_SUBSTITUTED: usize = 200;
/// In nodes. The filter on shared rows is the OR of those of all their readers.
const MAX_SHARED_FILTER: usize = 2_000;

#[derive(Clone)]
struct Term {
    expr: Expr,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Within its own SELECT. As in DuckDB, it reaches its table even if it can fail.
    Written,
    /// It came from outside a view or subquery, so whatever drops rows in there guards it.
    Guarded,
    /// It follows from others, and is worth testing only below the joins.
    Implied,
    /// It follows from others, and only serves to turn outer joins into inner ones.
    Hint,
}

impl Term {
    fn all(exprs: impl IntoIterator<Item = Expr>, role: Role) -> Vec<Term> {
        let exprs = exprs.into_iter().flat_map(Expr::into_conjuncts);
        exprs.filter(|expr| truth(expr) != Some(true)).map(|expr| Term { expr, role }).collect()
    }

    fn is_needed(&self) -> bool {
        matches!(self.role, Role::Written | Role::Guarded)
    }

    fn guarded(self) -> Term {
        if self.role == Role::Written { Term { role: Role::Guarded, ..self } } else { self }
    }
}

struct Shared {
    columns: Vec<Column>,
    /// What each reader asks of those columns.
    filters: Vec<Vec<Expr>>,
}

struct Pushdown<'a> {
    context: &'a Context,
    shared: HashMap<SharedId, Shared>,
}

pub fn push_filters(root: &mut Rel, context: &Context) {
    *root = Pushdown { context, shared: HashMap::new() }.push(root.take(), Vec::new());
}

impl Pushdown<'_> {
    /// Gives the rows of `rel` that pass `terms`, with the same columns.
    fn push(&mut self, mut rel: Rel, terms: Vec<Term>) -> Rel {
        let is_cut_off = matches!(rel.op, Op::Limit { count: Some(0), .. });
        if is_cut_off || terms.iter().any(|term| is_never_true(&term.expr)) {
            return no_rows(rel.columns());
        }
        let (down, stay) = match &mut rel.op {
            Op::Scan { filters, .. } => {
                *filters = in_order([std::mem::take(filters), tested(terms)].concat());
                return rel;
            }
            Op::Filter(own) => {
                let own = Term::all(std::mem::take(own), Role::Written);
                let (stay, down) =
                    own.into_iter().chain(terms).partition(|it| it.expr.is_volatile());
                return self.push(rel.inputs.remove(0), down).filter(tested(stay));
            }
            Op::Join { kind, on, .. } => {
                let (right, left) = (rel.inputs.remove(1), rel.inputs.remove(0));
                return self.push_join(left, kind.clone(), right, std::mem::take(on), terms);
            }
            Op::Union(columns) => {
                return self.push_union(std::mem::take(columns), rel.inputs, terms);
            }
            Op::With { id, .. } => return self.push_with(*id, rel, terms),
            Op::Read { id, columns } => {
                self.note_reader(*id, columns, &terms);
                (Vec::new(), terms)
            }
            Op::Project(outputs) if !terms.is_empty() => self.through(definitions(outputs), terms),
            Op::Aggregate { groups, .. } if !groups.is_empty() => {
                self.through(definitions(groups), terms)
            }
            Op::Window { partition, .. } => {
                let keys = partition.iter().filter_map(Expr::as_column).collect();
                split(terms, |expr| uses_only(expr, &keys))
            }
            Op::Unnest(_) => {
                let below = rel.inputs[0].column_ids();
                split(terms, |expr| uses_only(expr, &below) && !expr.can_fail())
            }
            Op::Sort(_) | Op::Named(_) => (terms.into_iter().map(Term::guarded).collect(), vec![]),
            _ => (Vec::new(), terms),
        };
        let mut down = Some(down);
        for input in &mut rel.inputs {
            *input = self.push(input.take(), down.take().unwrap_or_default());
        }
        rel.filter(in_order(tested(stay)))
    }

    /// The terms that can be restated by `definitions`, restated, and then the others.
    fn through(&self, definitions: Definitions, terms: Vec<Term>) -> (Vec<Term>, Vec<Term>) {
        let (down, stay) = split(terms, |expr| {
            let growth = expr.nodes().filter_map(Expr::as_column).try_fold(0, |sum, id| {
                definitions.get(&id).filter(|it| !it.is_volatile()).map(|it| sum + size(it) - 1)
            });
            growth.is_some_and(|growth| growth == 0 || size(expr) + growth <= MAX_SUBSTITUTED)
        });
        let mut down = self.restated(down, &definitions);
        down.retain(|term| term.role != Role::Implied || !term.expr.can_fail());
        (down.into_iter().map(Term::guarded).collect(), stay)
    }

    fn restated(&self, terms: Vec<Term>, definitions: &Definitions) -> Vec<Term> {
        let restate = |mut term: Term| {
            substitute(&mut term.expr, definitions);
            simplify(&mut term.expr, self.context);
            Term::all([term.expr], term.role)
        };
        terms.into_iter().flat_map(restate).collect()
    }

    fn push_union(&mut self, columns: Vec<Column>, branches: Vec<Rel>, terms: Vec<Term>) -> Rel {
        let mut kept = Vec::new();
        for branch in branches {
            let own = columns.iter().zip(branch.columns()).map(|(all, own)| (all.id, own.expr()));
            let terms = self.restated(terms.clone(), &own.collect());
            let branch = self.push(branch, terms.into_iter().map(Term::guarded).collect());
            kept.extend((!has_no_rows(&branch)).then_some(branch));
        }
        if kept.is_empty() { no_rows(columns) } else { Rel::new(Op::Union(columns), kept) }
    }

    /// The shared rows need only be those that some reader keeps.
    fn push_with(&mut self, id: SharedId, mut with: Rel, terms: Vec<Term>) -> Rel {
        self.shared.insert(id, Shared { columns: with.inputs[0].columns(), filters: Vec::new() });
        with.inputs[1] = self.push(with.inputs[1].take(), terms);
        let wanted = self.shared.remove(&id).map(|shared| either(shared.filters));
        let wanted = wanted.filter(|wanted| size(wanted) <= MAX_SHARED_FILTER);
        with.inputs[0] = self.push(with.inputs[0].take(), Term::all(wanted, Role::Guarded));
        with
    }

    fn note_reader(&mut self, id: SharedId, read: &[(Column, usize)], terms: &[Term]) {
        let Some(shared) = self.shared.get_mut(&id) else { return };
        let sources = read.iter().map(|(column, at)| (column.id, shared.columns[*at].expr()));
        let sources = sources.collect();
        let mut filter = tested(terms.to_vec());
        filter.retain(is_safe_to_move);
        filter.iter_mut().for_each(|expr| substitute(expr, &sources));
        shared.filters.push(filter);
    }
}

/// Those that pass and those that stay. A term that can fail never overtakes another.
fn split(terms: Vec<Term>, passes: impl Fn(&Expr) -> bool) -> (Vec<Term>, Vec<Term>) {
    let mut guard_stays = false;
    terms.into_iter().partition(|term| {
        let passes = passes(&term.expr) && !(guard_stays && term.expr.can_fail());
        guard_stays |= !passes && term.is_needed();
        passes
    })
}

fn tested(terms: Vec<Term>) -> Vec<Expr> {
    terms.into_iter().filter(|term| term.role != Role::Hint).map(|term| term.expr).collect()
}
