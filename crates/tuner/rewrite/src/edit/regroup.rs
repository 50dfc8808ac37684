//! Moves relations out of a `FROM` that has no right or full join.

use std::mem::take;

use crate::context::Context;
use crate::facts::{inner_conditions, rejects_nulls};
use crate::tree::{Expr, Id, Join, Relation, Select};

/// Makes an inner join of each left join whose unmatched rows are rejected anyway.
pub fn reduce_left_joins(select: &mut Select) {
    let conditions = Vec::from_iter(inner_conditions(select).into_iter().cloned());
    for relation in select.from.iter_mut().filter(|it| it.join == Join::Left) {
        if conditions.iter().any(|it| rejects_nulls(it, &|it| it.relation == relation.id)) {
            relation.join = Join::Inner;
        }
    }
}

/// Moves the chosen conditions of inner joins to `WHERE`.
pub fn hoist_conditions(select: &mut Select, is_chosen: impl Fn(Id, &Expr) -> bool) {
    let mut hoisted = Vec::new();
    for relation in select.from.iter_mut().filter(|it| it.join.is_inner()) {
        let id = relation.id;
        hoisted.extend(relation.on.extract_if(.., |it| is_chosen(id, it)));
        if relation.on.is_empty() {
            relation.join = Join::Comma;
        }
    }
    select.filter.splice(..0, hoisted);
}

/// Takes these inner-joined relations out. The conditions of inner joins that are theirs, or that
/// use them, go to `WHERE`.
pub fn detach(select: &mut Select, ids: &[Id]) -> Vec<Relation> {
    hoist_conditions(select, |owner, on| ids.contains(&owner) || ids.iter().any(|&id| on.uses(id)));
    select.from.extract_if(.., |it| ids.contains(&it.id)).collect()
}

/// Makes the columns that `reader` takes from the relations of `source` its outputs.
pub fn export_used_columns(source: &mut Select, reader: &Select) {
    let later = take(&mut source.outputs);
    let used = reader.columns().into_iter().filter(|it| source.relation(it.relation).is_some());
    for column in Vec::from_iter(used) {
        let is_taken = later.iter().any(|it| it.name == column.name);
        let wanted = if is_taken { format!("own_{}", column.name) } else { column.name.clone() };
        source.export(Expr::Column(column.clone()), &wanted);
    }
    source.outputs.extend(later);
}

/// Has `reader` take from `relation` the columns that are outputs of `source`.
pub fn read_through(cx: &Context, reader: &mut Select, source: &Select, relation: &Relation) {
    let names = cx.column_names(relation);
    reader.replace(&mut |expr| {
        expr.as_column()?;
        let at = source.outputs.iter().position(|it| it.expr == *expr)?;
        Some(relation.column(names.get(at)?))
    });
}
