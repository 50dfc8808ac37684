//! Turns subqueries into joins, innermost first.
//!
//! `lateral` and `membership` reduce each kind of subquery to a join. `decorrelate` makes the two
//! sides of that join independent: by `pull` where it can, and else by `domain`.

mod decorrelate;
mod domain;
mod keyed;
mod lateral;
mod membership;
mod pull;
mod terms;

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use membership::Wanted;
use planwright_types::{Column, ColumnId, ColumnIds, Context, Expr, Kind, Result};

use crate::rewrite::ids::{Renaming, rename_in, used};
use crate::{Apply, JoinKind, Op, Rel};

/// Leaves no `Apply`, and no expression that uses a column from outside its operator's inputs.
pub fn unnest(root: &mut Rel, ids: &mut ColumnIds, context: &Context) -> Result<()> {
    let uses = root.nodes().flat_map(|node| used(&node.op)).chain(root.column_ids()).counts();
    *root = Unnester { ids, context, uses }.visit(root.take(), Vec::new())?;
    Ok(())
}

struct Unnester<'a> {
    ids: &'a mut ColumnIds,
    context: &'a Context,
    /// How often the statement uses each column.
    uses: HashMap<ColumnId, usize>,
}

impl Unnester<'_> {
    /// Gives the rows of `rel` that pass `terms`. These move below each subquery that they do not
    /// use, since no filter can follow once its outer rows are shared.
    fn visit(&mut self, mut rel: Rel, mut terms: Vec<Expr>) -> Result<Rel> {
        if !rel.nodes().any(|node| matches!(node.op, Op::Apply(_))) {
            return Ok(rel.filter(terms));
        }
        let mut below = vec![Vec::new(); rel.inputs.len()];
        match &mut rel.op {
            Op::Filter(own) if !own.iter().any(Expr::is_volatile) => {
                own.append(&mut terms);
                return self.visit(rel.inputs.remove(0), std::mem::take(own));
            }
            Op::Filter(own) => {
                let added = added_by_subqueries(&rel.inputs[0]);
                below[0] = take_terms(own, |term| term.columns().is_disjoint(&added));
            }
            Op::Named(_) | Op::Sort(_) => below[0] = take_terms(&mut terms, |it| !it.can_fail()),
            Op::Project(outputs) => {
                let passed =
                    outputs.iter().filter_map(|(it, expr)| Some((it.id, expr.as_column()?)));
                let passed: Renaming = passed.collect();
                let known = |term: &Expr| {
                    !term.can_fail() && term.columns().iter().all(|id| passed.contains_key(id))
                };
                below[0] = take_terms(&mut terms, known);
                below[0].iter_mut().for_each(|term| rename_in(term, &passed));
                for id in below[0].iter().flat_map(Expr::columns) {
                    *self.uses.entry(id).or_default() += 1;
                }
            }
            Op::Join { kind: kind @ (JoinKind::Inner | JoinKind::Left), .. } => {
                let sides = if *kind == JoinKind::Inner { 2 } else { 1 };
                for (input, below) in rel.inputs.iter().zip(&mut below).take(sides) {
                    let own = input.column_ids();
                    *below =
                        take_terms(&mut terms, |it| !it.can_fail() && it.columns().is_subset(&own));
                }
            }
            Op::Apply(_) => {
                let added = &rel.column_ids() - &rel.inputs[0].column_ids();
                below[0] = take_terms(&mut terms, |term| term.columns().is_disjoint(&added));
            }
            _ => {}
        }
        for (input, terms) in rel.inputs.iter_mut().zip(below) {
            *input = self.visit(input.take(), terms)?;
        }
        let mut output = rel.columns();
        let Op::Apply(apply) = rel.op else { return Ok(rel.filter(terms)) };
        let (outer, inner) = (rel.inputs[0].take(), rel.inputs[1].take());
        let joined = match apply {
            Apply::Lateral { kind, on } => self.lateral(outer, inner, kind, on)?,
            Apply::Scalar(result) => self.scalar(outer, inner, result)?,
            Apply::Exists(result) => {
                let wanted = self.wanted(result, &mut terms, &mut output);
                self.exists(outer, inner, wanted)?
            }
            Apply::Any { result, test } => {
                let wanted = self.wanted(result, &mut terms, &mut output);
                self.any(outer, inner, test, wanted)?
            }
        };
        let joined = if joined.columns() == output { joined } else { joined.select(&output) };
        Ok(joined.filter(terms))
    }

    /// What the statement needs of a test's result. If a join can do all that a term does with
    /// it, the term and the result are taken out.
    fn wanted(&self, result: Column, terms: &mut Vec<Expr>, output: &mut Vec<Column>) -> Wanted {
        if self.uses.get(&result.id) != Some(&1) {
            return Wanted::Value(result);
        }
        if let Some((at, truth)) = (terms.iter().enumerate())
            .find_map(|(at, term)| Some((at, required_truth(term, result.id)?)))
        {
            terms.remove(at);
            output.pop();
            return Wanted::Rows(truth);
        }
        let as_truth = terms.iter().any(|term| treats_null_as_false(term, result.id));
        if as_truth { Wanted::Truth(result) } else { Wanted::Value(result) }
    }
}

/// Takes the terms that fit and may run earlier. One that can fail stays behind a term that may
/// guard it, unless it may be what joins two tables.
fn take_terms(terms: &mut Vec<Expr>, fits: impl Fn(&Expr) -> bool) -> Vec<Expr> {
    let mut guarded = false;
    let moves = |term: &mut Expr| {
        let held = guarded && term.can_fail() && term.columns().len() < 2;
        let moves = !held && !term.is_volatile() && fits(term);
        guarded |= !moves;
        moves
    };
    terms.extract_if(.., moves).collect()
}

fn added_by_subqueries(rel: &Rel) -> BTreeSet<ColumnId> {
    let mut source = rel;
    while matches!(source.op, Op::Apply(_)) {
        source = &source.inputs[0];
    }
    &rel.column_ids() - &source.column_ids()
}

/// The value that `term` requires of a column, if it is that column under any number of NOTs.
fn required_truth(term: &Expr, id: ColumnId) -> Option<bool> {
    match term.kind {
        Kind::Not => required_truth(&term.args[0], id).map(|truth| !truth),
        _ => (term.as_column() == Some(id)).then_some(true),
    }
}

fn treats_null_as_false(term: &Expr, id: ColumnId) -> bool {
    match term.kind {
        Kind::And | Kind::Or => term.args.iter().any(|arg| treats_null_as_false(arg, id)),
        _ => term.as_column() == Some(id),
    }
}
