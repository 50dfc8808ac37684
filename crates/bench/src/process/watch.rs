//! Starts a command, drains its output, and waits for its end, all on one thread.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_pidfd::PidFd;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::orphan::{self, Orphan};
use super::{Ending, Invocation, tree};
use crate::BenchError;

/// How soon Ctrl-C and the timeout are noticed.
const POLL_MS: u8 = 50;
const READ_BYTES: usize = 64 << 10;
/// Enough to empty the largest pipe, without following a writer that outlives the command.
const LAST_READS: usize = 32;
const RECORDER_GRACE: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Started as cheaply as can be. What it leaves running is ended.
    Timing,
    /// As `Timing`, but started so that its peak memory is its own.
    MeasuringMemory,
    /// What it leaves running, such as a compiler's server, stays.
    Untimed,
    /// It records its children, and may finish its file when they have been ended.
    Recording,
}

#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    pub purpose: Purpose,
    pub timeout: Duration,
    pub interrupt: &'a AtomicBool,
}

impl RunOptions<'_> {
    /// Why a command that began at `started` must be ended now.
    pub fn cut_short(&self, started: Instant) -> Option<Ending> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Some(Ending::Interrupted);
        }
        (started.elapsed() >= self.timeout).then_some(Ending::TimedOut(self.timeout))
    }
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub ending: Ending,
    pub wall_ms: f64,
    pub user_ms: f64,
    pub system_ms: f64,
    /// Of its largest process. Unless the purpose was `MeasuringMemory`, it is at least our own peak.
    pub max_rss_bytes: u64,
}

pub type Sink<'a> = &'a mut dyn FnMut(&[u8]);

impl Invocation {
    /// Without `out`, standard output is discarded.
    pub fn run(
        &self,
        options: RunOptions,
        out: Option<Sink>,
        err: Sink,
    ) -> Result<Finished, BenchError> {
        let unrun = |ending| {
            Ok(Finished { ending, wall_ms: 0.0, user_ms: 0.0, system_ms: 0.0, max_rss_bytes: 0 })
        };
        if options.interrupt.load(Ordering::Relaxed) {
            return unrun(Ending::Interrupted);
        }
        let measures_memory = options.purpose == Purpose::MeasuringMemory;
        let mut command = match self.command(measures_memory.then_some(orphan::PRELUDE)) {
            Ok(command) => command,
            Err(ending) => return unrun(ending),
        };
        // The command keeps the writing ends open, so that only output or the exit wakes us.
        let mut ignore = |_: &[u8]| {};
        let no_pipe = |error| BenchError::system("open a pipe", error);
        let mut streams: Vec<(PipeReader, Sink)> = Vec::new();
        if out.is_some() || measures_memory {
            let (pipe, end) = io::pipe().map_err(no_pipe)?;
            command.stdout(end);
            streams.push((pipe, if let Some(out) = out { out } else { &mut ignore }));
        } else {
            command.stdout(Stdio::null());
        }
        let (pipe, end) = io::pipe().map_err(no_pipe)?;
        command.stderr(end);
        streams.push((pipe, err));

        let mut started = Instant::now();
        let child = match measures_memory {
            true => orphan::adopt(&mut command, &streams[0].0),
            false => command.spawn().map(|child| {
                let id = Pid::from_raw(child.id() as i32);
                Orphan { id, group: id, gate: None }
            }),
        };
        let Orphan { id, group, gate } = match child {
            Ok(child) => child,
            Err(error) => return unrun(Ending::NotStarted(error.to_string())),
        };
        if let Some(gate) = gate {
            started = Instant::now();
            drop(gate);
        }
        let watched = PidFd::from_pid(id.as_raw())
            .and_then(|exit| Watch { id, group, exit, streams }.until_end(options, started));
        watched.map_err(|error| {
            tree::kill_group(group);
            BenchError::system("wait for a command", error)
        })
    }
}

struct Watch<'a> {
    id: Pid,
    group: Pid,
    exit: PidFd,
    streams: Vec<(PipeReader, Sink<'a>)>,
}

impl Watch<'_> {
    fn until_end(mut self, options: RunOptions, started: Instant) -> io::Result<Finished> {
        let cut_short = self.wait(|| options.cut_short(started))?;
        let wall_ms = started.elapsed().as_secs_f64() * 1e3;
        if cut_short.is_some() {
            tree::kill_descendants(self.id);
            if options.purpose == Purpose::Recording {
                let (id, asked) = (self.id, Instant::now());
                self.wait(|| {
                    // It may not have started its command yet.
                    tree::kill_descendants(id);
                    (asked.elapsed() > RECORDER_GRACE).then_some(())
                })?;
            }
            let _ = kill(self.id, Signal::SIGKILL);
        }
        // Before it is reaped, while no other group can have its number.
        if cut_short.is_some() || options.purpose != Purpose::Untimed {
            tree::kill_group(self.group);
        }
        let exit = self.exit.wait()?;
        for _ in 0..LAST_READS {
            let (_, ready) = self.poll(0)?;
            if !ready.contains(&true) {
                break;
            }
            self.read(ready)?;
        }
        let (status, usage) = (exit.status(), exit.rusage);
        let signalled = || Ending::Signalled(status.signal().unwrap_or_default());
        let ms = |time: nix::libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
        Ok(Finished {
            ending: cut_short.or(status.code().map(Ending::Exited)).unwrap_or_else(signalled),
            wall_ms,
            user_ms: ms(usage.ru_utime),
            system_ms: ms(usage.ru_stime),
            max_rss_bytes: (usage.ru_maxrss as u64) << 10,
        })
    }

    /// Until the command exits, or there is a reason to give up.
    fn wait<T>(&mut self, reason: impl Fn() -> Option<T>) -> io::Result<Option<T>> {
        loop {
            let (has_exited, ready) = self.poll(POLL_MS)?;
            if has_exited {
                return Ok(None);
            }
            self.read(ready)?;
            if let Some(reason) = reason() {
                return Ok(Some(reason));
            }
        }
    }

    /// Whether the command has exited, and which streams have something to read.
    fn poll(&self, ms: u8) -> io::Result<(bool, [bool; 2])> {
        let pipes = self.streams.iter().map(|stream| stream.0.as_fd());
        let files = [self.exit.as_fd()].into_iter().chain(pipes);
        let mut files: Vec<PollFd> = files.map(|it| PollFd::new(it, PollFlags::POLLIN)).collect();
        while let Err(error) = poll(&mut files, ms) {
            if error != Errno::EINTR {
                return Err(error.into());
            }
        }
        let is_ready = |at: usize| files.get(at).and_then(PollFd::any).unwrap_or(false);
        Ok((is_ready(0), [is_ready(1), is_ready(2)]))
    }

    fn read(&mut self, ready: [bool; 2]) -> io::Result<()> {
        for ((pipe, sink), _) in self.streams.iter_mut().zip(ready).filter(|it| it.1) {
            let mut buffer = [0; READ_BYTES];
            let length = pipe.read(&mut buffer)?;
            sink(&buffer[..length]);
        }
        Ok(())
    }
}
