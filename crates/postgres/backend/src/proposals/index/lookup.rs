//! The joins that could look a table's rows up, in place of reading them all.

use itertools::Itertools;
use planwright_model::backend::BackendError;

use super::nodes::{Node, Nodes};
use super::operand::Operands;
use super::source::Source;
use super::term::{Term, Test};
use crate::analysis::expression::{CONDITIONS, Expression};

pub struct Lookup {
    /// Those that compare with the other side. Without any, it is the table's filter alone.
    pub terms: Vec<Term>,
    pub times: f64,
    /// As in a semi join or an anti join.
    pub stops_at_first: bool,
    /// Whether a grouping lies between, which the planner can seldom pass a key through.
    pub is_doubtful: bool,
}

impl Lookup {
    pub fn of_filter(times: f64) -> Lookup {
        Lookup { terms: Vec::new(), times, stops_at_first: false, is_doubtful: false }
    }

    /// Each with the fewest times that any of the plans shows.
    pub fn of_joins(
        scans: &[(&Nodes, &Node)],
        source: &Source,
        operands: &mut Operands,
    ) -> Result<Vec<Lookup>, BackendError> {
        let mut lookups = Vec::new();
        for (plan, scan) in scans {
            lookups.extend(above(plan, scan, source, operands)?);
            lookups.extend(in_hashed_subplan(plan, scan, source, operands)?);
        }
        lookups
            .retain(|it| it.terms.iter().any(|it| it.test != Test::Other || !it.arms.is_empty()));
        lookups.sort_by(|one, other| one.times.total_cmp(&other.times));
        let columns =
            |it: &Lookup| it.terms.iter().flat_map(|it| it.columns.clone()).sorted().collect_vec();
        Ok(lookups.into_iter().unique_by(columns).collect())
    }
}

fn above(
    plan: &Nodes,
    scan: &Node,
    source: &Source,
    operands: &mut Operands,
) -> Result<Vec<Lookup>, BackendError> {
    let (mut lookups, mut is_doubtful, above) = (Vec::new(), false, plan.above(scan));
    for (at, (join, input)) in above.iter().enumerate() {
        match join.kind() {
            "Limit" | "WindowAgg" | "SetOp" | "Recursive Union" => break,
            "Aggregate" | "Group" | "Unique" => is_doubtful = true,
            _ => {}
        }
        let is_inner = input.role() == "Inner";
        let (keeps_own, stops_at_first) = match (join.text("Join Type"), is_inner) {
            ("Left" | "Anti", false) | ("Right" | "Right Anti", true) | ("Full", _) => {
                (true, false)
            }
            ("Semi" | "Anti", true) | ("Right Semi" | "Right Anti", false) => (false, true),
            _ => (false, false),
        };
        // The inner rows of a loop that was run may be those of one lookup.
        let is_driving = !is_inner && join.kind() == "Nested Loop" && join.was_run();
        if !join.is_join() || keeps_own || is_driving {
            continue;
        }
        let texts =
            join.terms(&CONDITIONS).into_iter().filter(|it| !source.columns_in(it.0).is_empty());
        let terms = texts.map(|text| Term::read(text, source, operands)).try_collect()?;
        let others = join.input_rows(if is_inner { "Outer" } else { "Inner" }) * join.loops;
        let times = (others * narrowing(&above[at + 1..], source)).max(1.0);
        lookups.push(Lookup { terms, times, stops_at_first, is_doubtful });
    }
    Ok(lookups)
}

/// The share of a join's rows that are needed, since a later join may come first, or a limit stop it.
fn narrowing(later: &[(&Node, &Node)], source: &Source) -> f64 {
    let reads_table = |text: &str| !source.columns_in(text).is_empty();
    // Groups can come in the order of a column, but not in that of their aggregates.
    let reads_all = |node: &Node| {
        let first_key = node.texts("Sort Key").next();
        node.text("Strategy") == "Plain"
            || first_key.is_some_and(|key| reads_table(key) || key.contains('('))
    };
    // A join to this very table narrows the other side only by way of it.
    let narrows = |node: &Node| {
        node.kind() == "Limit"
            || (node.is_join() && !node.terms(&CONDITIONS).iter().any(|it| reads_table(it.0)))
    };
    let steps =
        later.iter().take_while(|(node, _)| !reads_all(node)).filter(|(node, _)| narrows(node));
    steps.map(|(node, input)| (node.rows().max(1.0) / input.rows().max(1.0)).min(1.0)).product()
}

/// The planner hashes an `EXISTS` that has no index, and its keys are then the subplan's outputs.
fn in_hashed_subplan(
    plan: &Nodes,
    scan: &Node,
    source: &Source,
    operands: &mut Operands,
) -> Result<Option<Lookup>, BackendError> {
    let top = plan.above(scan).last().map_or(scan, |(node, _)| node);
    let Some(user) = plan.parent(top).filter(|it| it.hashes(top.text("Subplan Name"))) else {
        return Ok(None);
    };
    let mut terms = Vec::new();
    for output in top.texts("Output") {
        terms.extend(source.operand(Expression(output), operands)?.map(Term::equal));
    }
    Ok(Some(Lookup {
        terms,
        times: user.rows().max(1.0),
        stops_at_first: true,
        is_doubtful: false,
    }))
}
