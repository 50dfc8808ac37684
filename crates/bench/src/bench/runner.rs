//! One run of one cell: prepare it, run it, and tell an answer from a crash.

use std::sync::atomic::AtomicBool;

use nix::sys::signal::Signal;

use super::matrix::{Cell, Matrix, Script};
use super::output::{Digested, Output, elapsed_ns};
use super::session::{CellError, CellResult};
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
    pub stderr: Tail,
    pub sample: Sample,
    pub max_rss_bytes: u64,
    pub has_timing_line: bool,
}

pub fn run(
    matrix: &Matrix,
    cell: &Cell,
    mode: Mode,
    interrupt: &AtomicBool,
) -> CellResult<Observed> {
    let settings = &matrix.settings;
    let execute = |script: &Script, purpose, out: Option<Sink>| {
        let (options, mut stderr) =
            (RunOptions { purpose, timeout: settings.timeout, interrupt }, Tail::default());
        let finished =
            matrix.invocation(cell, script).run(options, out, &mut |it| stderr.push(it))?;
        match finished.ending {
            Ending::Interrupted => Err(BenchError::Interrupted),
            _ => Ok((finished, stderr)),
        }
    };
    if let Some(prepare) = &cell.prepare {
        let (Finished { ending, .. }, stderr) = execute(prepare, Purpose::Untimed, None)?;
        if ending != Ending::Exited(0) {
            let reason = format!("its prepare command {ending}");
            return Ok(Err(CellError::failed(reason, stderr.last_lines())));
        }
    }
    let mut output = Output::ignoring(&settings.ignore_lines);
    let purpose = if mode == Mode::Verify { Purpose::MeasuringMemory } else { Purpose::Timing };
    let (finished, stderr) = match mode {
        Mode::TimeUnread => execute(&cell.run, purpose, Some(&mut |bytes| output.count(bytes))),
        _ => execute(&cell.run, purpose, Some(&mut |bytes| output.push(bytes))),
    }?;
    Ok(observe(finished, output.finish(), stderr, settings.timing))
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
