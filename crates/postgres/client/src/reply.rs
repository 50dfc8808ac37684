//! What the server says, decoded. Every length in it is checked before use.

use std::io;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub type_oid: u32,
    /// The type's length or scale, in the server's own encoding. -1 if it has none.
    pub modifier: i32,
}

#[derive(Debug, Clone, Default)]
pub struct Description {
    pub parameter_types: Vec<u32>,
    pub columns: Vec<Column>,
    pub notices: Vec<ServerMessage>,
}

/// An error or a notice.
#[derive(Debug, Clone, Default)]
pub struct ServerMessage {
    /// In English, whatever the server's language.
    pub severity: String,
    pub code: String,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub context: Option<String>,
    /// In characters of the SQL as sent, counted from 1.
    pub position: Option<usize>,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The connection is still usable.
    #[error("{}", .0.message)]
    Server(Box<ServerMessage>),
    /// The connection is unusable.
    #[error("the connection was lost: {0}")]
    Lost(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// A refusal of our own, in the shape that the server would have given it.
    pub(super) fn refused(code: &str, message: &str) -> Error {
        Error::Server(Box::new(ServerMessage {
            severity: "ERROR".into(),
            code: code.into(),
            message: message.into(),
            ..ServerMessage::default()
        }))
    }
}

pub(super) fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the reply does not follow PostgreSQL's protocol")
}

/// The part of a message that has not been read yet.
#[derive(Clone, Copy)]
pub(super) struct Body<'a>(pub &'a [u8]);

impl<'a> Body<'a> {
    pub fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        self.0 = rest;
        Ok(*array)
    }

    pub fn int(&mut self) -> io::Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    fn count(&mut self) -> io::Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    fn oid(&mut self) -> io::Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    fn bytes(&mut self, length: usize) -> io::Result<&'a [u8]> {
        let (bytes, rest) = self.0.split_at_checked(length).ok_or_else(malformed)?;
        self.0 = rest;
        Ok(bytes)
    }

    /// Lossy, because errors during login come in the server's own encoding.
    fn text(&mut self) -> io::Result<String> {
        let length = self.0.iter().position(|&byte| byte == 0).ok_or_else(malformed)?;
        Ok(String::from_utf8_lossy(&self.bytes(length + 1)?[..length]).into_owned())
    }

    pub fn parameter_types(mut self) -> io::Result<Vec<u32>> {
        (0..self.count()?).map(|_| self.oid()).collect()
    }

    pub fn columns(mut self) -> io::Result<Vec<Column>> {
        (0..self.count()?)
            .map(|_| {
                let name = self.text()?;
                let _table_and_attribute = self.bytes(6)?;
                let type_oid = self.oid()?;
                let _size = self.bytes(2)?;
                let modifier = self.oid()?.cast_signed();
                let _format = self.bytes(2)?;
                Ok(Column { name, type_oid, modifier })
            })
            .collect()
    }

    pub fn row_into(mut self, values: &mut Vec<Option<&'a [u8]>>) -> io::Result<()> {
        values.clear();
        for _ in 0..self.count()? {
            values.push(match self.int()? {
                -1 => None,
                length => Some(self.bytes(length as usize)?),
            });
        }
        Ok(())
    }

    pub fn server_message(mut self) -> io::Result<ServerMessage> {
        let mut message = ServerMessage::default();
        while let [field @ 1..=255] = self.array()? {
            let text = self.text()?;
            match field {
                b'S' if message.severity.is_empty() => message.severity = text,
                b'V' => message.severity = text,
                b'C' => message.code = text,
                b'M' => message.message = text,
                b'D' => message.detail = Some(text),
                b'H' => message.hint = Some(text),
                b'W' => message.context = Some(text),
                b'P' => message.position = text.parse().ok(),
                _ => {}
            }
        }
        Ok(message)
    }
}

/// The first byte of each message from the server.
pub(super) mod tag {
    pub use postgres_protocol::message::backend::{
        AUTHENTICATION_TAG as AUTHENTICATION, BACKEND_KEY_DATA_TAG as BACKEND_KEY,
        BIND_COMPLETE_TAG as BOUND, COMMAND_COMPLETE_TAG as COMPLETE, COPY_DATA_TAG as COPY_DATA,
        COPY_DONE_TAG as COPY_DONE, COPY_IN_RESPONSE_TAG as COPY_IN,
        COPY_OUT_RESPONSE_TAG as COPY_OUT, DATA_ROW_TAG as ROW,
        EMPTY_QUERY_RESPONSE_TAG as EMPTY_QUERY, ERROR_RESPONSE_TAG as ERROR,
        NO_DATA_TAG as NO_COLUMNS, NOTICE_RESPONSE_TAG as NOTICE,
        NOTIFICATION_RESPONSE_TAG as NOTIFICATION, PARAMETER_DESCRIPTION_TAG as PARAMETERS,
        PARAMETER_STATUS_TAG as SETTING, PARSE_COMPLETE_TAG as PARSED,
        READY_FOR_QUERY_TAG as READY, ROW_DESCRIPTION_TAG as COLUMNS,
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_cut_short_or_with_a_negative_length_is_malformed() {
        let row = b"\0\x02\xff\xff\xff\xff\0\0\0\x02hi";
        let mut values = Vec::new();
        Body(row).row_into(&mut values).unwrap();
        assert_eq!(values, [None, Some(&b"hi"[..])]);
        for length in 0..row.len() {
            assert!(Body(&row[..length]).row_into(&mut values).is_err());
        }
        assert!(Body(b"\0\x01\xff\xff\xff\xfeab").row_into(&mut values).is_err());
    }

    #[test]
    fn the_untranslated_severity_wins() {
        let message = Body(b"SFEHLER\0VERROR\0Mung\xfcltig\0P7\0\0").server_message().unwrap();
        assert_eq!((message.severity.as_str(), message.position), ("ERROR", Some(7)));
    }
}
