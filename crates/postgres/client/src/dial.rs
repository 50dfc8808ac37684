//! Reaches one address, as far as the point where the first request can be sent.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use socket2::{Socket, TcpKeepalive};

use super::target::{Endpoint, Host};
use super::wire::{POLL, Wire};

#[derive(Debug, Clone)]
pub enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

/// When to stop waiting.
pub struct Deadline<'a> {
    start: Instant,
    limit: Option<Duration>,
    interrupt: Option<&'a AtomicBool>,
}

impl<'a> Deadline<'a> {
    pub fn after(limit: Option<Duration>, interrupt: Option<&'a AtomicBool>) -> Deadline<'a> {
        Deadline { start: Instant::now(), limit, interrupt }
    }

    fn check(&self) -> io::Result<()> {
        if self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(ErrorKind::Interrupted.into());
        }
        match self.limit.filter(|&limit| self.start.elapsed() >= limit) {
            Some(limit) => Err(io::Error::new(
                ErrorKind::TimedOut,
                format!("timed out after {} s", limit.as_secs()),
            )),
            None => Ok(()),
        }
    }

    pub fn pump(&self, wire: &mut Wire) -> io::Result<()> {
        self.check()?;
        wire.pump()
    }

    /// Name look-ups and connects cannot be broken off, so a thread is left to finish them.
    fn wait_for<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        self.check()?;
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || drop(sender.send(call())))?;
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(gone) => return Err(io::Error::other(gone)),
            }
        }
    }
}

pub fn resolve(host: &Host, deadline: &Deadline) -> io::Result<Vec<Address>> {
    match &host.endpoint {
        Endpoint::Folder(folder) => Ok(vec![Address::Unix(Host::socket_in(folder, host.port))]),
        Endpoint::Ip(ip) => Ok(vec![Address::Tcp(SocketAddr::new(*ip, host.port))]),
        Endpoint::Name(name) => {
            let name_and_port = (name.clone(), host.port);
            deadline
                .wait_for(move || Ok(name_and_port.to_socket_addrs()?.map(Address::Tcp).collect()))
        }
    }
}

pub fn connect(
    address: &Address,
    keepalive: Option<&TcpKeepalive>,
    deadline: &Deadline,
) -> io::Result<Wire> {
    let (address, keepalive) = (address.clone(), keepalive.cloned());
    deadline.wait_for(move || match address {
        Address::Unix(path) => Wire::new(UnixStream::connect(path)?.into()),
        Address::Tcp(address) => {
            let socket = Socket::from(TcpStream::connect(address)?);
            socket.set_tcp_nodelay(true)?;
            if let Some(keepalive) = keepalive {
                socket.set_tcp_keepalive(&keepalive)?;
            }
            Wire::new(socket)
        }
    })
}
