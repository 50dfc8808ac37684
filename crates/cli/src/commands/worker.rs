//! `planwright worker`

use std::path::PathBuf;

use clap::Args;
use planwright_engine::Cancel;
use planwright_server::cluster::{self, Secret};

use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::{engine, signals, terminal};

#[derive(Args)]
pub struct Worker {
    /// Any address but loopback needs a secret in PLANWRIGHT_WORKER_SECRET
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7070")]
    pub listen: String,
    /// Read this folder, and no other [default: the one that each query names]
    #[arg(long, value_name = "DIR")]
    pub db: Option<PathBuf>,
    #[command(flatten)]
    pub limits: Limits,
}

pub fn worker(arguments: &Worker) -> Result<Exit, Failure> {
    let (options, secret) = (engine::options(&arguments.limits), Secret::from_environment()?);
    let worker =
        cluster::Worker::bind(&arguments.listen, arguments.db.as_deref(), options, secret)?;
    let interrupt = std::sync::Arc::default();
    signals::catch(&interrupt)?;
    terminal::note(&format!("listening on http://{}", worker.address()));
    worker.run(&Cancel::from(interrupt))?;
    Ok(Exit::Done)
}
