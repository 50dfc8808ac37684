//! Why an attempt to connect failed, and what to tell the user.

use std::io::{self, ErrorKind};

use planwright_base::problem::Problem;

use super::reply::ServerMessage;
use super::target::{Endpoint, Host};
use super::tls;

#[derive(Debug, Clone)]
pub struct ConnectError {
    pub problem: Problem,
    /// The server asked for a password and there was none.
    pub needs_password: bool,
    /// Trying again later may work.
    pub transient: bool,
}

pub(super) enum Failure {
    UnknownHost(io::Error),
    Io(io::Error),
    /// The handshake failed.
    Tls(Problem),
    Rejected(Box<ServerMessage>),
    EitherWay {
        with_tls: Box<Failure>,
        without: Box<Failure>,
    },
    WrongPassword(Problem),
    NoPassword(Problem),
    /// The server is not of the kind that `target_session_attrs` asks for.
    WrongKind(&'static str),
    /// The settings forbid going on, or cannot be followed.
    Settings(Problem),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        tls::explain(&error).map_or(Failure::Io(error), Failure::Tls)
    }
}

const STARTING_OR_STOPPING: &str = "57P03";

impl Failure {
    pub fn settings(cause: impl Into<String>, next: impl Into<String>) -> Failure {
        Failure::Settings(Problem::new(cause, next))
    }

    pub fn in_lookup(error: io::Error) -> Failure {
        match error.kind() {
            ErrorKind::Interrupted => Failure::Io(error),
            _ => Failure::UnknownHost(error),
        }
    }

    pub fn in_handshake(error: io::Error) -> Failure {
        match error.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => Failure::Tls(Problem::new(
                "the server hung up during the TLS handshake",
                "read its log; sslnegotiation=direct needs PostgreSQL 17 or later",
            )),
            _ => error.into(),
        }
    }

    /// As in libpq, a server that turns the user down ends the search.
    pub fn allows_next_host(&self) -> bool {
        match self {
            Failure::Io(error) => error.kind() != ErrorKind::Interrupted,
            Failure::UnknownHost(_) | Failure::WrongKind(_) => true,
            Failure::Rejected(error) => error.code == STARTING_OR_STOPPING,
            _ => false,
        }
    }

    /// Whether turning TLS on or off could help: pg_hba.conf and poolers may insist on either.
    pub fn may_depend_on_tls(&self) -> bool {
        match self {
            Failure::Tls(_) => true,
            Failure::Rejected(error) => matches!(error.code.as_str(), "28000" | "08P01"),
            _ => false,
        }
    }

    pub fn explain(self, host: &Host) -> ConnectError {
        let needs_password = matches!(self, Failure::NoPassword(_));
        let (problem, transient) = self.diagnose(host);
        let problem = problem.at(format_args!("cannot connect to {host}"));
        ConnectError { problem, needs_password, transient }
    }

    /// The problem, and whether it may pass.
    fn diagnose(self, host: &Host) -> (Problem, bool) {
        match self {
            Failure::EitherWay { with_tls, without } => {
                let (mut problem, transient) = with_tls.diagnose(host);
                let (plain, _) = without.diagnose(host);
                if plain.cause != problem.cause {
                    problem.cause = format!("{}; and without TLS: {}", problem.cause, plain.cause);
                }
                (problem, transient)
            }
            Failure::UnknownHost(error) => {
                let cause = format!("the host name was not found ({error})");
                let transient = error.kind() == ErrorKind::TimedOut || cause.contains("Temporary");
                (Problem::new(cause, "check its spelling, and this machine's DNS"), transient)
            }
            Failure::Io(error) => explain_io(&error, host),
            Failure::Rejected(error) => explain_rejection(&error),
            Failure::WrongKind(kind) => {
                let next = "name another host, or change target_session_attrs";
                (Problem::new(format!("the server is {kind}"), next), false)
            }
            Failure::Tls(problem)
            | Failure::WrongPassword(problem)
            | Failure::NoPassword(problem)
            | Failure::Settings(problem) => (problem, false),
        }
    }
}

fn explain_io(error: &io::Error, host: &Host) -> (Problem, bool) {
    let (next, transient) = match error.kind() {
        ErrorKind::Interrupted => ("run the command again", false),
        ErrorKind::InvalidData => ("check that this is the port of a PostgreSQL server", false),
        ErrorKind::InvalidInput => ("check the host and the keepalive settings", false),
        ErrorKind::PermissionDenied => ("check that this user may reach the server", false),
        ErrorKind::TimedOut => {
            ("check the host, the port and any firewall or VPN, or raise connect_timeout", true)
        }
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => {
            ("check that this is the port of a PostgreSQL server, and read its log", true)
        }
        _ if matches!(host.endpoint, Endpoint::Folder(_)) => {
            ("check that the server is running and has its socket there, or name a host", true)
        }
        _ => ("check the host and the port, and that the server is running", true),
    };
    (Problem::new(error.to_string(), next), transient)
}

fn explain_rejection(error: &ServerMessage) -> (Problem, bool) {
    let says = |words| error.message.contains(words);
    // PgBouncer gives one code to all its errors.
    let code = match error.code.as_str() {
        "08P01" if says("no such database") => "3D000",
        "08P01" if says("no more connections") => "53300",
        code => code,
    };
    let (next, transient) = match code {
        "3D000" => ("check the database name; `psql -l` lists them", false),
        "28000" => ("check the user name, sslmode and the server's pg_hba.conf", false),
        "42501" => ("grant this user what the message names, or connect as another", false),
        "53300" => ("try again when the server has a connection free", true),
        STARTING_OR_STOPPING | "57P01" | "57P02" => ("try again when the server is up", true),
        _ => ("check the connection settings, and read the server's log", false),
    };
    let cause = match &error.detail {
        Some(detail) => format!("{} ({detail})", error.message),
        None => error.message.clone(),
    };
    (Problem::new(cause, next), transient)
}
