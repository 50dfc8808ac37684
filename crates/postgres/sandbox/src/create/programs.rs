//! Running `pg_dump` and `pg_restore`.

use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::FileExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use planwright_postgres_client::Target;

use crate::error::{FREE_ROOM, Result, SandboxError};

const POLL: Duration = Duration::from_millis(20);
/// The first error is all that is wanted.
const MAX_LOG_BYTES: usize = 64 << 10;

/// Shows that both programs are on the `PATH`, and are new enough.
pub struct Programs(());

impl Programs {
    pub fn find(server_version: u32) -> Result<Programs> {
        let dump_version = require("pg_dump", server_version, "the source")?;
        require("pg_restore", dump_version, "pg_dump").map(|_| Programs(()))
    }

    pub fn dump(&self, source: &Target) -> Command {
        let mut dump = command("pg_dump");
        source.pass_to(&mut dump);
        dump
    }

    /// Without a database, it can only list.
    pub fn restore(&self, copy: Option<&Target>) -> Command {
        let mut restore = command("pg_restore");
        copy.inspect(|copy| copy.pass_to(&mut restore));
        restore
    }
}

fn command(name: &str) -> Command {
    let mut command = Command::new(name);
    // Its messages are read, so they must be in English.
    command.env("LC_ALL", "C").stdin(Stdio::null()).stdout(Stdio::null());
    command
}

fn require(name: &str, wanted: u32, of: &str) -> Result<u32> {
    let install = format!(
        "install the client programs of PostgreSQL {wanted} or later (postgresql-client-{wanted} \
         on Debian), and put them first on the PATH"
    );
    let fail = |cause: String| SandboxError::could_not_run(cause, &install);
    let output = command(name).arg("--version").stdout(Stdio::piped()).output();
    let output = output.map_err(|error| match error.kind() {
        ErrorKind::NotFound => fail(format!("this copy needs {name}, which is not on the PATH")),
        _ => fail(format!("cannot run {name}: {error}")),
    })?;
    let text = String::from_utf8_lossy(&output.stdout);
    match text.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse().ok()) {
        Some(version) if version >= wanted => Ok(version),
        Some(version) => Err(fail(format!("{name} is version {version}, and {of} is {wanted}"))),
        None => Err(fail(format!("{name} does not tell its version"))),
    }
}

/// A private file without a name, so that even `kill -9` leaves nothing.
pub fn scratch_file() -> Result<File> {
    tempfile::tempfile().map_err(scratch_failed)
}

/// Another handle on a scratch file, at its start.
pub fn rewound(mut file: &File) -> Result<File> {
    file.rewind().and_then(|()| file.try_clone()).map_err(scratch_failed)
}

pub fn scratch_failed(error: io::Error) -> SandboxError {
    let next = "set TMPDIR to a folder with room, that you may write to";
    SandboxError::could_not_run(format!("cannot use a temporary file: {error}"), next)
}

/// Dropping it ends the program.
pub struct Running {
    name: String,
    child: Child,
    log: File,
}

impl Running {
    pub fn start(mut command: Command) -> Result<Running> {
        let (name, log) = (command.get_program().to_string_lossy().into_owned(), scratch_file()?);
        let child = command.stderr(rewound(&log)?).spawn().map_err(|error| {
            SandboxError::could_not_run(format!("cannot run {name}: {error}"), "check the PATH")
        })?;
        Ok(Running { name, child, log })
    }

    /// As `start`, with its output as the input of `next`.
    pub fn pipe(mut first: Command, mut next: Command) -> Result<[Running; 2]> {
        first.stdout(Stdio::piped());
        let mut first = Running::start(first)?;
        next.stdin(first.child.stdout.take().map_or_else(Stdio::null, Stdio::from));
        Ok([first, Running::start(next)?])
    }

    /// Only first lines, since the details may quote rows.
    fn errors(&self) -> Vec<String> {
        let mut bytes = vec![0; MAX_LOG_BYTES];
        let length = self.log.read_at(&mut bytes, 0).unwrap_or(0);
        let log = String::from_utf8_lossy(&bytes[..length]);
        let lines = log.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        let prefix = format!("{}: error: ", self.name);
        lines.filter_map(|line| line.strip_prefix(&prefix)).map(str::to_owned).collect()
    }

    fn failure(&self, error: &str) -> SandboxError {
        let says = |words: &[&str]| words.iter().any(|it| error.contains(it));
        let next = if says(&["No space left", "could not extend file", "quota exceeded"]) {
            FREE_ROOM
        } else if says(&["permission denied", "row-level security"]) && self.name == "pg_dump" {
            "give --from a user who may read every row, as pg_read_all_data and BYPASSRLS allow"
        } else if says(&["permission denied", "must be"]) {
            "name a superuser with --on, or restore a backup and run `planwright sandbox adopt`"
        } else {
            "mend that, or restore a backup and run `planwright sandbox adopt`"
        };
        SandboxError::could_not_run(format!("{} failed: {error}", self.name), next)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// pg_restore 17 and later always sets this, and a server before 17 refuses it. That rules out
/// `--exit-on-error`.
fn is_harmless(error: &str) -> bool {
    error.contains("transaction_timeout")
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnError {
    Stop,
    GoOn,
}

/// Tells whether all went without an error.
pub fn wait(programs: &mut [Running], on_error: OnError, interrupt: &AtomicBool) -> Result<bool> {
    loop {
        let statuses =
            Vec::from_iter(programs.iter_mut().map(|it| it.child.try_wait().transpose()));
        if interrupt.load(Ordering::Relaxed) {
            return Err(SandboxError::Interrupted);
        }
        let failure = programs.iter().find_map(|program| {
            let error = program.errors().into_iter().find(|it| !is_harmless(it))?;
            Some(program.failure(&error))
        });
        match failure {
            Some(failure) if on_error == OnError::Stop => return Err(failure),
            _ if statuses.iter().any(Option::is_none) => std::thread::sleep(POLL),
            _ => {
                for (program, status) in programs.iter().zip(statuses.into_iter().flatten()) {
                    let status = status.map_err(|error| program.failure(&error.to_string()))?;
                    let has_told_why = status.code() == Some(1) && !program.errors().is_empty();
                    if !status.success() && !has_told_why {
                        return Err(program.failure(&status.to_string()));
                    }
                }
                return Ok(failure.is_none());
            }
        }
    }
}
