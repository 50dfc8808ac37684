//! What is to be compared, whether a file or the command line said so.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_base::typos::unknown;
use regex::bytes::RegexSet;

use super::artifact::Artifact;
use super::chain::Chain;
use super::file::shape::BenchFile;
use super::gate::GateLimits;
use super::toolchain::Toolchain;
use crate::process::{Invocation, SHELL};
use crate::secrets::Secrets;
use crate::stored::Timing;

pub const MAX_RUNS: usize = 100_000;
const MAX_CELLS: usize = 10_000;

/// What a flag may set. `None` leaves it to the file, and then to the default.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub runs: Option<usize>,
    pub warmup: Option<usize>,
    pub time: Option<Duration>,
    pub timeout: Option<Duration>,
    pub timing: Option<Timing>,
    pub shell: Option<bool>,
    pub ignore_lines: Vec<String>,
    pub ignore_failure: Option<bool>,
}

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub runs: Option<usize>,
    pub warmup: usize,
    pub time: Duration,
    pub timeout: Duration,
    pub build_timeout: Duration,
    pub timing: Timing,
    pub shell: bool,
    pub ignore_lines: RegexSet,
    pub ignore_failure: bool,
}

impl Settings {
    pub fn of(flags: &Options, file: &BenchFile) -> Result<Settings, Problem> {
        let minutes = Duration::from_mins;
        let ignored_by_file = file.ignore_lines.iter().flat_map(|it| &it.get_ref().0);
        let ignore_lines = RegexSet::new(flags.ignore_lines.iter().chain(ignored_by_file));
        Ok(Settings {
            runs: flags.runs.or(file.runs.map(|it| it.0)),
            warmup: flags.warmup.or(file.warmup.map(|it| it.0)).unwrap_or(0),
            time: flags.time.or(file.time.map(|it| it.0)).unwrap_or(minutes(2)),
            timeout: flags.timeout.or(file.timeout.map(|it| it.0)).unwrap_or(minutes(10)),
            build_timeout: file.build_timeout.map_or(minutes(60), |it| it.0),
            timing: flags.timing.or(file.timing).unwrap_or_default(),
            shell: flags.shell.or(file.shell).unwrap_or(true),
            ignore_failure: flags.ignore_failure.or(file.ignore_failure).unwrap_or(false),
            ignore_lines: ignore_lines.map_err(|error| crate::toml_file::bad_pattern(&error))?,
        })
    }
}

/// A command as it was written, and as it is run.
#[derive(Debug, Clone)]
pub(super) struct Script {
    pub text: String,
    words: Vec<String>,
}

impl Script {
    pub fn new(text: String, has_shell: bool) -> Result<Script, Problem> {
        if text.trim().is_empty() {
            return Err(Problem::new("a command is empty", "write it out, or use `true`"));
        }
        let words = match has_shell {
            true => [SHELL, "-c", &text].map(String::from).to_vec(),
            false => shell_words::split(&text)
                .map_err(|_| Problem::new("a command has an open quote", "close it"))?,
        };
        Ok(Script { text, words })
    }
}

/// One program in one variant.
#[derive(Debug, Clone)]
pub(super) struct Cell {
    pub label: String,
    /// Names its log, its folder and what is stored about it.
    pub key: String,
    pub left_out: bool,
    pub run: Script,
    pub prepare: Option<Script>,
    pub setup: Option<Script>,
    pub cleanup: Option<Script>,
    /// Reads the output of `run`, and prints what is compared in its place.
    pub filter: Option<Script>,
    /// The file that `run` gets as standard input.
    pub input: Option<PathBuf>,
    /// The command, and the folder that is emptied for it.
    pub build: Option<(Script, PathBuf)>,
    pub artifact: Option<Artifact>,
    pub toolchain: Option<Toolchain>,
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
pub(super) struct Program {
    pub name: String,
    /// One a variant.
    pub cells: Vec<Cell>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct CellIndex {
    pub program: usize,
    pub variant: usize,
}

impl CellIndex {
    pub fn is_reference(self) -> bool {
        self.variant == 0
    }
}

#[derive(Debug, Clone)]
pub struct Matrix {
    pub(super) settings: Settings,
    /// Where the commands run.
    pub(super) folder: PathBuf,
    /// The first is the reference.
    pub(super) variants: Vec<String>,
    pub(super) programs: Vec<Program>,
    pub(super) chains: Vec<Chain>,
    pub(super) gate: Option<GateLimits>,
    pub(super) secrets: Secrets,
}

impl Matrix {
    /// Leaves out all that is not named. An empty list names all, and the reference always stays.
    pub fn select(&mut self, programs: &[String], variants: &[String]) -> Result<(), Problem> {
        let names: Vec<String> = self.programs.iter().map(|it| it.name.clone()).collect();
        programs.iter().try_for_each(|name| position("program", name, &names).map(drop))?;
        variants.iter().try_for_each(|name| position("variant", name, &self.variants).map(drop))?;
        let has = |names: &[String], name| names.is_empty() || names.contains(name);
        for program in &mut self.programs {
            for (index, cell) in program.cells.iter_mut().enumerate() {
                let has_variant = index == 0 || has(variants, &self.variants[index]);
                cell.left_out =
                    !(has_variant && (programs.is_empty() || programs.contains(&program.name)));
            }
        }
        Ok(())
    }

    pub(super) fn cell(&self, place: CellIndex) -> &Cell {
        &self.programs[place.program].cells[place.variant]
    }

    /// For people.
    pub(super) fn name(&self, place: CellIndex) -> String {
        let (program, label) = (&self.programs[place.program].name, &self.cell(place).label);
        self.secrets.redact(&if program.is_empty() {
            label.clone()
        } else {
            format!("{program} / {label}")
        })
    }

    pub(super) fn invocation(&self, cell: &Cell, script: &Script) -> Invocation {
        Invocation { env: cell.env.clone(), ..Invocation::of(&script.words, &self.folder) }
    }
}

pub(super) fn position(kind: &str, name: &str, names: &[String]) -> Result<usize, Problem> {
    let found = names.iter().position(|it| it == name);
    found.ok_or_else(|| unknown(kind, name, names.iter().map(String::as_str)))
}

pub(super) fn check_size(programs: usize, variants: usize) -> Result<(), Problem> {
    if programs.saturating_mul(variants) > MAX_CELLS {
        let cause = format!("programs times variants is over the limit of {MAX_CELLS}");
        return Err(Problem::new(cause, "compare fewer at a time"));
    }
    Ok(())
}

/// A file name that people can read, and that differs whenever the names do.
pub(super) fn key(program: &str, variant: &str) -> String {
    let plain = |name: &str| -> String {
        name.chars().take(32).map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect()
    };
    let hash = planwright_base::short_hash([program, variant]);
    format!("{}-{}-{}", plain(program), plain(variant), &hash[..8])
}
