//! Clients on connections of their own, who all run a statement at the same moment.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, Scope};
use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_model::backend::{BackendError, Variant};
use planwright_model::statement::Statement;
use planwright_proof::STACK_BYTES;

use super::Opener;

/// A sample and a limit.
type Order = (usize, Duration);
type Answer = Result<Option<Duration>, BackendError>;

/// They disconnect when it is dropped.
pub(super) struct Clients(Vec<(Sender<Order>, Receiver<Answer>)>);

impl Clients {
    pub fn connect<'s>(
        scope: &'s Scope<'s, '_>,
        open: Opener<'s>,
        statement: &'s Statement,
        variant: &'s Variant,
        clients: usize,
    ) -> Result<Clients, BackendError> {
        let client = |_| {
            let ((order, orders), (answer, answers)) = (channel(), channel());
            let work = move || {
                serve(open, statement, variant, &orders, &answer)
                    .or_else(|error| answer.send(Err(error)))
            };
            Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map_err(lost)?;
            Ok((order, answers))
        };
        (0..clients).map(client).collect::<Result<_, _>>().map(Clients)
    }

    /// Each client's time, or `None` if it passed the limit.
    pub fn run(
        &self,
        sample: usize,
        limit: Duration,
    ) -> Result<Vec<Option<Duration>>, BackendError> {
        // A client that has left has said why.
        self.0.iter().for_each(|(order, _)| _ = order.send((sample, limit)));
        self.0.iter().map(|(_, answers)| answers.recv().map_err(lost)?).collect()
    }
}

fn serve(
    open: Opener,
    statement: &Statement,
    variant: &Variant,
    orders: &Receiver<Order>,
    answer: &Sender<Answer>,
) -> Result<(), BackendError> {
    let mut backend = open()?;
    let mut session = backend.open(statement)?;
    for (sample, limit) in orders {
        _ = answer.send(Ok(session.time(variant, &statement.samples[sample], limit)?));
    }
    Ok(())
}

fn lost(error: impl std::fmt::Display) -> BackendError {
    BackendError::Unavailable(Problem::new(
        format!("a client could not run: {error}"),
        "ask for fewer --clients",
    ))
}
