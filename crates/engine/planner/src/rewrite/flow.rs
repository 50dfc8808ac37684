//! Follows text columns from the scans to their uses, to choose those that are carried packed.
//! No answer depends on the choice.

use std::collections::{HashMap, HashSet};

use planwright_aggregates::Aggregate;
use planwright_types::{Column, ColumnId, CompareOp, Expr, Kind, Packing, Type};

use super::sharing_cost::largest_table;
use crate::{Op, Rel, SharedId};

/// Up to this many rows, packing or unpacking them takes no time to speak of.
const FEW_ROWS: u64 = 10_000;

/// The columns to carry packed. A column that only passes on a packed one is among them.
pub fn choose(root: &Rel, packing: Packing) -> HashSet<ColumnId> {
    let mut flow = Flow {
        packing,
        stored: Vec::new(),
        edges: Vec::new(),
        gains: Vec::new(),
        losses: Vec::new(),
        mixed: Vec::new(),
        shared: HashMap::new(),
    };
    if !flow.visit(root) {
        flow.losses.extend(root.column_ids());
    }
    let backward = || flow.edges.iter().map(|(from, to)| (*to, *from));
    let forward = || flow.edges.iter().copied();

    // An address is unpacked about as fast as its text is read. An integer is not.
    let mut losses = HashSet::new();
    if packing == Packing::Integer {
        let reached = reach(flow.stored.iter().copied(), forward());
        let foreign = flow.mixed.iter().filter(|(from, _)| !reached.contains(from));
        losses = reach(foreign.map(|(_, to)| *to).chain(flow.losses.iter().copied()), backward());
    }
    let gains = reach(flow.gains.iter().copied(), backward());
    let chosen = flow.stored.iter().filter(|id| gains.contains(id) && !losses.contains(id));
    reach(chosen.copied(), forward())
}

fn reach(
    starts: impl Iterator<Item = ColumnId>,
    edges: impl Iterator<Item = (ColumnId, ColumnId)>,
) -> HashSet<ColumnId> {
    let mut next = itertools::Itertools::into_group_map(edges);
    let (mut pending, mut reached): (Vec<_>, _) = (starts.collect(), HashSet::new());
    while let Some(id) = pending.pop() {
        reached.insert(id);
        pending.extend(next.remove(&id).unwrap_or_default());
    }
    reached
}

/// Whether the expression asks only which of its arguments are equal.
pub fn tests_equality(kind: &Kind) -> bool {
    use CompareOp::{Distinct, Eq, NotDistinct, NotEq};
    matches!(kind, Kind::Compare(Eq | NotEq | Distinct | NotDistinct) | Kind::In)
}

/// Whether the expression's value may be that of its argument `at`, unchanged.
pub fn passes_on(expr: &Expr, at: usize) -> bool {
    match expr.kind {
        Kind::Coalesce => true,
        Kind::Case => at % 2 == 1 || at + 1 == expr.args.len(),
        _ => false,
    }
}

pub fn casts_to_number(expr: &Expr) -> bool {
    matches!(expr.kind, Kind::Cast { .. }) && expr.ty.is_numeric()
}

pub fn counts(call: &Aggregate) -> bool {
    call.name == "count" && call.args.len() == 1
}

#[derive(Clone, Copy)]
enum Usage {
    /// The value becomes that of this column.
    Into(ColumnId),
    Gain,
    Either,
    Text,
}

struct Flow {
    packing: Packing,
    stored: Vec<ColumnId>,
    edges: Vec<(ColumnId, ColumnId)>,
    gains: Vec<ColumnId>,
    /// Needed as text, in many rows.
    losses: Vec<ColumnId>,
    /// The edges by which many rows enter a union.
    mixed: Vec<(ColumnId, ColumnId)>,
    shared: HashMap<SharedId, Vec<Column>>,
}

