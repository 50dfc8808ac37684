//! Puts a locked plan through its proof again, on the database as it is now.

use planwright_measure::Verdict;
use planwright_plan::backend::{Backend, Environment};
use planwright_store::Entry;

use crate::episode::{DEFAULT, Episode, alone};
use crate::journal::Watcher;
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
    let environment = backend.environment().clone();
    let (mut rerun, default_ms) =
        alone(backend, &entry.statement(), options, watcher, |episode| {
            prove_again(episode, entry, environment).map(|rerun| (rerun, episode.mean_default_ms()))
        })??;
    if let Rerun::Wins(new) = &mut rerun {
        let warnings = probing::of_literals(backend, new, options.timeout)?;
        new.warnings.extend(warnings);
    }
    Ok((rerun, default_ms))
}

fn prove_again(
    episode: &mut Episode,
    entry: &Entry,
    environment: Environment,
) -> Result<Rerun, TuneError> {
    let plan = |what: String| format!("the locked plan {what}");
    let adopted = episode.adopt(&entry.action, &entry.variant())?;
    Ok(match adopted.ok_or(TuneError::OutOfTime)? {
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
    })
}
