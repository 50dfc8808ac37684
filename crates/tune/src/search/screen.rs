//! Passes over a winner that plainly harms another case, for the next plan that does not.
//!
//! Only one plan gets a proof, so this quick look comes first.

use itertools::Itertools;
use planwright_measure::TIE;

use crate::TuneError;
use crate::episode::{DEFAULT, Episode, TrialId, rejection};
use crate::options::ms;

const MOST_SCREENED: usize = 6;
/// A plan harms a case if it twice takes this multiple of the default's time, and this much more.
const HARM: (f64, f64) = (1.3, 0.3);

/// `winner` itself if every plan does harm, so that its proof can say where.
pub(super) fn harmless(episode: &mut Episode, winner: TrialId) -> Result<TrialId, TuneError> {
    if winner == DEFAULT {
        return Ok(winner);
    }
    let timed =
        episode.trials().iter().enumerate().filter_map(|(id, it)| Some((id, it.result.ms()?)));
    let faster = timed.filter(|(_, ms)| ms * TIE * TIE < episode.default_ms());
    let others = faster.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id);
    for trial in [winner].into_iter().chain(others).unique().take(MOST_SCREENED) {
        if !harms(episode, trial)? {
            return Ok(trial);
        }
    }
    Ok(winner)
}

fn harms(episode: &mut Episode, trial: TrialId) -> Result<bool, TuneError> {
    let searched = episode.case;
    for (case, default_ms) in episode.defaults.clone().into_iter().filter(|it| it.0 != searched) {
        let (variant, values) = (episode.variant(trial, case.generic), episode.values(case));
        let most_ms = HARM.0 * default_ms + HARM.1;
        let mut is_slow = || {
            let time = rejection(episode.session.time(&variant, values, episode.limit(most_ms)))?;
            Ok::<_, TuneError>(time.ok().flatten().is_none_or(|time| ms(time) > most_ms))
        };
        if is_slow()? && is_slow()? {
            return Ok(true);
        }
    }
    Ok(false)
}
