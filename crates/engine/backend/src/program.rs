//! Runs statements through a `planwright` binary, so that two releases can be compared.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use planwright_base::problem::Problem;
use planwright_base::short_hash;
use planwright_exec::{Cancel, Engine, serving};
use planwright_model::backend::{BackendError, RowSink};
use planwright_model::statement::Sample;

/// CSV does not tell NULL from the same text in quotes once it is read, so no real text may be this.
const NULL: &str = "\u{1}planwright null\u{1}";
const POLL: Duration = Duration::from_millis(2);
const MAX_STDERR_BYTES: u64 = 4096;

#[derive(Clone)]
pub(crate) struct Program {
    pub path: PathBuf,
    pub engine: Engine,
    pub cancel: Cancel,
}

pub(crate) struct Finished {
    /// From its start to the end of its output.
    pub elapsed: Duration,
    /// Resident bytes, where the system tells.
    pub peak: Option<u64>,
}

impl Program {
    pub fn time(
        &self,
        sql: &str,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Finished>, BackendError> {
        self.run(sql, sample, &[], limit, |mut out| io::copy(&mut out, &mut io::sink()).map(drop))
    }

    pub fn fetch(
        &self,
        sql: &str,
        sample: &Sample,
        limit: Duration,
        sink: &mut dyn RowSink,
    ) -> Result<Option<Finished>, BackendError> {
        self.run(sql, sample, &[], limit, |out| {
            let (mut rows, mut row) = (csv::Reader::from_reader(out), csv::ByteRecord::new());
            while rows.read_byte_record(&mut row)? {
                sink.row(&Vec::from_iter(
                    row.iter().map(|value| Some(value).filter(|it| *it != NULL.as_bytes())),
                ));
            }
            Ok(())
        })
    }

    /// Without its digits, which are mostly estimates.
    pub fn explain(
        &self,
        sql: &str,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<String>, BackendError> {
        let mut text = String::new();
        let ran = self.run(sql, sample, &["--explain"], limit, |mut out| {
            out.read_to_string(&mut text).map(drop)
        })?;
        Ok(ran.map(|_| text.replace(|c: char| c.is_ascii_digit(), "")))
    }

    fn command(&self, sample: &Sample) -> Command {
        let (limits, mut command) = (serving::limits(&self.engine), Command::new(&self.path));
        command.args([
            "query",
            "--format",
            "csv",
            "--null",
            NULL,
            "--timezone",
            limits.zone.name(),
        ]);
        command.arg("--db").arg(&limits.folder);
        command.args(["--memory", &format!("{}KB", limits.memory >> 10)]);
        command.args(["--threads", &limits.threads.to_string()]);
        match &limits.spill {
            Some(folder) => command
                .arg("--spill")
                .arg(folder)
                .arg(format!("--spill-limit={}KB", limits.spill_limit >> 10)),
            None => command.arg("--no-spill"),
        };
        command.args(
            sample.iter().map(|value| format!("--param={}", value.as_deref().unwrap_or(NULL))),
        );
        command
    }

    /// `None` if it passed the limit.
    fn run(
        &self,
        sql: &str,
        sample: &Sample,
        flags: &[&str],
        limit: Duration,
        read: impl FnOnce(ChildStdout) -> io::Result<()>,
    ) -> Result<Option<Finished>, BackendError> {
        let failed = |error: io::Error| {
            let cause = format!("cannot run {}: {error}", self.path.display());
            BackendError::Unavailable(Problem::new(cause, "name a planwright binary"))
        };
        let [statement, stderr] = [(); 2].map(|()| tempfile::NamedTempFile::new().map_err(failed));
        let (statement, stderr) = (statement?, stderr?);
        std::fs::write(&statement, sql).map_err(failed)?;
        let mut command = self.command(sample);
        command.args(flags).arg("--file").arg(statement.path());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(stderr.reopen().map_err(failed)?);
        let start = Instant::now();
        let mut child = command.spawn().map_err(failed)?;
        let (out, (reading, read_ends)) = (child.stdout.take(), mpsc::channel::<()>());
        let (read, elapsed, watched) = std::thread::scope(|scope| {
            let watcher = scope.spawn(move || {
                let mut peak = None;
                while read_ends.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    peak = peak.max(peak_memory_of(child.id()));
                    if start.elapsed() > limit || self.cancel.is_cancelled() {
                        child.kill()?;
                    }
                }
                Ok((child.wait()?, peak))
            });
            let (read, elapsed) = (out.map_or(Ok(()), read), start.elapsed());
            drop(reading);
            (
                read,
                elapsed,
                watcher.join().unwrap_or_else(|_| Err(io::Error::other("its watcher failed"))),
            )
        });
        let (status, peak) = watched.map_err(failed)?;
        if self.cancel.is_cancelled() {
            return Err(BackendError::Interrupted);
        } else if elapsed > limit {
            return Ok(None);
        } else if status.success() && read.is_ok() {
            return Ok(Some(Finished { elapsed, peak }));
        }
        let mut text = Vec::new();
        stderr.as_file().take(MAX_STDERR_BYTES).read_to_end(&mut text).map_err(failed)?;
        let text = String::from_utf8_lossy(&text).lines().next().map(str::to_owned);
        let text = text.or(read.err().map(|error| error.to_string())).unwrap_or_default();
        let problem = Problem::new(
            format!("the binary ended with {status}: {text}"),
            "run its query command by hand",
        );
        Err(problem.into())
    }
}

/// The kernel keeps the highest mark, so only a peak in the last moment is missed.
fn peak_memory_of(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}

/// The binary's full path, and its version with a hash of its bytes.
pub(crate) fn identify(binary: &Path) -> Result<(PathBuf, String), Problem> {
    let identify = || {
        let path = binary.canonicalize()?;
        let text = Command::new(&path).arg("--version").stdin(Stdio::null()).output()?.stdout;
        let text = String::from_utf8_lossy(&text);
        let version = text
            .trim()
            .strip_prefix("planwright ")
            .ok_or(io::Error::other("it is not planwright"))?;
        let version = format!("{version} ({})", short_hash([std::fs::read(&path)?]));
        Ok((path, version))
    };
    identify().map_err(|error: io::Error| {
        Problem::new(
            format!("cannot run {}: {error}", binary.display()),
            "give the path of a planwright binary",
        )
    })
}
