//! A worker's side: plans a fragment's statement again, and runs one shard of it.

use planwright_types::{Error, ErrorKind, Result};

use super::{Cut, Fragment, Shard};
use crate::errors::cancelled;
use crate::{Cancel, Engine, Rows};

impl Fragment {
    /// It reads `engine`'s folder, wherever the coordinator has its own. Its batches are as the
    /// engine holds them, and not those that `Rows::schema` describes.
    pub fn run(self, engine: &Engine, shard: Shard, cancel: Cancel) -> Result<Rows> {
        let Fragment { statement, cut } = self;
        let query = statement.query().cancel_by(cancel.clone());
        let mut prepared = engine.prepare(query, statement.moment(engine)?)?;
        let (planned, snapshot) = (prepared.planned.clone(), prepared.moment.snapshot.clone());
        let digest = engine.on_large_stack(move || {
            let check_cancelled = || if cancel.is_cancelled() { Err(cancelled()) } else { Ok(()) };
            let rel = planned.root.nodes().nth(cut.node);
            rel.map(|rel| Cut::digest(rel, &snapshot, &check_cancelled)).transpose()
        })?;
        if digest.as_ref() != Some(&cut.digest) || shard.number >= shard.count {
            let cause = "its tables or views differ from those of the query's folder";
            let next =
                "run the statement again if a table was growing; else give it the same files";
            return Err(Error::new(ErrorKind::File, cause, next));
        }
        prepared.fragment = Some((cut, shard));
        Ok(Rows::start(engine, prepared, std::time::Instant::now()))
    }
}
