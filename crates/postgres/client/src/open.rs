//! Tries each host in turn, as libpq does.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use planwright_base::problem::Problem;
use rand::seq::SliceRandom;

use super::auth;
use super::connection::Connection;
use super::dial::{self, Address, Deadline};
use super::failure::{ConnectError, Failure};
use super::reply::Error;
use super::target::{Host, SessionKind, SslMode, Target};
use super::tls::{self, Tls};
use super::watchdog::Canceller;
use super::wire::Wire;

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
        let addresses = dial::resolve(self.host, &self.deadline()).map_err(Failure::in_lookup)?;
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

    /// `allow` and `prefer` have a second try, the other way round.
    fn connect(&self, address: &Address) -> Result<Connection, Failure> {
        let (mode, deadline) = (self.target.tls.mode, self.deadline());
        let tls_first = mode >= SslMode::Prefer;
        let (wire, tls) = self.reach(address, tls_first, &deadline)?;
        let had_tls = tls.is_some();
        let may_retry = mode == SslMode::Allow || (mode == SslMode::Prefer && had_tls);
        let first = match self.log_in(address, wire, tls, &deadline) {
            Err(failure) if may_retry && failure.may_depend_on_tls() => failure,
            outcome => return outcome,
        };
        let (wire, tls) = self.reach(address, !tls_first, &deadline)?;
        if tls.is_some() == had_tls {
            return Err(first);
        }
        self.log_in(address, wire, tls, &deadline).map_err(|second| {
            if !second.may_depend_on_tls() {
                return second;
            }
            let (with_tls, without) = if had_tls { (first, second) } else { (second, first) };
            Failure::EitherWay { with_tls: with_tls.into(), without: without.into() }
        })
    }

    /// Opens the socket and settles whether it will carry TLS. A Unix socket never does.
    fn reach(
        &self,
        address: &Address,
        want_tls: bool,
        deadline: &Deadline,
    ) -> Result<(Wire, Option<Tls>), Failure> {
        let settings = &self.target.tls;
        let mut wire = dial::connect(address, self.target.keepalive.as_ref(), deadline)?;
        let (Address::Tcp(_), true) = (address, want_tls) else { return Ok((wire, None)) };
        if settings.direct || tls::is_offered(&mut wire, deadline)? {
            let tls = Tls::new(settings, self.host).map_err(Failure::Settings)?;
            return Ok((wire, Some(tls)));
        }
        if settings.mode >= SslMode::Require {
            return Err(Failure::settings(
                "the server does not offer TLS, and sslmode requires it",
                "turn on ssl in the server, or use sslmode=prefer on a network that you trust",
            ));
        }
        Ok((wire, None))
    }

    fn log_in(
        &self,
        address: &Address,
        mut wire: Wire,
        tls: Option<Tls>,
        deadline: &Deadline,
    ) -> Result<Connection, Failure> {
        if let Some(tls) = &tls {
            tls.handshake(&mut wire, deadline).map_err(Failure::in_handshake)?;
        }
        let (pid, secret) = auth::log_in(&mut wire, self.target, self.host, deadline)?;
        let canceller = Canceller { address: address.clone(), tls, pid, secret };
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
        connection.set_timeout(self.target.connect_timeout);
        let answer = connection.query(question, &[]).map_err(|error| match error {
            Error::Server(error) => Failure::Rejected(error),
            Error::Lost(reason) => Failure::Io(io::Error::other(reason)),
            Error::Interrupted => Failure::Io(ErrorKind::Interrupted.into()),
        })?;
        connection.set_timeout(None);
        if answer != [[Some(wanted.to_owned())]] {
            return Err(Failure::WrongKind(otherwise));
        }
        Ok(connection)
    }
}
