//! From a worker's URL to a connection on which it has proven who it is.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use hyper_util::rt::TokioIo;
use planwright_exec::errors::ours_in;
use planwright_exec::{Error, Result};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tonic::transport::{Channel, Endpoint};
use url::{Host, Url};

use crate::handshake::{Connection, Failure, Stream};
use crate::{PEER_TIMEOUT, SECRET_VARIABLE, Secret, errors};
use planwright_server::tls;

#[derive(Clone)]
pub(crate) struct Dialer {
    url: Url,
    /// Empty unless the URL names this machine.
    loopback: Vec<SocketAddr>,
    secret: Option<Secret>,
    tls: Option<Arc<ClientConfig>>,
}

impl Dialer {
    /// Refuses what is unsafe, without connecting or looking up a name.
    pub fn new(url: &Url, secret: Option<&Secret>, authorities: Option<&Path>) -> Result<Dialer> {
        let (loopback, is_encrypted) = (loopback(url), url.scheme() == "https");
        let off_loopback = |lack: &str, next: String| {
            let cause = format!("the worker {} is not on loopback, so {lack}", errors::name(url));
            Err(Error::invalid(cause, next))
        };
        if loopback.is_empty() && !is_encrypted {
            let next = "start it with --tls-cert and --tls-key, and write https://";
            return off_loopback("it needs TLS", next.into());
        }
        if loopback.is_empty() && secret.is_none() {
            let next = format!("set {SECRET_VARIABLE} to what the worker has");
            return off_loopback("it needs a shared secret", next);
        }
        let tls = is_encrypted.then(|| tls::client(authorities)).transpose()?;
        Ok(Dialer { url: url.clone(), loopback, secret: secret.cloned(), tls })
    }

    /// It dials again, with the same checks, whenever it has lost its connection.
    pub async fn channel(self) -> Result<Channel> {
        let url = self.url.clone();
        let endpoint = Endpoint::from_shared(url.to_string()).map_err(Error::internal)?;
        let endpoint =
            endpoint.http2_keep_alive_interval(PEER_TIMEOUT / 2).keep_alive_timeout(PEER_TIMEOUT);
        let connector = tower::service_fn(move |_| {
            let dialer = self.clone();
            Box::pin(async move {
                match tokio::time::timeout(PEER_TIMEOUT, dialer.dial()).await {
                    Ok(dialed) => dialed.map(TokioIo::new),
                    Err(_) => Err(errors::lost(&dialer.url, "does not answer")),
                }
            })
        });
        let channel = Channel::connect(connector, endpoint).await;
        channel.map_err(|error| ours_in(&error).unwrap_or_else(|| errors::lost(&url, "broke off")))
    }

    async fn dial(&self) -> Result<Box<dyn Stream>> {
        let socket = match self.loopback.is_empty() {
            true => TcpStream::connect((self.host(), port(&self.url))).await,
            false => TcpStream::connect(&self.loopback[..]).await,
        };
        let socket = socket.and_then(|socket| socket.set_nodelay(true).map(|()| socket));
        let socket = socket
            .map_err(|error| errors::lost(&self.url, &format!("cannot be reached ({error})")))?;
        self.authenticate(socket).await.map_err(|failure| self.explain(failure))
    }

    async fn authenticate(&self, socket: TcpStream) -> Result<Box<dyn Stream>, Failure> {
        let (connection, mut stream): (_, Box<dyn Stream>) = match &self.tls {
            None => (Connection::plain(&socket)?, Box::new(socket)),
            Some(config) => {
                let name =
                    ServerName::try_from(self.host().to_owned()).map_err(io::Error::other)?;
                let stream = TlsConnector::from(config.clone()).connect(name, socket).await?;
                let (socket, tls) = stream.get_ref();
                (Connection::encrypted(socket, tls)?, Box::new(stream))
            }
        };
        connection.greet(&mut stream, self.secret.as_ref()).await?;
        Ok(stream)
    }

    fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    fn explain(&self, failure: Failure) -> Error {
        let refused = |how: &str, next: &str| {
            Error::invalid(format!("the worker {} {how}", errors::name(&self.url)), next)
        };
        let share = format!("set {SECRET_VARIABLE} to the same value here and for the worker");
        match failure {
            Failure::WrongSecret => {
                refused("says that the shared secret is missing or wrong", &share)
            }
            Failure::Impostor => refused(
                "does not have the shared secret",
                &format!("correct --workers, or {share}"),
            ),
            Failure::OtherUser => refused("has no secret, and does not run as this user", &share),
            Failure::OtherProtocol => refused(
                "does not speak this planwright's protocol",
                "run the same planwright on every machine, and write https:// if it has TLS",
            ),
            Failure::Io(error) => match error.get_ref().and_then(|it| it.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(why)) => refused(
                    &format!("has a certificate that cannot be trusted ({why})"),
                    "give its authority with --workers-ca, and a host that the certificate names",
                ),
                _ if self.tls.is_some() => {
                    errors::lost(&self.url, &format!("broke off, or has no TLS ({error})"))
                }
                _ => errors::lost(&self.url, "broke off"),
            },
        }
    }
}

fn port(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or_default()
}

/// No resolver is asked, since it could give any address.
fn loopback(url: &Url) -> Vec<SocketAddr> {
    let named: Vec<IpAddr> = match url.host() {
        Some(Host::Ipv4(ip)) => vec![ip.into()],
        Some(Host::Ipv6(ip)) => vec![ip.into()],
        Some(Host::Domain("localhost")) => {
            vec![Ipv6Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.into()]
        }
        _ => Vec::new(),
    };
    let addresses = named.into_iter().map(|ip| SocketAddr::new(ip, port(url)));
    addresses.filter(planwright_server::peer::is_loopback).collect()
}
