//! Reads only the first few children of each parent, by a lateral subquery that an index can serve.

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_model::semantics::Kind;
use sqlparser::ast::Expr as Ast;

use crate::bind::data_type;
use crate::context::Context;
use crate::facts::{inner_conditions, links};
use crate::tree::{
    Column, Distinct, Expr, Id, Join, Literal, Op, Order, Relation, Select, Source, TableRef,
};

/// The `FROM` and `WHERE` of the parents, and of the children of one of them.
struct Sides {
    parents: Select,
    children: Select,
}

/// The same select, over only the first `limit` children of each parent. All the children of one
/// parent must agree on `partition`.
pub fn first_children(
    cx: &Context,
    select: &Select,
    partition: &[Expr],
    order: &[Order],
    limit: Expr,
) -> Option<Select> {
    let first = order.first()?.expr.as_column()?;
    let child = select.relation(first.relation)?;
    (!select.has_right_or_full_join() && !select.is_null_extended(child.id)).then_some(())?;
    let (link, Sides { parents, mut children }) =
        indexed_links(select, child, &first.name).into_iter().find_map(|link| {
            let sides = cx.attempt(|| listed(cx, select, &link));
            let sides = sides.or_else(|| joined(cx, select, child, &link)).or_else(|| {
                cx.attempt(|| {
                    referenced(cx, select, child, &link).filter(|_| !partition.is_empty())
                })
            });
            Some((link, sides?))
        })?;
    let is_childs = |id: &Id| children.relation(*id).is_some();
    let is_shared = |it: &Expr| *it == link || !it.relations().iter().any(is_childs);
    cx.requires("a parent's children are ranked together", partition.iter().all(is_shared))?;
    order.iter().all(|it| !cx.can_fail(&it.expr) && !it.expr.is_constant()).then_some(())?;
    (children.order, children.limit) = (order.to_vec(), Some(limit));
    let id = cx.fresh_id();
    let mut outer = Select { from: parents.from, filter: parents.filter, ..select.clone() };
    outer.replace(&mut |expr| {
        let column = expr.as_column().filter(|it| children.relation(it.relation).is_some())?;
        let name = children.export(expr.clone(), &column.name);
        Some(Expr::Column(Column { relation: id, name }))
    });
    let (alias, source) = (child.alias.clone(), Source::Select(Box::new(children)));
    outer.from.push(Relation { id, alias, source, join: Join::Comma, on: Vec::new() });
    Some(outer)
}

/// The columns for one value of which an index gives the rows in the order of `sorted`.
fn indexed_links(select: &Select, child: &Relation, sorted: &str) -> Vec<Expr> {
    let conditions = inner_conditions(select);
    let is_given = |it: &Expr| it.relations().iter().all(|&id| select.relation(id).is_none());
    let is_pinned = |column: &Expr| {
        let mut equalities = conditions.iter().filter_map(|it| it.as_equality());
        conditions.contains(&column)
            || equalities.any(|[a, b]| (a == column && is_given(b)) || (b == column && is_given(a)))
    };
    let link = |index: &Vec<String>| {
        let before = &index[..index.iter().position(|name| name == sorted)?];
        before.iter().map(|name| child.column(name)).filter(|it| !is_pinned(it)).exactly_one().ok()
    };
    child.table().into_iter().flat_map(|it| &it.indexes).filter_map(link).collect()
}

/// For `link IN (...)` and `link = ANY (...)`.
fn listed(cx: &Context, select: &Select, link: &Expr) -> Option<Sides> {
    let mut filter = select.filter.iter().enumerate();
    let (at, list) = filter.find_map(|(at, it)| Some((at, list_of(cx, link, it)?)))?;
    let output = list.outputs.first()?.clone();
    let is_free = list.outer_columns().iter().all(|it| select.relation(it.relation).is_none());
    (is_free && !cx.can_fail(&output.expr)).then_some(())?;
    cx.requires("no child equals two parents", cx.compare_exactly(link, &output.expr))?;
    let list = match cx.is_unique(&list, &[output.expr]) {
        true => list,
        false if list.is_plain() => Select { distinct: Distinct::Rows, order: Vec::new(), ..list },
        false => Select { distinct: Distinct::Rows, ..cx.select_all(cx.derived("listed", list)) },
    };
    let parents = cx.derived("parents", list);
    let mut children = rows_of(select);
    children.filter[at] = link.clone().equals(parents.column(&output.name));
    Some(Sides { parents: Select { from: vec![parents], ..Select::default() }, children })
}

