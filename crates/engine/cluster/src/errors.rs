//! The engine's errors across the network, which carries only their text, and wraps even that.

use datafusion::error::DataFusionError;
use planwright_exec::errors::ours_in;
use planwright_exec::{Error, ErrorKind};
use url::Url;

const MARK: &str = "planwright-error:";
/// An error travels in a header, and those have a limit.
const MAX_CHARACTERS: usize = 600;
const KINDS: [ErrorKind; 7] = [
    ErrorKind::Invalid,
    ErrorKind::Forbidden,
    ErrorKind::Unsupported,
    ErrorKind::Value,
    ErrorKind::Resources,
    ErrorKind::File,
    ErrorKind::Internal,
];

pub(crate) fn pack(error: &Error) -> DataFusionError {
    let kind = KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or(KINDS.len());
    let [cause, next] =
        [error.cause(), error.next()].map(|it| it.chars().take(MAX_CHARACTERS).collect::<String>());
    let bytes = postcard::to_stdvec(&(kind, cause, next)).unwrap_or_default();
    let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    DataFusionError::Execution(format!("{MARK}{digits};"))
}

pub(crate) fn unpack(error: &DataFusionError, worker: &Url) -> Error {
    let text = error.to_string();
    let packed = || {
        let digits = text.split_once(MARK)?.1.split_once(';')?.0;
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let bytes: Vec<u8> = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
        let (kind, cause, next): (usize, String, String) = postcard::from_bytes(&bytes).ok()?;
        Some(Error::new(*KINDS.get(kind)?, cause, next).at(format!("the worker {}", name(worker))))
    };
    packed().unwrap_or_else(|| lost(worker, "broke off"))
}

/// What the coordinator put into the error. Only the network fails without that.
pub(crate) fn of_coordinator(error: &DataFusionError) -> Error {
    ours_in(error).unwrap_or_else(|| {
        let cause = format!("a worker broke off, so there is no answer ({error:.200})");
        Error::new(ErrorKind::Resources, cause, "check that every worker runs")
    })
}

pub(crate) fn lost(worker: &Url, how: &str) -> Error {
    let cause = format!("the worker {} {how}, so there is no answer", name(worker));
    Error::new(ErrorKind::Resources, cause, "start it again, or leave it out of --workers")
}

pub(crate) fn name(worker: &Url) -> &str {
    worker.as_str().trim_end_matches('/')
}
