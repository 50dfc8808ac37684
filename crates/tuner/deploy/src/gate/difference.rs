//! Counts the rows that differ on the two sides, and finds the columns in which they do.

use planwright_base::secrets::without_passwords;
use planwright_measure::Arm;
use planwright_model::backend::RowSink;
use planwright_model::digest::Row;
use planwright_proof::compare::columns::Columns;
use planwright_proof::compare::differing::{Differing, SpilledRows, Values};
use planwright_store::gate::{ExampleRow, Examples, RowCounts, RowDifference};

use super::rows::Fetcher;
use super::{SideError, on};

struct Collected {
    rows: SpilledRows,
    columns: Columns,
    count: u64,
}

impl RowSink for Collected {
    fn begin(&mut self, float_columns: &[bool]) {
        self.rows.begin(float_columns);
        self.columns.begin(float_columns);
        self.count = 0;
    }

    fn row(&mut self, row: &Row) {
        self.rows.row(row);
        self.columns.row(row);
        self.count += 1;
    }
}

impl Fetcher<'_, '_> {
    /// Runs both sides once more. `None` if they then agree, or have no columns in common to compare.
    pub fn count_difference(&mut self) -> Result<Option<RowDifference>, SideError> {
        let (order, names) = (self.order(), self.column_names());
        if names.len() != self.sessions[1].analysis().columns.len() {
            return Ok(None);
        }
        let mut collect = |arm| {
            let mut all =
                Collected { rows: SpilledRows::new(&order), columns: Columns::default(), count: 0 };
            self.fetch(arm, &mut all).map(|()| all)
        };
        let (baseline, candidate) = (collect(Arm::Baseline)?, collect(Arm::Candidate)?);
        // One row more makes every column differ.
        let mut columns = baseline.columns.differing(&candidate.columns);
        columns.retain(|_| baseline.count == candidate.count);
        let found = baseline.rows.differing(candidate.rows).map_err(on(Arm::Candidate))?;
        let ([only_baseline, only_candidate], rows) = (found.unmatched, examples(&found));
        Ok((!rows.is_empty()).then(|| RowDifference {
            counts: Some(RowCounts { baseline: baseline.count, only_baseline, only_candidate }),
            columns: columns.iter().filter_map(|&at| names.get(at).cloned()).collect(),
            first_misplaced_row: found.misplaced.map(|it| it.position),
            examples: Some(Examples { columns: names, rows }),
        }))
    }

    pub fn column_names(&self) -> Vec<String> {
        self.sessions[0].analysis().columns.iter().map(|(name, _)| name.clone()).collect()
    }
}

fn examples(found: &Differing) -> Vec<ExampleRow> {
    let example = |(values, [baseline, candidate]): (&Values, [u64; 2])| ExampleRow {
        values: values.iter().map(|it| it.as_deref().map(without_passwords)).collect(),
        baseline,
        candidate,
    };
    let misplaced = found.misplaced.iter().flat_map(|it| it.values.iter().zip([[1, 0], [0, 1]]));
    found.rows.iter().map(|row| (&row.values, row.counts)).chain(misplaced).map(example).collect()
}
