//! The engine behind PostgreSQL's protocol.
//!
//! Messages, SCRAM and `pg_catalog` come from `datafusion-postgres`. Its handlers do not: they talk
//! to a stock DataFusion session, take messages of a gigabyte, and cannot cancel a query once its
//! rows flow. The engine's calls block, so each connection has a thread.

mod access;
mod answer;
mod catalog;
mod clients;
mod command;
mod execute;
mod extended;
mod fault;
mod link;
mod login;
mod portal;
mod queue;
mod quota;
mod results;
mod session;
mod settings;
mod shape;
mod spool;
mod transaction;
mod values;

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};
use std::time::Duration;

use catalog::Catalog;
use clients::Clients;
use fault::Fault;
use link::Link;
use nix::poll::{PollFd, PollFlags, poll};
use planwright_base::problem::Problem;
use planwright_exec::serving::{self, Limits};
use planwright_exec::{Cancel, Engine, Error, ErrorKind};
use queue::Queue;
use quota::Quota;

use crate::peer;
pub use access::Access;

const TICK_MILLISECONDS: u8 = 20;
/// The catalog's planner recurses on a connection's own thread.
const STACK_BYTES: usize = 64 << 20;
/// Beyond the sessions, so that a cancel gets through to a full server.
const SPARE_SOCKETS: usize = 64;
const MEMORY_FOR_A_TURN: usize = 256 << 20;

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
    pub most_sessions: usize,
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
    catalog: Catalog,
    /// For large messages, prepared statements and the catalog's answers.
    memory: Arc<Quota>,
    /// For results that are set aside.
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
        if !config.access.has_password() && !addresses.iter().all(peer::is_loopback) {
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
        let turns = (limits.memory / MEMORY_FOR_A_TURN).clamp(1, 2 * limits.threads);
        let turns = config.concurrency.unwrap_or(turns);
        let shared = Shared {
            clients: Clients::default(),
            running: Queue::new(turns),
            planning: Queue::new(turns),
            catalog: Catalog::new(),
            memory: Quota::new((limits.memory / 32).max(2 * link::MAX_MESSAGE_BYTES) as u64),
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
        !peer::is_loopback(&self.address) && self.shared.config.access.tls().is_none()
    }

    /// Returns once it is stopped and every connection has ended.
    pub fn run(self) {
        thread::scope(|scope| {
            while !self.shared.stop.is_cancelled() {
                match self.listener.accept() {
                    Ok((socket, _)) => self.shared.welcome(scope, socket),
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
    fn welcome<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, socket: TcpStream) {
        let socket = Arc::new(socket);
        let Ok(mut link) = Link::new(socket.clone(), self.memory.clone()) else { return };
        let Some(client) = self.clients.add(socket, self.config.most_sessions + SPARE_SOCKETS)
        else {
            return link.part(&self.too_many());
        };
        let converse = AssertUnwindSafe(move || {
            let ended =
                login::admit(self, &client, &mut link).and_then(|settings| match settings {
                    Some(settings) => {
                        session::Session::new(self, &client, &mut link, settings).run()
                    }
                    None => Ok(()),
                });
            if let Err(fault) = ended {
                link.part(&fault);
            }
        });
        // A bug costs one connection.
        let thread = thread::Builder::new().name("client".into()).stack_size(STACK_BYTES);
        let _ = thread.spawn_scoped(scope, || drop(catch_unwind(converse)));
    }

    fn too_many(&self) -> Fault {
        let cause = format!("the server has its {} connections", self.config.most_sessions);
        Fault::fatal("53300", cause, "close one, or raise --max-connections")
    }

    fn require_running(&self) -> fault::Result<()> {
        if self.stop.is_cancelled() { Err(Fault::stopping()) } else { Ok(()) }
    }
}

/// A panic in one connection must not lock the others out.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
