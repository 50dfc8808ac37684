//! Tells whether two variants return the same rows, in constant memory.

pub mod columns;
pub mod differing;
mod floats;
pub mod paging;
pub mod ties;

use std::time::Duration;

use floats::FloatSink;
use planwright_base::problem::Problem;
use planwright_model::backend::{BackendError, RowSink, Session, Variant};
use planwright_model::digest::{Digest, Digester, Row, RowOrder};
use planwright_model::statement::Sample;

pub struct Comparison {
    /// In the first variant's result.
    pub rows: u64,
    pub has_same_count: bool,
    pub difference: Option<String>,
}

/// Why there is nothing to compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimedOut {
    /// The baseline never gave its rows.
    Baseline,
    /// It did, and a later run passed the limit.
    Later,
}

/// Two variants on one snapshot.
pub fn compare(
    session: &mut dyn Session,
    [baseline, candidate]: [&Variant; 2],
    sample: &Sample,
    limit: Duration,
) -> Result<Result<Comparison, TimedOut>, BackendError> {
    let order = session.analysis().order.clone();
    compare_fetched(&order, |first, second| {
        session.fetch(&mut [(baseline, first), (candidate, second)], sample, limit)
    })
}

/// `fetch` fills the two sinks in turn, and gives the number that it finished.
pub fn compare_fetched(
    order: &RowOrder,
    mut fetch: impl FnMut(&mut dyn RowSink, &mut dyn RowSink) -> Result<usize, BackendError>,
) -> Result<Result<Comparison, TimedOut>, BackendError> {
    let [mut first, mut second] = [(); 2].map(|()| DigestSink::new(order));
    match fetch(&mut first, &mut second)? {
        0 => return Ok(Err(TimedOut::Baseline)),
        1 => return Ok(Err(TimedOut::Later)),
        _ => {}
    }
    let digests = [first.digester.digest(), second.digester.digest()];
    let mut difference = difference(&digests);
    if difference.is_some() && first.has_floats && digests[0].rows == digests[1].rows {
        let [mut first, mut second] = [(); 2].map(|()| FloatSink::new(order));
        if fetch(&mut first, &mut second)? < 2 {
            return Ok(Err(TimedOut::Later));
        }
        let close = first.matches(second).map_err(cannot_spill)?;
        difference = difference.filter(|_| !close);
    }
    Ok(Ok(Comparison {
        rows: digests[0].rows,
        has_same_count: digests[0].rows == digests[1].rows,
        difference,
    }))
}

fn cannot_spill(error: std::io::Error) -> BackendError {
    BackendError::Obstructed(Problem::new(
        format!("cannot spill the rows to compare them: {error}"),
        "set TMPDIR to a folder with room, or raise ulimit -n",
    ))
}

fn difference([first, second]: &[Digest; 2]) -> Option<String> {
    if first.rows != second.rows {
        Some(format!("{} rows instead of {}", second.rows, first.rows))
    } else if first.multiset != second.multiset {
        Some("other rows".to_owned())
    } else if first.sequence != second.sequence {
        Some("the rows in another order".to_owned())
    } else {
        None
    }
}

struct DigestSink {
    order: RowOrder,
    digester: Digester,
    has_floats: bool,
}

impl DigestSink {
    fn new(order: &RowOrder) -> DigestSink {
        let digester = Digester::new(order.clone());
        DigestSink { order: order.clone(), digester, has_floats: false }
    }
}

impl RowSink for DigestSink {
    fn begin(&mut self, float_columns: &[bool]) {
        self.digester = Digester::new(self.order.clone());
        self.has_floats = float_columns.contains(&true);
    }

    fn row(&mut self, row: &Row) {
        self.digester.add(row);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each fetch finishes as many arms as `finished` says next, and their floats differ.
    fn overrun(finished: &[usize]) -> Option<TimedOut> {
        let mut finished = finished.iter().copied();
        let compared = compare_fetched(&RowOrder::Total, |first, second| {
            first.begin(&[true]);
            first.row(&[Some(b"1.5")]);
            second.begin(&[true]);
            second.row(&[Some(b"2.5")]);
            Ok(finished.next().unwrap())
        });
        compared.unwrap().err()
    }

    #[test]
    fn only_a_baseline_that_never_gave_its_rows_is_told_apart() {
        assert_eq!(overrun(&[0]), Some(TimedOut::Baseline));
        assert_eq!(overrun(&[1]), Some(TimedOut::Later));
        assert_eq!(overrun(&[2, 0]), Some(TimedOut::Later));
        assert_eq!(overrun(&[2, 2]), None);
    }
}
