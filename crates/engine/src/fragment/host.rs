//! A worker's side: runs fragments on any folder, all within one budget.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use planwright_segments::Folder;
use planwright_values::{Error, ErrorKind, Result, Zone};

use super::{Cut, Role, Share, Statement};
use crate::engine::Shared;
use crate::prepare::Moment;
use crate::run::locked;
use crate::{Cancel, Engine, Options, Rows};

pub struct Host {
    /// The last one used. Only its footers are kept.
    latest: Mutex<Engine>,
    only_folder: Option<PathBuf>,
}

impl Host {
    /// With a folder, it reads that one, wherever the coordinator has its own.
    pub fn new(folder: Option<&Path>, options: Options) -> Result<Host> {
        let engine = match folder {
            Some(folder) => Engine::open(folder, options)?,
            None => Engine::open(tempfile::tempdir().map_err(Error::internal)?, options)?,
        };
        Ok(Host { latest: Mutex::new(engine), only_folder: folder.map(Path::to_owned) })
    }

    /// Its batches are as the engine holds them, and not those that `Rows::schema` describes.
    pub fn run(&self, fragment: &[u8], share: Share, cancel: Cancel) -> Result<Rows> {
        let (statement, cut) = Statement::decode(fragment)?;
        let (engine, query) = (self.engine_for(&statement)?, statement.query().cancel_by(cancel));
        let mut moment = Moment::now(&engine.shared);
        moment.context.now = statement.now;
        let mut prepared = engine.prepare(&query, moment)?;
        let (planned, snapshot) = (prepared.planned.clone(), prepared.moment.snapshot.clone());
        let digest = engine.on_large_stack(move || {
            planned.root.nodes().nth(cut.node).map(|rel| Cut::digest(rel, &snapshot)).transpose()
        })?;
        if digest.as_ref() != Some(&cut.digest) || share.number >= share.count {
            let cause = "its tables or views differ from those of the query's folder";
            let next =
                "run the statement again if a table was growing; else give it the same files";
            return Err(Error::new(ErrorKind::File, cause, next));
        }
        prepared.role = Role::Worker(cut, share);
        Ok(Rows::start(&engine, &query.delivery, prepared, std::time::Instant::now(), None))
    }

    fn engine_for(&self, statement: &Statement) -> Result<Engine> {
        let mut latest = locked(&self.latest);
        let (known, path) =
            (&latest.shared, self.only_folder.as_ref().unwrap_or(&statement.folder));
        let folder = match known.path == *path {
            true => known.folder.clone(),
            false => Arc::new(Folder::open(path, known.plenty.footers)?),
        };
        latest.shared = Arc::new(Shared {
            path: path.clone(),
            folder,
            options: known
                .options
                .clone()
                .timezone(&statement.timezone)
                .rewrites(statement.rewrites()),
            zone: Zone::named(&statement.timezone)?,
            plenty: known.plenty,
            pool: known.pool.clone(),
            spill: known.spill.clone(),
        });
        Ok(latest.clone())
    }
}
