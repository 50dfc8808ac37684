//! Where rewrites come from.

use planwright_model::backend::{BackendError, Session};
use planwright_model::rewrite::Rewrite;
use planwright_proof::TuneError;
use planwright_proof::episode::Episode;
use planwright_rewrite::{Candidate, Declined, Rewriter};

/// As [`Rewriter`], which a test replaces with texts that it declares.
pub(crate) trait Rules {
    fn original(&self) -> Candidate;

    fn expand(
        &self,
        session: &mut dyn Session,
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
        from: &Candidate,
    ) -> Result<Vec<Candidate>, BackendError> {
        session.semantics().map_or(Ok(Vec::new()), |server| Rewriter::expand(self, server, from))
    }

    fn finish(
        &self,
        session: &mut dyn Session,
        candidate: &Candidate,
    ) -> Result<Option<Rewrite>, BackendError> {
        session.semantics().map_or(Ok(None), |server| Rewriter::finish(self, server, candidate))
    }
}

/// Or else why the statement is not rewritten, in words that follow "since".
pub(crate) fn rules_for(
    episode: &mut Episode,
) -> Result<Result<Box<dyn Rules>, String>, TuneError> {
    if episode.analysis().volatile {
        return Ok(Err("it calls a volatile function".to_owned()));
    }
    let Some(server) = episode.session.semantics().filter(|_| episode.options.fixes.rewrite) else {
        return Ok(Err("rewrites are not sought".to_owned()));
    };
    Ok(match Rewriter::new(server, &episode.statement.sql) {
        Ok(Ok(rewriter)) => Ok(Box::new(rewriter)),
        Ok(Err(Declined(why))) => Err(why),
        Err(error) => Err(error.of_statement()?.cause),
    })
}
