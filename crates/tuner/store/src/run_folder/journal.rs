//! Reads a journal's lines, whether to resume its run or to report on it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use planwright_base::files::json::{parse, without_position};
use planwright_base::files::{FileError, check_size};
use planwright_base::problem::Problem;
use serde::{Deserialize, Serialize};

use super::START_AFRESH;
use crate::{Event, migrate};

const MAX_BYTES: u64 = 1 << 30;
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    pub at: String,
    /// Names a statement together with the options that it is tuned under.
    pub task: String,
    /// An index into the manifest's sittings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sitting: Option<usize>,
    #[serde(flatten)]
    pub event: Event,
}

/// `visit` gets `None` for the empty line with which each sitting opens. If the last line is torn,
/// this gives the length of what is sound.
pub(super) fn read(
    journal: &File,
    path: &Path,
    mut visit: impl FnMut(Option<Line>),
) -> Result<Option<u64>, FileError> {
    let failed = |error| FileError::io("read", path, error);
    check_size(path, journal.metadata().map_err(failed)?.len(), MAX_BYTES)?;
    let mut reader = BufReader::new(journal);
    let (mut bytes, mut sound_length, mut number) = (Vec::new(), 0, 0);
    loop {
        bytes.clear();
        number += 1;
        let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
        let length = length.map_err(failed)? as u64;
        let damaged = |why: String| {
            let next = format!("delete that line, or {START_AFRESH}");
            let problem = Problem::new(format!("the journal is damaged: {why}"), next);
            FileError::BadInput(problem.at(format!("{}:{number}", path.display())))
        };
        let is_last = !bytes.ends_with(b"\n");
        if is_last && length == MAX_LINE_BYTES {
            return Err(damaged(format!("a line is over the limit of {} MiB", length >> 20)));
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').trim();
        match parse(text, crate::MAX_ACTION_NESTING) {
            Ok(mut line @ Line { .. }) => {
                migrate::event(&mut line.event);
                visit(Some(line));
            }
            // A kill can tear the last line, and only that.
            Err(_) if is_last => return Ok(Some(sound_length)),
            Err(_) if text.is_empty() => visit(None),
            Err(error) => return Err(damaged(without_position(&error))),
        }
        if is_last {
            return Ok(None);
        }
        sound_length += length;
    }
}
