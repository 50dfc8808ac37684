//! Picks a select's rows in a narrow subquery, and reads the rest of them afterwards.

use planwright_model::rewrite::Constraint;
use planwright_model::semantics::Kind;

use crate::context::Context;
use crate::facts::links;
use crate::forms::implied_name;
use crate::tree::{Column, Distinct, Expr, Id, Join, Relation, Select, Source};

/// What is left until the rows have been picked.
#[derive(Default)]
pub struct Deferred {
    /// Relations that are joined only then.
    pub joins: Vec<Id>,
    /// Whether one of those may repeat a row.
    pub repeats: bool,
    /// Tables that are read again by these keys, for their other columns.
    pub fetches: Vec<(Id, Vec<String>)>,
}

impl Deferred {
    /// The joins that only outputs need, and that drop no row. `may_wait` may hold one back.
    pub fn joins(
        cx: &Context,
        select: &Select,
        may_repeat: bool,
        may_wait: impl Fn(&Relation) -> bool,
    ) -> Deferred {
        let mut deferred = Deferred::default();
        let mut page = Select { outputs: Vec::new(), ..select.clone() };
        for (at, relation) in select.from.iter().enumerate().skip(1).rev() {
            page.from.remove(at);
            let is_free = page.columns().iter().all(|it| it.relation != relation.id)
                && !relation.on.iter().any(|it| cx.can_fail(it))
                && may_wait(relation);
            match cx.attempt(|| is_free.then(|| repeats(cx, select, relation, may_repeat))?) {
                Some(repeats) => {
                    deferred.joins.push(relation.id);
                    deferred.repeats |= repeats;
                }
                None => page.from.insert(at, relation.clone()),
            }
        }
        deferred
    }

    /// Reads the table again, if that leaves at least `saved` of its columns out of the subquery.
    pub fn fetch(
        &mut self,
        cx: &Context,
        select: &Select,
        relation: &Relation,
        saved: usize,
    ) -> Option<()> {
        let table = relation.table().filter(|_| !self.joins.contains(&relation.id))?;
        let has_nulls = |key: &[String]| {
            key.iter().any(|name| table.column(name).is_none_or(|it| !it.not_null))
        };
        let is_known = |key: &&Vec<String>| {
            key.iter().all(|name| cx.kind_of(&relation.column(name)) != Kind::Other)
        };
        let key = table.keys.iter().filter(is_known).min_by_key(|key| has_nulls(key))?;
        let is_saved = |name: &&String| {
            let column = Column { relation: relation.id, name: (*name).clone() };
            !key.contains(name)
                && select.outputs.iter().any(|it| it.expr.columns().contains(&column))
                && !select.order.iter().any(|it| it.expr.as_column() == Some(&column))
        };
        (cx.column_names(relation).iter().filter(is_saved).count() >= saved).then_some(())?;
        let is_whole = cx.proves(|| key.iter().all(|name| cx.source_is_not_null(relation, name)));
        cx.requires("the key has no NULL", is_whole)?;
        cx.rests_on(Constraint::Unique { table: table.name.clone(), columns: key.clone() });
        self.fetches.push((relation.id, key.clone()));
        Some(())
    }

    /// The subquery comes first in `FROM`. It computes the outputs that are not late.
    pub fn apply(
        &self,
        cx: &Context,
        select: &Select,
        alias: &str,
        is_late: impl Fn(&Expr) -> bool,
    ) -> Select {
        let (mut page, mut outer) = (select.clone(), select.clone());
        let id = cx.fresh_id();
        let export = |page: &mut Select, expr: &Expr, name: &str| {
            Expr::Column(Column { relation: id, name: page.export(expr.clone(), name) })
        };
        page.with.clear();
        page.outputs.clear();
        page.from.retain(|it| !self.joins.contains(&it.id));
        outer.from.retain(|it| self.joins.contains(&it.id));
        let fetched =
            self.fetches.iter().filter_map(|(id, key)| Some((select.relation(*id)?, key)));
        for (relation, key) in fetched.rev() {
            let columns = key.iter().map(|name| (relation.column(name), name));
            let on = columns.map(|(own, name)| own.clone().equals(export(&mut page, &own, name)));
            let join = if select.is_null_extended(relation.id) { Join::Left } else { Join::Inner };
            outer.from.insert(0, Relation { join, on: on.collect(), ..relation.clone() });
        }
        for output in &mut outer.outputs {
            let is_sorted = select.order.iter().any(|it| it.expr == output.expr);
            if !is_late(&output.expr) || (is_sorted && output.expr.as_column().is_none()) {
                output.expr = export(&mut page, &output.expr, &output.name);
            }
        }
        for order in &mut outer.order {
            let name = implied_name(&order.expr).replace("?column?", "sort_key");
            order.expr = export(&mut page, &order.expr, &name);
        }
        (outer.distinct, outer.filter, outer.offset) = (Distinct::No, Vec::new(), None);
        let staying = Vec::from_iter(outer.from.iter().map(|it| it.id));
        outer.replace(&mut |expr| {
            let column = expr.as_column().filter(|it| !staying.contains(&it.relation))?;
            select.relation(column.relation).map(|_| export(&mut page, expr, &column.name))
        });
        // A second LIMIT also keeps the conditions of an outer query away from the fetched tables.
        outer.limit.take_if(|_| !self.repeats && !cx.is_fence(select));
        if !page.is_limited() {
            page.order.clear();
        }
        let source = Source::Select(Box::new(cx.copy(&page)));
        let alias = alias.to_owned();
        outer.from.insert(0, Relation { id, alias, source, join: Join::Comma, on: Vec::new() });
        outer
    }
}

/// Whether the join may repeat a row. `None` if it cannot wait.
fn repeats(cx: &Context, select: &Select, relation: &Relation, may_repeat: bool) -> Option<bool> {
    if relation.join == Join::Left {
        let repeats = !cx.matches_at_most_one(relation, &relation.on);
        cx.requires("a late join repeats no row that is counted", may_repeat || !repeats)?;
        return Some(repeats);
    }
    let links = links(select, relation, &relation.on);
    let is_present = |child: &Expr| {
        let column = child.as_column().filter(|it| !select.is_null_extended(it.relation));
        column.is_some_and(|column| {
            let child = select.relation(column.relation);
            child.is_some_and(|it| cx.source_is_not_null(it, &column.name))
        })
    };
    let keeps_rows = links.len() == relation.on.len()
        && cx.is_reference(select, relation, &links)
        && links.iter().all(|it| is_present(it.child));
    cx.requires("a late join drops no row", keeps_rows).map(|()| false)
}
