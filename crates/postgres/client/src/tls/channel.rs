//! OpenSSL between two buffers. It never touches the socket, so it never waits, and a stalled or
//! failed write cannot keep it from reading the server's last words.

use std::io::{self, ErrorKind, Read, Write};

use bytes::{Buf, BytesMut};
use openssl::error::ErrorStack;
use openssl::ssl::{self, ErrorCode, Ssl, SslRef, SslStream};

/// How much is encrypted, or read from the socket, at once.
const CHUNK_BYTES: usize = 64 * 1024;

pub struct Channel {
    stream: SslStream<Records>,
    incoming: Box<[u8]>,
}

#[derive(Default)]
struct Records {
    received: BytesMut,
    to_send: BytesMut,
}

impl Read for Records {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.received.is_empty() {
            return Err(ErrorKind::WouldBlock.into());
        }
        (&mut self.received).reader().read(buffer)
    }
}

impl Write for Records {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.to_send.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Channel {
    pub fn new(mut ssl: Ssl) -> Result<Channel, ErrorStack> {
        ssl.set_connect_state();
        let stream = SslStream::new(ssl, Records::default())?;
        Ok(Channel { stream, incoming: vec![0; CHUNK_BYTES].into() })
    }

    pub fn ssl(&self) -> &SslRef {
        self.stream.ssl()
    }

    /// Goes as far as what has arrived allows, and tells whether the handshake is over.
    pub fn handshake(&mut self) -> io::Result<bool> {
        match self.stream.do_handshake() {
            Ok(()) => Ok(true),
            Err(error) if error.code() == ErrorCode::WANT_READ => Ok(false),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    /// Writes to the socket once, if there is anything to write.
    pub fn send(&mut self, plain: &mut BytesMut, mut socket: impl Write) -> io::Result<usize> {
        if self.stream.get_ref().to_send.is_empty() && !plain.is_empty() {
            let portion = &plain[..plain.len().min(CHUNK_BYTES)];
            let taken = self.stream.ssl_write(portion).map_err(io::Error::other)?;
            plain.advance(taken);
        }
        match &mut self.stream.get_mut().to_send {
            records if records.is_empty() => Ok(0),
            records => socket.write(records).inspect(|&sent| records.advance(sent)),
        }
    }

    /// Reads from the socket once.
    pub fn receive(&mut self, mut socket: impl Read) -> io::Result<usize> {
        let count = socket.read(&mut self.incoming)?;
        self.stream.get_mut().received.extend_from_slice(&self.incoming[..count]);
        Ok(count)
    }

    pub fn shutdown(&mut self) {
        let _: Result<_, ssl::Error> = self.stream.shutdown();
    }
}

/// Gives the plain bytes of what has arrived, and 0 when there are no more for now.
impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.ssl().is_init_finished() {
            return Ok(0);
        }
        self.stream.ssl_read(buffer).or_else(|error| match error.code() {
            ErrorCode::WANT_READ | ErrorCode::ZERO_RETURN => Ok(0),
            _ => Err(io::Error::other(error)),
        })
    }
}
