//! Ctrl-C, and `kill`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use planwright_plan::problem::Problem;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::{Exit, Failure};

/// The first signal sets the flag, so that the work can be cancelled. A second one exits at once.
pub fn catch(interrupt: &Arc<AtomicBool>) -> Result<(), Failure> {
    let catch = |signal| {
        flag::register_conditional_shutdown(signal, Exit::Interrupted as i32, interrupt.clone())?;
        flag::register(signal, interrupt.clone()).map(drop)
    };
    for_both(catch)
}

/// As [`catch`], but no signal exits at once, which would leave a child running. `timeout`, for
/// one, sends two.
pub fn catch_every(interrupt: &Arc<AtomicBool>) -> Result<(), Failure> {
    for_both(|signal| flag::register(signal, interrupt.clone()).map(drop))
}

fn for_both(catch: impl Fn(i32) -> io::Result<()>) -> Result<(), Failure> {
    [SIGINT, SIGTERM].into_iter().try_for_each(catch).map_err(|error: io::Error| {
        let next = "run planwright where it may handle signals";
        Failure::could_not_run(Problem::new(format!("cannot catch Ctrl-C: {error}"), next))
    })
}
