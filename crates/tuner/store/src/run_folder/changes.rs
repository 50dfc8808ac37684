//! The last sitting's changes. They are decided for the whole workload, so the journal lacks them.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use planwright_base::files::FileError;
use planwright_base::files::json;
use planwright_base::run_kind::CHANGES;
use serde::{Deserialize, Serialize};

use super::manifest::FORMAT;
use crate::{ChangeSet, Entry};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Changes {
    pub set: ChangeSet,
    /// By task, since two statements may have one name.
    pub tasks: BTreeMap<String, Fixes>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Fixes {
    pub changed: Vec<Entry>,
    pub prefers_changed: bool,
}

impl Changes {
    pub fn read(folder: &Path) -> Result<Changes, FileError> {
        match json::read(&folder.join(CHANGES), FORMAT) {
            Err(FileError::BadInput(mut problem)) => {
                problem.next += "; the rest of the run can be read without it";
                Err(FileError::BadInput(problem))
            }
            read => read.map(Option::unwrap_or_default),
        }
    }

    /// A run that found none has no such file.
    pub fn write(&self, folder: &Path) -> Result<(), FileError> {
        let path = folder.join(CHANGES);
        if *self != Changes::default() {
            return json::write_private(&path, FORMAT, self);
        }
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(FileError::io("remove", &path, error))
            }
            _ => Ok(()),
        }
    }
}
