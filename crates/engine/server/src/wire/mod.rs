//! The engine behind PostgreSQL's protocol.
//!
//! Messages and SCRAM come from `pgwire`. Its handlers are not used: they take messages of a
//! gigabyte, and cannot cancel a query once its rows flow. The engine's calls block, so each
//! connection has a thread.

mod access;
mod catalog;
mod clients;
mod command;
mod connection;
mod error;
mod execute;
mod extended;
mod login;
mod portal;
mod query;
mod queue;
mod quota;
mod results;
mod session;
mod settings;
mod spool;
mod transaction;
mod validate;
mod values;

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, Scope};
use std::time::Duration;

use catalog::Oids;
use clients::{Clients, Registration};
use connection::Connection;
use error::PgError;
use nix::poll::{PollFd, PollFlags, poll};
use planwright_base::problem::Problem;
use planwright_exec::serving::{self, Limits};
use planwright_exec::{Cancel, Engine, Error, ErrorKind};
use queue::Queue;
use quota::Quota;

use crate::peer;
pub use access::Access;

const TICK_MILLISECONDS: u8 = 20;
/// The catalog's parser recurses on a connection's own thread.
const STACK_BYTES: usize = 64 << 20;
/// Beyond the sessions, so that a cancel gets through to a full server.
const SPARE_SOCKETS: usize = 64;
const MEMORY_PER_QUERY: usize = 256 << 20;

/// How the server's owner wants one statement planned.
#[derive(Debug, Clone, Default)]
pub struct Steering {
    pub hint: Option<String>,
    /// For the client.
    pub warning: Option<Problem>,
}

pub type Steer = Box<dyn Fn(&str) -> Steering + Send + Sync>;

pub struct Config {
    /// `HOST:PORT`
    pub listen: String,
    pub access: Access,
    pub max_connections: usize,
    /// How many queries run at once. By default, as many as the budget has room for.
    pub concurrency: Option<usize>,
    pub steer: Option<Steer>,
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    shared: Shared,
}

struct Shared {
    engine: Engine,
    limits: Limits,
    config: Config,
    clients: Clients,
    running: Arc<Queue>,
    /// Planning takes memory too, but need not wait for a long query.
    planning: Arc<Queue>,
    oids: Oids,
    /// For large messages, prepared statements and the rows of SHOW and EXPLAIN.
    memory: Arc<Quota>,
    /// For spooled results.
    disk: Arc<Quota>,
    stop: Cancel,
}

impl Server {
    /// It will serve until `stop` is thrown.
    pub fn bind(engine: Engine, config: Config, stop: Cancel) -> Result<Server, Error> {
        let listen = &config.listen;
        let addresses = listen.to_socket_addrs().map_err(|error| {
            let next = "give HOST:PORT, such as 127.0.0.1:5432";
            Error::invalid(format!("{listen} is not an address to listen on: {error}"), next)
        })?;
        let addresses: Vec<SocketAddr> = addresses.collect();
        if config.access.salted.is_none() && !addresses.iter().all(peer::is_loopback) {
            return Err(Error::invalid(
                format!("other machines can reach {listen}, so it needs a password"),
                "set PLANWRIGHT_PASSWORD or give --password-file, or listen on 127.0.0.1",
            ));
        }
        let bound = TcpListener::bind(&*addresses).and_then(|listener| {
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?, listener))
        });
        let (address, listener) = bound.map_err(|error| {
            let cause = format!("cannot listen on {listen}: {error}");
            Error::new(ErrorKind::Resources, cause, "choose another address with --listen")
        })?;
        let limits = serving::limits(&engine);
        let concurrency = (limits.memory / MEMORY_PER_QUERY).clamp(1, 2 * limits.threads);
        let concurrency = config.concurrency.unwrap_or(concurrency);
        let shared = Shared {
            clients: Clients::default(),
            running: Queue::new(concurrency),
            planning: Queue::new(concurrency),
            oids: Oids::default(),
            memory: Quota::new((limits.memory / 32).max(2 * connection::MAX_MESSAGE_BYTES) as u64),
            disk: Quota::new(limits.spill_limit),
            engine,
            limits,
            config,
            stop,
        };
        Ok(Server { listener, address, shared })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether other machines can reach it, though it has no TLS for them.
    pub fn lacks_tls(&self) -> bool {
        !peer::is_loopback(&self.address) && self.shared.config.access.tls.is_none()
    }

    /// Returns once it is stopped and every connection has ended.
    pub fn run(self) {
        thread::scope(|scope| {
            while !self.shared.stop.is_cancelled() {
                match self.listener.accept() {
                    Ok((socket, _)) => self.shared.accept(scope, socket),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        let waiting = PollFd::new(self.listener.as_fd(), PollFlags::POLLIN);
                        let _ = poll(&mut [waiting], TICK_MILLISECONDS);
                    }
                    // Out of descriptors, most likely, until a client leaves.
                    Err(_) => thread::sleep(Duration::from_millis(TICK_MILLISECONDS.into())),
                }
                self.shared.clients.watch();
            }
            self.shared.clients.stop_all();
        });
    }
}

impl Shared {
    /// A connection that cannot be set up is closed, which is all that can be told to it.
    fn accept<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, socket: TcpStream) {
        let socket = Arc::new(socket);
        let Ok(mut connection) = Connection::new(socket.clone(), self.memory.clone()) else {
            return;
        };
        let limit = self.config.max_connections + SPARE_SOCKETS;
        let Some(registration) = self.clients.add(socket, limit) else {
            return connection.close_with(&self.too_many());
        };
        let serve = AssertUnwindSafe(move || {
            if let Err(error) = self.serve(&registration, &mut connection) {
                connection.close_with(&error);
            }
        });
        // A bug costs one connection.
        let thread = thread::Builder::new().name("client".into()).stack_size(STACK_BYTES);
        let _ = thread.spawn_scoped(scope, || drop(catch_unwind(serve)));
    }

    fn serve(&self, registration: &Registration, connection: &mut Connection) -> error::Result<()> {
        let client = &registration.client;
        let Some(settings) = login::admit(self, client, connection)? else { return Ok(()) };
        session::Session::new(self, client, connection, settings).run()
    }

    fn too_many(&self) -> PgError {
        let cause = format!("the server has its {} connections", self.config.max_connections);
        PgError::fatal("53300", cause, "close one, or raise --max-connections")
    }

    fn require_running(&self) -> error::Result<()> {
        if self.stop.is_cancelled() { Err(PgError::stopping()) } else { Ok(()) }
    }
}
