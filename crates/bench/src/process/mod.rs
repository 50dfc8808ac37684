//! Runs one command to its end, within a time limit.

mod orphan;
mod tail;
pub mod tree;
mod watch;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::{AccessFlags, access};

pub use orphan::own_peak_rss;
pub use tail::Tail;
pub use watch::{Finished, Purpose, RunOptions, Sink};

pub const SHELL: &str = "/bin/sh";
const NO_INPUT: &str = "/dev/null";
/// For a question such as a tool's version.
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Invocation {
    /// The program, then its arguments.
    pub words: Vec<String>,
    /// On top of what is inherited.
    pub env: BTreeMap<String, String>,
    /// Absolute.
    pub folder: PathBuf,
    /// The file for standard input, from `folder`.
    pub input: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    Interrupted,
    NotStarted(String),
}

impl Invocation {
    pub fn of(words: impl IntoIterator<Item = impl Into<String>>, folder: &Path) -> Invocation {
        let words = words.into_iter().map(Into::into).collect();
        Invocation { words, env: BTreeMap::new(), folder: folder.to_owned(), input: None }
    }

    /// The file that would be run, found as a shell finds it.
    pub fn program(&self) -> Option<PathBuf> {
        let name = self.words.first()?;
        let runs = |path: &PathBuf| access(path, AccessFlags::X_OK).is_ok() && path.is_file();
        if name.contains('/') {
            return Some(self.folder.join(name)).filter(runs);
        }
        let path = self.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        let path = path.unwrap_or_else(|| "/usr/bin:/bin".into());
        std::env::split_paths(&path).map(|folder| self.folder.join(folder).join(name)).find(runs)
    }

    /// In a process group of its own, so that it can be ended whole. A shell runs the `prelude`, if
    /// there is one, with the input's path and then the words as `"$@"`.
    pub fn command(&self, prelude: Option<&str>) -> Result<Command, Ending> {
        let program = self.program().ok_or_else(|| {
            let name = self.words.first().map_or("", String::as_str);
            Ending::NotStarted(format!("there is no program `{name}`, or it is not executable"))
        })?;
        let input = self.folder.join(self.input.as_deref().unwrap_or(Path::new(NO_INPUT)));
        let stdin = match self.input {
            Some(_) => open_input(&input).map_err(Ending::NotStarted)?.into(),
            None => Stdio::null(),
        };
        let mut command = Command::new(prelude.map_or(program.as_path(), |_| Path::new(SHELL)));
        if let Some(prelude) = prelude {
            command.args(["-c", prelude, "sh"]).arg(input).arg(program);
        }
        command.args(&self.words[1..]).envs(&self.env).current_dir(&self.folder);
        command.process_group(0).stdin(prelude.map_or(stdin, |_| Stdio::piped()));
        Ok(command)
    }

    /// What a quick command writes to standard output and standard error, if it succeeds.
    pub fn ask(&self, interrupt: &AtomicBool) -> Option<[String; 2]> {
        let (mut out, mut err) = (Tail::default(), Tail::default());
        let options = RunOptions { purpose: Purpose::Untimed, timeout: QUERY_TIMEOUT, interrupt };
        let ran =
            self.run(options, Some(&mut |bytes| out.push(bytes)), &mut |bytes| err.push(bytes));
        (ran.ok()?.ending == Ending::Exited(0)).then(|| [out.text(), err.text()])
    }
}

/// Each run reads it from the start, which a pipe does not allow.
pub fn open_input(path: &Path) -> Result<File, String> {
    let unreadable = |why: &dyn fmt::Display| format!("cannot read {}: {why}", path.display());
    let is_file = path.metadata().map_err(|error| unreadable(&error))?.is_file();
    if !is_file && path != NO_INPUT {
        return Err(unreadable(&"it is not a plain file"));
    }
    File::open(path).map_err(|error| unreadable(&error))
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ending::Exited(code) => write!(f, "exited with status {code}"),
            Ending::Signalled(number) => match Signal::try_from(*number) {
                Ok(signal) => write!(f, "was ended by {signal}"),
                Err(_) => write!(f, "was ended by signal {number}"),
            },
            Ending::TimedOut(limit) => {
                write!(f, "was ended at its timeout of {}", humantime::format_duration(*limit))
            }
            Ending::Interrupted => write!(f, "was interrupted"),
            Ending::NotStarted(why) => write!(f, "did not start: {why}"),
        }
    }
}
