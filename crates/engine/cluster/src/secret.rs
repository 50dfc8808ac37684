//! The secret that a coordinator and its workers share. It never leaves the process.

use planwright_exec::{Error, Result};
use ring::hmac;

pub const SECRET_VARIABLE: &str = "PLANWRIGHT_WORKER_SECRET";
const LENGTHS: std::ops::RangeInclusive<usize> = 16..=1024;

#[derive(Clone, Debug)]
pub struct Secret(hmac::Key);

impl Secret {
    /// `None` if the variable is unset or empty.
    pub fn from_environment() -> Result<Option<Secret>> {
        let text = std::env::var_os(SECRET_VARIABLE).unwrap_or_default();
        let text = text.as_encoded_bytes().trim_ascii();
        (!text.is_empty()).then(|| Secret::new(text)).transpose()
    }

    pub(crate) fn new(text: &[u8]) -> Result<Secret> {
        if !LENGTHS.contains(&text.len()) || !text.iter().all(u8::is_ascii_graphic) {
            let cause =
                format!("{SECRET_VARIABLE} is not 16 to 1,024 ASCII characters without spaces");
            return Err(Error::invalid(cause, "make one with: openssl rand -hex 32"));
        }
        Ok(Secret(hmac::Key::new(hmac::HMAC_SHA256, text)))
    }

    pub(crate) fn sign(&self, message: &[u8]) -> hmac::Tag {
        hmac::sign(&self.0, message)
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        hmac::verify(&self.0, message, signature).is_ok()
    }
}
