//! Messages over a socket. No call blocks for long, so that the caller can see to other things
//! while its client is slow.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use pgwire::messages::response::{ErrorResponse, NoticeResponse};
use pgwire::messages::{DecodeContext, Message, PgWireFrontendMessage, ProtocolVersion};
use rustls::{ServerConfig, ServerConnection};
use socket2::{SockRef, TcpKeepalive};

use super::error::{PgError, Result};
use super::quota::{Quota, Reservation};
use super::validate;
use crate::peer::{self, Peer};

pub const MAX_MESSAGE_BYTES: usize = 2 << 20;
/// What a connection may hold without a reservation.
pub const SMALL_BYTES: usize = 16 << 10;
const FLUSH_BYTES: usize = 64 << 10;
const SOCKET_TIMEOUT: Duration = Duration::from_millis(50);
const KEEPALIVE: Duration = Duration::from_secs(60);

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

pub struct Connection {
    socket: Arc<TcpStream>,
    tls: Option<ServerConnection>,
    input: BytesMut,
    /// Of a refused message, still to come.
    bytes_to_skip: usize,
    quota: Arc<Quota>,
    /// For a large message, until the next is awaited.
    reservation: Option<Reservation>,
    output: BytesMut,
}

pub struct Received {
    pub tag: u8,
    /// An error if it was refused, and passed over.
    pub message: Result<PgWireFrontendMessage>,
}

