//! Opens whichever kind of run a folder holds.

use std::fs;
use std::path::Path;

use planwright_base::files::{FileError, folder_of};
use planwright_base::problem::Problem;
use planwright_base::run_kind::RunKind;
use planwright_bench::stored::{self as bench, BenchFolder};
use planwright_store::{History, calibrate, gate};

pub enum Run {
    Tune(Box<History>),
    Gate(Box<gate::Record>),
    Calibrate(Box<calibrate::Record>),
    Bench(Box<bench::Record>),
}

impl Run {
    /// Writes nothing and takes no lock, so the run may be under way.
    pub fn read(folder: &Path) -> Result<Run, FileError> {
        let run = match RunKind::likely(folder) {
            None => None,
            Some(RunKind::Tune) => Some(Run::Tune(History::read(folder)?.into())),
            Some(RunKind::Gate) => gate::Record::read(folder)?.map(|it| Run::Gate(it.into())),
            Some(RunKind::Calibrate) => {
                calibrate::Record::read(folder)?.map(|it| Run::Calibrate(it.into()))
            }
            Some(RunKind::Bench) => {
                BenchFolder::read_record(folder)?.map(|it| Run::Bench(it.into()))
            }
        };
        run.ok_or_else(|| why_no_run(folder))
    }
}

fn why_no_run(path: &Path) -> FileError {
    const ORIGIN: &str =
        "name the folder that tune, demo, gate, calibrate or bench wrote with --out";
    let shown = path.display();
    let problem = match fs::read_dir(path) {
        Err(_) if !path.exists() => Problem::new(format!("there is no folder {shown}"), ORIGIN),
        Err(error) if path.is_dir() => return FileError::io("read", path, error),
        Err(_) if RunKind::of(folder_of(path)).is_some() => Problem::new(
            format!("{shown} is a file, not a run folder"),
            format!("name its folder, {}", folder_of(path).display()),
        ),
        Err(_) if path.extension().is_some_and(|it| it == "lock") => Problem::new(
            format!("{shown} is a lock, which holds the plans but not the run"),
            ORIGIN,
        ),
        Err(_) => Problem::new(format!("{shown} is a file, not a run folder"), ORIGIN),
        Ok(_) if RunKind::of(path) == Some(RunKind::Bench) => Problem::new(
            format!("the bench in {shown} has not measured yet"),
            "run bench again, with its measure phase",
        ),
        Ok(entries) => {
            let runs = entries.flatten().map(|it| it.path()).filter(|it| RunKind::of(it).is_some());
            match runs.max_by_key(|run| run.metadata().and_then(|it| it.modified()).ok()) {
                None => Problem::new(format!("{shown} holds no run"), ORIGIN),
                Some(newest) => Problem::new(
                    format!("{shown} is not a run, but a folder of runs"),
                    format!("name one of them; the newest is {}", newest.display()),
                ),
            }
        }
    };
    FileError::BadInput(problem)
}
