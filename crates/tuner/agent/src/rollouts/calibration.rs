//! How often the reward would take a plan for faster or slower than itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use planwright_model::statement::Statement;
use planwright_proof::TuneError;
use planwright_search::driven::{DrivenEpisode, PlanId};

use super::advantage::quality;
use super::pool::Pool;

/// For each database, how many of `repeats` measurements of the default against itself earned a
/// reward or a penalty. Databases may share a machine, so each stays busy until all are done.
pub(super) fn noop_errors(
    pool: &mut Pool,
    statement: &Statement,
    repeats: usize,
    pairs: usize,
) -> Result<Vec<usize>, TuneError> {
    let (handles, openings): (Vec<_>, Vec<_>) =
        (0..pool.size()).map(|database| pool.open(database, statement)).unzip();
    let opened: Result<(), _> = openings.into_iter().try_for_each(|opening| opening.wait());
    let errors = opened.and_then(|()| {
        let measuring = Arc::new(AtomicUsize::new(handles.len()));
        let pending = handles.iter().map(|handle| {
            let (guard, measuring) = (DoneGuard(measuring.clone()), measuring.clone());
            handle.submit(move |episode| {
                let errors = (0..repeats).map(|_| is_error(episode, pairs).map(usize::from)).sum();
                drop(guard);
                while measuring.load(Ordering::Relaxed) > 0 {
                    is_error(episode, pairs)?;
                }
                errors
            })
        });
        pending.collect_vec().into_iter().map(|errors| errors.wait()).try_collect()
    });
    handles.into_iter().for_each(|handle| pool.close(handle));
    errors
}

fn is_error(episode: &mut DrivenEpisode, pairs: usize) -> Result<bool, TuneError> {
    let speedup = episode.time_against_default(PlanId::DEFAULT, pairs)?;
    Ok(speedup.timed_out || quality(speedup.ratio) != 0.0)
}

/// Counts a database as done however its job ends, so that the others do not wait for ever.
struct DoneGuard(Arc<AtomicUsize>);

impl Drop for DoneGuard {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
