//! Marks a CTE that is read once `MATERIALIZED`, so that it is computed once and on its own. Inlined,
//! it may be computed again for each row of a nested loop or of an outer query.
//!
//! Valid when nothing in it that can fail is guarded by its reader's filter, which no longer reaches it.
//!
//! Counterexample: the CTE gives `10 / n`, and its reader keeps the rows with `n <> 0`.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::facts::Implied;
use crate::tree::{Cte, Select};

pub const RULE: Rule = Rule {
    why_valid: "MATERIALIZED changes only when the CTE is computed, and nothing that can fail meets new rows.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let (mut correlated, mut joined) = (Vec::new(), Vec::new());
    for cte in select.with.iter().filter(|it| !it.is_recursive && it.materialized.is_none()) {
        let [(reader, relation)] = select.readers(cte.id)[..] else { continue };
        let is_correlated = reader.outer_columns().len() > select.outer_columns().len();
        // A fence would keep the reader's own filter out, and an index on a single table.
        let is_joined = reader.from.len() > 1
            && (cte.select.from.len() > 1 || !cte.select.is_plain())
            && Implied::new(cx, reader, relation).own().is_empty();
        if (is_correlated || is_joined)
            && cx
                .requires("no reader guards it", !cx.can_differ_apart(relation, &cte.select))
                .is_some()
        {
            if is_correlated { &mut correlated } else { &mut joined }.push(cte);
        }
    }
    fenced(select, &correlated, 3.0).into_iter().chain(fenced(select, &joined, 1.0)).collect()
}

fn fenced(select: &Select, ctes: &[&Cte], promise: f64) -> Option<Change> {
    let mut changed = select.clone();
    for cte in changed.with.iter_mut().filter(|it| ctes.iter().any(|cte| cte.id == it.id)) {
        cte.materialized = Some(true);
    }
    let what =
        format!("computes {} once, apart from the rest", ctes.iter().map(|it| &it.name).join(", "));
    (!ctes.is_empty()).then_some(Change { select: changed, what, promise })
}
