//! Gives a statement its proven plan, for as long as the proof is not stale.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use planwright_base::files::FileError;
use planwright_base::locked;
use planwright_base::problem::Problem;
use planwright_deploy::deploy::{Form, Rules};
use planwright_engine::{Cancel, Engine};
use planwright_engine_backend::EngineBackend;
use planwright_model::backend::{Backend, Environment};
use planwright_model::statement::statement_key;
use planwright_model::workload::split;
use planwright_server::wire::Steering;
use planwright_store::{Allowed, Entry, Lock, LockFile};

/// Judging a plan takes several plannings. A stale one costs time, never an answer.
const VERDICT_LIFETIME: Duration = Duration::from_secs(1);

/// Of the lock, and of its private file.
type Modified = [Option<SystemTime>; 2];
/// By the key of the statement's text. The lock's own key leaves out captured literals.
type Entries = HashMap<String, Entry>;
type Settings = BTreeMap<String, String>;

pub struct LockedPlans {
    path: PathBuf,
    backend: EngineBackend,
    cache: Mutex<Cache>,
}

struct Cache {
    modified: Modified,
    entries: Result<Arc<Entries>, Problem>,
    /// By the statement's key.
    verdicts: HashMap<String, (Instant, Steering)>,
}

impl LockedPlans {
    pub fn read(path: &Path, engine: &Engine, cancel: &Cancel) -> Result<LockedPlans, FileError> {
        let backend = EngineBackend::new(engine.clone(), cancel.clone());
        let (modified, lock) = (modified(path), LockFile::at(path).require()?);
        let entries = Ok(Arc::new(by_text(&lock, backend.environment())));
        let cache = Cache { modified, entries, verdicts: HashMap::new() };
        Ok(LockedPlans { path: path.to_owned(), backend, cache: Mutex::new(cache) })
    }

    pub fn steering(&self, sql: &str) -> Steering {
        let Some(statement) = split("", "", sql).into_iter().next() else {
            return Steering::default();
        };
        let key = statement_key(&statement.sql);
        let entries = {
            let mut cache = locked(&self.cache);
            if cache.modified != modified(&self.path) {
                *cache = Cache::of(&self.path, self.backend.environment());
            }
            match cache.verdicts.get(&key).filter(|it| it.0.elapsed() < VERDICT_LIFETIME) {
                Some((_, steering)) => return steering.clone(),
                None => cache.entries.clone(),
            }
        };
        let entry = match &entries {
            Ok(entries) => entries.get(&key),
            Err(problem) => return unsteered(problem.clone().at("the lock is not used")),
        };
        let Some(entry) = entry else { return Steering::default() };
        let why_not = match Rules::among(&[]).refusal(entry, Form::Engine, Allowed::default()) {
            None => {
                let (mut entry, current) = (entry.clone(), &self.backend.environment().settings);
                accept_looser_limits(&mut entry.environment.settings, current);
                planwright_proof::why_stale(&mut self.backend.clone(), &entry)
            }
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
        locked(&self.cache).verdicts.insert(key, (Instant::now(), steering.clone()));
        steering
    }
}

/// Gives a proof today's value of each limit that cannot have made its plan worse: where the spill
/// goes, and more memory.
fn accept_looser_limits(proven: &mut Settings, current: &Settings) {
    let megabytes = |text: &str| text.strip_suffix("MB")?.parse::<u64>().ok();
    for (name, then) in proven {
        let Some(now) = current.get(name) else { continue };
        let is_harmless = match name.as_str() {
            "spill" => now != "off",
            "memory" => megabytes(now) >= megabytes(then),
            _ => false,
        };
        if is_harmless {
            then.clone_from(now);
        }
    }
}

impl Cache {
    fn of(path: &Path, environment: &Environment) -> Cache {
        let modified = modified(path);
        let lock = LockFile::at(path).require().map_err(FileError::into_problem);
        let entries = lock.map(|lock| Arc::new(by_text(&lock, environment)));
        Cache { modified, entries, verdicts: HashMap::new() }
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

#[cfg(test)]
mod tests {
    use std::fs;

    use planwright_engine::Options;

    use super::*;

    #[test]
    fn only_looser_limits_are_accepted() {
        let settings = |values: [&str; 3]| {
            let names = ["memory", "spill", "threads"].map(String::from);
            Settings::from_iter(names.into_iter().zip(values.map(String::from)))
        };
        for (current, expected) in [
            (["1024MB", "/b", "8"], ["1024MB", "/b", "4"]),
            (["256MB", "off", "4"], ["512MB", "/a", "4"]),
        ] {
            let mut proven = settings(["512MB", "/a", "4"]);
            accept_looser_limits(&mut proven, &settings(current));
            assert_eq!(proven, settings(expected));
        }
    }

    #[test]
    fn another_backend_s_plan_is_not_used_and_a_lost_lock_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let (engine, cancel) =
            (Engine::open(&folder, Options::default()).unwrap(), Cancel::default());
        let path = folder.path().join("planwright.lock");
        assert!(LockedPlans::read(&path, &engine, &cancel).is_err());

        fs::write(&path, include_str!("../../../tuner/store/tests/fixtures/lock-2.toml")).unwrap();
        let sql = LockFile::at(&path).require().unwrap().entries.remove(0).sql;
        let plans = LockedPlans::read(&path, &engine, &cancel).unwrap();
        let Steering { hint, warning } = plans.steering(&sql);
        assert_eq!((hint, warning), (None, None));

        fs::remove_file(&path).unwrap();
        let warning = plans.steering(&sql).warning.unwrap();
        assert!(warning.cause.starts_with("the lock is not used: there is no"), "{warning}");
    }
}
