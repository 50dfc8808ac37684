//! Says in one sentence where a plan's time goes. It names tables, and never a value.

use itertools::Itertools;
use planwright_plan::graph::{JoinGraph, RelationId};
use planwright_plan::tree::{Kind, Node, Plan};
use planwright_store::grouped;

/// A join of more tables gives only their number.
const MAX_NAMES: usize = 3;
/// Fewer loops may be parallel workers or partitions.
const MANY_LOOPS: f64 = 20.0;

/// `None` if the plan was not run.
pub fn in_words(plan: &Plan, graph: &JoinGraph) -> Option<String> {
    // The scans of a table's partitions count as one.
    let mut parts: Vec<(Vec<&Node>, f64)> = Vec::new();
    for (node, share) in plan.nodes().zip(plan.shares()?) {
        let table = scanned(node);
        match parts.iter_mut().find(|part| table.is_some() && scanned(part.0[0]) == table) {
            Some(part) => {
                part.0.push(node);
                part.1 += share;
            }
            None => parts.push((vec![node], share)),
        }
    }
    let (nodes, share) = parts.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let total_ms = plan.run_ms().map(|ms| ms + plan.planning_ms).filter(|&ms| ms > 0.0);
    let planning = total_ms.map_or(0.0, |total| plan.planning_ms / total);
    let share = share * (1.0 - planning);
    if planning > share {
        return Some(format!("{:.0}% in planning", 100.0 * planning));
    }
    let (percent, place) = (100.0 * share, place(nodes[0], graph) + &detail(&nodes));
    Some(match plan.is_timed() {
        true => format!("{percent:.0}% in {place}"),
        false => format!("about {percent:.0}% of the work in {place}"),
    })
}

fn scanned(node: &Node) -> Option<RelationId> {
    node.relation.filter(|_| matches!(node.kind, Kind::Scan { .. }))
}

fn place(node: &Node, graph: &JoinGraph) -> String {
    let name = |id: RelationId| {
        graph.relations.get(id).map(|it| it.table.as_ref().map_or(&it.alias, |table| &table.name))
    };
    let names = node.relations().unwrap_or_default().into_iter().filter_map(name).collect_vec();
    let operation = node.operation().to_lowercase().replace("cte", "CTE");
    match (&node.kind, &names[..]) {
        (Kind::Scan { .. }, [table]) => format!("the scan of {table}"),
        (Kind::Join(_), [first @ .., last]) if (1..MAX_NAMES).contains(&first.len()) => {
            format!("the {operation} of {} and {last}", first.iter().join(", "))
        }
        (Kind::Join(_), [_, _, ..]) => format!("the {operation} of {} tables", names.len()),
        (Kind::Scan { .. } | Kind::Join(_), _) => format!("the {operation}"),
        _ if node.inputs.is_empty() => format!("the {operation} step"),
        _ => format!("the {operation} step over {}", rows(node.rows_received())),
    }
}

fn detail(nodes: &[&Node]) -> String {
    let sum = |of: fn(&Node) -> f64| nodes.iter().map(|node| of(node)).sum::<f64>();
    let (returned, discarded) = (sum(Node::rows_returned), sum(Node::rows_discarded));
    let seen = nodes.iter().filter_map(|node| node.observed);
    let loops = seen.clone().map(|it| it.loops).fold(0.0, f64::max);
    let mut facts = Vec::new();
    facts.extend((loops >= MANY_LOOPS).then(|| format!("runs {} times", grouped(loops))));
    if discarded >= returned.max(1.0) {
        facts.push(format!("discards {} of {}", grouped(discarded), rows(discarded + returned)));
    } else if matches!(nodes[0].kind, Kind::Scan { .. } | Kind::Join(_)) {
        facts.push(format!("returns {}", rows(returned)));
    }
    facts.extend(seen.clone().any(|it| it.spills).then(|| "spills to disk".to_owned()));
    if facts.is_empty() { String::new() } else { format!(", which {}", facts.join(" and ")) }
}

fn rows(count: f64) -> String {
    let count = grouped(count);
    format!("{count} {}", if count == "1" { "row" } else { "rows" })
}

#[cfg(test)]
mod tests {
    use planwright_plan::action::ScanMethod;
    use planwright_plan::graph::Table;

    use super::super::fixtures::{node, plan, scan};
    use super::*;

    fn words(plan: &Plan) -> String {
        let mut graph = JoinGraph::default();
        graph.add("o", 0, None, Some(Table { name: "orders".to_owned(), indexes: Vec::new() }));
        in_words(plan, &graph).unwrap()
    }

    fn taking(ms: f64, mut node: Node) -> Node {
        node.observed.as_mut().unwrap().own_ms = Some(ms);
        node
    }

    #[test]
    fn the_costliest_part_is_named_with_what_it_wastes() {
        let partition = || taking(46.0, scan(ScanMethod::Seq, 10_000.0, 240_000.0));
        let append = node("Append", Kind::Other, 20_000.0, vec![partition(), partition()]);
        let mut scans = plan(taking(8.0, append));
        assert_eq!(
            words(&scans),
            "92% in the scan of orders, which discards 480,000 of 500,000 rows"
        );
        scans.planning_ms = 300.0;
        assert_eq!(words(&scans), "75% in planning");

        let input = vec![scan(ScanMethod::Seq, 65_536.0, 0.0)];
        let mut sort = node("Sort; Sort Key: (name = 'secret')", Kind::Other, 65_536.0, input);
        sort.observed.as_mut().unwrap().spills = true;
        assert_eq!(
            words(&plan(sort)),
            "about 83% of the work in the sort step over 65,536 rows, which spills to disk"
        );
    }
}
