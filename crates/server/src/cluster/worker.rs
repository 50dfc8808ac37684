//! A process that runs fragments for coordinators.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use datafusion::error::DataFusionError;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_distributed::{
    DistributedExt, WorkerPlanRewriteEvent, WorkerPlanRewriteEventResponse, WorkerQueryContext,
};
use planwright_engine::fragment::Host;
use planwright_engine::{Cancel, Error, ErrorKind, Options, Result};
use tokio::runtime::Runtime;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use super::fragment::{Codec, FragmentExec};
use super::{PATIENCE, SECRET_VARIABLE, Secret, VERSION, network_threads};

/// Several times the longest statement.
const MOST_REQUEST_BYTES: usize = 16 << 20;
const POLL: Duration = Duration::from_millis(50);

pub struct Worker {
    host: Arc<Host>,
    secret: Option<Secret>,
    incoming: TcpIncoming,
    address: SocketAddr,
    threads: Runtime,
}

impl Worker {
    /// With a folder, it reads that one, whichever the coordinator names.
    pub fn bind(
        listen: &str,
        folder: Option<&Path>,
        options: Options,
        secret: Option<Secret>,
    ) -> Result<Worker> {
        let address =
            listen.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or_else(|| {
                Error::invalid(
                    format!("{listen} is not an address"),
                    "give HOST:PORT, such as 127.0.0.1:7070",
                )
            })?;
        if !address.ip().is_loopback() && secret.is_none() {
            let cause =
                format!("other machines can reach {address}, and there is no shared secret");
            return Err(Error::invalid(
                cause,
                format!("set {SECRET_VARIABLE} here and for the query"),
            ));
        }
        let (host, threads) = (Arc::new(Host::new(folder, options)?), network_threads()?);
        let bound = threads.block_on(async {
            let incoming = TcpIncoming::bind(address)?.with_nodelay(Some(true));
            Ok::<_, std::io::Error>((incoming.local_addr()?, incoming))
        });
        let (address, incoming) = bound.map_err(|error| {
            let cause = format!("cannot listen on {address}: {error}");
            Error::new(ErrorKind::Resources, cause, "choose another address or port")
        })?;
        Ok(Worker { host, secret, incoming, address, threads })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Works until `stop` is thrown. The queries that are under way then fail.
    pub fn run(self, stop: &Cancel) -> Result<()> {
        let Worker { host, secret, incoming, threads, .. } = self;
        let session = move |context: WorkerQueryContext| {
            let mut builder = context.builder.with_distributed_user_codec(Codec);
            builder.config().get_or_insert_default().set_extension(host.clone());
            let state =
                builder.with_distributed_worker_plan_rewrite_handler(only_fragments).build();
            async move { Ok(state) }
        };
        let worker =
            datafusion_distributed::Worker::from_session_builder(session).with_version(VERSION);
        let service = worker.into_worker_server().max_decoding_message_size(MOST_REQUEST_BYTES);
        let admit = move |request| match &secret {
            Some(secret) => secret.admit(request),
            None => Ok(request),
        };
        let serving = threads.spawn(async move {
            let server = Server::builder().http2_keepalive_interval(Some(PATIENCE / 2));
            let server = server.http2_keepalive_timeout(Some(PATIENCE));
            server.serve_with_incoming(InterceptedService::new(service, admit), incoming).await
        });
        while !stop.is_cancelled() && !serving.is_finished() {
            std::thread::sleep(POLL);
        }
        let ended = serving.is_finished().then(|| threads.block_on(serving));
        threads.shutdown_background();
        ended.map_or(Ok(()), |how| Err(Error::internal(format!("the worker stopped: {how:?}"))))
    }
}

/// DataFusion's own operators could read or write any file.
fn only_fragments(
    event: WorkerPlanRewriteEvent,
) -> Result<WorkerPlanRewriteEventResponse, DataFusionError> {
    let plan: Arc<dyn ExecutionPlan> = event.plan;
    match plan.is::<FragmentExec>() {
        true => Ok(WorkerPlanRewriteEventResponse::new(plan)),
        false => Err(DataFusionError::Plan("a worker runs only planwright's fragments".into())),
    }
}
