//! Puts a locked plan through its proof again, on the database as it is now.

use std::time::Instant;

use planwright_measure::Verdict;
use planwright_plan::backend::Backend;
use planwright_store::Entry;

use crate::episode::{DEFAULT, Episode};
use crate::journal::{Journal, Nowhere, Watcher};
use crate::options::Deadlines;
use crate::proof::{Proof, diluted, harmed, lost, prove};
use crate::{Options, TuneError, probing};

/// Each loss comes with its cause, in words.
pub(crate) enum Rerun {
    /// The entry as this proof would write it.
    Wins(Box<Entry>),
    /// The default is as good.
    Needless(String),
    Unclear(String),
    Harmful(String),
    Different(String),
}

/// Also gives the default's mean time over the samples.
pub(crate) fn rerun(
    backend: &mut dyn Backend,
    entry: &Entry,
    options: Options,
    watcher: &mut dyn Watcher,
) -> Result<(Rerun, f64), TuneError> {
    let (statement, environment) = (&entry.statement(), backend.environment().clone());
    let journal = &mut Journal { statement, task: "", folder: &mut Nowhere, watcher };
    let end = Instant::now() + options.time;
    let mut session = backend.open(statement)?;
    let deadlines = Deadlines { search: end, workload: end };
    let episode = &mut Episode::start(&mut *session, journal, options, deadlines)?;
    let plan = |what: String| format!("the locked plan {what}");
    let mut rerun = match episode
        .adopt(&entry.action, &entry.variant())?
        .ok_or(TuneError::OutOfTime)?
    {
        DEFAULT => Rerun::Needless("the hint no longer changes the plan".to_owned()),
        locked => match prove(episode, locked)? {
            Proof::Won(win) => Rerun::Wins(Box::new(win.entry(episode, locked, environment)?)),
            Proof::NotFaster(race) => match race.verdict {
                Verdict::Slower => Rerun::Harmful(plan(lost(&race))),
                Verdict::Equivalent => Rerun::Needless(plan(lost(&race))),
                Verdict::Faster | Verdict::Inconclusive => Rerun::Unclear(plan(lost(&race))),
            },
            Proof::Diluted(overall) => Rerun::Unclear(plan(diluted(overall))),
            Proof::Harms { case, race } => Rerun::Harmful(plan(harmed(case, &race))),
            Proof::Different(difference) => {
                Rerun::Different(plan(format!("returned {difference}")))
            }
        },
    };
    let default_ms = episode.mean_default_ms();
    drop(session);
    if let Rerun::Wins(new) = &mut rerun {
        let warnings = probing::of_literals(backend, new, options.timeout)?;
        new.warnings.extend(warnings);
    }
    Ok((rerun, default_ms))
}
