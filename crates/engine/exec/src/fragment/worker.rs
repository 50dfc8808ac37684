//! A worker's side: plans a fragment's statement again, and runs one shard of it.

use std::sync::Arc;

use planwright_types::{Error, ErrorKind, Result, Zone};

use super::{Cut, Fragment, Role, Shard, Statement};
use crate::engine::Shared;
use crate::errors::cancelled;
use crate::prepare::Moment;
use crate::{Cancel, Engine, Rows};

impl Fragment {
    /// It reads `engine`'s folder, wherever the coordinator has its own. Its batches are as the
    /// engine holds them, and not those that `Rows::schema` describes.
    pub fn run(self, engine: &Engine, shard: Shard, cancel: Cancel) -> Result<Rows> {
        let Fragment { statement, cut } = self;
        let engine = statement.configure(engine)?;
        let query = statement.query().cancel_by(cancel.clone());
        let mut moment = Moment::now(&engine.shared);
        moment.context.now = statement.now;
        let mut prepared = engine.prepare(&query, moment)?;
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
        prepared.role = Role::Worker(cut, shard);
        Ok(Rows::start(&engine, &query.delivery, prepared, std::time::Instant::now(), None))
    }
}

impl Statement {
    /// The same engine, with this statement's time zone and rewrites.
    fn configure(&self, engine: &Engine) -> Result<Engine> {
        let (ours, theirs) = (Zone::release(), &self.zone_rules);
        if ours != theirs {
            let cause = format!("its time zone rules are {ours}, and the query's are {theirs}");
            return Err(Error::invalid(cause, "install the same tzdata on every machine"));
        }
        let options =
            engine.shared.options.clone().timezone(&self.timezone).rewrites(self.rewrites());
        let shared =
            Shared { options, zone: Zone::named(&self.timezone)?, ..Shared::clone(&engine.shared) };
        Ok(Engine { shared: Arc::new(shared), ..engine.clone() })
    }
}
