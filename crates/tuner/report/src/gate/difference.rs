//! How the candidate's rows differ, in words and as a table.

use planwright_store::gate::{Compared, ExampleRow, RowCounts, RowDifference};
use planwright_store::grouped;

use super::ARMS;
use crate::figures::{amount, counted, some_of};
use crate::page::{Block, Section};
use crate::rows::RowsTable;
use crate::text::{lines, sentence};

const MAX_COLUMNS_NAMED: usize = 8;

/// It quotes no value.
pub(super) fn in_words(difference: &RowDifference) -> String {
    let names = some_of(&difference.columns, MAX_COLUMNS_NAMED);
    let columns = match difference.columns.len() {
        0 => String::new(),
        1 => format!(", in the column {names}"),
        _ => format!(", in the columns {names}"),
    };
    let Some(RowCounts { baseline, only_baseline, only_candidate }) = difference.counts else {
        return format!(
            "the values differ{columns}; another column changes from run to run, so no rows were counted"
        );
    };
    let [lost, gained] = [only_baseline, only_candidate].map(|it| it as f64);
    let all = amount(baseline as f64, "row");
    if let Some(position) = difference.first_misplaced_row {
        format!("the same {all} come in another order, from row {}", grouped(position as f64))
    } else if only_baseline == only_candidate {
        let verb = if only_baseline == 1 { "differs" } else { "differ" };
        format!("{} of {all} {verb}{columns}", grouped(lost))
    } else {
        let lacks =
            (lost > 0.0).then(|| format!("lacks {} of the baseline's {all}", grouped(lost)));
        let adds = (gained > 0.0)
            .then(|| format!("has {} that the baseline lacks", amount(gained, "row")));
        format!("the candidate {}", Vec::from_iter(lacks.into_iter().chain(adds)).join(", and "))
    }
}

/// A sentence, and the rows that it announces. `None` if the values are left out.
fn examples(difference: &RowDifference) -> Option<(String, RowsTable)> {
    let examples = difference.examples.as_ref()?;
    let of_candidate = examples.rows.iter().find(|row| row.candidate > row.baseline);
    let pair = examples.rows.first().zip(of_candidate).map(|(a, b)| [&a.values, &b.values]);
    let counts = |row: &ExampleRow| vec![row.baseline.to_string(), row.candidate.to_string()];
    let rows = examples.rows.iter().map(|row| (counts(row), &row.values));
    let heading = match difference.first_misplaced_row {
        Some(position) => format!("Row {} on each side:", grouped(position as f64)),
        None => "The first rows that differ, and how often each side has them:".to_owned(),
    };
    Some((heading, RowsTable::new(&ARMS, rows.collect(), &examples.columns, pair)))
}

/// Empty if the values are left out.
pub fn examples_as_text(query: &Compared) -> String {
    let Some((heading, table)) = query.difference.as_ref().and_then(examples) else {
        return String::new();
    };
    format!("\n{}{}", lines([format!("{}: {heading}", query.name)]), table.as_text())
}

pub(super) fn section(query: &Compared) -> Option<Section> {
    let difference = query.difference.as_ref()?;
    let mut blocks = vec![Block::text(sentence(&in_words(difference)))];
    match examples(difference) {
        Some((heading, RowsTable { rows, columns_left_out: more })) => {
            blocks.extend([Block::text(heading), Block::Table { rows, fold: None }]);
            blocks.extend(
                (more > 0)
                    .then(|| Block::text(format!("Not shown: {}.", counted(more, "more column")))),
            );
        }
        None if difference.counts.is_some() => {
            blocks.push(Block::text("Their values are left out; --show-values shows them."));
        }
        None => {}
    }
    Section::of("Rows that differ", blocks)
}
