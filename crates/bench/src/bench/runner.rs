//! One run of one cell: prepare it, run it, and tell an answer from a crash.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::matrix::{Cell, CellIndex, Matrix, Script};
use super::output::{Digested, Output, elapsed_ns};
use super::session::{CellError, CellResult};
use super::spool::Spool;
use super::{Echo, Job, Stream};
use crate::BenchError;
use crate::process::{Ending, Finished, Purpose, RunOptions, Sink, Tail};
use crate::stored::{Answer, Sample, Timing};

/// A shell reports its child's death by a signal as 128 and the signal's number.
const FATAL_SIGNALS: [Signal; 8] = {
    use Signal::*;
    [SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGTERM]
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Gives the output and the peak memory.
    Verify,
    Time,
    /// For output so large that digesting it would be part of the time. It still goes to a pipe,
    /// because a program may skip its work when it writes to /dev/null, as GNU grep does.
    TimeUnread,
}

pub struct Observed {
    pub answer: Answer,
    pub output: Digested,
    /// With a filter, the length of what it was given.
    pub unfiltered_bytes: Option<u64>,
    pub stderr: Tail,
    pub sample: Sample,
    pub max_rss_bytes: u64,
    pub has_timing_line: bool,
}

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub matrix: &'a Matrix,
    pub cell: &'a Cell,
    pub timeout: Duration,
    pub interrupt: &'a AtomicBool,
    pub echo: Option<Echo<'a>>,
}

impl<'a> Runner<'a> {
    pub fn of(job: &Job<'a>, place: CellIndex) -> Runner<'a> {
        let &Job { matrix, interrupt, echo, .. } = job;
        Runner {
            matrix,
            cell: matrix.cell(place),
            timeout: matrix.settings.timeout,
            interrupt,
            echo,
        }
    }

    pub fn run(&self, mode: Mode) -> CellResult<Observed> {
        let (cell, settings) = (self.cell, &self.matrix.settings);
        if let Err(error) = self.untimed("prepare", cell.prepare.as_ref())? {
            return Ok(Err(error));
        }
        let mut output = Output::ignoring(&settings.ignore_lines);
        let mut spool = cell.filter.as_ref().map(|_| Spool::new()).transpose()?;
        let purpose = if mode == Mode::Verify { Purpose::MeasuringMemory } else { Purpose::Timing };
        let mut read = |bytes: &[u8]| {
            self.show(Stream::Stdout, bytes);
            match &mut spool {
                Some(spool) => spool.push(bytes),
                None if mode == Mode::TimeUnread => output.count(bytes),
                None => output.push(bytes),
            }
        };
        let (finished, stderr) =
            self.execute(&cell.run, cell.input.as_deref(), purpose, Some(&mut read))?;
        let mut unfiltered_bytes = None;
        // A crash is the better reason, though the filter would fail on what it left.
        let filter = cell.filter.as_ref().filter(|_| exit_code(finished.ending.clone()).is_ok());
        if let Some((filter, spool)) = filter.zip(spool) {
            unfiltered_bytes = Some(spool.bytes);
            let file = spool.finish()?;
            let read = &mut |bytes: &[u8]| output.push(bytes);
            let ran = self.execute(filter, Some(file.path()), Purpose::Untimed, Some(read))?;
            if let Err(mut error) = succeeded("filter", ran) {
                let both = stderr.last_lines().into_iter().chain(error.detail);
                error.detail = both.reduce(|command, filter| command + "\n" + &filter);
                return Ok(Err(error));
            }
        }
        let observed = observe(finished, output.finish(), stderr, settings.timing);
        Ok(observed.map(|observed| Observed { unfiltered_bytes, ..observed }))
    }

    /// A command around the run, if there is one. `kind` is its key.
    pub fn untimed(&self, kind: &str, script: Option<&Script>) -> CellResult<()> {
        let Some(script) = script else { return Ok(Ok(())) };
        let mut show = |bytes: &[u8]| self.show(Stream::Stdout, bytes);
        let out = self.echo.is_some().then_some::<Sink>(&mut show);
        Ok(succeeded(kind, self.execute(script, None, Purpose::Untimed, out)?))
    }

    fn show(&self, stream: Stream, bytes: &[u8]) {
        self.echo.iter().for_each(|echo| echo(stream, bytes));
    }

    fn execute(
        &self,
        script: &Script,
        input: Option<&Path>,
        purpose: Purpose,
        out: Option<Sink>,
    ) -> Result<(Finished, Tail), BenchError> {
        let options = RunOptions { purpose, timeout: self.timeout, interrupt: self.interrupt };
        let mut invocation = self.matrix.invocation(self.cell, script);
        invocation.input = input.map(Path::to_owned);
        let mut stderr = Tail::default();
        let finished = invocation.run(options, out, &mut |bytes| {
            self.show(Stream::Stderr, bytes);
            stderr.push(bytes);
        })?;
        match finished.ending {
            Ending::Interrupted => Err(BenchError::Interrupted),
            _ => Ok((finished, stderr)),
        }
    }
}

fn succeeded(kind: &str, (finished, stderr): (Finished, Tail)) -> Result<(), CellError> {
    match finished.ending {
        Ending::Exited(0) => Ok(()),
        ending => {
            Err(CellError::failed(format!("its {kind} command {ending}"), stderr.last_lines()))
        }
    }
}

fn observe(
    finished: Finished,
    output: Digested,
    stderr: Tail,
    timing: Timing,
) -> Result<Observed, CellError> {
    let failed = |reason: String| CellError::failed(reason, stderr.last_lines());
    let exit_code = exit_code(finished.ending).map_err(|ending| failed(format!("it {ending}")))?;
    let on_stderr = || stderr.bytes().rsplit(|&byte| byte == b'\n').find_map(elapsed_ns);
    let own_ns = output.elapsed_ns.or_else(on_stderr);
    let ms = match timing {
        Timing::Wall => finished.wall_ms,
        Timing::Own => own_ns.filter(|&ns| ns > 0).map(|ns| ns as f64 / 1e6).ok_or_else(|| {
            failed(
                "it printed no line `elapsed_ns: N` with N above 0, which own timing needs".into(),
            )
        })?,
    };
    Ok(Observed {
        answer: Answer { digest: output.digest.clone(), bytes: output.bytes, exit_code },
        output,
        unfiltered_bytes: None,
        stderr,
        sample: Sample { ms, user_ms: finished.user_ms, system_ms: finished.system_ms },
        max_rss_bytes: finished.max_rss_bytes,
        has_timing_line: own_ns.is_some(),
    })
}

/// The status, if it is one that the program chose.
fn exit_code(ending: Ending) -> Result<i32, Ending> {
    match ending {
        Ending::Exited(126) => Err(Ending::NotStarted("a command is not executable".into())),
        Ending::Exited(127) => Err(Ending::NotStarted("a command was not found".into())),
        Ending::Exited(code) if FATAL_SIGNALS.iter().any(|&it| code == 128 + it as i32) => {
            Err(Ending::Signalled(code - 128))
        }
        Ending::Exited(code) => Ok(code),
        other => Err(other),
    }
}
