//! Says when the default plan's time may go into a view or a policy, which no rewrite can change.

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_model::backend::Analysis;
use planwright_plan::action::ScanMethod;
use planwright_plan::tree::{Kind, Node};
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode};
use planwright_rewrite::{Suspect, advice_on_definitions};

// The values are guesses.

/// A quicker statement is not worth a migration.
const SLOW_MS: f64 = 20.0;
/// A definition is suspect if its scans read this share of the rows that all scans read.
const MIN_SHARE: f64 = 0.25;
const MIN_ROWS: f64 = 1000.0;

pub(crate) fn advice(episode: &mut Episode) -> Result<Vec<String>, TuneError> {
    if episode.default_ms() < SLOW_MS || !episode.options.fixes.rewrite {
        return Ok(Vec::new());
    }
    let analysis = episode.analysis().clone();
    let plan = episode.trials()[DEFAULT].planned.plan();
    let scans = plan.nodes().filter_map(|node| Scan::of(node, &analysis)).collect_vec();
    let takes_time = |suspect: Suspect| {
        let is_suspect = |scan: &&Scan| match suspect {
            Suspect::Tables(tables) => tables.contains(scan.table),
            Suspect::Filter(table) => scan.table == table && scan.has_filter,
        };
        let rows: f64 = scans.iter().filter(is_suspect).map(|scan| scan.rows).sum();
        rows >= MIN_ROWS.max(MIN_SHARE * scans.iter().map(|scan| scan.rows).sum::<f64>())
    };
    let relations = analysis.tables.iter().map(|table| table.name.clone()).collect_vec();
    let Some(server) = episode.session.semantics() else { return Ok(Vec::new()) };
    let advice = advice_on_definitions(server, &episode.statement.sql, &relations, &takes_time);
    Ok(advice.or_else(|error| error.of_statement().map(|_| Vec::new()))?)
}

struct Scan<'a> {
    table: &'a str,
    /// Before its filter.
    rows: f64,
    has_filter: bool,
}

impl<'a> Scan<'a> {
    fn of(node: &Node, analysis: &'a Analysis) -> Option<Scan<'a>> {
        let Kind::Scan { method, .. } = node.kind else { return None };
        let table = &analysis.graph.relations.get(node.relation?)?.table.as_ref()?.name;
        let rows = match node.observed {
            Some(seen) => (seen.rows + seen.rows_filtered) * seen.loops,
            None if method == ScanMethod::Seq || !node.properties.seeks => {
                let name = |qualified: &str| code_tokens(qualified).last()?.name();
                analysis.tables.iter().find(|it| name(&it.name).as_ref() == Some(table))?.rows
                    as f64
            }
            None => node.estimated_rows,
        };
        Some(Scan { table, rows, has_filter: node.properties.filter_terms > 0 })
    }
}
