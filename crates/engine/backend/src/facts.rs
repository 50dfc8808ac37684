//! What the tuner's own join search needs to know of the engine.

use planwright_model::backend::Analysis;
use planwright_model::facts::{JoinFacts, RelationFacts};
use planwright_model::work::{Prices, Work};
use planwright_plan::tree::Plan;

/// Rough nanoseconds on two threads. The tuner fits them to the times that it measures.
const PRICES: [(Work, f64); 13] = [
    (Work::Statement, 2e6),
    (Work::Send, 5.0),
    (Work::ScanRow, 6.0),
    (Work::HashBuild, 30.0),
    (Work::HashProbe, 5.0),
    (Work::HashMatch, 10.0),
    (Work::HashMiss, 8.0),
    (Work::MergeStep, 80.0),
    (Work::MergeMatch, 20.0),
    (Work::Compare, 3.0),
    (Work::Pair, 3.0),
    (Work::Accumulate, 1.0),
    (Work::Step, 4.0),
];

/// `plan` is the statement's, without a hint.
pub(crate) fn read(analysis: &Analysis, plan: &Plan) -> JoinFacts {
    let relations = analysis.graph.relations.iter().enumerate().map(|(id, relation)| {
        let node = plan.nodes().find(|node| node.relation == Some(id));
        let estimated_rows = node.map_or(1.0, |node| node.estimated_rows);
        let name = relation.table.as_ref().map(|table| &table.name);
        let table = analysis.tables.iter().find(|table| Some(&table.name) == name);
        let table_rows = table.map_or(estimated_rows, |table| table.rows as f64);
        RelationFacts { estimated_rows, table_rows, ..RelationFacts::default() }
    });
    JoinFacts {
        relations: relations.collect(),
        hash_bytes: f64::INFINITY,
        prices: Prices::in_nanoseconds(&PRICES),
        ..JoinFacts::default()
    }
}
