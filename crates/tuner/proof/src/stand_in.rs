//! Where the default plan times out, a steered plan of the same text can give the rows that a
//! rewrite must match.

use std::collections::BTreeSet;

use planwright_base::problem::WarningCode;
use planwright_store::Entry;

use crate::caveats::rewrite_not_compared;
use crate::compare::compare;
use crate::episode::{Episode, TrialId};
use crate::{TuneError, rejection};

/// Gives the difference on any of the `uncompared` samples, or else puts what matched into the
/// rewrite's warning.
pub fn compare_with_steered(
    episode: &mut Episode,
    steered: TrialId,
    rewrite: &mut Entry,
    uncompared: &BTreeSet<usize>,
) -> Result<Option<String>, TuneError> {
    let arms = [episode.variant(steered, false), rewrite.variant().with_generic(false)];
    let (samples, mut matched) = (&episode.statement.samples, BTreeSet::new());
    for &sample in uncompared {
        let limit = episode.limit(f64::INFINITY);
        let compared = compare(episode.session, arms.each_ref(), &samples[sample], limit);
        if let Ok(Ok(comparison)) = rejection(compared)? {
            if comparison.difference.is_some() {
                return Ok(comparison.difference);
            }
            matched.insert(sample);
        }
    }
    for warning in rewrite.warnings.iter_mut().filter(|it| it.code == WarningCode::RowsNotCompared)
    {
        *warning = rewrite_not_compared(samples.len(), uncompared, &matched);
    }
    Ok(None)
}
