//! `planwright serve`

use std::env::{self, VarError};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use planwright_base::problem::Problem;
use planwright_glue::locked_plans::LockedPlans;
use planwright_server::wire::{Access, Config, Server, Steer};
use planwright_store::workload::read_text;

use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::{engine, input, terminal};

const PASSWORD: &str = "PLANWRIGHT_PASSWORD";

#[derive(Args)]
pub struct Serve {
    /// The folder with the tables and views
    #[arg(long, value_name = "DIR")]
    pub db: PathBuf,
    /// Any address but loopback needs a password and TLS. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:5432")]
    pub listen: String,
    /// Give each statement the plan that this lock has for it, while its proof holds
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,
    /// Its first line is the password. Without one, only you can connect [default: $PLANWRIGHT_PASSWORD]
    #[arg(long, value_name = "FILE")]
    pub password_file: Option<PathBuf>,
    #[command(flatten)]
    pub certificate: engine::Certificate,
    /// Let other machines connect without TLS, so that the network sees statements and rows
    #[arg(long)]
    pub allow_unencrypted: bool,
    /// How many clients may be connected
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    pub max_connections: u16,
    /// How many queries run at once [default: one for each 256MB, and at most two a thread]
    #[arg(long, value_name = "N")]
    pub concurrency: Option<NonZeroUsize>,
    #[command(flatten)]
    pub limits: Limits,
}

pub fn run(arguments: &Serve) -> Result<Exit, Failure> {
    let mut access = Access::default();
    if let Some(password) = password(arguments)? {
        access = access.with_password(&password);
    }
    if let Some(identity) = arguments.certificate.read()? {
        access = access.with_tls(identity);
    }
    if arguments.allow_unencrypted {
        access = access.allowing_unencrypted();
    }
    let (engine, stop) = engine::open(&arguments.db, &arguments.limits)?;
    let plans = arguments.lock.as_ref().map(|path| LockedPlans::read(path, &engine, &stop));
    let config = Config {
        listen: arguments.listen.clone(),
        access,
        max_connections: arguments.max_connections.into(),
        concurrency: arguments.concurrency.map(usize::from),
        steer: plans
            .transpose()?
            .map(|plans| Box::new(move |sql: &str| plans.steering(sql)) as Steer),
    };
    let server = Server::bind(engine, config, stop)?;
    terminal::note(&format!("Listening on postgresql://{}", server.address()));
    if server.lacks_tls() {
        let cause = match arguments.allow_unencrypted {
            true => "statements and rows cross the network unencrypted",
            false => "there is no certificate, so other machines are turned away",
        };
        terminal::explain("warning", &Problem::new(cause, "give --tls-cert and --tls-key"));
    }
    server.run();
    Ok(Exit::Done)
}

fn password(arguments: &Serve) -> Result<Option<String>, Problem> {
    let password = match (&arguments.password_file, env::var(PASSWORD)) {
        // Not named, in case the password itself was given in its place.
        (Some(path), _) => {
            let text = read_text(path, &mut input::warn)
                .map_err(|problem| problem.at("--password-file"))?;
            text.lines().next().unwrap_or_default().to_owned()
        }
        (None, Ok(password)) => password,
        (None, Err(VarError::NotPresent)) => return Ok(None),
        (None, Err(VarError::NotUnicode(_))) => {
            return Err(Problem::new(format!("{PASSWORD} is not UTF-8"), "choose another"));
        }
    };
    match password.is_empty() {
        true => Err(Problem::new("the password is empty", "choose one, or give none on loopback")),
        false => Ok(Some(password)),
    }
}
