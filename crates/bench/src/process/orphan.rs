//! Starts a command so that its peak memory is its own.
//!
//! The kernel keeps a process's peak across `exec`, so a child of ours starts out with our peak. A
//! child of a shell starts out with the shell's, which is under a megabyte. So a shell forks the
//! command and exits, and we adopt the orphan, to be told its peak when it ends.

use std::io::{self, PipeReader, Read};
use std::process::{ChildStdin, Command};
use std::sync::Mutex;

use nix::sys::prctl::set_child_subreaper;
use nix::unistd::Pid;

use crate::machine;

/// The orphan waits for the end of our pipe, or the shell might reap it first.
pub const PRELUDE: &str =
    r#"exec 3<&0; { read -r _ <&3; exec <"$1" 3<&-; shift; exec "$@"; } & echo $!"#;

/// Adopting is a setting of the whole process.
static ADOPTING: Mutex<()> = Mutex::new(());

pub struct Orphan {
    pub id: Pid,
    pub group: Pid,
    /// Dropping it lets the command start.
    pub gate: Option<ChildStdin>,
}

/// `command` runs [`PRELUDE`], and `out` is its standard output.
pub fn adopt(command: &mut Command, mut out: &PipeReader) -> io::Result<Orphan> {
    let _turn = planwright_base::locked(&ADOPTING);
    set_child_subreaper(true)?;
    let started = command.spawn().and_then(|mut shell| {
        let gate = shell.stdin.take();
        Ok((shell.wait()?, Pid::from_raw(shell.id() as i32), gate))
    });
    set_child_subreaper(false)?;
    let (status, group, gate) = started?;
    let mut line = [0; 32];
    let length = if status.success() { out.read(&mut line)? } else { 0 };
    let id = String::from_utf8_lossy(&line[..length]).trim().parse();
    let id = id.map_err(|_| io::Error::other("the shell could not fork"))?;
    Ok(Orphan { id: Pid::from_raw(id), group, gate })
}

/// A direct child's peak that is well above this is its own.
pub fn own_peak_rss() -> Option<u64> {
    let peak = machine::field("/proc/self/status", "VmHWM")?;
    peak.strip_suffix(" kB")?.parse::<u64>().ok().map(|kilobytes| kilobytes << 10)
}