impl Flow {
    /// Says whether `rel` has few rows.
    fn visit(&mut self, rel: &Rel) -> bool {
        match &rel.op {
            Op::With { id, .. } => _ = self.shared.insert(*id, rel.inputs[0].columns()),
            Op::Recursive { id, columns, .. } => _ = self.shared.insert(*id, columns.clone()),
            _ => {}
        }
        let few: Vec<bool> = rel.inputs.iter().map(|input| self.visit(input)).collect();
        let few = match rel.op {
            Op::Limit { count: Some(..=FEW_ROWS), .. } => true,
            Op::With { .. } => few[1],
            _ => few == [true],
        };
        // A scan's filters read the text beside the packed form.
        let text = if few || rel.inputs.is_empty() { Usage::Either } else { Usage::Text };
        let key = if self.packing == Packing::Address { Usage::Gain } else { Usage::Either };
        let mut others = rel.op.exprs();
        match &rel.op {
            Op::Scan { table, columns, .. } => {
                let stored = columns.iter().filter(|it| {
                    it.column.ty == Type::Varchar
                        && table.columns[it.index].packing == Some(self.packing)
                });
                self.stored.extend(stored.map(|it| it.column.id));
            }
            Op::Project(outputs) => {
                others.clear();
                outputs.iter().for_each(|(it, expr)| self.note(expr, Usage::Into(it.id), text));
            }
            Op::Aggregate { groups, aggregates } => {
                others.clear();
                for (column, expr) in groups {
                    self.note(expr, Usage::Into(column.id), text);
                    self.note(expr, key, text);
                }
                for (_, call) in aggregates {
                    let mut exprs = call.exprs();
                    if let Some(arg) = counts(call).then(|| exprs.next()).flatten() {
                        self.note(arg, if call.distinct { key } else { Usage::Either }, text);
                    }
                    others.extend(exprs);
                }
            }
            Op::Window { partition, .. } => {
                others.drain(..partition.len()).for_each(|expr| self.note(expr, key, text));
            }
            Op::Union(columns) | Op::Recursive { columns, .. } => {
                for input in &rel.inputs {
                    let edges = input.columns().into_iter().zip(columns).map(|(a, b)| (a.id, b.id));
                    if self.packing == Packing::Integer && largest_table(input) > FEW_ROWS {
                        self.mixed.extend(edges.clone());
                    }
                    self.edges.extend(edges);
                }
                if matches!(rel.op, Op::Recursive { distinct: true, .. }) {
                    columns.iter().for_each(|column| self.note(&column.expr(), key, text));
                }
            }
            Op::Read { id, columns } => {
                if let Some(given) = self.shared.get(id) {
                    self.edges.extend(columns.iter().map(|(it, at)| (given[*at].id, it.id)));
                }
            }
            _ => {}
        }
        others.into_iter().for_each(|expr| self.note(expr, text, text));
        few
    }

    /// `usage` is what becomes of the expression's value, and `text` what needing text means here.
    fn note(&mut self, expr: &Expr, usage: Usage, text: Usage) {
        if let (Some(id), Type::Varchar) = (expr.as_column(), &expr.ty) {
            match usage {
                Usage::Into(to) => self.edges.push((id, to)),
                Usage::Gain => self.gains.push(id),
                Usage::Text => self.losses.push(id),
                Usage::Either => {}
            }
        }
        let literals = expr.args.iter().filter(|arg| arg.as_value().is_some()).count();
        let against_literals = tests_equality(&expr.kind) && literals + 1 == expr.args.len();
        let of_args = match (self.packing, &expr.kind) {
            (_, Kind::IsNull) => Usage::Either,
            (Packing::Address, Kind::Compare(CompareOp::NotEq | CompareOp::Distinct)) => {
                Usage::Either
            }
            (Packing::Address, kind) if tests_equality(kind) => Usage::Gain,
            (Packing::Integer, _) if casts_to_number(expr) => Usage::Gain,
            (Packing::Integer, _) if against_literals => Usage::Either,
            _ => text,
        };
        for (at, arg) in expr.args.iter().enumerate() {
            self.note(arg, if passes_on(expr, at) { usage } else { of_args }, text);
        }
    }
}
