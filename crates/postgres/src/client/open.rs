//! Tries each host in turn, as libpq does.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use planwright_plan::problem::Problem;
use rand::seq::SliceRandom;

use super::auth;
use super::connection::Connection;
use super::dial::{self, Address, Deadline};
use super::failure::{ConnectError, Failure};
use super::reply::Error;
use super::target::{Host, SessionKind, SslMode, Target};
use super::watch::Canceller;

impl Connection {
    /// Setting `interrupt` cuts short this call, and later calls on the connection.
    pub fn open(target: &Target, interrupt: Arc<AtomicBool>) -> Result<Connection, ConnectError> {
        let mut hosts: Vec<&Host> = target.hosts.iter().collect();
        if target.shuffle_hosts {
            hosts.shuffle(&mut rand::rng());
        }
        let mut errors = Vec::new();
        for (&kind, host) in target.session_kinds.iter().cartesian_product(hosts) {
            match (Attempt { target, host, kind, interrupt: &interrupt }).each_address() {
                Ok(connection) => return Ok(connection),
                Err(failure) if failure.allows_next_host() => errors.push(failure.explain(host)),
                Err(failure) => return Err(failure.explain(host)),
            }
        }
        let cause = errors.iter().map(|error| &error.problem.cause).unique().join("; ");
        let next = errors.iter().map(|error| &error.problem.next).unique().join("; or ");
        let transient = errors.iter().any(|error| error.transient);
        Err(ConnectError { problem: Problem::new(cause, next), needs_password: false, transient })
    }
}

struct Attempt<'a> {
    target: &'a Target,
    host: &'a Host,
    kind: SessionKind,
    interrupt: &'a Arc<AtomicBool>,
}

impl Attempt<'_> {
    fn deadline(&self) -> Deadline<'_> {
        Deadline::after(self.target.connect_timeout, Some(self.interrupt))
    }

    fn each_address(&self) -> Result<Connection, Failure> {
        let addresses =
            dial::resolve(self.host, &self.deadline()).map_err(|error| match error.kind() {
                ErrorKind::Interrupted => Failure::Io(error),
                _ => Failure::UnknownHost(error),
            })?;
        let mut telling = Failure::UnknownHost(ErrorKind::NotFound.into());
        for address in addresses {
            match self.connect(&address).and_then(|open| self.require_kind(open)) {
                // A server's answer on one address says more than silence on another.
                Err(failure) if failure.allows_next_host() => {
                    if matches!(telling, Failure::UnknownHost(_) | Failure::Io(_)) {
                        telling = failure;
                    }
                }
                outcome => return outcome,
            }
        }
        Err(telling)
    }

    fn connect(&self, address: &Address) -> Result<Connection, Failure> {
        if self.target.tls.mode >= SslMode::Require {
            return Err(Failure::settings("TLS is not supported", "use sslmode=prefer"));
        }
        let deadline = self.deadline();
        let mut wire = dial::connect(address, self.target.keepalive.as_ref(), &deadline)?;
        let (pid, secret) = auth::log_in(&mut wire, self.target, self.host, &deadline)?;
        let canceller = Canceller { address: address.clone(), pid, secret };
        let reached = format!("{}/{}", self.host, self.target.dbname);
        Ok(Connection::new(wire, reached, canceller, self.interrupt.clone()))
    }

    fn require_kind(&self, mut connection: Connection) -> Result<Connection, Failure> {
        const READ_ONLY: &str = "SHOW transaction_read_only";
        const STANDBY: &str = "SELECT pg_catalog.pg_is_in_recovery()";
        let (question, wanted, otherwise) = match self.kind {
            SessionKind::Any => return Ok(connection),
            SessionKind::ReadWrite => (READ_ONLY, "off", "read-only"),
            SessionKind::ReadOnly => (READ_ONLY, "on", "not read-only"),
            SessionKind::Primary => (STANDBY, "f", "a standby"),
            SessionKind::Standby => (STANDBY, "t", "not a standby"),
        };
        connection.set_patience(self.target.connect_timeout);
        let answer = connection.query(question, &[]).map_err(|error| match error {
            Error::Server(error) => Failure::Rejected(error),
            Error::Lost(reason) => Failure::Io(io::Error::other(reason)),
            Error::Interrupted => Failure::Io(ErrorKind::Interrupted.into()),
        })?;
        connection.set_patience(None);
        if answer != [[Some(wanted.to_owned())]] {
            return Err(Failure::WrongKind(otherwise));
        }
        Ok(connection)
    }
}
