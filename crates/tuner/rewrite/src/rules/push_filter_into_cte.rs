//! Adds to a CTE the OR of the filters of all that read it. The planner pushes no filter into a CTE
//! that it materializes, as it does one that is read twice.
//!
//! Valid when every reader has a filter, and it is on columns by which the CTE groups and partitions
//! its rows. The CTE then loses only whole rows that every reader would have dropped.
//!
//! Counterexample: the CTE ranks the sales of all years, and its readers ask for 2001 and 2002.
//! Without the other years, the ranks are different.

use super::{Change, Rule};
use crate::context::Context;
use crate::tree::Select;

pub const RULE: Rule = Rule {
    why_valid: "The CTE loses only whole rows that each of its readers filters out anyway.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    (0..select.with.len()).filter_map(|at| rewrite(cx, select, at)).collect()
}

fn rewrite(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let cte = &select.with[at];
    let readers = select.readers(cte.id);
    (!cte.is_recursive && cte.materialized.unwrap_or(readers.len() > 1)).then_some(())?;
    let filtered = cx.filtered_by_readers(select, cte)?;
    // A second filter on a column often says what the first does.
    let is_news = filtered.filtered_columns() != cte.select.filtered_columns();
    let mut changed = select.clone();
    changed.with[at].select = filtered;
    let what = format!("applies the filters of its readers inside {}", cte.name);
    Some(Change { select: changed, what, promise: if is_news { 3.0 } else { 1.05 } })
}
