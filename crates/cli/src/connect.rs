//! Reaching the database that `--db` names.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use planwright_plan::problem::Problem;
use planwright_postgres::client::{Connection, Target};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::{Exit, Failure};

pub struct Connected {
    pub connection: Connection,
    /// Holds the password, if one was typed.
    pub target: Target,
    pub interrupt: Arc<AtomicBool>,
}

pub fn connect(db: &str) -> Result<Connected, Failure> {
    if db.contains('/') && Path::new(db).is_dir() {
        return Err(Failure::bad_input(Problem::new(
            format!("--db {db} is a folder, and this version works on PostgreSQL alone"),
            "give a URL, such as postgresql://user@host/database",
        )));
    }
    let mut target = Target::parse(db).map_err(Failure::bad_input)?;
    let interrupt = Arc::new(AtomicBool::new(false));
    let mut opened = Connection::open(&target, interrupt.clone());
    if opened.as_ref().is_err_and(|error| error.needs_password)
        && io::stdin().is_terminal()
        && let Ok(password) = rpassword::prompt_password("Password: ")
    {
        target = target.with_password(password);
        opened = Connection::open(&target, interrupt.clone());
    }
    let connection = opened.map_err(|error| Failure::could_not_run(error.problem))?;
    catch_signals(&interrupt)?;
    Ok(Connected { connection, target, interrupt })
}

/// The first signal has the query cancelled on the server. A second one exits at once.
fn catch_signals(interrupt: &Arc<AtomicBool>) -> Result<(), Failure> {
    let catch = |signal| {
        flag::register_conditional_shutdown(signal, Exit::Interrupted as i32, interrupt.clone())?;
        flag::register(signal, interrupt.clone()).map(drop)
    };
    [SIGINT, SIGTERM].into_iter().try_for_each(catch).map_err(|error: io::Error| {
        let next = "run planwright where it may handle signals";
        Failure::could_not_run(Problem::new(format!("cannot catch Ctrl-C: {error}"), next))
    })
}
