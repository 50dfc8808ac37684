//! Puts a locked fix through its proof again, on the database as it is now.

use planwright_measure::Verdict;
use planwright_model::backend::{Backend, Environment};
use planwright_store::Entry;

use crate::episode::{DEFAULT, Episode, alone};
use crate::probing::judge_literals;
use crate::proof::{Proof, prove};
use crate::{Options, TuneError, Watcher};

/// Each loss comes with its cause, in words.
pub enum Rerun {
    /// The entry as this proof would write it.
    Wins(Box<Entry>),
    /// The default is as good.
    Needless(String),
    Unclear(String),
    Harmful(String),
    Different(String),
}

/// Also gives the default's mean time over the samples.
pub fn rerun(
    backend: &mut dyn Backend,
    entry: &Entry,
    options: Options,
    watcher: &mut dyn Watcher,
) -> Result<(Rerun, f64), TuneError> {
    let environment = backend.environment().clone();
    let allow_parallel = options.allow_parallel || entry.evidence.allow_parallel;
    let options = Options { allow_parallel, ..options };
    let (mut rerun, default_ms) =
        alone(backend, &entry.statement(), options, watcher, |episode| {
            prove_again(episode, entry, environment).map(|rerun| (rerun, episode.mean_default_ms()))
        })??;
    if let (Rerun::Wins(new), None) = (&mut rerun, &entry.rewrite) {
        judge_literals(backend, new, options, options.clock.now() + options.time)?;
    }
    Ok((rerun, default_ms))
}

fn prove_again(
    episode: &mut Episode,
    entry: &Entry,
    environment: Environment,
) -> Result<Rerun, TuneError> {
    let fix = if entry.rewrite.is_some() { "the locked rewrite" } else { "the locked plan" };
    let adopted = episode.adopt(entry)?;
    let locked = adopted.ok_or(TuneError::OutOfTime)?;
    if locked == DEFAULT {
        return Ok(match episode.measured_harm(&entry.variant())? {
            Some(harm) => Rerun::Harmful(format!("{fix} {harm}")),
            None => Rerun::Needless("the hint no longer changes the plan".to_owned()),
        });
    }
    let proof = prove(episode, locked)?;
    // A proof ends at a race that is not won, before it has seen the other samples.
    if matches!(&proof, Proof::NotFaster(race) if race.verdict != Verdict::Slower)
        && let Some(harm) = episode.measured_harm(&entry.variant())?
    {
        return Ok(Rerun::Harmful(format!("{fix} {harm}")));
    }
    let cause = format!("{fix} {}", proof.words());
    Ok(match proof {
        Proof::Won(win) => Rerun::Wins(Box::new(Entry {
            files: entry.files.clone(),
            ..win.entry(episode, locked, environment)?
        })),
        Proof::NotFaster(race) => match race.verdict {
            Verdict::Slower => Rerun::Harmful(cause),
            Verdict::Equivalent => Rerun::Needless(cause),
            Verdict::Faster | Verdict::Inconclusive => Rerun::Unclear(cause),
        },
        Proof::Diluted(_) | Proof::NeedsWarmConnection | Proof::NeedsOtherWorkers => {
            Rerun::Unclear(cause)
        }
        Proof::Harms(_) => Rerun::Harmful(cause),
        Proof::Different(_) => Rerun::Different(cause),
    })
}
