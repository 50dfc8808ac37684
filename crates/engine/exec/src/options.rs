//! The limits that an engine works within.

use std::path::PathBuf;

use crate::Rewrites;

/// The limits of an [`Engine`](crate::Engine). Its queries share them.
#[derive(Debug, Clone)]
pub struct Options {
    pub(crate) memory: usize,
    pub(crate) threads: usize,
    pub(crate) spill: Option<PathBuf>,
    pub(crate) spill_limit: u64,
    pub(crate) timezone: String,
    pub(crate) rewrites: Rewrites,
}

impl Default for Options {
    /// 2 GiB, every core, up to 32 GiB of spill in the temporary folder, and UTC.
    fn default() -> Options {
        Options {
            memory: 2 << 30,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            spill: Some(std::env::temp_dir()),
            spill_limit: 32 << 30,
            timezone: "UTC".to_owned(),
            rewrites: Rewrites::default(),
        }
    }
}

impl Options {
    /// The memory budget, in bytes: 16 MiB or more.
    pub fn memory(self, bytes: usize) -> Options {
        Options { memory: bytes, ..self }
    }

    /// From 1 to 256. Under a small budget, one query uses fewer.
    pub fn threads(self, threads: usize) -> Options {
        Options { threads, ..self }
    }

    /// Where to put what does not fit in memory. The folder is created when it is needed.
    pub fn spill(self, folder: impl Into<PathBuf>) -> Options {
        Options { spill: Some(folder.into()), ..self }
    }

    /// Refuses a query that does not fit in memory.
    pub fn no_spill(self) -> Options {
        Options { spill: None, ..self }
    }

    /// The most that may be spilled at one time, in bytes.
    pub fn spill_limit(self, bytes: u64) -> Options {
        Options { spill_limit: bytes, ..self }
    }

    /// An IANA name, such as `Europe/Stockholm`, for TIMESTAMPTZ values.
    pub fn timezone(self, name: impl Into<String>) -> Options {
        Options { timezone: name.into(), ..self }
    }

    /// Switches rewrites off, to test or measure them.
    pub fn rewrites(self, rewrites: Rewrites) -> Options {
        Options { rewrites, ..self }
    }
}
