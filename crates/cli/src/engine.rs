//! Opening the engine on the folder that `--db` names, and its options for the network.

use std::path::{Path, PathBuf};

use clap::Args;
use planwright_base::problem::Problem;
use planwright_engine::{Cancel, Engine, ErrorKind, Options, Query};
use planwright_engine_backend::EngineBackend;
use planwright_server::Identity;

use crate::database::Opener;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::signals;

const NO_WORKERS: bool = cfg!(not(feature = "workers"));

#[derive(Args)]
pub struct Certificate {
    /// A certificate chain for TLS, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Certificate {
    pub fn read(&self) -> Result<Option<Identity>, Failure> {
        let files = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        Ok(files.map(|(certificate, key)| Identity::read(certificate, key)).transpose()?)
    }
}

#[derive(Args)]
pub struct Workers {
    /// Share the work among these, each https://HOST:PORT, or http:// on loopback
    #[arg(long, value_name = "URL,...", value_delimiter = ',', hide = NO_WORKERS)]
    workers: Vec<String>,
    /// Trust these certificates, as PEM, to vouch for the workers [default: the system's]
    #[arg(long, value_name = "FILE", requires = "workers", hide = NO_WORKERS)]
    workers_ca: Option<PathBuf>,
}

impl Workers {
    /// Connects to the workers, if there are any.
    pub fn share(&self, query: Query) -> Result<Query, Failure> {
        if self.workers.is_empty() {
            return Ok(query);
        }
        #[cfg(feature = "workers")]
        {
            use std::sync::Arc;

            use planwright_cluster::{Cluster, Secret};
            let (secret, authorities) = (Secret::from_environment()?, self.workers_ca.as_deref());
            Ok(Arc::new(Cluster::connect(&self.workers, secret.as_ref(), authorities)?)
                .distribute(query))
        }
        #[cfg(not(feature = "workers"))]
        Err(crate::usage::no_workers("--workers"))
    }
}

pub fn options(limits: &Limits) -> Options {
    let mut options = Options::default();
    if let Some(bytes) = limits.memory {
        options = options.memory(bytes as usize);
    }
    if let Some(threads) = limits.threads {
        options = options.threads(threads);
    }
    if let Some(folder) = &limits.spill {
        options = options.spill(folder);
    }
    if let Some(bytes) = limits.spill_limit {
        options = options.spill_limit(bytes);
    }
    if limits.no_spill {
        options = options.no_spill();
    }
    if let Some(zone) = &limits.timezone {
        options = options.timezone(zone);
    }
    options
}

/// The engine, and the switch that Ctrl-C throws.
pub fn open(folder: &Path, limits: &Limits) -> Result<(Engine, Cancel), Failure> {
    Ok((Engine::open(folder, options(limits))?, signals::catch()?.into()))
}

impl From<planwright_engine::Error> for Failure {
    fn from(error: planwright_engine::Error) -> Failure {
        let exit = match error.kind() {
            ErrorKind::Cancelled => Exit::Interrupted,
            ErrorKind::Resources | ErrorKind::Internal => Exit::CouldNotRun,
            _ => Exit::BadInput,
        };
        Failure::new(exit, Problem::new(error.cause(), error.next()))
    }
}

pub fn opener(folder: &Path, binary: Option<&Path>, limits: &Limits) -> Result<Opener, Failure> {
    let (engine, cancel) = open(folder, limits)?;
    let mut backend = EngineBackend::new(engine, cancel);
    if let Some(binary) = binary {
        backend = backend.through(binary)?;
    }
    Ok(Box::new(move || Ok(Box::new(backend.clone()))))
}
