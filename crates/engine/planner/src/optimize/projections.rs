//! Removes renamings, and merges stacked projections and stacked unions.
//!
//! An id has one definition, so a column that merely renames another can give way to it everywhere.
//! An expression moves into its one use only if that cannot be noticed: `random()` must not run
//! twice, and a cast that fails must not end up under TRY or CASE.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planwright_types::{Column, ColumnIds, Context, Expr};

use super::simplify::simplify;
use super::terms::{
    Definitions, definitions, is_positional, is_safe_to_move, is_selection, size, substitute,
};
use crate::{Op, Rel};

/// In nodes. It keeps a stack of views from becoming one deep expression.
const MAX_INLINED: usize = 32;

struct Merger<'a> {
    renamed: Definitions,
    ids: &'a mut ColumnIds,
    context: &'a Context,
}

pub fn merge_projections(root: &mut Rel, ids: &mut ColumnIds, context: &Context) {
    *root = Merger { renamed: HashMap::new(), ids, context }.keeping_positions(root.take());
}

impl Merger<'_> {
    fn keeping_positions(&mut self, rel: Rel) -> Rel {
        let columns = rel.columns();
        let rel = self.visit(rel);
        let mut given = HashSet::new();
        let mut output = |column: Column| {
            let expr = self.renamed.get(&column.id).cloned().unwrap_or_else(|| column.expr());
            match expr.as_column().filter(|id| given.insert(*id)) {
                Some(id) => (Column { id, ..column }, expr),
                None => (self.ids.column(column.ty), expr),
            }
        };
        let outputs: Vec<(Column, Expr)> = columns.into_iter().map(&mut output).collect();
        if outputs.iter().map(|(column, _)| column).eq(&rel.columns()) {
            return rel;
        }
        self.project(rel, outputs)
    }

    /// The result has at least the columns of `rel`, as renamed, in any order.
    fn visit(&mut self, Rel { mut op, inputs }: Rel) -> Rel {
        let mut visited = Vec::new();
        for (at, input) in inputs.into_iter().enumerate() {
            let is_fixed = is_positional(&op, at);
            let input = if is_fixed { self.keeping_positions(input) } else { self.visit(input) };
            match (&op, &input.op) {
                (Op::Union(_), Op::Union(_)) => visited.extend(input.inputs),
                _ => visited.push(input),
            }
        }
        op.exprs_mut().into_iter().for_each(|expr| substitute(expr, &self.renamed));
        match op {
            Op::Project(mut outputs) => {
                for (column, expr) in &mut outputs {
                    if let Some(source) = expr.as_column().filter(|source| *source != column.id) {
                        self.renamed.insert(column.id, expr.clone());
                        column.id = source;
                    }
                }
                let outputs = outputs.into_iter().unique_by(|(column, _)| column.id).collect();
                self.project(visited.remove(0), outputs)
            }
            Op::Named(name) => named(visited.remove(0), name),
            op => Rel::new(op, visited),
        }
    }

    fn project(&self, mut input: Rel, mut outputs: Vec<(Column, Expr)>) -> Rel {
        if is_selection(&input.op) {
            input = input.inputs.remove(0);
        } else if let Op::Project(below) = &input.op
            && can_inline(below, &outputs)
        {
            let below = definitions(below);
            for (_, expr) in &mut outputs {
                substitute(expr, &below);
                simplify(expr, self.context);
            }
            input = input.inputs.remove(0);
        }
        input.then(Op::Project(outputs))
    }
}

fn can_inline(below: &[(Column, Expr)], above: &[(Column, Expr)]) -> bool {
    let uses = above.iter().flat_map(|(_, expr)| expr.nodes()).filter_map(Expr::as_column).counts();
    let passed_on: HashSet<_> = above.iter().filter_map(|(_, expr)| expr.as_column()).collect();
    below.iter().all(|(column, expr)| match uses.get(&column.id) {
        None => true,
        Some(_) if expr.as_column().is_some() || expr.as_value().is_some() => true,
        Some(1) if passed_on.contains(&column.id) => true,
        Some(1) => is_safe_to_move(expr) && size(expr) <= MAX_INLINED,
        Some(_) => false,
    })
}

/// Puts the name below projections and filters, where it keeps none of them apart.
fn named(mut rel: Rel, name: String) -> Rel {
    match rel.op {
        Op::Project(_) | Op::Filter(_) => {
            rel.inputs[0] = named(rel.inputs[0].take(), name);
            rel
        }
        Op::Named(_) => Rel::new(Op::Named(name), rel.inputs),
        Op::Scan { .. } => rel,
        _ => rel.then(Op::Named(name)),
    }
}
