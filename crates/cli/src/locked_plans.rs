//! Gives a statement its proven plan, for as long as what the proof rested on is still so.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use planwright_engine::backend::EngineBackend;
use planwright_engine::{Cancel, Engine};
use planwright_plan::backend::Backend;
use planwright_plan::problem::Problem;
use planwright_plan::statement::statement_key;
use planwright_plan::workload::split;
use planwright_server::wire::Steering;
use planwright_store::Lock;

use crate::commands::read_lock;
use crate::failure::Failure;

/// Judging a plan takes several plannings. A stale one costs time, never an answer.
const VERDICT_LASTS: Duration = Duration::from_secs(1);

pub struct LockedPlans {
    path: PathBuf,
    backend: EngineBackend,
    known: Mutex<Known>,
}

struct Known {
    modified: Option<SystemTime>,
    lock: Result<Arc<Lock>, Problem>,
    /// By the statement's key.
    verdicts: HashMap<String, (Instant, Steering)>,
}

impl LockedPlans {
    pub fn read(path: &Path, engine: &Engine, cancel: &Cancel) -> Result<LockedPlans, Failure> {
        let (modified, lock) = (modified(path), Ok(Arc::new(read_lock(path)?)));
        let known = Known { modified, lock, verdicts: HashMap::new() };
        let backend = EngineBackend::new(engine.clone(), cancel.clone());
        Ok(LockedPlans { path: path.to_owned(), backend, known: Mutex::new(known) })
    }

    pub fn steering(&self, sql: &str) -> Steering {
        let Some(statement) = split("", "", sql).into_iter().next() else {
            return Steering::default();
        };
        let key = statement_key(&statement.sql);
        let lock = {
            let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
            if known.modified != modified(&self.path) {
                *known = Known::of(&self.path);
            }
            match known.verdicts.get(&key).filter(|it| it.0.elapsed() < VERDICT_LASTS) {
                Some((_, steering)) => return steering.clone(),
                None => known.lock.clone(),
            }
        };
        let entry = match &lock {
            Ok(lock) => lock.find(self.backend.environment(), &key),
            Err(problem) => return unsteered(problem.clone().at("the lock is not used")),
        };
        let Some(entry) = entry else { return Steering::default() };
        let steering =
            match planwright_tune::why_stale(&mut self.backend.clone(), &self.excused(entry)) {
                Ok(None) => Steering { hint: Some(entry.hint.clone()), warning: None },
                Ok(Some(why)) => {
                    unsteered(why.at(format!("the locked plan of {} is not used", entry.name)))
                }
                // The statement itself is about to meet the same.
                Err(_) => return Steering::default(),
            };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.verdicts.insert(key, (Instant::now(), steering.clone()));
        steering
    }

    /// No plan rests on where the spill goes, or on the lack of more memory.
    fn excused(&self, entry: &planwright_store::Entry) -> planwright_store::Entry {
        let mut entry = entry.clone();
        let megabytes = |text: &str| text.strip_suffix("MB")?.parse::<u64>().ok();
        for (name, then) in &mut entry.environment.settings {
            let Some(now) = self.backend.environment().settings.get(name) else { continue };
            let is_excused = match name.as_str() {
                "spill" => now != "off",
                "memory" => megabytes(now) >= megabytes(then),
                _ => false,
            };
            if is_excused {
                then.clone_from(now);
            }
        }
        entry
    }
}

impl Known {
    fn of(path: &Path) -> Known {
        let modified = modified(path);
        let lock = read_lock(path).map(Arc::new).map_err(|failure| failure.problem);
        Known { modified, lock, verdicts: HashMap::new() }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn unsteered(why: Problem) -> Steering {
    Steering { hint: None, warning: Some(why) }
}
