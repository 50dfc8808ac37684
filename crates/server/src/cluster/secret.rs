//! The secret that a coordinator shows its workers.

use planwright_engine::{Error, Result};
use subtle::ConstantTimeEq;
use tonic::codegen::http::HeaderValue;
use tonic::{Request, Status};

pub const SECRET_VARIABLE: &str = "PLANWRIGHT_WORKER_SECRET";
pub(super) const HEADER: &str = "x-planwright-secret";
pub(super) const REFUSAL: &str = "the shared secret is missing or wrong";
const LENGTHS: std::ops::RangeInclusive<usize> = 16..=1024;

#[derive(Clone, Debug)]
pub struct Secret(pub(super) HeaderValue);

impl Secret {
    /// `None` if the variable is unset or empty.
    pub fn from_environment() -> Result<Option<Secret>> {
        let text = std::env::var_os(SECRET_VARIABLE).unwrap_or_default();
        let text = text.as_encoded_bytes().trim_ascii();
        if text.is_empty() {
            return Ok(None);
        }
        let is_fit = LENGTHS.contains(&text.len()) && text.iter().all(u8::is_ascii_graphic);
        let mut value = HeaderValue::from_bytes(text).ok().filter(|_| is_fit).ok_or_else(|| {
            let cause =
                format!("{SECRET_VARIABLE} is not 16 to 1,024 ASCII characters without spaces");
            Error::invalid(cause, "make one with: openssl rand -hex 32")
        })?;
        // That keeps it out of `Debug`, and out of HTTP/2's tables.
        value.set_sensitive(true);
        Ok(Some(Secret(value)))
    }

    pub(super) fn admit(&self, request: Request<()>) -> Result<Request<()>, Status> {
        let shown = request.metadata().get(HEADER).map_or(&[][..], |it| it.as_encoded_bytes());
        match bool::from(shown.ct_eq(self.0.as_bytes())) {
            true => Ok(request),
            false => Err(Status::unauthenticated(REFUSAL)),
        }
    }
}
