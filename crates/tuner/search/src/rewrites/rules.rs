//! Where rewrites come from.

use planwright_model::backend::{BackendError, Session};
use planwright_model::rewrite::Rewrite;
use planwright_proof::TuneError;
use planwright_proof::episode::Episode;
use planwright_rewrite::{Candidate, Declined, KeySize, Rewriter, Sizes};

/// As [`Rewriter`], which a test replaces with texts that it declares.
pub(crate) trait Rules {
    fn original(&self) -> Candidate;

    fn expand(
        &self,
        session: &mut dyn Session,
        sizes: &mut dyn Sizes,
        from: &Candidate,
    ) -> Result<Vec<Candidate>, BackendError>;

    fn finish(
        &self,
        session: &mut dyn Session,
        candidate: &Candidate,
    ) -> Result<Option<Rewrite>, BackendError>;
}

impl Rules for Rewriter {
    fn original(&self) -> Candidate {
        Rewriter::original(self)
    }

    fn expand(
        &self,
        session: &mut dyn Session,
        sizes: &mut dyn Sizes,
        from: &Candidate,
    ) -> Result<Vec<Candidate>, BackendError> {
        session
            .semantics()
            .map_or(Ok(Vec::new()), |server| self.expand_with_sizes(server, sizes, from))
    }

    fn finish(
        &self,
        session: &mut dyn Session,
        candidate: &Candidate,
    ) -> Result<Option<Rewrite>, BackendError> {
        session.semantics().map_or(Ok(None), |server| Rewriter::finish(self, server, candidate))
    }
}

/// What the rules make of the statement before anything is counted.
#[derive(PartialEq)]
pub(super) enum Prospect {
    NoRule,
    Applies,
    /// Only then are they worth counting.
    WantsSizes,
}

pub(super) fn prospect(rules: &dyn Rules, episode: &mut Episode) -> Result<Prospect, TuneError> {
    let mut asked = Asked(false);
    let found = or_default(rules.expand(episode.session, &mut asked, &rules.original()))?;
    Ok(match asked.0 {
        true => Prospect::WantsSizes,
        false if found.is_empty() => Prospect::NoRule,
        false => Prospect::Applies,
    })
}

struct Asked(bool);

impl Sizes for Asked {
    fn rows(&mut self, _: &[&str]) -> Option<f64> {
        self.0 = true;
        None
    }

    fn key(&mut self, _: &[&str], _: &str, _: &str) -> Option<KeySize> {
        self.0 = true;
        None
    }
}

/// Where the catalog cannot answer, the statement can still be steered.
pub(super) fn or_default<T: Default>(result: Result<T, BackendError>) -> Result<T, TuneError> {
    Ok(result.or_else(|error| error.of_statement().map(|_| T::default()))?)
}

/// Or else why the statement is not rewritten, in words that follow "since".
pub(crate) fn rules_for(
    episode: &mut Episode,
) -> Result<Result<Box<dyn Rules>, String>, TuneError> {
    if episode.analysis().volatile {
        return Ok(Err("it calls a volatile function".to_owned()));
    }
    let lacks_hints = !episode.abilities().relations;
    let Some(server) = episode.session.semantics().filter(|_| episode.options.fixes.rewrite) else {
        return Ok(Err("rewrites are not sought".to_owned()));
    };
    Ok(match Rewriter::new(server, &episode.statement.sql) {
        Ok(Ok(rewriter)) => Ok(Box::new(rewriter.replacing_hints(lacks_hints))),
        Ok(Err(Declined(why))) => Err(why),
        Err(error) => Err(error.of_statement()?.cause),
    })
}
