//! A process that runs fragments for coordinators.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use datafusion::error::DataFusionError;
use datafusion_distributed::{
    DistributedExt, WorkerPlanRewriteEvent, WorkerPlanRewriteEventResponse, WorkerQueryContext,
};
use futures::{Stream, StreamExt};
use planwright_exec::operator::Operator;
use planwright_exec::tasks::Threads;
use planwright_exec::{Cancel, Engine, Error, ErrorKind, Options, Result};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::fragment::Codec;
use crate::handshake::{Connection, Failure};
use crate::{PEER_TIMEOUT, SECRET_VARIABLE, Secret, VERSION, network_threads};
use planwright_server::{Identity, peer};

/// Several times the longest statement.
const MAX_REQUEST_BYTES: usize = 16 << 20;
const MAX_HANDSHAKES: usize = 512;
const POLL: Duration = Duration::from_millis(50);

pub struct Worker {
    engine: Arc<Engine>,
    secret: Option<Secret>,
    tls: Option<TlsAcceptor>,
    incoming: TcpIncoming,
    address: SocketAddr,
    threads: Threads,
}

impl Worker {
    /// Without a secret, it works only for its own user.
    pub fn bind(
        listen: &str,
        folder: &Path,
        options: Options,
        secret: Option<Secret>,
        identity: Option<Identity>,
    ) -> Result<Worker> {
        let address =
            listen.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or_else(|| {
                Error::invalid(
                    format!("{listen} is not an address"),
                    "give HOST:PORT, such as 127.0.0.1:7070",
                )
            })?;
        if !peer::is_loopback(&address) && secret.is_none() {
            let cause =
                format!("other machines can reach {address}, and there is no shared secret");
            return Err(Error::invalid(
                cause,
                format!("set {SECRET_VARIABLE} here and for the query"),
            ));
        }
        if !peer::is_loopback(&address) && identity.is_none() {
            let cause = format!("other machines can reach {address}, so it needs TLS");
            return Err(Error::invalid(cause, "give --tls-cert and --tls-key"));
        }
        let tls = identity.map(|identity| TlsAcceptor::from(identity.config));
        let (engine, threads) = (Arc::new(Engine::open(folder, options)?), network_threads()?);
        let bound = threads.runtime().block_on(async {
            let incoming = TcpIncoming::bind(address)?.with_nodelay(Some(true));
            Ok::<_, io::Error>((incoming.local_addr()?, incoming))
        });
        let (address, incoming) = bound.map_err(|error| {
            let cause = format!("cannot listen on {address}: {error}");
            Error::new(ErrorKind::Resources, cause, "choose another address or port")
        })?;
        Ok(Worker { engine, secret, tls, incoming, address, threads })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Works until `stop` is thrown. The queries that are under way then fail.
    pub fn run(self, stop: &Cancel) -> Result<()> {
        let Worker { engine, secret, tls, incoming, threads, .. } = self;
        let session = move |context: WorkerQueryContext| {
            let mut builder = context.builder.with_distributed_user_codec(Codec);
            builder.config().get_or_insert_default().set_extension(engine.clone());
            let state =
                builder.with_distributed_worker_plan_rewrite_handler(only_fragments).build();
            async move { Ok(state) }
        };
        let worker =
            datafusion_distributed::Worker::from_session_builder(session).with_version(VERSION);
        let service = worker.into_worker_server().max_decoding_message_size(MAX_REQUEST_BYTES);
        let serving = threads.runtime().spawn(async move {
            let server = Server::builder().http2_keepalive_interval(Some(PEER_TIMEOUT / 2));
            let server = server.http2_keepalive_timeout(Some(PEER_TIMEOUT));
            let secret = secret.as_ref();
            match &tls {
                None => {
                    let admit = move |mut socket: TcpStream| async move {
                        Connection::plain(&socket)?.admit(&mut socket, secret).await?;
                        Ok(socket)
                    };
                    server.serve_with_incoming(service, admitted(incoming, admit)).await
                }
                Some(tls) => {
                    let admit = move |socket: TcpStream| async move {
                        let mut stream = tls.accept(socket).await?;
                        let (socket, tls) = stream.get_ref();
                        Connection::encrypted(socket, tls)?.admit(&mut stream, secret).await?;
                        Ok(stream)
                    };
                    server.serve_with_incoming(service, admitted(incoming, admit)).await
                }
            }
        });
        while !stop.is_cancelled() && !serving.is_finished() {
            std::thread::sleep(POLL);
        }
        let ended = serving.is_finished().then(|| threads.runtime().block_on(serving));
        ended.map_or(Ok(()), |how| Err(Error::internal(format!("the worker stopped: {how:?}"))))
    }
}

/// The connections that pass their handshake. The others are closed before any request is read.
fn admitted<T, F: Future<Output = Result<T, Failure>>>(
    incoming: TcpIncoming,
    admit: impl Fn(TcpStream) -> F,
) -> impl Stream<Item = io::Result<T>> {
    let handshakes = incoming.map(move |socket| {
        let handshake = socket.map(&admit);
        async move {
            match handshake {
                Ok(it) => tokio::time::timeout(PEER_TIMEOUT, it).await.ok()?.ok().map(Ok),
                Err(error) => Some(Err(error)),
            }
        }
    });
    handshakes.buffer_unordered(MAX_HANDSHAKES).filter_map(std::future::ready)
}

/// DataFusion's own operators could read or write any file.
fn only_fragments(
    event: WorkerPlanRewriteEvent,
) -> Result<WorkerPlanRewriteEventResponse, DataFusionError> {
    match Operator::payload(&event.plan).is_some() {
        true => Ok(WorkerPlanRewriteEventResponse::new(event.plan)),
        false => Err(DataFusionError::Plan("a worker runs only planwright's fragments".into())),
    }
}
