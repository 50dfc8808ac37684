//! The settings that protect a connection. Each is either followed or refused.

use std::path::PathBuf;

use openssl::ssl::SslVersion;
use planwright_base::problem::Problem;

use super::environment::Environment;
use super::keywords::Settings;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Disable,
    Prefer,
    Require,
}

#[derive(Clone)]
pub struct TlsSettings {
    pub mode: SslMode,
    pub system_roots: bool,
    /// A file that the user named must exist; one in `~/.postgresql` is used if it does.
    pub roots: Option<PathBuf>,
    pub crl: Option<PathBuf>,
    pub crl_folder: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub key_password: Option<String>,
    pub default_folder: Option<PathBuf>,
    pub send_certificate: bool,
    pub send_name: bool,
    /// Start the handshake without asking the server first.
    pub direct: bool,
    pub oldest_version: SslVersion,
    pub newest_version: SslVersion,
}

const SSL_MODES: &[(&str, SslMode)] = &[
    ("disable", SslMode::Disable),
    ("allow", SslMode::Allow),
    ("prefer", SslMode::Prefer),
    ("require", SslMode::Require),
    ("verify-ca", SslMode::VerifyCa),
    ("verify-full", SslMode::VerifyFull),
];
const TLS_MINORS: &[(&str, u8)] = &[("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
const AUTH_METHODS: [&str; 7] =
    ["none", "password", "md5", "scram-sha-256", "gss", "sspi", "oauth"];

impl TlsSettings {
    pub(super) fn new(settings: &Settings, environment: &Environment) -> Result<Self, Problem> {
        let system_roots = settings.get("sslrootcert") == Some("system");
        let default_mode = if system_roots { SslMode::VerifyFull } else { SslMode::Prefer };
        let mode = settings.choice("sslmode", SSL_MODES)?.unwrap_or(default_mode);
        if system_roots && mode != SslMode::VerifyFull {
            return Err(Problem::new(
                "sslrootcert=system proves nothing unless the host name is checked",
                "use sslmode=verify-full",
            ));
        }
        let direct = settings.choice("sslnegotiation", &[("postgres", false), ("direct", true)])?;
        if direct == Some(true) && mode < SslMode::Require {
            return Err(Problem::new(
                "sslnegotiation=direct cannot fall back to a plain connection",
                "use sslmode=require or stricter",
            ));
        }
        let send_certificate =
            settings.choice("sslcertmode", &[("disable", false), ("allow", true)])?;
        let [oldest_version, newest_version] = tls_versions(settings)?;
        Ok(TlsSettings {
            mode,
            system_roots,
            roots: settings.path("sslrootcert"),
            crl: settings.path("sslcrl"),
            crl_folder: settings.path("sslcrldir"),
            certificate: settings.path("sslcert"),
            key: settings.path("sslkey"),
            key_password: settings.get("sslpassword").map(str::to_owned),
            default_folder: environment.in_home(".postgresql"),
            send_certificate: send_certificate.unwrap_or(true),
            send_name: settings.number("sslsni")? != Some(0),
            direct: direct.unwrap_or(false),
            oldest_version,
            newest_version,
        })
    }
}

fn tls_versions(settings: &Settings) -> Result<[SslVersion; 2], Problem> {
    let oldest = settings.choice("ssl_min_protocol_version", TLS_MINORS)?.unwrap_or(2);
    let newest = settings.choice("ssl_max_protocol_version", TLS_MINORS)?.unwrap_or(3);
    if newest < oldest.max(2) {
        return Err(Problem::new(
            "ssl_min_protocol_version and ssl_max_protocol_version leave no usable TLS version",
            "allow TLSv1.2 or TLSv1.3",
        ));
    }
    Ok([oldest, newest]
        .map(|minor| if minor == 3 { SslVersion::TLS1_3 } else { SslVersion::TLS1_2 }))
}

pub fn binding(settings: &Settings) -> Result<Binding, Problem> {
    let choices =
        [("disable", Binding::Disable), ("prefer", Binding::Prefer), ("require", Binding::Require)];
    Ok(settings.choice("channel_binding", &choices)?.unwrap_or(Binding::Prefer))
}

pub fn auth_methods(settings: &Settings) -> Result<Vec<&'static str>, Problem> {
    let Some(list) = settings.get("require_auth") else { return Ok(AUTH_METHODS.to_vec()) };
    let negated = list.starts_with('!');
    let listed: Vec<&str> = list
        .split(',')
        .map(|entry| entry.strip_prefix(if negated { "!" } else { "" }))
        .map(|method| method.filter(|method| AUTH_METHODS.contains(method)))
        .collect::<Option<_>>()
        .ok_or_else(|| {
            Problem::new(
                "require_auth is not a list of authentication methods",
                format!("choose from {}, with ! before all or none", AUTH_METHODS.join(",")),
            )
        })?;
    Ok(AUTH_METHODS.into_iter().filter(|method| listed.contains(method) != negated).collect())
}

pub fn refuse_unsupported(settings: &Settings) -> Result<(), Problem> {
    settings.choice("gssencmode", &[("disable", ()), ("prefer", ())])?;
    settings.choice("min_protocol_version", &[("3.0", ())])?;
    settings.choice("replication", &[("0", ()), ("false", ()), ("no", ()), ("off", ())])?;
    if settings.get("requirepeer").is_some() {
        return Err(Problem::new(
            "planwright does not support requirepeer",
            "remove it, and use a socket folder that only the server's user can write to",
        ));
    }
    Ok(())
}
