//! A worker's side: runs fragments on its one folder, all within one budget.

use std::path::Path;
use std::sync::Arc;

use planwright_types::{Error, ErrorKind, Result, Zone};

use super::{Cut, Role, Shard, Statement};
use crate::engine::Shared;
use crate::errors::cancelled;
use crate::prepare::Moment;
use crate::{Cancel, Engine, Options, Rows};

pub struct Host {
    engine: Engine,
}

impl Host {
    /// It reads this folder, wherever the coordinator has its own.
    pub fn new(folder: &Path, options: Options) -> Result<Host> {
        Ok(Host { engine: Engine::open(folder, options)? })
    }

    /// Its batches are as the engine holds them, and not those that `Rows::schema` describes.
    pub fn run(&self, fragment: &[u8], shard: Shard, cancel: Cancel) -> Result<Rows> {
        let (statement, cut) = Statement::decode(fragment)?;
        let engine = self.engine_for(&statement)?;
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

    /// With the statement's time zone and rewrites.
    fn engine_for(&self, statement: &Statement) -> Result<Engine> {
        let (ours, theirs) = (Zone::release(), &statement.zone_rules);
        if ours != theirs {
            let cause = format!("its time zone rules are {ours}, and the query's are {theirs}");
            return Err(Error::invalid(cause, "install the same tzdata on every machine"));
        }
        let known = &self.engine.shared;
        let shared = Arc::new(Shared {
            path: known.path.clone(),
            folder: known.folder.clone(),
            options: known
                .options
                .clone()
                .timezone(&statement.timezone)
                .rewrites(statement.rewrites()),
            zone: Zone::named(&statement.timezone)?,
            budget: known.budget,
            pool: known.pool.clone(),
            spill: known.spill.clone(),
        });
        Ok(Engine { shared, ..self.engine.clone() })
    }
}
