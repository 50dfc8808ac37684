//! Where and how to connect, from libpq's sources of settings.
//!
//! A slip of the quoting can put part of a password in any field, so no error here repeats a value.

mod conninfo;
mod derived;
mod environment;
mod hosts;
mod keywords;
mod passfile;
mod security;
mod service;
#[cfg(test)]
mod tests;
mod url;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use environment::Environment;
use keywords::Settings;
use planwright_base::problem::Problem;
use socket2::TcpKeepalive;

pub(super) use hosts::{Endpoint, Host};
pub(super) use security::{Binding, SslMode, TlsSettings};

#[derive(Clone)]
pub struct Target {
    pub(super) hosts: Vec<Host>,
    pub(super) shuffle_hosts: bool,
    /// Every host is tried for one kind before any is tried for the next.
    pub(super) session_kinds: &'static [SessionKind],
    pub(super) user: String,
    pub(super) dbname: String,
    /// For each address.
    pub(super) connect_timeout: Option<Duration>,
    pub(super) keepalive: Option<TcpKeepalive>,
    pub(super) tls: TlsSettings,
    pub(super) binding: Binding,
    /// As `require_auth` names them.
    pub(super) auth_methods: Vec<&'static str>,
    password: Option<String>,
    passfile: Option<PathBuf>,
    session_settings: Vec<(&'static str, String)>,
    /// What the connection string itself said.
    given: Settings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SessionKind {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

const SESSION_KINDS: &[(&str, &[SessionKind])] = &[
    ("any", &[SessionKind::Any]),
    ("read-write", &[SessionKind::ReadWrite]),
    ("read-only", &[SessionKind::ReadOnly]),
    ("primary", &[SessionKind::Primary]),
    ("standby", &[SessionKind::Standby]),
    ("prefer-standby", &[SessionKind::Standby, SessionKind::Any]),
];

impl Target {
    /// `db` is a URL, a conninfo string, a database name or empty. The service file and then the
    /// `PG*` variables supply what it leaves out.
    pub fn parse(db: &str) -> Result<Target, Problem> {
        Target::parse_in(db, &Environment::of_process())
    }

    fn parse_in(db: &str, environment: &Environment) -> Result<Target, Problem> {
        let given = conninfo::parse(db)?;
        let mut settings = given.clone();
        if let Some(name) = settings.get("service").or(environment.get("PGSERVICE")) {
            settings.fill_from(service::find(name, given.get("servicefile"), environment)?);
        }
        settings.fill_from(Settings::from_variables(environment));
        settings.refuse_stray_passwords()?;
        security::refuse_unsupported(&settings)?;

        let user = settings.get("user").or(environment.user.as_deref()).ok_or_else(|| {
            Problem::new("this account has no name to log in with", "set PGUSER, or name a user")
        })?;
        let balancing =
            settings.choice("load_balance_hosts", &[("disable", false), ("random", true)]);
        let timeout = settings.number("connect_timeout")?.unwrap_or(10);
        Ok(Target {
            hosts: hosts::list(&settings, Path::exists)?,
            shuffle_hosts: balancing?.unwrap_or(false),
            session_kinds: settings
                .choice("target_session_attrs", SESSION_KINDS)?
                .unwrap_or(&[SessionKind::Any]),
            user: user.into(),
            dbname: settings.get("dbname").unwrap_or(user).into(),
            connect_timeout: seconds(timeout),
            keepalive: keepalive(&settings)?,
            tls: TlsSettings::new(&settings, environment)?,
            binding: security::binding(&settings)?,
            auth_methods: security::auth_methods(&settings)?,
            password: settings.get("password").map(str::to_owned),
            passfile: settings.path("passfile").or_else(|| environment.in_home(".pgpass")),
            session_settings: session_settings(&settings, environment),
            given,
        })
    }

    /// For a password that was typed at a prompt.
    pub fn with_password(self, password: String) -> Target {
        Target { password: Some(password).filter(|password| !password.is_empty()), ..self }
    }

    pub(super) fn passfile_in_use(&self) -> Option<&Path> {
        self.passfile.as_deref().filter(|_| self.password.is_none())
    }

    pub(super) fn password_for(&self, host: &Host) -> Result<Vec<u8>, Problem> {
        let found = match (&self.password, &self.passfile) {
            (Some(password), _) => Some(password.clone().into_bytes()),
            (None, Some(file)) => {
                let port = host.port.to_string();
                passfile::find(file, [&host.name_in_passfile(), &port, &self.dbname, &self.user])?
            }
            (None, None) => None,
        };
        match found {
            Some(password) if password.contains(&0) => {
                Err(Problem::new("the password contains a NUL byte", "give it again without"))
            }
            Some(password) if !password.is_empty() => Ok(password),
            _ => Err(Problem::new(
                format!("the server asks for the password of user \"{}\"", self.user),
                "add it to ~/.pgpass, or set PGPASSWORD",
            )),
        }
    }

    pub(super) fn startup_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        [("user", self.user.as_str()), ("database", &self.dbname), ("client_encoding", "UTF8")]
            .into_iter()
            .chain(self.session_settings.iter().map(|(name, value)| (*name, value.as_str())))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target")
            .field("hosts", &self.hosts)
            .field("user", &self.user)
            .field("dbname", &self.dbname)
            .field("sslmode", &self.tls.mode)
            .finish_non_exhaustive()
    }
}

fn seconds(count: i32) -> Option<Duration> {
    (count > 0).then(|| Duration::from_secs(count as u64))
}

/// The defaults notice a dead peer in a minute; the system's take two hours.
fn keepalive(settings: &Settings) -> Result<Option<TcpKeepalive>, Problem> {
    let mut keepalive = TcpKeepalive::new();
    if let Some(idle) = seconds(settings.number("keepalives_idle")?.unwrap_or(30)) {
        keepalive = keepalive.with_time(idle);
    }
    if let Some(interval) = seconds(settings.number("keepalives_interval")?.unwrap_or(10)) {
        keepalive = keepalive.with_interval(interval);
    }
    if let count @ 1.. = settings.number("keepalives_count")?.unwrap_or(3) {
        keepalive = keepalive.with_retries(count as u32);
    }
    Ok((settings.number("keepalives")? != Some(0)).then_some(keepalive))
}

fn session_settings(settings: &Settings, environment: &Environment) -> Vec<(&'static str, String)> {
    let application =
        settings.get("application_name").or(settings.get("fallback_application_name"));
    let variable = |name| environment.get(name).filter(|it| !it.eq_ignore_ascii_case("default"));
    [
        ("application_name", application.or(Some("planwright"))),
        ("options", settings.get("options")),
        ("datestyle", variable("PGDATESTYLE")),
        ("timezone", variable("PGTZ")),
        ("geqo", variable("PGGEQO")),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some((name, value?.to_owned())))
    .collect()
}
