//! Ctrl-C, and `kill`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use planwright_base::problem::Problem;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::{Exit, Failure};

/// A flag that the first signal sets, so that the work can be cancelled. A second one exits at once.
pub fn catch() -> Result<Arc<AtomicBool>, Failure> {
    let interrupt = Arc::default();
    catch_into(&interrupt).map(|()| interrupt)
}

/// As [`catch`], for a flag that is already in use.
pub fn catch_into(interrupt: &Arc<AtomicBool>) -> Result<(), Failure> {
    for_both(|signal| {
        flag::register_conditional_shutdown(signal, Exit::Interrupted as i32, interrupt.clone())?;
        flag::register(signal, interrupt.clone()).map(drop)
    })
}

/// As [`catch`], but no signal exits at once, which would leave a child running. `timeout`, for
/// one, sends two. A hang-up counts too, since it does not reach a child in a group of its own.
pub fn catch_every() -> Result<Arc<AtomicBool>, Failure> {
    let interrupt = Arc::<AtomicBool>::default();
    let catch = |signal| flag::register(signal, interrupt.clone()).map(drop);
    if is_ignored(SIGHUP) == Some(false) {
        // If this fails, so do the other two, which say why.
        let _ = catch(SIGHUP);
    }
    for_both(catch).map(|()| interrupt)
}

/// As under `nohup`, which a handler would undo.
fn is_ignored(signal: i32) -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    Some(u64::from_str_radix(mask.trim(), 16).ok()? & (1 << (signal - 1)) != 0)
}

fn for_both(catch: impl Fn(i32) -> io::Result<()>) -> Result<(), Failure> {
    [SIGINT, SIGTERM].into_iter().try_for_each(catch).map_err(|error: io::Error| {
        let next = "run planwright where it may handle signals";
        Failure::could_not_run(Problem::new(format!("cannot catch Ctrl-C: {error}"), next))
    })
}