fn list_of(cx: &Context, link: &Expr, condition: &Expr) -> Option<Select> {
    let name = &link.as_column()?.name;
    let source = match condition {
        Expr::In(left, list) if **left == *link => return Some((**list).clone()),
        Expr::InList { expr, list, negated: false } if **expr == *link && list.len() > 1 => {
            list.iter().all(Expr::is_constant).then_some(())?;
            // A NULL has no children. It gives the list its type, as the column does to IN.
            let untyped = list.iter().find_map(|it| match it {
                Expr::Parameter(_) => Some(it),
                Expr::Literal(Literal::Text(_) | Literal::Null) => Some(link),
                _ => None,
            });
            let null = untyped.map(|it| cx.cast(Expr::NULL, &cx.type_of(it)?));
            let values = null.into_iter().chain(list.iter().cloned().map(Some));
            let rows = values.map(|it| Some(vec![it?])).collect::<Option<_>>()?;
            Source::Values { names: vec![name.clone()], rows }
        }
        Expr::Form(form, operands) if matches!(**form, Ast::AnyOp { compare_op: Op::Eq, .. }) => {
            let [left, array] = &operands[..] else { return None };
            (left == link && array.is_constant() && cx.kind_of(link) != Kind::Other)
                .then_some(())?;
            let typed = |sql: &str| Some(Expr::Cast(Box::new(array.clone()), data_type(sql)?));
            let array = match array {
                Expr::Parameter(_) => typed(&cx.type_of(array)?.sql)?,
                Expr::Literal(_) => {
                    typed(&format!("{}[]", cx.type_of(link).filter(|it| !it.has_modifier)?.sql))?
                }
                _ => array.clone(),
            };
            let call = cx.expr("unnest(_1)", &[&array])?;
            let columns = cx.function_columns(&call, name, false)?;
            Source::Function { call, with_ordinality: false, columns }
        }
        _ => return None,
    };
    Some(cx.select_all(cx.relation("listed", source)))
}

/// For a join. The parents are all that the other side reaches without passing through the child.
fn joined(cx: &Context, select: &Select, child: &Relation, link: &Expr) -> Option<Sides> {
    let inner = select.from.iter().filter(|it| it.join.is_inner()).flat_map(|it| &it.on);
    let conditions = Vec::from_iter(inner.chain(&select.filter));
    let found = links(select, child, conditions.iter().copied());
    let other = found.iter().find(|it| Some(it.parent) == link.as_column())?.child;
    cx.requires("no child equals two parents", cx.compare_exactly(link, other))?;
    // Neither a left join nor a lateral reference can be cut.
    let ties = Vec::from_iter(select.from.iter().map(|relation| {
        let on = relation.on.iter().filter(|_| !relation.join.is_inner()).flat_map(Expr::relations);
        let lateral = relation.lateral_columns().into_iter().map(|it| it.relation);
        BTreeSet::from_iter(on.chain(lateral).chain([relation.id]))
    }));
    let edges = conditions.iter().map(|it| it.relations()).filter(|it| !it.contains(&child.id));
    let mut edges = Vec::from_iter(edges.chain(ties));
    edges.iter_mut().for_each(|edge| edge.retain(|&id| select.relation(id).is_some()));
    let mut ids = other.relations();
    while let Some(at) = edges.iter().position(|edge| !edge.is_disjoint(&ids)) {
        ids.extend(edges.swap_remove(at));
    }
    (!ids.contains(&child.id)).then_some(())?;
    let (mut parents, mut children) = (Select::default(), Select::default());
    let is_parents = |it: &Expr| {
        it.relations().iter().all(|id| ids.contains(id) || select.relation(*id).is_none())
    };
    let mut loose = select.filter.clone();
    for mut relation in select.from.iter().cloned() {
        let is_parent = ids.contains(&relation.id);
        let side = if is_parent { &mut parents } else { &mut children };
        if relation.join.is_inner() {
            let is_first = side.from.is_empty();
            let stays = |it: &Expr| !is_first && is_parents(it) == is_parent;
            let (on, rest): (Vec<_>, Vec<_>) = take(&mut relation.on).into_iter().partition(stays);
            loose.extend(rest);
            relation.join = if on.is_empty() { Join::Comma } else { Join::Inner };
            relation.on = on;
        }
        (relation.join.is_inner() || !side.from.is_empty()).then_some(())?;
        side.from.push(relation);
    }
    (parents.filter, children.filter) = loose.into_iter().partition(is_parents);
    // The subquery may run for a parent that a later join drops.
    (parents.from.len() == 1 || !cx.select_can_fail(&children))
        .then_some(Sides { parents, children })
}

/// Where the select names no parents, a foreign key tells where they all are.
fn referenced(cx: &Context, select: &Select, child: &Relation, link: &Expr) -> Option<Sides> {
    let columns = [link.as_column()?.name.clone()];
    let key = child.table()?.foreign_keys.iter().find(|key| key.columns == columns)?;
    let mut written = Vec::from_iter(code_tokens(&key.parent).filter_map(|token| token.name()));
    let (alias, facts) = (written.last()?.clone(), cx.table(&written)?);
    // An application with a schema for each tenant must go on finding its own table.
    if matches!(&child.source, Source::Table(table) if table.written.len() == 1) {
        written = vec![alias.clone()];
        cx.table(&written).filter(|it| it.name == facts.name)?;
    }
    let parent = cx.relation(&alias, Source::Table(TableRef { written, facts }));
    let condition = link.clone().equals(parent.column(key.parent_columns.first()?));
    cx.is_reference(select, &parent, &links(select, &parent, [&condition])).then_some(())?;
    cx.requires("every child has a parent", cx.is_not_null(select, link))?;
    let mut children = rows_of(select);
    children.filter.push(condition);
    Some(Sides { parents: Select { from: vec![parent], ..Select::default() }, children })
}

fn rows_of(select: &Select) -> Select {
    Select { from: select.from.clone(), filter: select.filter.clone(), ..Select::default() }
}
