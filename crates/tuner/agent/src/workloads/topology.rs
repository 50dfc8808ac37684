//! A name for a statement's join graph that ignores aliases, filters and the order of the text.
//!
//! Each relation is named after its neighbours, over and over. Equal graphs always get one name. A
//! few unequal ones with cycles do too, which only makes a split stricter.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::secrets::without_passwords;
use planwright_base::short_hash;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::statement::Statement;
use planwright_plan::graph::JoinGraph;

/// What two statements must share to count as one topology.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Equivalence {
    /// The same tables, joined in the same pairs.
    Tables,
    /// The same graph, of any tables.
    Shape,
}

/// A statement that cannot be read has none, and is left out with a warning.
pub fn with_topologies(
    backend: &mut dyn Backend,
    statements: Vec<Statement>,
    equivalence: Equivalence,
    warn: &mut dyn FnMut(Problem),
) -> Result<(Vec<Statement>, Vec<String>), BackendError> {
    let mut found = Vec::new();
    for statement in statements {
        let opened = match statement.defect.clone() {
            Some(problem) => Err(BackendError::Refused(problem)),
            None => backend.open(&statement).map(|it| topology(&it.analysis().graph, equivalence)),
        };
        match opened {
            Ok(topology) => found.push((statement, topology)),
            Err(BackendError::Refused(problem) | BackendError::Rejected { problem, .. }) => {
                let problem = Problem::new(without_passwords(&problem.cause), problem.next);
                warn(problem.at(format_args!("{} is left out", statement.name)));
            }
            Err(fatal) => return Err(fatal),
        }
    }
    Ok(found.into_iter().unzip())
}

fn topology(graph: &JoinGraph, equivalence: Equivalence) -> String {
    let mut neighbours = vec![Vec::new(); graph.relations.len()];
    let enclosed = graph.relations.iter().enumerate().filter_map(|(id, it)| Some((id, it.inside?)));
    for (a, b) in graph.edges.iter().copied().chain(enclosed) {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let tables = graph
        .relations
        .iter()
        .map(|it| it.table.as_ref().filter(|_| equivalence == Equivalence::Tables));
    let mut names =
        tables.map(|it| it.map(|table| table.name.clone()).unwrap_or_default()).collect_vec();
    loop {
        let renamed = names.iter().zip(&neighbours).map(|(own, neighbours)| {
            short_hash([own].into_iter().chain(neighbours.iter().map(|&id| &names[id]).sorted()))
        });
        let renamed = renamed.collect_vec();
        if renamed.iter().unique().count() == names.iter().unique().count() {
            return short_hash(renamed.into_iter().sorted());
        }
        names = renamed;
    }
}

#[cfg(test)]
mod tests {
    use planwright_plan::graph::Table;

    use super::*;

    fn named(tables: &str, edges: &[(usize, usize)], equivalence: Equivalence) -> String {
        let mut graph = JoinGraph::default();
        for (at, name) in tables.chars().enumerate() {
            let table = Table { name: name.to_string(), indexes: Vec::new() };
            graph.add(&format!("t{at}"), 0, None, Some(table));
        }
        edges.iter().for_each(|&(a, b)| graph.connect(a, b));
        topology(&graph, equivalence)
    }

    #[test]
    fn only_the_tables_and_their_joins_count() {
        let (chain, star) = (&[(0, 1), (1, 2), (2, 3)], &[(0, 1), (0, 2), (0, 3)]);
        let by_tables = |tables, edges: &[_]| named(tables, edges, Equivalence::Tables);
        assert_eq!(by_tables("abcd", chain), by_tables("cadb", &[(1, 3), (3, 0), (0, 2)]));
        assert_ne!(by_tables("abcd", chain), by_tables("acbd", chain));
        assert_ne!(by_tables("abcd", chain), by_tables("abcd", star));
        assert_eq!(
            named("abcd", chain, Equivalence::Shape),
            named("wxyz", chain, Equivalence::Shape)
        );
        assert_ne!(
            named("abcd", chain, Equivalence::Shape),
            named("abcd", star, Equivalence::Shape)
        );
    }
}
