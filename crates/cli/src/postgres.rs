//! Reaching the PostgreSQL server that `--db` names.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use planwright_model::backend::BackendError;
use planwright_postgres::{Config, Postgres, SetupError};
use planwright_postgres_client::{ConnectError, Connection, Target};

use crate::database::Opener;
use crate::failure::Failure;
use crate::limits::Limits;
use crate::signals;

pub struct Connected {
    pub connection: Connection,
    /// Holds the password, if one was typed.
    pub target: Target,
    pub interrupt: Arc<AtomicBool>,
}

pub fn connect(db: &str, limits: &Limits) -> Result<Connected, Failure> {
    if *limits != Limits::default() {
        return Err(Failure::bad_input(
            "--db names a PostgreSQL server, but one of the engine's options is given",
            "leave it out, or name a folder with --db",
        ));
    }
    let interrupt = Arc::new(AtomicBool::new(false));
    let (target, opened) = open(Target::parse(db)?, "Password: ", &interrupt);
    let connection = opened.map_err(|error| Failure::could_not_run(error.problem))?;
    signals::catch_into(&interrupt)?;
    Ok(Connected { connection, target, interrupt })
}

/// A second server, which the same Ctrl-C reaches.
pub fn connect_beside(first: &Connected, sandbox: &str) -> Result<Connected, Failure> {
    let interrupt = first.interrupt.clone();
    let target = Target::parse(sandbox).map_err(|problem| problem.at("--sandbox"))?;
    let (target, opened) = open(target, "Password of the sandbox: ", &interrupt);
    let connection =
        opened.map_err(|error| Failure::could_not_run(error.problem.at("--sandbox")))?;
    Ok(Connected { connection, target, interrupt })
}

/// At a terminal, asks for a password that is missing, and gives it to the target.
pub fn open(
    target: Target,
    prompt: &str,
    interrupt: &Arc<AtomicBool>,
) -> (Target, Result<Connection, ConnectError>) {
    let opened = Connection::open(&target, interrupt.clone());
    if opened.as_ref().is_err_and(|error| error.needs_password)
        && io::stdin().is_terminal()
        && let Ok(password) = rpassword::prompt_password(prompt)
    {
        let target = target.with_password(password);
        let opened = Connection::open(&target, interrupt.clone());
        return (target, opened);
    }
    (target, opened)
}

impl Connected {
    pub fn to(target: &Target, interrupt: &Arc<AtomicBool>) -> Result<Connected, Failure> {
        let opened = Connection::open(target, interrupt.clone());
        let connection = opened.map_err(|error| match interrupt.load(Ordering::Relaxed) {
            true => BackendError::Interrupted,
            false => BackendError::Unavailable(error.problem),
        })?;
        Ok(Connected { connection, target: target.clone(), interrupt: interrupt.clone() })
    }

    pub fn into_backend(self, config: Config) -> Result<Postgres, Failure> {
        Ok(Postgres::new(self.connection, self.target, config, self.interrupt)?)
    }

    pub fn into_opener(self, config: Config) -> Result<Opener, Failure> {
        let (target, interrupt) = (self.target.clone(), self.interrupt.clone());
        // A bad role or setting shows now, as bad input.
        self.into_backend(config.clone())?;
        Ok(Box::new(move || {
            let opened = Connection::open(&target, interrupt.clone());
            let connection = opened.map_err(|error| match interrupt.load(Ordering::Relaxed) {
                true => BackendError::Interrupted,
                false => BackendError::Unavailable(error.problem),
            })?;
            match Postgres::new(connection, target.clone(), config.clone(), interrupt.clone()) {
                Ok(postgres) => Ok(Box::new(postgres)),
                Err(SetupError::BadConfig(problem)) => Err(BackendError::Unavailable(problem)),
                Err(SetupError::Backend(error)) => Err(error),
            }
        }))
    }
}
