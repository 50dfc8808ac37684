//! How a coordinator and a worker authenticate each other, before any statement or row is sent.
//!
//! ```text
//! coordinator: MAGIC, nonce
//! worker:      MAGIC, nonce, whether it has a secret
//! coordinator: HMAC of its role, both nonces and the channel binding     } only with a secret
//! worker:      whether that is right; if so, the same for its own role   }
//! ```
//!
//! The nonces make a recorded HMAC useless later, and the binding makes it useless on another
//! connection now. The coordinator signs first, so reaching a worker gives nothing to test guesses
//! of the secret against. Without a secret, each end requires the other to be its own user.

use std::io;
use std::net::SocketAddr;

use rustls::ConnectionCommon;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::Secret;
use planwright_server::peer::Peer;

const MAGIC: &[u8] = b"planwright worker 1\n";
const COORDINATOR: &[u8] = b"coordinator";
const WORKER: &[u8] = b"worker";

type Nonce = [u8; 32];
type Signature = [u8; 32];

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[derive(Debug)]
pub(crate) enum Failure {
    Io(io::Error),
    OtherProtocol,
    /// There is no secret, and the other end is not this user's.
    OtherUser,
    /// The coordinator has no secret, or another.
    WrongSecret,
    /// The coordinator has a secret, and the worker has not proven that it has it too.
    Impostor,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Io(error)
    }
}

/// What one end knows of its connection, whatever the other says.
pub(crate) struct Connection {
    local: SocketAddr,
    remote: SocketAddr,
    tls_exporter: Option<[u8; 32]>,
}

impl Connection {
    pub fn plain(socket: &TcpStream) -> io::Result<Connection> {
        let (local, remote) = (socket.local_addr()?, socket.peer_addr()?);
        Ok(Connection { local, remote, tls_exporter: None })
    }

    /// With the channel binding of RFC 9266.
    pub fn encrypted<T>(socket: &TcpStream, tls: &ConnectionCommon<T>) -> io::Result<Connection> {
        let exported = tls.export_keying_material([0; 32], b"EXPORTER-Channel-Binding", None);
        let tls_exporter = Some(exported.map_err(io::Error::other)?);
        Ok(Connection { tls_exporter, ..Connection::plain(socket)? })
    }

    pub async fn greet(
        &self,
        worker: &mut impl Stream,
        secret: Option<&Secret>,
    ) -> Result<(), Failure> {
        let ours: Nonce = rand::random();
        send(worker, &[MAGIC, &ours]).await?;
        let theirs = read_nonce(worker).await?;
        if worker.read_u8().await? == 0 {
            // This end of a tunnel is our own user's, whoever listens at its far end.
            return if secret.is_some() {
                Err(Failure::Impostor)
            } else {
                self.require_same_user()
            };
        }
        let secret = secret.ok_or(Failure::WrongSecret)?;
        let transcript = [&ours[..], &theirs, &self.binding()].concat();
        send(worker, &[secret.sign(&[COORDINATOR, &transcript].concat()).as_ref()]).await?;
        if worker.read_u8().await? == 0 {
            return Err(Failure::WrongSecret);
        }
        let signature: Signature = read(worker).await?;
        let is_right = secret.has_signed(&[WORKER, &transcript].concat(), &signature);
        if is_right { Ok(()) } else { Err(Failure::Impostor) }
    }

    pub async fn admit(
        &self,
        coordinator: &mut impl Stream,
        secret: Option<&Secret>,
    ) -> Result<(), Failure> {
        let (theirs, ours): (Nonce, Nonce) = (read_nonce(coordinator).await?, rand::random());
        send(coordinator, &[MAGIC, &ours, &[secret.is_some().into()]]).await?;
        let Some(secret) = secret else { return self.require_same_user() };
        let signature: Signature = read(coordinator).await?;
        let transcript = [&theirs[..], &ours, &self.binding()].concat();
        if !secret.has_signed(&[COORDINATOR, &transcript].concat(), &signature) {
            send(coordinator, &[&[0]]).await?;
            return Err(Failure::WrongSecret);
        }
        Ok(send(coordinator, &[&[1], secret.sign(&[WORKER, &transcript].concat()).as_ref()])
            .await?)
    }

    fn require_same_user(&self) -> Result<(), Failure> {
        match Peer::of(self.local, self.remote) {
            Peer::SameUser => Ok(()),
            Peer::Stranger => Err(Failure::OtherUser),
        }
    }

    /// Differs between the two ends if someone relays their bytes, unless that is their own user,
    /// as it is with an SSH tunnel.
    fn binding(&self) -> Vec<u8> {
        if let Some(exported) = self.tls_exporter {
            return exported.to_vec();
        }
        if self.require_same_user().is_ok() {
            return Vec::new();
        }
        let mut ends = [self.local, self.remote].map(|it| (it.ip().to_canonical(), it.port()));
        ends.sort_unstable();
        ends.map(|end| SocketAddr::from(end).to_string()).join(" ").into_bytes()
    }
}

async fn send(stream: &mut impl Stream, parts: &[&[u8]]) -> io::Result<()> {
    stream.write_all(&parts.concat()).await?;
    stream.flush().await
}

async fn read<const N: usize>(stream: &mut impl Stream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// Byte by byte, since another protocol may send less than `MAGIC` and then wait.
async fn read_nonce(stream: &mut impl Stream) -> Result<Nonce, Failure> {
    for &expected in MAGIC {
        if stream.read_u8().await? != expected {
            return Err(Failure::OtherProtocol);
        }
    }
    Ok(read(stream).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Between two ports that no socket of ours has, so that each end is a stranger to the other.
    fn end(local: u16, remote: u16, tls_exporter: Option<[u8; 32]>) -> Connection {
        let [local, remote] = [local, remote].map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
        Connection { local, remote, tls_exporter }
    }

    fn meet(coordinator: Connection, worker: Connection, secret: Option<&Secret>) -> String {
        let (mut one, mut other) = tokio::io::duplex(1024);
        let (greet, admit) =
            (coordinator.greet(&mut one, secret), worker.admit(&mut other, secret));
        format!("{:?}", futures::executor::block_on(futures::future::join(greet, admit)))
    }

    #[test]
    fn strangers_need_the_secret_and_one_connection() {
        let secret = Secret::new(b"a-secret-that-is-long-enough").unwrap();
        let (secret, session) = (Some(&secret), |byte| Some([byte; 32]));
        assert_eq!(
            meet(end(1, 2, None), end(2, 1, None), None),
            "(Err(OtherUser), Err(OtherUser))"
        );
        assert_eq!(meet(end(1, 2, None), end(2, 1, None), secret), "(Ok(()), Ok(()))");
        assert_eq!(meet(end(1, 2, session(1)), end(4, 3, session(1)), secret), "(Ok(()), Ok(()))");

        let relayed = "(Err(WrongSecret), Err(WrongSecret))";
        assert_eq!(meet(end(1, 2, None), end(4, 3, None), secret), relayed);
        assert_eq!(meet(end(1, 2, session(1)), end(2, 1, session(2)), secret), relayed);
    }
}
