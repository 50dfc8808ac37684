//! The kinds of run that a folder can hold, and how to tell them apart.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use planwright_base::problem::Problem;

use crate::bench::{self, BenchFolder};
use crate::files::{StoreError, destination, folder_of};
use crate::run_folder::{self, History};
use crate::{calibrate, gate, private};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Tune,
    Gate,
    Calibrate,
    Bench,
}

const MARKERS: [(&str, Kind); 6] = [
    (run_folder::MANIFEST, Kind::Tune),
    (run_folder::JOURNAL, Kind::Tune),
    (gate::RECORD, Kind::Gate),
    (calibrate::RECORD, Kind::Calibrate),
    (bench::RECORD, Kind::Bench),
    (bench::STATE, Kind::Bench),
];
/// What else a run keeps in its folder.
const BELONGINGS: [&str; 5] = [run_folder::PLANS, "builds", "logs", "demo.lock", "planwright.lock"];

impl Kind {
    /// By its files' content, since another program's may have the same names.
    fn of(folder: &Path) -> Option<Kind> {
        MARKERS.into_iter().find(|(name, _)| is_numbered(&folder.join(name))).map(|it| it.1)
    }

    /// Even if its files are damaged, so that reading them names the damage.
    fn likely(folder: &Path) -> Option<Kind> {
        let present = || MARKERS.into_iter().find(|(name, _)| folder.join(name).exists());
        Kind::of(folder).or_else(|| present().map(|it| it.1))
    }

    fn command(self) -> &'static str {
        match self {
            Kind::Tune => "tune",
            Kind::Gate => "gate",
            Kind::Calibrate => "calibrate",
            Kind::Bench => "bench",
        }
    }

    /// Creates the folder, unless it holds a run of another kind.
    pub(crate) fn claim(self, folder: &Path) -> Result<(), StoreError> {
        let created = match self {
            Kind::Bench => fs::create_dir_all(folder),
            Kind::Tune | Kind::Gate | Kind::Calibrate => {
                let files = MARKERS.into_iter().filter(|it| it.1 == self).map(|it| it.0);
                let plans = (self == Kind::Tune).then_some(run_folder::PLANS);
                let own = Vec::from_iter(files.chain(plans).map(|name| format!("/{name}")));
                private::create_private_folder(folder, &own)
            }
        };
        created.map_err(|error| StoreError::io("create", folder, error))?;
        match Kind::of(folder).filter(|&found| found != self) {
            None => Ok(()),
            Some(found) => Err(StoreError::BadInput(Problem::new(
                format!("{} holds a run of {}", folder.display(), found.command()),
                format!("name another folder for {} with --out", self.command()),
            ))),
        }
    }
}

fn is_numbered(file: &Path) -> bool {
    let mut head = Vec::new();
    let mut read = || File::open(file).and_then(|file| file.take(32).read_to_end(&mut head));
    let was_read = file.is_file() && read().is_ok();
    head.retain(u8::is_ascii_graphic);
    was_read && head.starts_with(br#"{"format":"#)
}

pub enum Run {
    Tune(Box<History>),
    Gate(Box<gate::Record>),
    Calibrate(Box<calibrate::Record>),
    Bench(Box<bench::Record>),
}

impl Run {
    /// Writes nothing and takes no lock, so the run may be under way.
    pub fn read(folder: &Path) -> Result<Run, StoreError> {
        let run = match Kind::likely(folder) {
            None => None,
            Some(Kind::Tune) => Some(Run::Tune(History::read(folder)?.into())),
            Some(Kind::Gate) => gate::Record::read(folder)?.map(|it| Run::Gate(it.into())),
            Some(Kind::Calibrate) => {
                calibrate::Record::read(folder)?.map(|it| Run::Calibrate(it.into()))
            }
            Some(Kind::Bench) => BenchFolder::read_record(folder)?.map(|it| Run::Bench(it.into())),
        };
        run.ok_or_else(|| why_no_run(folder))
    }

    /// Whether writing to `file` would change what a run keeps in `folder`.
    pub fn owns(folder: &Path, file: &Path) -> bool {
        let Ok(file) = destination(file) else { return false };
        let mut names = MARKERS.iter().map(|it| it.0).chain(BELONGINGS);
        names.any(|name| destination(&folder.join(name)).is_ok_and(|own| file.starts_with(own)))
    }
}

fn why_no_run(path: &Path) -> StoreError {
    const ORIGIN: &str =
        "name the folder that tune, demo, gate, calibrate or bench wrote with --out";
    let shown = path.display();
    let problem = match fs::read_dir(path) {
        Err(_) if !path.exists() => Problem::new(format!("there is no folder {shown}"), ORIGIN),
        Err(error) if path.is_dir() => return StoreError::io("read", path, error),
        Err(_) if Kind::of(folder_of(path)).is_some() => Problem::new(
            format!("{shown} is a file, not a run folder"),
            format!("name its folder, {}", folder_of(path).display()),
        ),
        Err(_) if path.extension().is_some_and(|it| it == "lock") => Problem::new(
            format!("{shown} is a lock, which holds the plans but not the run"),
            ORIGIN,
        ),
        Err(_) => Problem::new(format!("{shown} is a file, not a run folder"), ORIGIN),
        Ok(_) if Kind::of(path) == Some(Kind::Bench) => Problem::new(
            format!("the bench in {shown} has not measured yet"),
            "run bench again, with its measure phase",
        ),
        Ok(entries) => {
            let runs = entries.flatten().map(|it| it.path()).filter(|it| Kind::of(it).is_some());
            match runs.max_by_key(|run| run.metadata().and_then(|it| it.modified()).ok()) {
                None => Problem::new(format!("{shown} holds no run"), ORIGIN),
                Some(newest) => Problem::new(
                    format!("{shown} is not a run, but a folder of runs"),
                    format!("name one of them; the newest is {}", newest.display()),
                ),
            }
        }
    };
    StoreError::BadInput(problem)
}
