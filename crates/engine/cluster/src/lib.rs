//! Runs the engine's fragments on workers, through `datafusion-distributed`.

mod coordinator;
mod dial;
mod errors;
mod fragment;
mod framing;
mod handshake;
mod secret;
mod shards;
mod worker;

use planwright_exec::Result;
use planwright_exec::tasks::Threads;

pub use coordinator::Cluster;
pub use secret::{SECRET_VARIABLE, Secret};
pub use worker::Worker;

const VERSION: &str = concat!("planwright ", env!("CARGO_PKG_VERSION"));
/// A peer that does not answer a ping for this long is taken to be dead.
const PEER_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);

/// Apart from the engine's threads, so that a busy machine still answers pings.
fn network_threads() -> Result<Threads> {
    let mut threads = tokio::runtime::Builder::new_multi_thread();
    Threads::start(
        threads.worker_threads(2).thread_name("planwright-network").enable_all(),
        "try again",
    )
}