impl Connection {
    pub fn new(socket: Arc<TcpStream>, quota: Arc<Quota>) -> io::Result<Connection> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(SOCKET_TIMEOUT))?;
        socket.set_write_timeout(Some(SOCKET_TIMEOUT))?;
        let keepalive = TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE / 6);
        SockRef::from(&*socket).set_tcp_keepalive(&keepalive)?;
        let (tls, input, bytes_to_skip, reservation, output) = Default::default();
        Ok(Connection { socket, tls, input, bytes_to_skip, quota, reservation, output })
    }

    pub fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    pub fn is_local(&self) -> bool {
        self.socket.peer_addr().is_ok_and(|remote| peer::is_loopback(&remote))
    }

    pub fn peer(&self) -> io::Result<Peer> {
        Ok(Peer::of(self.socket.local_addr()?, self.socket.peer_addr()?))
    }

    pub fn encrypt(&mut self, config: &Arc<ServerConfig>) -> Result<()> {
        // Whoever is on the way could have put them there.
        if !self.input.is_empty() {
            return Err(PgError::protocol("unencrypted bytes follow the request for TLS"));
        }
        self.tls = Some(ServerConnection::new(config.clone()).map_err(io::Error::other)?);
        Ok(())
    }

    /// A whole packet of the login, if it has come. `tag_bytes` stand before its length.
    pub fn try_receive_packet(&mut self, tag_bytes: usize) -> Result<Option<BytesMut>> {
        match self.length_at(tag_bytes) {
            Some(length) if !(8..=SMALL_BYTES).contains(&length) => {
                Err(PgError::protocol("the first messages are not those of PostgreSQL's protocol"))
            }
            Some(length) if self.input.len() >= tag_bytes + length => {
                Ok(Some(self.input.split_to(tag_bytes + length)))
            }
            _ => self.read().map(|()| None),
        }
    }

    /// `None` if no whole message has come yet.
    pub fn try_receive(&mut self) -> Result<Option<Received>> {
        let passed = self.bytes_to_skip.min(self.input.len());
        self.input.advance(passed);
        self.bytes_to_skip -= passed;
        let Some(length) = self.length_at(1) else {
            self.reservation = None;
            return self.read().map(|()| None);
        };
        let (tag, whole) = (self.input[0], length + 1);
        if length < 4 {
            return Err(PgError::protocol("a message is shorter than its header").into_fatal());
        }
        if let Err(error) = self.reserve(length) {
            self.bytes_to_skip = whole;
            return Ok(Some(Received { tag, message: Err(error) }));
        }
        if self.input.len() < whole {
            return self.read().map(|()| None);
        }
        let mut bytes = self.input.split_to(whole);
        if length > SMALL_BYTES {
            // Lets go of the large buffer.
            self.input = BytesMut::from(&self.input[..]);
        }
        let mut context = DecodeContext::new(ProtocolVersion::PROTOCOL3_0);
        (context.awaiting_frontend_ssl, context.awaiting_frontend_startup) = (false, false);
        let message = validate::check(tag, &bytes[5..]).and_then(|()| {
            let decoded = PgWireFrontendMessage::decode(&mut bytes, &context);
            decoded
                .map_err(PgError::protocol)?
                .ok_or_else(|| PgError::protocol("a message is cut short"))
        });
        Ok(Some(Received { tag, message }))
    }

    fn reserve(&mut self, length: usize) -> Result<()> {
        if length > MAX_MESSAGE_BYTES {
            let limit = MAX_MESSAGE_BYTES >> 20;
            let cause = format!("a message of {length} bytes passes the limit of {limit} MB");
            return Err(PgError::new("54000", cause, "seal large data as a table"));
        }
        if self.reservation.as_ref().is_none_or(|reservation| reservation.bytes() != length as u64)
        {
            self.reservation = None;
            if length > SMALL_BYTES {
                let reservation = self.quota.take(length);
                self.reservation =
                    Some(reservation.ok_or_else(|| PgError::out_of_memory("a large message"))?);
            }
        }
        Ok(())
    }

    fn length_at(&self, at: usize) -> Option<usize> {
        Some(self.input.get(at..at + 4)?.get_u32() as usize)
    }

    fn read(&mut self) -> Result<()> {
        let mut buffer = [0; SMALL_BYTES];
        match with_stream(&self.socket, &mut self.tls, |stream| stream.read(&mut buffer)) {
            Ok(0) => Err(io::Error::from(ErrorKind::UnexpectedEof).into()),
            Ok(count) => {
                self.input.extend_from_slice(&buffer[..count]);
                Ok(())
            }
            Err(error) if would_block(&error) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// It leaves with the next flush.
    pub fn send(&mut self, message: impl Message) -> Result<()> {
        let before = self.output.len();
        message.encode(&mut self.output).map_err(|error| {
            self.output.truncate(before);
            PgError::protocol(error).into_fatal()
        })
    }

    pub fn send_encoded(&mut self, messages: &[u8]) {
        self.output.extend_from_slice(messages);
    }

    pub fn warn(&mut self, warning: &PgError) -> Result<()> {
        self.send(NoticeResponse::new(warning.fields("WARNING")))
    }

    pub fn is_full(&self) -> bool {
        self.output.len() >= FLUSH_BYTES
    }

    /// Whether everything has left.
    pub fn try_flush(&mut self) -> Result<bool> {
        let written = with_stream(&self.socket, &mut self.tls, |stream| {
            let count = stream.write(&self.output)?;
            self.output.advance(count);
            if self.output.is_empty() { stream.flush() } else { Ok(()) }
        });
        match written {
            Ok(()) if self.output.is_empty() => {
                // Lets go of the room that a wide row took.
                self.output = BytesMut::new();
                Ok(true)
            }
            Err(error) if !would_block(&error) => Err(error.into()),
            _ => Ok(false),
        }
    }

    /// Says why the connection ends, if the client still listens.
    pub fn close_with(&mut self, error: &PgError) {
        let _ =
            self.send(ErrorResponse::new(error.fields("FATAL"))).and_then(|()| self.try_flush());
    }
}

fn would_block(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

fn with_stream<T>(
    mut socket: &TcpStream,
    tls: &mut Option<ServerConnection>,
    work: impl FnOnce(&mut dyn Stream) -> T,
) -> T {
    match tls {
        Some(tls) => work(&mut rustls::Stream::new(tls, &mut socket)),
        None => work(&mut socket),
    }
}
