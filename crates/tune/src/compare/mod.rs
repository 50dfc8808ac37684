//! Tells whether two variants return the same rows, in constant memory.

mod floats;

use std::time::Duration;

use planwright_plan::backend::{BackendError, RowSink, Session, Variant};
use planwright_plan::digest::{Digest, Digester, Row, RowOrder};
use planwright_plan::problem::Problem;
use planwright_plan::statement::Sample;

use floats::FloatSink;

pub(crate) struct Comparison {
    /// In the first variant's result.
    pub rows: u64,
    pub difference: Option<String>,
}

/// `None` if a variant passed the limit.
pub(crate) fn compare(
    session: &mut dyn Session,
    variants: [&Variant; 2],
    sample: &Sample,
    limit: Duration,
) -> Result<Option<Comparison>, BackendError> {
    let order = session.analysis().order.clone();
    let [mut first, mut second] = [(); 2].map(|()| DigestSink::new(&order));
    if !session.fetch_both(variants, sample, limit, [&mut first, &mut second])? {
        return Ok(None);
    }
    let digests = [first.digester.digest(), second.digester.digest()];
    let mut difference = difference(&digests);
    if difference.is_some() && first.has_floats && digests[0].rows == digests[1].rows {
        let [mut first, mut second] = [(); 2].map(|()| FloatSink::new(&order));
        if !session.fetch_both(variants, sample, limit, [&mut first, &mut second])? {
            return Ok(None);
        }
        let close = first.matches(second).map_err(|error| {
            BackendError::Obstructed(Problem::new(
                format!("cannot spill the rows to compare their floats: {error}"),
                "set TMPDIR to a folder with room, or raise ulimit -n",
            ))
        })?;
        difference = difference.filter(|_| !close);
    }
    Ok(Some(Comparison { rows: digests[0].rows, difference }))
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
