//! The ids that a tree defines and uses, and copies of it under other ids.

use std::collections::{HashMap, HashSet};

use planwright_types::{Column, ColumnId, ColumnIds, Expr, Kind, Type};

use crate::{Op, Rel, SharedId};

pub type Renaming = HashMap<ColumnId, ColumnId>;

/// The columns and shared rows that the tree defines, in an order that depends only on its shape.
pub fn defined(rel: &Rel) -> Vec<ColumnId> {
    let mut ids = Vec::new();
    for node in rel.nodes() {
        if let Op::With { id, .. } | Op::Recursive { id, .. } = node.op {
            ids.push(id);
        }
        if let Op::Project(outputs) | Op::Unnest(outputs) = &node.op {
            let new = outputs.iter().filter(|(it, expr)| expr.as_column() != Some(it.id));
            ids.extend(new.map(|(column, _)| column.id));
        } else {
            ids.extend(node.op.own_columns().iter().map(|column| column.id));
        }
    }
    ids
}

/// The columns and shared rows that the operator itself uses.
pub fn used(op: &Op) -> impl Iterator<Item = ColumnId> {
    let shared = if let Op::Read { id, .. } = op { Some(*id) } else { None };
    op.exprs().into_iter().flat_map(Expr::nodes).filter_map(Expr::as_column).chain(shared)
}

/// The columns and shared rows that the tree uses but does not define.
pub fn free(rel: &Rel) -> HashSet<ColumnId> {
    let defined: HashSet<_> = defined(rel).into_iter().collect();
    rel.nodes().flat_map(|node| used(&node.op)).filter(|id| !defined.contains(id)).collect()
}

pub fn renaming(from: &[Column], to: &[Column]) -> Renaming {
    from.iter().zip(to).map(|(from, to)| (from.id, to.id)).collect()
}

pub fn rename_in(expr: &mut Expr, renaming: &Renaming) {
    expr.rewrite(&mut |node| {
        if let Kind::Column(id) = &mut node.kind {
            *id = *renaming.get(id).unwrap_or(id);
        }
    });
}

pub fn rename(rel: &mut Rel, renaming: &Renaming) {
    let change = |id: &mut ColumnId| *id = *renaming.get(id).unwrap_or(id);
    rel.op.own_columns_mut().into_iter().for_each(|column| change(&mut column.id));
    rel.op.exprs_mut().into_iter().for_each(|expr| rename_in(expr, renaming));
    if let Op::With { id, .. } | Op::Recursive { id, .. } | Op::Read { id, .. } = &mut rel.op {
        change(id);
    }
    rel.inputs.iter_mut().for_each(|input| rename(input, renaming));
}

pub fn new_id(ids: &mut ColumnIds) -> SharedId {
    ids.column(Type::Null).id
}

/// Gives a new id to all that the tree defines.
pub fn with_new_ids(mut rel: Rel, ids: &mut ColumnIds) -> Rel {
    let renaming = defined(&rel).into_iter().map(|id| (id, new_id(ids))).collect();
    rename(&mut rel, &renaming);
    rel
}

/// Reads all that `id` holds, as these columns.
pub fn read(id: SharedId, columns: Vec<Column>) -> Rel {
    Rel::new(Op::Read { id, columns: columns.into_iter().zip(0..).collect() }, Vec::new())
}
