//! Whether computing rows once pays for holding them. No answer depends on it.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_types::{ColumnId, CompareOp, Expr, Kind};

use super::ids::{Renaming, rename_in, renaming};
use crate::{Op, Rel, SharedId};

/// Work on a table this many times smaller adds little to reading the larger.
const NEGLIGIBLE_RATIO: u64 = 100;

/// One reader of shared rows.
pub struct Use {
    /// The filters above it that would reach a scan in a copy of its own, over the shared columns.
    filters: Vec<Expr>,
    /// It runs in each round of a recursion.
    pub repeated: bool,
}

/// Whether it only reads, filters and projects.
pub fn is_plain_read(rel: &Rel) -> bool {
    rel.nodes().all(|node| {
        node.inputs.is_empty()
            || matches!(node.op, Op::Filter(_) | Op::Project(_) | Op::Named(_) | Op::Union(_))
    })
}

/// The rows of the largest table or series under it.
pub fn largest_table(rel: &Rel) -> u64 {
    let rows = rel.nodes().map(|node| match &node.op {
        Op::Scan { table, .. } => table.rows,
        Op::Series { count, .. } => *count,
        _ => 0,
    });
    rows.max().unwrap_or(0)
}

/// Whether the term tests one column, and does more than exclude a few of its values.
pub fn is_selective(term: &Expr) -> bool {
    !matches!(term.kind, Kind::Not | Kind::Compare(CompareOp::NotEq | CompareOp::Distinct))
        && term.columns().len() == 1
}

/// Whether computing it costs clearly more than reading its rows again.
pub fn is_costly(rel: &Rel) -> bool {
    let enough = largest_table(rel) / NEGLIGIBLE_RATIO;
    let is_large = |rel: &Rel| largest_table(rel) >= enough;
    rel.nodes().any(|node| match node.op {
        Op::Aggregate { .. } | Op::Window { .. } => is_large(node),
        // A sort without a limit is dropped where nothing sees it.
        Op::Limit { .. } => is_large(node) && node.nodes().any(|it| matches!(it.op, Op::Sort(_))),
        Op::Join { .. } | Op::Apply(_) => node.inputs.iter().all(is_large),
        Op::Recursive { .. } => true,
        _ => false,
    })
}

/// For each use, whether it should read the shared rows rather than compute its own.
pub fn sharing(definition: &Rel, uses: &[Use]) -> Vec<bool> {
    let costly = is_costly(definition);
    let alike = uses.iter().map(|it| &it.filters).counts();
    uses.iter().map(|it| costly && (it.repeated || alike[&it.filters] > 1)).collect()
}

/// The readers of `id` in `body`, parents first.
pub fn uses(id: SharedId, definition: &Rel, body: &Rel) -> Vec<Use> {
    let mut scanned = HashSet::new();
    find_scanned(definition, &mut scanned);
    let columns = definition.columns().into_iter().map(|column| column.id).collect();
    let mut search = Search { id, columns, scanned, uses: Vec::new() };
    search.visit(body, Vec::new(), false);
    search.uses
}

/// Finds the columns on which a filter can move down to a leaf.
fn find_scanned(rel: &Rel, scanned: &mut HashSet<ColumnId>) {
    rel.inputs.iter().for_each(|input| find_scanned(input, scanned));
    match &rel.op {
        Op::Scan { .. } | Op::Read { .. } => scanned.extend(rel.column_ids()),
        Op::Project(outputs) | Op::Aggregate { groups: outputs, .. } => {
            for (column, expr) in outputs {
                if expr.columns().iter().all(|id| scanned.contains(id)) {
                    scanned.insert(column.id);
                }
            }
        }
        Op::Union(columns) => {
            for (column, given) in rel.inputs.iter().flat_map(|it| columns.iter().zip(it.columns()))
            {
                if scanned.contains(&given.id) {
                    scanned.insert(column.id);
                }
            }
        }
        Op::Window { partition, .. } => {
            for id in rel.column_ids() {
                if !partition.iter().any(|key| key.as_column() == Some(id)) {
                    scanned.remove(&id);
                }
            }
        }
        Op::Limit { .. } => rel.column_ids().iter().for_each(|id| _ = scanned.remove(id)),
        _ => {}
    }
}

struct Search {
    id: SharedId,
    columns: Vec<ColumnId>,
    scanned: HashSet<ColumnId>,
    uses: Vec<Use>,
}

impl Search {
    /// `filters` are the selective terms above `rel`.
    fn visit(&mut self, rel: &Rel, mut filters: Vec<Expr>, repeated: bool) {
        let renamed = |filters: &[Expr], renaming: Renaming| {
            let known = |term: &&Expr| term.columns().iter().all(|id| renaming.contains_key(id));
            let mut filters = filters.iter().filter(known).cloned().collect_vec();
            filters.iter_mut().for_each(|term| rename_in(term, &renaming));
            filters
        };
        match &rel.op {
            Op::Read { id, columns } if *id == self.id => {
                let pairs = columns.iter().map(|(column, at)| (column.id, self.columns[*at]));
                let pairs = pairs.filter(|(_, given)| self.scanned.contains(given));
                self.uses.push(Use { filters: renamed(&filters, pairs.collect()), repeated });
            }
            Op::Filter(terms) | Op::Join { on: terms, .. } => {
                filters.extend(terms.iter().filter(|term| is_selective(term)).cloned());
            }
            Op::Project(outputs) | Op::Aggregate { groups: outputs, .. } => {
                let pairs =
                    outputs.iter().filter_map(|(it, expr)| Some((it.id, expr.as_column()?)));
                filters = renamed(&filters, pairs.collect());
            }
            Op::Limit { .. } => filters.clear(),
            _ => {}
        }
        for (side, input) in rel.inputs.iter().enumerate() {
            let filters = match &rel.op {
                Op::Union(columns) if !filters.is_empty() => {
                    renamed(&filters, renaming(columns, &input.columns()))
                }
                _ => filters.clone(),
            };
            let step = side == 1 && matches!(rel.op, Op::Recursive { .. });
            self.visit(input, filters, repeated || step);
        }
    }
}
