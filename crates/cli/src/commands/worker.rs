//! `planwright worker`

use std::path::PathBuf;

use clap::Args;
use planwright_cluster::{self as cluster, Secret};
use planwright_engine::Cancel;

use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::{engine, signals, terminal};

#[derive(Args)]
pub struct Worker {
    /// The folder with the tables and views. It reads no other
    #[arg(long, value_name = "DIR")]
    pub db: PathBuf,
    /// Any address but loopback needs TLS, and a secret in PLANWRIGHT_WORKER_SECRET
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7070")]
    pub listen: String,
    #[command(flatten)]
    pub certificate: engine::Certificate,
    #[command(flatten)]
    pub limits: Limits,
}

pub fn run(arguments: &Worker) -> Result<Exit, Failure> {
    let (options, secret) = (engine::options(&arguments.limits), Secret::from_environment()?);
    let identity = arguments.certificate.read()?;
    let worker =
        cluster::Worker::bind(&arguments.listen, &arguments.db, options, secret, identity)?;
    let interrupt = signals::catch()?;
    terminal::note(&format!("listening on {}", worker.url()));
    worker.run(&Cancel::from(interrupt))?;
    Ok(Exit::Done)
}
