//! Samples without privileges: as a debugger does, it stops each running thread of its own child.
//!
//! A thread stops as it leaves the kernel, so time in there goes to the function that caused it.

use std::collections::HashMap;
use std::io::Read;
use std::process::{ChildStdin, Stdio};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::ptrace::{self, Event, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use planwright_base::problem::Problem;

use super::samples::{Recording, Sample, Samples, Thread};
use super::unwind::{AddressSpace, Unwinding};
use crate::process::tree::{self, Stat};
use crate::process::{Ending, Invocation, RunOptions, Tail};
use crate::{BenchError, machine};

/// The shell waits until it is traced, and then becomes the command.
const PRELUDE: &str = r#"read -r _; exec <"$1"; shift; exec "$@""#;
/// Threads too, but nothing that another thread of ours started.
const ANY_TRACEE: WaitPidFlag = WaitPidFlag::__WALL.union(WaitPidFlag::__WNOTHREAD);

struct Tracer {
    root: Pid,
    /// Each live thread, with its process.
    threads: HashMap<Pid, Pid>,
    /// The threads that were asked to stop, each with its sample but for the stack.
    asked: HashMap<Pid, Sample>,
    spaces: HashMap<Pid, AddressSpace>,
    unwinding: Unwinding,
    samples: Samples,
    ending: Option<Ending>,
}

pub fn record(
    invocation: &Invocation,
    frequency: u32,
    options: RunOptions,
) -> Result<Recording, BenchError> {
    let unstarted = |why: String| BenchError::system("start the command", why);
    let mut command = invocation.command(Some(PRELUDE)).map_err(|it| unstarted(it.to_string()))?;
    let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| unstarted(error.to_string()))?;
    let (root, mut stderr) = (Pid::from_raw(child.id() as i32), Tail::default());
    let mut tracer = Tracer {
        root,
        threads: [(root, root)].into(),
        asked: HashMap::new(),
        spaces: HashMap::new(),
        unwinding: Unwinding::default(),
        samples: Samples::default(),
        ending: None,
    };
    let traced = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut buffer = [0; 8192];
            while let Some(Ok(length @ 1..)) = child.stderr.as_mut().map(|it| it.read(&mut buffer))
            {
                stderr.push(&buffer[..length]);
            }
        });
        let traced = tracer.trace(&mut child.stdin, Duration::from_secs(1) / frequency, options);
        tracer.end_all();
        traced
    });
    let ending = traced.map_err(|error| {
        let cause = match error {
            Errno::EINVAL => {
                "the command uses real-time signals, which this sampler cannot pass on".into()
            }
            _ => format!("cannot trace the command: {error}"),
        };
        let next = "install perf and set kernel.perf_event_paranoid to 2 or less, or allow ptrace";
        BenchError::CouldNotRun(Problem::new(cause, next))
    })?;
    Ok(Recording { samples: tracer.samples, ending, stderr, warnings: Vec::new() })
}

impl Tracer {
    fn trace(
        &mut self,
        gate: &mut Option<ChildStdin>,
        period: Duration,
        options: RunOptions,
    ) -> nix::Result<Ending> {
        let follow = Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK;
        let notice = Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACEEXIT;
        ptrace::seize(self.root, follow | notice | Options::PTRACE_O_EXITKILL)?;
        gate.take();
        let started = Instant::now();
        loop {
            // The clock stands still while stacks are read, since the threads do.
            let resumed = Instant::now();
            std::thread::sleep(period);
            let length = resumed.elapsed().as_secs_f64();
            self.samples.seconds += length;
            self.ask_the_running(length);
            while self.ending.is_none() && self.handle_event()? {}
            if let Some(ending) = self.ending.take().or_else(|| options.cut_short(started)) {
                return Ok(ending);
            }
        }
    }

    fn ask_the_running(&mut self, length: f64) {
        for (&id, process) in &self.threads {
            let Some(stat) = Stat::of(id).filter(|stat| stat.is_running) else { continue };
            if ptrace::interrupt(id).is_ok() {
                let name = self.samples.names.insert_full(stat.name).0;
                let thread = Thread { process: process.as_raw(), id: id.as_raw(), name };
                self.asked
                    .insert(id, Sample { thread, at: self.samples.seconds, length, stack: 0 });
            }
        }
    }

    /// Waits for one only while a thread is yet to stop. Tells whether there may be more.
    fn handle_event(&mut self) -> nix::Result<bool> {
        let flags =
            if self.asked.is_empty() { ANY_TRACEE | WaitPidFlag::WNOHANG } else { ANY_TRACEE };
        let status = match waitpid(None, Some(flags)) {
            Err(Errno::EINTR) => return Ok(true),
            status => status?,
        };
        let Some(id) = status.pid() else { return Ok(false) };
        // Any stop answers the request for one.
        let asked = self.asked.remove(&id);
        let mut signal = None;
        match status {
            WaitStatus::Exited(_, code) => self.forget(id, Ending::Exited(code)),
            WaitStatus::Signaled(_, signal, _) => self.forget(id, Ending::Signalled(signal as i32)),
            WaitStatus::Stopped(_, delivered) => signal = Some(delivered),
            WaitStatus::PtraceEvent(_, _, event) if event == Event::PTRACE_EVENT_EXIT as i32 => {
                self.threads.remove(&id);
            }
            WaitStatus::PtraceEvent(_, _, event) if event == Event::PTRACE_EVENT_EXEC as i32 => {
                // Whichever thread it was, it is now the only one, and has the process's id.
                self.threads.retain(|_, process| *process != id);
                self.asked.retain(|_, sample| sample.thread.process != id.as_raw());
                self.threads.insert(id, id);
                self.spaces.remove(&id);
            }
            _ => match asked {
                Some(sample) => self.complete(id, sample),
                None => drop(self.threads.entry(id).or_insert_with(|| process_of(id))),
            },
        }
        // It fails only if the thread is gone.
        let _ = ptrace::cont(id, signal);
        Ok(true)
    }

    fn complete(&mut self, id: Pid, sample: Sample) {
        let process = Pid::from_raw(sample.thread.process);
        if !self.spaces.contains_key(&process) {
            self.spaces.extend(AddressSpace::of(id).map(|space| (process, space)));
        }
        let space = self.spaces.get_mut(&process);
        let frames = space.map(|it| it.stack(id, &mut self.unwinding, &mut self.samples.names));
        let stack = self.samples.stacks.insert_full(frames.unwrap_or_default()).0;
        self.samples.all.push(Sample { stack, ..sample });
    }

    fn forget(&mut self, id: Pid, ending: Ending) {
        self.threads.remove(&id);
        self.spaces.remove(&id);
        if id == self.root {
            self.ending = Some(ending);
        }
    }

    /// Kills and reaps whatever is left, even a child that was just being born.
    fn end_all(&mut self) {
        tree::kill_group(self.root);
        let end = |id| {
            let _ = kill(id, Signal::SIGKILL);
            let _ = ptrace::cont(id, None);
        };
        self.threads.keys().copied().for_each(end);
        loop {
            match waitpid(None, Some(ANY_TRACEE)) {
                Err(Errno::ECHILD) => return,
                Ok(WaitStatus::Stopped(id, _) | WaitStatus::PtraceEvent(id, ..)) => end(id),
                _ => {}
            }
        }
    }
}

fn process_of(thread: Pid) -> Pid {
    let id = machine::field(&format!("/proc/{thread}/status"), "Tgid");
    id.and_then(|id| id.parse().ok()).map_or(thread, Pid::from_raw)
}
