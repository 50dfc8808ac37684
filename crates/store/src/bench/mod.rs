//! The folder of `bench`: the last run's record, what was built and verified, and the build logs.

mod record;
mod state;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use planwright_plan::problem::Problem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use record::{
    Attribution, Condition, Entry, Gate, Machine, Program, Record, Sample, Status, Step, Timing,
    Worth,
};
pub use state::{Answer, Build, State, Verification};

use crate::files::{StoreError, check_format, read_text, write_atomically};

const FORMAT: u32 = 1;
const RECORD: &str = "bench.json";
const STATE: &str = "state.json";

#[derive(Serialize, Deserialize)]
struct Numbered<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

/// Held by one process at a time.
pub struct BenchFolder {
    path: PathBuf,
    _held: File,
}

impl BenchFolder {
    /// Creates the folder if need be, and refuses one that a newer release wrote.
    pub fn open(path: &Path) -> Result<(BenchFolder, State), StoreError> {
        let held = fs::create_dir_all(path).and_then(|()| File::open(path));
        let held = held.map_err(|error| StoreError::io("create", path, error))?;
        match held.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(StoreError::io("lock", path, error)),
            Err(TryLockError::WouldBlock) => {
                return Err(StoreError::Unusable(Problem::new(
                    format!("another planwright is using {}", path.display()),
                    "wait for it, or choose another folder with --out",
                )));
            }
        }
        BenchFolder::read_record(path)?;
        let state = read(&path.join(STATE))?.unwrap_or_default();
        Ok((BenchFolder { path: path.to_owned(), _held: held }, state))
    }

    /// `None` if the folder has no run that reached the measuring.
    pub fn read_record(path: &Path) -> Result<Option<Record>, StoreError> {
        read(&path.join(RECORD))
    }

    pub fn write_record(&self, record: &Record) -> Result<(), StoreError> {
        write(&self.path.join(RECORD), record)
    }

    pub fn write_state(&self, state: &State) -> Result<(), StoreError> {
        write(&self.path.join(STATE), state)
    }

    /// Gives the log's path.
    pub fn write_log(&self, key: &str, text: &str) -> Result<PathBuf, StoreError> {
        let path = self.log(key);
        let logs = self.path.join("logs");
        fs::create_dir_all(&logs).map_err(|error| StoreError::io("create", &logs, error))?;
        write_atomically(&path, text.as_bytes()).map(|()| path)
    }

    pub fn log(&self, key: &str) -> PathBuf {
        self.path.join(format!("logs/{key}.log"))
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, StoreError> {
    #[derive(Deserialize)]
    struct Format {
        format: u32,
    }
    let Some(text) = read_text(path)? else { return Ok(None) };
    let damaged = |error| {
        let cause = format!("{} is damaged: {error}", path.display());
        StoreError::BadInput(Problem::new(cause, "delete it, or choose another folder with --out"))
    };
    check_format(path, serde_json::from_str::<Format>(&text).map_err(damaged)?.format, FORMAT)?;
    serde_json::from_str(&text).map(Some).map_err(damaged)
}

fn write(path: &Path, content: &impl Serialize) -> Result<(), StoreError> {
    let json = serde_json::to_string_pretty(&Numbered { format: FORMAT, content })
        .map_err(|error| StoreError::io("write", path, error.into()))?;
    write_atomically(path, (json + "\n").as_bytes())
}
