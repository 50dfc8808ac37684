//! Moves bytes over a socket, through TLS if need be, and cuts them into messages.
//!
//! No call blocks for much longer than `POLL`, so the caller decides how long to wait.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use socket2::Socket;

use super::reply::{Body, malformed};
use super::tls::Channel;

pub const POLL: Duration = Duration::from_millis(100);
const READ_SIZE: usize = 64 * 1024;
/// The server builds each message in one allocation, which cannot pass 1 GiB.
const MAX_MESSAGE_BYTES: usize = (1 << 30) + 4;

pub struct Wire {
    socket: Socket,
    tls: Option<Channel>,
    /// Sent by the next calls to `pump`.
    pub output: BytesMut,
    input: Input,
}

/// `buffer[start..end]` has arrived and is yet to be handed out.
struct Input {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
}

pub struct Messages<'a> {
    arrived: &'a [u8],
    start: &'a mut usize,
}

impl Wire {
    pub fn new(socket: Socket) -> io::Result<Wire> {
        socket.set_read_timeout(Some(POLL))?;
        socket.set_write_timeout(Some(POLL))?;
        let input = Input { buffer: vec![0; READ_SIZE], start: 0, end: 0 };
        Ok(Wire { socket, tls: None, output: BytesMut::new(), input })
    }

    pub fn tls(&mut self) -> Option<&mut Channel> {
        self.tls.as_mut()
    }

    pub fn start_tls(&mut self, tls: Channel) {
        self.tls = Some(tls);
    }

    /// Everything that has arrived, for the one reply that is not a message.
    pub fn take_raw(&mut self) -> &[u8] {
        let start = std::mem::replace(&mut self.input.start, self.input.end);
        &self.input.buffer[start..self.input.end]
    }

    /// The messages that have arrived whole.
    pub fn messages(&mut self) -> Messages<'_> {
        Messages { arrived: &self.input.buffer[..self.input.end], start: &mut self.input.start }
    }

    /// Writes once or reads once.
    pub fn pump(&mut self) -> io::Result<()> {
        // When writing stalls, the server may be waiting for us to read. When it fails, the
        // server's last words say more than the broken pipe, and reading fails after them.
        if self.write().is_ok_and(|written| written > 0) {
            return Ok(());
        }
        match self.read() {
            Ok(0) => Err(io::Error::new(ErrorKind::UnexpectedEof, "the server closed the socket")),
            Err(e) if !matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Err(e),
            _ => Ok(()),
        }
    }

    /// Makes one attempt to send what is left, and hangs up.
    pub fn close(&mut self) {
        let _ = self.write();
        if let Some(tls) = &mut self.tls {
            tls.shutdown();
            let _ = tls.send(&mut BytesMut::new(), &self.socket);
        }
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
    }

    fn write(&mut self) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => tls.send(&mut self.output, &self.socket),
            None if self.output.is_empty() => Ok(0),
            None => self.socket.write(&self.output).inspect(|&sent| self.output.advance(sent)),
        }
    }

    fn read(&mut self) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.input.read_from(&mut self.socket) };
        let received = tls.receive(&self.socket)?;
        while self.input.read_from(tls)? > 0 {}
        Ok(received)
    }
}

impl Input {
    fn read_from(&mut self, source: &mut impl Read) -> io::Result<usize> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        // Grows with what arrives, never with the length that a message claims.
        if self.end == self.buffer.len() {
            self.buffer.resize(self.end + READ_SIZE, 0);
        }
        source.read(&mut self.buffer[self.end..]).inspect(|&count| self.end += count)
    }
}

impl<'a> Messages<'a> {
    /// The next message's tag and body.
    pub fn take(&mut self) -> io::Result<Option<(u8, Body<'a>)>> {
        let &[tag, a, b, c, d, ref rest @ ..] = &self.arrived[*self.start..] else {
            return Ok(None);
        };
        let length @ 4..=MAX_MESSAGE_BYTES = u32::from_be_bytes([a, b, c, d]) as usize else {
            return Err(malformed());
        };
        let Some(body) = rest.get(..length - 4) else { return Ok(None) };
        *self.start += 1 + length;
        Ok(Some((tag, Body(body))))
    }
}
