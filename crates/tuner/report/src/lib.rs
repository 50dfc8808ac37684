//! Results as text, as pages, and as files for other tools.
//!
//! Internal to planwright. It reaches no database.

pub mod bench;
pub mod calibrate;
mod diff;
pub mod doctor;
pub mod figures;
pub mod gate;
mod markdown;
mod page;
pub mod profile;
pub mod prove;
pub mod redact;
mod rows;
mod run;
pub mod scorecard;
pub mod text;
pub mod tune;

pub use page::Page;
pub use redact::Values;
pub use run::Run;

impl Page {
    pub fn of(mut run: Run, values: Values) -> Page {
        if values == Values::Hidden {
            redact::run(&mut run);
        }
        let page = match &run {
            Run::Tune(history) => tune::page(history, values),
            Run::Gate(record) => gate::page(record),
            Run::Calibrate(record) => calibrate::page(record),
            Run::Bench(record) => bench::page(record),
        };
        page.trimmed()
    }
}
