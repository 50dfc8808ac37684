//! Makes a workload from real traffic: server logs, or `pg_stat_statements`.
//!
//! Each source turns what it reads into calls. `ranking` groups them by statement in bounded
//! memory, and `folder` writes the heaviest as files that `tune` reads.

mod file_text;
mod folder;
mod groups;
mod id_collisions;
mod live;
mod log;
mod omissions;
mod ranking;
mod statement;
mod statistics;

use std::collections::BTreeMap;

use planwright_base::problem::Warning;
use planwright_model::traffic::Sent;

pub use folder::{Folder, Placed, Placement};
pub use live::{Live, read_live};
pub use log::{LogOptions, LogReader};
pub use omissions::{LeftOut, Skipped};
pub use statistics::read_statistics;

/// How each of planwright's transactions starts, which tells it in a log. It ends with ROLLBACK.
const OWN_START: &str = "SELECT pg_catalog.set_config($1, $2, true)";

/// Whose calls to keep. An empty list keeps everyone's.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub databases: Vec<String>,
    pub users: Vec<String>,
    pub applications: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Capture {
    /// The heaviest first.
    pub queries: Vec<Query>,
    /// The most frequent first. Their calls still count as left out of the queries.
    pub writes: Vec<Query>,
    /// Of all that the source holds, left out or not.
    pub calls: u64,
    pub total_ms: f64,
    /// In calls.
    pub left_out: BTreeMap<LeftOut, u64>,
    pub left_out_ms: BTreeMap<LeftOut, f64>,
    /// The time of each role's queries, kept or not, where the source names the role.
    pub query_ms_by_role: BTreeMap<String, f64>,
    pub skipped: BTreeMap<Skipped, u64>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug)]
pub struct Query {
    /// The same in every capture, from either source.
    pub name: String,
    pub sql: String,
    pub calls: u64,
    /// `None` if the log has no durations.
    pub total_ms: Option<f64>,
    /// `None` from a log.
    pub work: Option<Work>,
    /// Each with its calls, the most frequent first.
    pub query_ids: Vec<(i64, u64)>,
    pub databases: Vec<String>,
    /// Those that sent it, the one with the most time first.
    pub roles: Vec<String>,
    pub sent: Sent,
    /// JSON arrays.
    pub samples: Vec<String>,
    /// It has parameters, and no call gave their values.
    pub needs_values: bool,
    pub notes: Vec<String>,
}

/// The sums that `pg_stat_statements` keeps, by which made-up values are chosen.
#[derive(Debug, Clone, Copy)]
pub struct Work {
    pub rows: u64,
    pub pages: u64,
}

impl Work {
    fn and(self, other: Work) -> Work {
        let Work { rows, pages } = other;
        Work { rows: self.rows.saturating_add(rows), pages: self.pages.saturating_add(pages) }
    }
}

impl Query {
    pub fn mean_ms(&self) -> Option<f64> {
        self.total_ms.map(|ms| ms / self.calls as f64)
    }
}

/// Who sent a statement, as far as the source tells.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Sender {
    database: Option<String>,
    user: Option<String>,
    application: Option<String>,
}

/// One logged run of a text, or the sum of many.
#[derive(Debug, Clone, Default)]
struct Call {
    sql: String,
    /// Zero for time spent on planning, or on fetching more rows.
    count: u64,
    ms: Option<f64>,
    work: Option<Work>,
    /// For `$1`, `$2`, ..., as JSON. Empty if they are not known.
    values: Vec<String>,
    query_id: Option<i64>,
    sender: Sender,
    /// The server has put `$n` in place of its literals.
    is_normalized: bool,
    /// The server has put one item in place of a list of two or more.
    has_squashed_list: bool,
    sent: Sent,
    /// Its statement was parsed just before it.
    is_first_run: bool,
}

impl Call {
    fn bytes(&self) -> usize {
        let names = [&self.sender.database, &self.sender.user, &self.sender.application];
        let texts = self.values.iter().chain(names.into_iter().flatten());
        self.sql.len() + texts.map(|text| text.len() + 2 * size_of::<String>()).sum::<usize>()
    }
}

impl Filter {
    fn check(&self, sender: &Sender) -> Result<(), LeftOut> {
        let mut verdict = Ok(());
        for (wanted, found) in [
            (&self.databases, &sender.database),
            (&self.users, &sender.user),
            (&self.applications, &sender.application),
        ] {
            match found {
                _ if wanted.is_empty() => {}
                Some(found) if wanted.contains(found) => {}
                Some(_) => return Err(LeftOut::Filtered),
                None => verdict = Err(LeftOut::UnknownSender),
            }
        }
        verdict
    }
}

/// The same in every run, so that one log always gives the same files.
fn hash_of(value: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
