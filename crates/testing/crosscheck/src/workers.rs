//! Real workers on loopback, in this process.

use std::path::Path;
use std::sync::Arc;

use planwright_cluster::{Cluster, Worker};
use planwright_engine::{Cancel, Options, Query, Result};

pub struct LocalWorkers {
    cluster: Arc<Cluster>,
    stop: Cancel,
}

impl LocalWorkers {
    pub fn start(count: usize, folder: &Path, options: &Options) -> Result<LocalWorkers> {
        let (stop, mut urls) = (Cancel::default(), Vec::new());
        for _ in 0..count {
            let (worker, stop) =
                (Worker::bind("127.0.0.1:0", folder, options.clone(), None, None)?, stop.clone());
            urls.push(worker.url());
            std::thread::spawn(move || worker.run(&stop));
        }
        Ok(LocalWorkers { cluster: Arc::new(Cluster::connect(&urls, None, None)?), stop })
    }

    pub fn query(&self, sql: &str) -> Query {
        self.cluster.clone().distribute(Query::new(sql))
    }
}

impl Drop for LocalWorkers {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
