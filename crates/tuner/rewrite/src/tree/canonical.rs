//! Gives trees that differ only in ids, aliases and spelling one form.

use std::mem::take;

use super::{Expr, Id, Join, Select, Source};

/// Above any id that a context hands out, so that outer references stay apart.
const FIRST_ID: u32 = 1 << 31;

impl Select {
    /// Equal for two selects that are the same up to the ids and aliases of their own relations.
    /// It serves for comparing alone.
    pub fn canonical(&self) -> Select {
        let (mut select, mut next) = (self.clone(), FIRST_ID);
        select.each_descendant_mut(&mut normalize);
        select.renumber(&mut || {
            next += 1;
            Id(next)
        });
        select
    }

    /// Gives each relation and CTE that is defined in it a new id.
    pub fn renumber(&mut self, fresh: &mut dyn FnMut() -> Id) {
        renumber(self, &mut Vec::new(), fresh);
    }
}

fn normalize(select: &mut Select) {
    let commas_matter = select.has_right_or_full_join();
    select.with.iter_mut().for_each(|cte| cte.name.clear());
    for (at, relation) in select.from.iter_mut().enumerate() {
        relation.alias.clear();
        if let Some(inner) = relation.subquery()
            && inner.with.is_empty()
            && inner.order.is_empty()
            && !inner.is_limited()
            && let Some(source) = inner.bare_source()
        {
            relation.source = source.clone();
        }
        if !relation.join.is_inner() && relation.on.is_empty() {
            relation.on.push(Expr::TRUE);
        } else if relation.join == Join::Comma && (at == 0 || !commas_matter) {
            relation.join = Join::Inner;
        }
        relation.on = take(&mut relation.on).into_iter().flat_map(Expr::conjuncts).collect();
    }
    for list in [&mut select.filter, &mut select.having] {
        *list = take(list).into_iter().flat_map(Expr::conjuncts).collect();
    }
    select.exprs_mut().into_iter().for_each(flatten);
}

fn flatten(expr: &mut Expr) {
    match expr {
        Expr::And(all) => *expr = Expr::and(take(all)),
        Expr::Or(any) => *expr = Expr::or(take(any)),
        _ => {}
    }
    expr.operands_mut().into_iter().for_each(flatten);
}

/// `scope` pairs old ids with new ones, the innermost last.
fn renumber(select: &mut Select, scope: &mut Vec<(Id, Id)>, fresh: &mut dyn FnMut() -> Id) {
    let outer = scope.len();
    let ctes = select.with.iter_mut().map(|cte| &mut cte.id);
    for id in ctes.chain(select.from.iter_mut().map(|relation| &mut relation.id)) {
        let new = fresh();
        scope.push((std::mem::replace(id, new), new));
    }
    for relation in &mut select.from {
        if let Source::Cte(id) = &mut relation.source {
            rename(id, scope);
        }
    }
    select.exprs_mut().into_iter().for_each(|expr| rename_columns(expr, scope));
    select.each_child_mut(&mut |child| renumber(child, scope, fresh));
    scope.truncate(outer);
}

fn rename_columns(expr: &mut Expr, scope: &[(Id, Id)]) {
    if let Expr::Column(column) = expr {
        rename(&mut column.relation, scope);
    }
    expr.operands_mut().into_iter().for_each(|operand| rename_columns(operand, scope));
}

fn rename(id: &mut Id, scope: &[(Id, Id)]) {
    *id = scope.iter().rfind(|(old, _)| old == id).map_or(*id, |&(_, new)| new);
}
