//! An open folder, with the threads, memory and disk that its queries share.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use planwright_storage::Folder;
use planwright_types::{Error, Result, Zone};

use crate::errors::{from_panic, megabytes};
use crate::prepare::{Moment, Prepared, prepare};
use crate::resources::pool::Pool;
use crate::resources::spill::SpillFolder;
use crate::resources::{MIN_MEMORY, MemoryBudget, let_freed_memory_be_reused};
use crate::tasks::Threads;
use crate::{Cancel, Options, Query, Rows, SealOptions, Sealed};

/// Plans and expressions are walked by recursion, up to the depths that the binder allows. A
/// thread only takes memory for the part of its stack that it uses.
const STACK_BYTES: usize = 256 << 20;
const MAX_THREADS: usize = 256;

/// A folder of Parquet to query. Clones share its limits, and may be used from any thread.
///
/// Its calls block. In async code, make them where blocking is allowed.
#[derive(Clone)]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
    pub(crate) threads: Arc<Threads>,
}

pub(crate) struct Shared {
    pub path: PathBuf,
    pub folder: Arc<Folder>,
    pub options: Options,
    pub zone: Zone,
    pub budget: MemoryBudget,
    pub pool: Arc<Pool>,
    pub spill: Option<Arc<SpillFolder>>,
}

type AnyResult = Result<Box<dyn Any + Send>>;

/// What an engine's queries hold, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Accounted memory, now.
    pub memory: usize,
    /// The most that was ever accounted at one time.
    pub peak_memory: usize,
    /// In spill files, now.
    pub spill: u64,
    /// All that was ever written to spill files.
    pub total_spilled: u64,
}

impl Engine {
    /// Tables and views are looked up for each query, so later ones appear by themselves.
    pub fn open(folder: impl AsRef<Path>, options: Options) -> Result<Engine> {
        if options.memory < MIN_MEMORY {
            let cause = format!("a memory budget of {} is too small", megabytes(options.memory));
            return Err(Error::invalid(cause, format!("allow at least {}", megabytes(MIN_MEMORY))));
        }
        if !(1..=MAX_THREADS).contains(&options.threads) {
            let cause = format!("the engine cannot run on {} threads", options.threads);
            return Err(Error::invalid(cause, format!("ask for 1 to {MAX_THREADS}")));
        }
        let zone = Zone::named(&options.timezone)?;
        let budget = MemoryBudget::of(options.memory, options.threads);
        let_freed_memory_be_reused(options.memory, options.threads);
        let spill =
            options.spill.clone().map(|path| Arc::new(SpillFolder::new(path, options.spill_limit)));
        let mut threads = tokio::runtime::Builder::new_multi_thread();
        threads.worker_threads(options.threads).thread_name("planwright");
        let threads = Threads::start(threads.thread_stack_size(STACK_BYTES), "ask for fewer")?;
        let shared = Shared {
            path: folder.as_ref().to_owned(),
            folder: Arc::new(Folder::open(folder.as_ref(), budget.footers)?),
            pool: Arc::new(Pool::new(options.memory, budget, spill.is_some())),
            options,
            zone,
            budget,
            spill,
        };
        Ok(Engine { shared: Arc::new(shared), threads: Arc::new(threads) })
    }

    /// Plans the statement and starts it. Errors that depend on the data come with the rows.
    pub fn query(&self, query: impl Into<Query>) -> Result<Rows> {
        let started = std::time::Instant::now();
        Ok(Rows::start(self, self.prepare(query.into(), Moment::now(self))?, started))
    }

    /// The plan as text for people. Its form may change in any release.
    pub fn explain(&self, query: impl Into<Query>) -> Result<String> {
        let prepared = self.prepare(query.into(), Moment::now(self))?;
        self.on_large_stack(move || Ok(prepared.planned.to_string()))
    }

    /// The names of the tables and views.
    pub fn names(&self) -> Result<Vec<String>> {
        self.shared.folder.names()
    }

    /// Adds the rows of CSV, JSON lines or Parquet files to a table: all of them, or none.
    ///
    /// A file that was sealed before adds nothing, and is named in [`Sealed::repeated`].
    pub fn seal(&self, table: &str, files: &[PathBuf], cancel: &Cancel) -> Result<Sealed> {
        self.seal_with(table, files, &SealOptions::default(), cancel)
    }

    /// As [`Engine::seal`], for files that can be read in two ways.
    pub fn seal_with(
        &self,
        table: &str,
        files: &[PathBuf],
        options: &SealOptions,
        cancel: &Cancel,
    ) -> Result<Sealed> {
        if self.shared.zone != Zone::UTC {
            let cause = "seal reads a time without an offset as UTC, and takes no time zone";
            return Err(Error::invalid(
                cause,
                "leave the time zone out, and give each time its offset",
            ));
        }
        let Shared { path, options: Options { memory, .. }, .. } = &*self.shared;
        planwright_storage::seal_with(path, table, files, options, *memory, &cancel.0)
    }

    /// What the queries hold now, and have held.
    pub fn usage(&self) -> Usage {
        let Shared { pool, spill, .. } = &*self.shared;
        Usage {
            memory: pool.used(),
            peak_memory: pool.peak(),
            spill: spill.as_ref().map_or(0, |spill| spill.used()),
            total_spilled: spill.as_ref().map_or(0, |spill| spill.written()),
        }
    }

    pub(crate) fn prepare(&self, query: Query, moment: Moment) -> Result<Prepared> {
        self.on_large_stack(move || prepare(query, moment))
    }

    pub(crate) fn on_large_stack<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let result = self.run_boxed(Box::new(|| Ok(Box::new(work()?))))?;
        Ok(*result.downcast().expect("it is what `work` gave"))
    }

    /// Not generic, since a task and a channel would be compiled anew for each caller.
    fn run_boxed(&self, work: Box<dyn FnOnce() -> AnyResult + Send>) -> AnyResult {
        let (done, result) = mpsc::channel();
        self.threads
            .runtime()
            .spawn_blocking(move || _ = done.send(catch_unwind(AssertUnwindSafe(work))));
        result.recv().map_err(Error::internal)?.map_err(from_panic)?
    }
}
