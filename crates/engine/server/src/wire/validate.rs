//! Checks a message before pgwire decodes it, which would panic on one that is cut short, and
//! would silently alter text that is not UTF-8.

use super::error::{PgError, Result};

/// `body` is what follows the length.
pub fn check(tag: u8, body: &[u8]) -> Result<()> {
    let mut fields = Fields { rest: body, is_utf8: true };
    if fields.of_message(tag).is_none() || !fields.rest.is_empty() {
        let cause = format!("a message of type {:?} is unknown or malformed", char::from(tag));
        return Err(PgError::protocol(cause).into_fatal());
    }
    if fields.is_utf8 { Ok(()) } else { Err(not_utf8("the statement")) }
}

/// The mechanism and the data of the first SASL message.
pub fn sasl_initial_response(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut fields = Fields { rest: body, is_utf8: true };
    Some((fields.text()?, fields.value()?))
}

pub fn not_utf8(what: &str) -> PgError {
    PgError::new("22021", format!("{what} is not valid UTF-8"), "convert it to UTF-8")
}

struct Fields<'a> {
    rest: &'a [u8],
    is_utf8: bool,
}

impl<'a> Fields<'a> {
    fn of_message(&mut self, tag: u8) -> Option<()> {
        match tag {
            b'Q' => self.text().map(drop),
            b'P' => {
                self.text().and(self.text())?;
                self.list(|it| it.take(4))
            }
            b'B' => {
                self.text().and(self.text())?;
                self.list(|it| it.take(2))?;
                self.list(Fields::value)?;
                self.list(|it| it.take(2))
            }
            b'D' | b'C' => {
                self.take(1).filter(|it| b"SP".contains(&it[0])).and(self.text()).map(drop)
            }
            b'E' => self.text().and(self.take(4)).map(drop),
            b'H' | b'S' | b'X' => Some(()),
            b'p' => self.take(self.rest.len()).map(drop),
            _ => None,
        }
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let text = self.take(self.rest.iter().position(|&byte| byte == 0)?)?;
        self.is_utf8 &= str::from_utf8(text).is_ok();
        self.take(1).and(Some(text))
    }

    fn value(&mut self) -> Option<&'a [u8]> {
        let length = i32::from_be_bytes(self.take(4)?.try_into().ok()?);
        self.take(usize::try_from(length).unwrap_or(0))
    }

    fn list(&mut self, item: impl Fn(&mut Self) -> Option<&'a [u8]>) -> Option<()> {
        let count = u16::from_be_bytes(self.take(2)?.try_into().ok()?);
        (0..count).try_for_each(|_| item(self).map(drop))
    }
}
