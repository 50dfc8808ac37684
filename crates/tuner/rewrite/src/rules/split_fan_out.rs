//! Rewrites `parent LEFT JOIN a LEFT JOIN b ... GROUP BY parent.id` so that `a` and `b` are each
//! grouped before they are joined. Their rows then no longer multiply, and the wide `GROUP BY` goes.
//!
//! Valid when a group is one row of the parents, and each aggregate reads one branch of children.
//! An aggregate that counted the repeats is multiplied by them, so the result stays as it was.
//!
//! Counterexample: `GROUP BY parent.city`. Two parents of one city would give two rows.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::branches::{Branch, Split};
use crate::tree::{Column, Expr, Select};

pub const RULE: Rule = Rule {
    why_valid: "Each group is one parent row, and each aggregate reads one kind of child, so it can be computed before the join.",
    orm: Some(Orm {
        django: "one Coalesce(Subquery(Child.objects.filter(parent=OuterRef(\"pk\")).values(\"parent\").annotate(n=Count(\"*\")).values(\"n\")), 0) for each relation, in place of several Count() or Sum() in one annotate(); totals that the joins inflated then change",
        rails: "join one grouped subquery for each association, in place of left_joins(:a, :b).group(:id); totals that the joins inflated then change",
        sqlalchemy: "outerjoin one select(...).group_by(Child.parent_id).subquery() for each child table; totals that the joins inflated then change",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    Vec::from_iter(rewrite(cx, select))
}

fn rewrite(cx: &Context, select: &Select) -> Option<Change> {
    let split = Split::of(cx, select)?;
    let promise = if split.branches.len() > 1 { 10.0 } else { 1.6 };
    let select = split.joined(|branch| grouped(cx, branch))?;
    Some(Change { select, what: "groups each kind of child before the join".to_owned(), promise })
}

/// Groups the branch by its side of the equalities with the parents, and gives those.
fn grouped(cx: &Context, branch: &mut Branch) -> Option<Vec<Expr>> {
    let (rows, mut on) = (&mut branch.rows, Vec::new());
    let values = std::mem::take(&mut rows.outputs);
    for condition in std::mem::take(&mut rows.filter) {
        let is_own = |expr: &Expr| expr.relations().iter().all(|&id| rows.relation(id).is_some());
        if is_own(&condition) {
            rows.filter.push(condition);
            continue;
        }
        let [left, right] = condition.as_equality()?;
        let [own, parent] = if is_own(left) { [left, right] } else { [right, left] };
        let name = &own.as_column().filter(|_| is_own(own))?.name;
        (!rows.from.iter().any(|it| parent.uses(it.id))
            && values.iter().all(|it| it.name != *name))
        .then_some(())?;
        cx.requires("the join's equality is exact", cx.compare_exactly(own, parent))?;
        let name = rows.export(own.clone(), name);
        on.push(Expr::Column(Column { relation: branch.id, name }).equals(parent.clone()));
    }
    rows.group = rows.outputs.iter().map(|it| it.expr.clone()).collect();
    rows.outputs.extend(values);
    (!on.is_empty() && rows.outer_columns().is_empty()).then_some(on)
}
