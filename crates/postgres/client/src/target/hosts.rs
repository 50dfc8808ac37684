//! Pairs up the lists in `host`, `hostaddr` and `port`.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use planwright_base::problem::Problem;

use super::keywords::Settings;

/// Where Linux distributions put the socket, then where PostgreSQL's own build does.
const DEFAULT_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT: u16 = 5432;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// The value of `host`, which the certificate must match even if `hostaddr` says where to go.
    pub name: Option<String>,
    pub endpoint: Endpoint,
    pub port: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Endpoint {
    Name(String),
    Ip(IpAddr),
    Folder(String),
}

impl Host {
    pub fn socket_in(folder: &str, port: u16) -> PathBuf {
        Path::new(folder).join(format!(".s.PGSQL.{port}"))
    }

    pub fn name_in_passfile(&self) -> String {
        match (&self.name, &self.endpoint) {
            (_, Endpoint::Folder(folder)) if DEFAULT_FOLDERS.contains(&folder.as_str()) => {
                "localhost".into()
            }
            (Some(name), _) => name.clone(),
            (None, endpoint) => endpoint.to_string(),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Endpoint::Name(text) | Endpoint::Folder(text) => text.fmt(f),
            Endpoint::Ip(ip) => ip.fmt(f),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.endpoint.to_string() {
            ipv6 if ipv6.contains(':') => write!(f, "[{ipv6}]:{}", self.port),
            endpoint => write!(f, "{endpoint}:{}", self.port),
        }
    }
}

pub fn list(settings: &Settings, exists: impl Fn(&Path) -> bool) -> Result<Vec<Host>, Problem> {
    let split = |keyword| -> Vec<&str> {
        settings.get(keyword).map_or(Vec::new(), |list| list.split(',').map(str::trim).collect())
    };
    let (names, addresses, mut ports) = (split("host"), split("hostaddr"), split("port"));
    let count = names.len().max(addresses.len()).max(1);
    if let [port] = ports[..] {
        ports = vec![port; count];
    }
    if [&names, &addresses, &ports].iter().any(|list| !list.is_empty() && list.len() != count) {
        return Err(Problem::new(
            "the lists in host, hostaddr and port differ in length",
            "give one entry for each host; a single port serves them all",
        ));
    }
    (0..count)
        .map(|index| {
            let [name, address, port] = [&names, &addresses, &ports]
                .map(|list| list.get(index).copied().filter(|entry| !entry.is_empty()));
            let port = port.map_or(Ok(DEFAULT_PORT), parse_port)?;
            let endpoint = match (address, name.map(parse_name).transpose()?) {
                (Some(address), _) => Endpoint::Ip(address.parse().map_err(|_| {
                    Problem::new("hostaddr is not an IP address", "give a host name in host")
                })?),
                (None, Some(endpoint)) => endpoint,
                (None, None) => {
                    let found =
                        DEFAULT_FOLDERS.iter().find(|it| exists(&Host::socket_in(it, port)));
                    Endpoint::Folder(found.unwrap_or(&DEFAULT_FOLDERS[0]).to_string())
                }
            };
            Ok(Host { name: name.map(str::to_owned), endpoint, port })
        })
        .collect()
}

fn parse_port(text: &str) -> Result<u16, Problem> {
    text.parse().ok().filter(|&port| port != 0).ok_or_else(|| {
        Problem::new(
            "the port is not a number from 1 to 65535",
            "correct it; in a URL, percent-encode the password and put [ ] around an IPv6 address",
        )
    })
}

fn parse_name(name: &str) -> Result<Endpoint, Problem> {
    let is_ipv6 = name.split('%').next().is_some_and(|ip| ip.parse::<IpAddr>().is_ok());
    if name.starts_with('/') {
        Ok(Endpoint::Folder(name.into()))
    } else if is_ipv6 || name.chars().all(|it| it.is_alphanumeric() || "-._".contains(it)) {
        Ok(Endpoint::Name(name.into()))
    } else {
        Err(Problem::new(
            "the host is not a host name, an IP address or the full path of a socket's folder",
            "correct it, and give the port, the user and the password separately",
        ))
    }
}
