//! Carries the engine's errors through DataFusion and back.

use std::any::Any;
use std::panic::AssertUnwindSafe;

use datafusion_common::DataFusionError;
use futures::FutureExt;
use planwright_types::{Error, ErrorKind, Result};

pub fn external(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// The first of the engine's errors among this one and its sources.
pub fn ours_in(error: &(dyn std::error::Error + 'static)) -> Option<Error> {
    std::iter::successors(Some(error), |&it| it.source()).find_map(|it| {
        // An I/O error hides what it wraps from `source`.
        let wrapped = it.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref());
        it.downcast_ref::<Error>().or_else(|| wrapped?.downcast_ref()).cloned()
    })
}

pub(crate) fn from_datafusion(error: DataFusionError) -> Error {
    ours_in(&error).unwrap_or_else(|| match error.find_root() {
        DataFusionError::ResourcesExhausted(cause) => out_of_memory(cause),
        root => Error::internal(root),
    })
}

pub(crate) fn out_of_memory(cause: impl Into<String>) -> Error {
    let next = "raise the memory budget, or select fewer rows and columns";
    Error::new(ErrorKind::Resources, cause, next)
}

pub(crate) fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the query was cancelled", "run it again")
}

pub(crate) fn megabytes(bytes: usize) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}

/// A bug costs one query, not the program that embeds the engine.
pub(crate) async fn catching_panics<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| Err(from_panic(panic)))
}

pub(crate) fn from_panic(panic: Box<dyn Any + Send>) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    Error::internal(message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic"))
}
