//! Gives a statement its proven plan, for as long as what the proof rested on is still so.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use planwright_base::problem::Problem;
use planwright_deploy::deploy::{Form, Rules};
use planwright_engine::{Cancel, Engine};
use planwright_engine_backend::EngineBackend;
use planwright_model::backend::{Backend, Environment};
use planwright_model::statement::statement_key;
use planwright_model::workload::split;
use planwright_server::wire::Steering;
use planwright_store::{Allowed, Entry, Lock, LockFile};

use crate::commands::read_lock;
use crate::failure::Failure;

/// Judging a plan takes several plannings. A stale one costs time, never an answer.
const VERDICT_LASTS: Duration = Duration::from_secs(1);

/// Of the lock, and of its private file.
type Modified = [Option<SystemTime>; 2];
/// By the key of the statement's text. The lock's own key leaves out captured literals.
type Entries = HashMap<String, Entry>;

pub struct LockedPlans {
    path: PathBuf,
    backend: EngineBackend,
    known: Mutex<Known>,
}

struct Known {
    modified: Modified,
    entries: Result<Arc<Entries>, Problem>,
    /// By the statement's key.
    verdicts: HashMap<String, (Instant, Steering)>,
}

impl LockedPlans {
    pub fn read(path: &Path, engine: &Engine, cancel: &Cancel) -> Result<LockedPlans, Failure> {
        let backend = EngineBackend::new(engine.clone(), cancel.clone());
        let (modified, lock) = (modified(path), read_lock(path)?);
        let entries = Ok(Arc::new(by_text(&lock, backend.environment())));
        let known = Known { modified, entries, verdicts: HashMap::new() };
        Ok(LockedPlans { path: path.to_owned(), backend, known: Mutex::new(known) })
    }

    pub fn steering(&self, sql: &str) -> Steering {
        let Some(statement) = split("", "", sql).into_iter().next() else {
            return Steering::default();
        };
        let key = statement_key(&statement.sql);
        let entries = {
            let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
            if known.modified != modified(&self.path) {
                *known = Known::of(&self.path, self.backend.environment());
            }
            match known.verdicts.get(&key).filter(|it| it.0.elapsed() < VERDICT_LASTS) {
                Some((_, steering)) => return steering.clone(),
                None => known.entries.clone(),
            }
        };
        let entry = match &entries {
            Ok(entries) => entries.get(&key),
            Err(problem) => return unsteered(problem.clone().at("the lock is not used")),
        };
        let Some(entry) = entry else { return Steering::default() };
        let why_not = match Rules::among(&[]).refusal(entry, Form::Engine, Allowed::default()) {
            None => planwright_proof::why_stale(&mut self.backend.clone(), &self.excused(entry)),
            refusal => Ok(refusal),
        };
        let steering = match why_not {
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
    fn excused(&self, entry: &Entry) -> Entry {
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
    fn of(path: &Path, environment: &Environment) -> Known {
        let modified = modified(path);
        let lock = read_lock(path).map_err(|failure| failure.problem);
        let entries = lock.map(|lock| Arc::new(by_text(&lock, environment)));
        Known { modified, entries, verdicts: HashMap::new() }
    }
}

fn by_text(lock: &Lock, environment: &Environment) -> Entries {
    let own = lock.entries.iter().filter(|entry| entry.environment.backend == environment.backend);
    own.map(|entry| (statement_key(&entry.sql), entry.clone())).collect()
}

fn modified(path: &Path) -> Modified {
    let paths = [path.to_owned(), LockFile::at(path).values_path()];
    paths.map(|path| path.metadata().and_then(|metadata| metadata.modified()).ok())
}

fn unsteered(why: Problem) -> Steering {
    Steering { hint: None, warning: Some(why) }
}
