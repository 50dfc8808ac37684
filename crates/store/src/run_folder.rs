//! A run folder: a manifest, an append-only journal, and the plans that the journal names.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use planwright_plan::backend::Environment;
use planwright_plan::problem::Problem;
use planwright_plan::secrets::without_passwords;
use planwright_plan::short_hash;
use planwright_plan::tree::Plan;
use serde::{Deserialize, Serialize};
use serde_json::from_str;

use crate::files::{StoreError, check_format, now, read_text, write_atomically};
use crate::{Event, Outcome};

/// Format 2 adds causes and advice to an outcome, and winners whose rows were not compared, which a
/// reader of format 1 would lock.
const FORMAT: u32 = 2;
const MANIFEST: &str = "manifest.json";
const JOURNAL: &str = "events.jsonl";
const PLANS: &str = "plans";
const MAX_LINE_BYTES: u64 = 64 << 20;
const START_AFRESH: &str = "name a new folder with --out to start afresh";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    planwright: String,
    started_at: String,
    environment: Environment,
}

#[derive(Serialize, Deserialize)]
struct Line {
    at: String,
    /// Names a statement together with the options that it is tuned under.
    task: String,
    #[serde(flatten)]
    event: Event,
}

/// Only one process can have a folder open.
pub struct RunFolder {
    path: PathBuf,
    journal: File,
    finished: HashMap<String, Outcome>,
}

impl RunFolder {
    /// Starts a run, or takes up the one that the folder holds.
    pub fn open(path: &Path, environment: &Environment) -> Result<RunFolder, StoreError> {
        fs::create_dir_all(path).map_err(|error| StoreError::io("create", path, error))?;
        let journal_path = path.join(JOURNAL);
        let failed = |error| StoreError::io("open", &journal_path, error);
        let journal = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&journal_path)
            .map_err(failed)?;
        if let Err(TryLockError::WouldBlock) = journal.try_lock() {
            return Err(StoreError::Unusable(Problem::new(
                format!("another planwright is running in {}", path.display()),
                "wait for it to end, or name another folder with --out",
            )));
        }
        let is_new = journal.metadata().map_err(failed)?.len() == 0;
        let mut folder = RunFolder { path: path.to_owned(), journal, finished: HashMap::new() };
        folder.settle_manifest(environment, is_new)?;
        folder.replay()?;
        Ok(folder)
    }

    /// How the task ended, if an earlier run judged it.
    pub fn finished(&self, task: &str) -> Option<&Outcome> {
        self.finished.get(task)
    }

    pub fn record(&mut self, task: &str, mut event: Event) -> Result<(), StoreError> {
        let ends_task = matches!(event, Event::Finished { .. });
        if let Event::Finished { outcome } = &mut event
            && !outcome.was_measured()
        {
            // Such as a stray ALTER ROLE. It is never resumed, so its exact text is not needed.
            outcome.statement.sql = without_passwords(&outcome.statement.sql);
        }
        let append = || {
            let mut line = serde_json::to_vec(&Line { at: now(), task: task.to_owned(), event })?;
            line.push(b'\n');
            self.journal.write_all(&line)?;
            if ends_task { self.journal.sync_data() } else { Ok(()) }
        };
        append().map_err(|error| StoreError::io("write", &self.path.join(JOURNAL), error))
    }

    /// Returns the name by which events refer to the plan.
    pub fn save_plan(&self, plan: &Plan) -> Result<String, StoreError> {
        let folder = self.path.join(PLANS);
        let json = fs::create_dir_all(&folder)
            .and_then(|()| Ok(serde_json::to_vec(plan)?))
            .map_err(|error| StoreError::io("write", &folder, error))?;
        let name = short_hash([&json]);
        write_atomically(&folder.join(format!("{name}.json")), &json)?;
        Ok(name)
    }

    fn settle_manifest(&self, environment: &Environment, is_new: bool) -> Result<(), StoreError> {
        #[derive(Deserialize)]
        struct Format {
            format: u32,
        }
        let path = self.path.join(MANIFEST);
        let bad = |cause: String| StoreError::BadInput(Problem::new(cause, START_AFRESH));
        let write = |manifest: Manifest| {
            let json = serde_json::to_vec_pretty(&manifest)
                .map_err(|error| StoreError::io("write", &path, error.into()))?;
            write_atomically(&path, &json)
        };
        let Some(text) = read_text(&path)? else {
            if !is_new {
                return Err(bad(format!("{} is missing", path.display())));
            }
            return write(Manifest {
                format: FORMAT,
                planwright: env!("CARGO_PKG_VERSION").to_owned(),
                started_at: now(),
                environment: environment.clone(),
            });
        };
        let damaged = |error: serde_json::Error| {
            let place = format!("{}:{}", path.display(), error.line());
            bad(format!("{place}: the manifest is damaged: {}", without_position(&error)))
        };
        check_format(&path, from_str::<Format>(&text).map_err(damaged)?.format, FORMAT)?;
        let manifest: Manifest = from_str(&text).map_err(damaged)?;
        let theirs = &manifest.environment.database;
        if *theirs != environment.database {
            let (folder, ours) = (self.path.display(), &environment.database);
            return Err(bad(format!("{folder} holds a run on {theirs}, not on {ours}")));
        }
        // The older lines are valid as they are, but those to come may not be.
        if manifest.format < FORMAT {
            write(Manifest { format: FORMAT, ..manifest })?;
        }
        Ok(())
    }

    fn replay(&mut self) -> Result<(), StoreError> {
        let path = self.path.join(JOURNAL);
        let failed = |error: io::Error| StoreError::io("read", &path, error);
        let mut reader = BufReader::new(&self.journal);
        let (mut bytes, mut sound_length) = (Vec::new(), 0);
        for number in 1.. {
            bytes.clear();
            let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
            let length = length.map_err(failed)? as u64;
            let is_last = !bytes.ends_with(b"\n") && length < MAX_LINE_BYTES;
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            match from_str::<Line>(text) {
                Ok(Line { task, event: Event::Finished { outcome }, .. }) => {
                    if outcome.was_measured() {
                        self.finished.insert(task, outcome);
                    }
                }
                Ok(_) => {}
                // A kill can tear the last line, and only that.
                Err(_) if is_last => return self.journal.set_len(sound_length).map_err(failed),
                Err(_) if text.is_empty() => {}
                Err(error) => {
                    let cause = format!("the journal is damaged: {}", without_position(&error));
                    let next = format!("delete that line to resume, or {START_AFRESH}");
                    let place = format!("{}:{number}", path.display());
                    return Err(StoreError::BadInput(Problem::new(cause, next).at(place)));
                }
            }
            if is_last {
                break;
            }
            sound_length += length;
        }
        (&self.journal).write_all(b"\n").map_err(failed)
    }
}

fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}
