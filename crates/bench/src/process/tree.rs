//! Ends a command with all that it started.

use std::fs;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

/// What `/proc` says of a process or a thread.
pub struct Stat {
    pub name: String,
    pub is_running: bool,
    parent: Pid,
}

impl Stat {
    pub fn of(id: Pid) -> Option<Stat> {
        let bytes = fs::read(format!("/proc/{id}/task/{id}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
        let mut fields = rest.split(' ');
        let is_running = fields.next()? == "R";
        let parent = Pid::from_raw(fields.next()?.parse().ok()?);
        Some(Stat { name: name.to_owned(), is_running, parent })
    }
}

/// It fails only if the group is empty.
pub fn kill_group(group: Pid) {
    let _ = killpg(group, Signal::SIGKILL);
}

/// Also reaches those that have left the process group, as `timeout` and `setsid` do.
pub fn kill_descendants(root: Pid) {
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw));
    let parents: Vec<(Pid, Pid)> = ids.filter_map(|id| Some((id, Stat::of(id)?.parent))).collect();
    let mut ancestors = vec![root];
    while let Some(ancestor) = ancestors.pop() {
        for &(child, _) in parents.iter().filter(|(id, parent)| *parent == ancestor && *id != root)
        {
            let _ = kill(child, Signal::SIGKILL);
            ancestors.push(child);
        }
    }
}
