//! The kinds of run that a folder can hold, and how to tell them apart. No command may take
//! over the folder of another, so this is common to all.

use std::fs;
use std::path::Path;

use crate::files::{FileError, destination, head, private};

pub const MANIFEST: &str = "manifest.json";
pub const JOURNAL: &str = "events.jsonl";
pub const PLANS: &str = "plans";
/// The workload that `tune` captured for itself.
pub const CAPTURED: &str = "captured";
pub const CHANGES: &str = "change-set.json";
pub const GATE_RECORD: &str = "gate.json";
pub const CALIBRATE_RECORD: &str = "calibrate.json";
pub const BENCH_RECORD: &str = "bench.json";
pub const BENCH_STATE: &str = "state.json";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunKind {
    Tune,
    Gate,
    Calibrate,
    Bench,
}

const MARKERS: [(&str, RunKind); 6] = [
    (MANIFEST, RunKind::Tune),
    (JOURNAL, RunKind::Tune),
    (GATE_RECORD, RunKind::Gate),
    (CALIBRATE_RECORD, RunKind::Calibrate),
    (BENCH_RECORD, RunKind::Bench),
    (BENCH_STATE, RunKind::Bench),
];
/// What else a run keeps in its folder.
const OTHER_FILES: [&str; 7] =
    [PLANS, CHANGES, CAPTURED, "builds", "logs", "demo.lock", "planwright.lock"];

impl RunKind {
    /// By its files' content, since another program's may have the same names.
    pub fn of(folder: &Path) -> Option<RunKind> {
        MARKERS.into_iter().find(|(name, _)| has_format_number(&folder.join(name))).map(|it| it.1)
    }

    /// Even if its files are damaged, so that reading them names the damage.
    pub fn likely(folder: &Path) -> Option<RunKind> {
        let present = || MARKERS.into_iter().find(|(name, _)| folder.join(name).exists());
        RunKind::of(folder).or_else(|| present().map(|it| it.1))
    }

    fn command(self) -> &'static str {
        match self {
            RunKind::Tune => "tune",
            RunKind::Gate => "gate",
            RunKind::Calibrate => "calibrate",
            RunKind::Bench => "bench",
        }
    }

    /// Creates the folder, unless it holds a run of another kind.
    pub fn claim(self, folder: &Path) -> Result<(), FileError> {
        let created = match self {
            RunKind::Bench => fs::create_dir_all(folder),
            RunKind::Tune | RunKind::Gate | RunKind::Calibrate => {
                let files = MARKERS.into_iter().filter(|it| it.1 == self).map(|it| it.0);
                let others = [PLANS, CHANGES].into_iter().filter(|_| self == RunKind::Tune);
                let own = Vec::from_iter(files.chain(others).map(|name| format!("/{name}")));
                private::create_folder(folder, &own)
            }
        };
        created.map_err(|error| FileError::io("create", folder, error))?;
        match RunKind::of(folder).filter(|&found| found != self) {
            None => Ok(()),
            Some(found) => Err(FileError::bad_input(
                format!("{} holds a run of {}", folder.display(), found.command()),
                format!("name another folder for {} with --out", self.command()),
            )),
        }
    }

    /// Whether writing to `file` would change what a run keeps in `folder`.
    pub fn owns(folder: &Path, file: &Path) -> bool {
        let Ok(file) = destination(file) else { return false };
        let mut names = MARKERS.iter().map(|it| it.0).chain(OTHER_FILES);
        names.any(|name| destination(&folder.join(name)).is_ok_and(|own| file.starts_with(own)))
    }
}

fn has_format_number(file: &Path) -> bool {
    let mut head = head(file, 32);
    head.retain(u8::is_ascii_graphic);
    head.starts_with(br#"{"format":"#)
}
