//! Results as pages, and as files for other tools.
//!
//! Internal to planwright. It reaches no database.

pub mod bench;
mod calibrate;
pub mod figures;
pub mod gate;
mod markdown;
mod page;
mod tune;

use planwright_store::Run;

pub use page::Page;

impl Page {
    pub fn of(run: &Run) -> Page {
        match run {
            Run::Tune(history) => tune::page(history),
            Run::Gate(record) => gate::page(record),
            Run::Calibrate(record) => calibrate::page(record),
            Run::Bench(record) => bench::page(record),
        }
    }
}
