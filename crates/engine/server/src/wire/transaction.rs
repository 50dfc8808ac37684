//! Transactions, as far as a client can see them. Nothing is written, so only settings roll back.

use datafusion_postgres::pgwire::messages::response::TransactionStatus;

use super::command::Boundary;
use super::fault::{Fault, Result};
use super::settings::Settings;

const MAX_SAVEPOINTS: usize = 100;
const NAME_CHARACTERS: usize = 63;

#[derive(Default)]
pub struct Transaction {
    /// The settings at BEGIN, which has no name, and at each savepoint.
    marks: Vec<(Option<String>, Settings)>,
    has_failed: bool,
}

impl Transaction {
    pub fn status(&self) -> TransactionStatus {
        match (self.is_open(), self.has_failed) {
            (false, _) => TransactionStatus::Idle,
            (true, false) => TransactionStatus::Transaction,
            (true, true) => TransactionStatus::Error,
        }
    }

    pub fn is_open(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn fail(&mut self) {
        self.has_failed = self.is_open();
    }

    pub fn require_sound(&self) -> Result<()> {
        match self.has_failed {
            true => Err(Fault::new("25P02", "the transaction has failed", "end it with ROLLBACK")),
            false => Ok(()),
        }
    }

    /// Gives the command's tag.
    pub fn cross(&mut self, boundary: &Boundary, settings: &mut Settings) -> Result<&'static str> {
        if matches!(boundary, Boundary::Begin | Boundary::Savepoint(_) | Boundary::Release(_)) {
            self.require_sound()?;
        }
        Ok(match boundary {
            Boundary::Begin => {
                if !self.is_open() {
                    self.marks.push((None, settings.clone()));
                }
                "BEGIN"
            }
            Boundary::Commit if !self.has_failed => {
                self.marks.clear();
                settings.end_transaction();
                "COMMIT"
            }
            Boundary::Commit | Boundary::Rollback => {
                if let Some((_, at_begin)) = std::mem::take(self).marks.into_iter().next() {
                    *settings = at_begin;
                }
                settings.end_transaction();
                "ROLLBACK"
            }
            Boundary::Savepoint(_) if !self.is_open() => {
                return Err(Fault::new("25P01", "a savepoint needs a transaction", "BEGIN one"));
            }
            Boundary::Savepoint(_) if self.marks.len() > MAX_SAVEPOINTS => {
                let cause = format!("the transaction has its {MAX_SAVEPOINTS} savepoints");
                return Err(Fault::new("54000", cause, "RELEASE some"));
            }
            Boundary::Savepoint(name) => {
                self.marks.push((Some(short(name)), settings.clone()));
                "SAVEPOINT"
            }
            Boundary::Release(name) => {
                self.marks.truncate(self.find(name)?);
                "RELEASE"
            }
            Boundary::RollbackTo(name) => {
                let at = self.find(name)?;
                self.marks.truncate(at + 1);
                (*settings, self.has_failed) = (self.marks[at].1.clone(), false);
                "ROLLBACK"
            }
        })
    }

    fn find(&self, name: &str) -> Result<usize> {
        let wanted = Some(short(name));
        self.marks.iter().rposition(|(name, _)| *name == wanted).ok_or_else(|| {
            Fault::new("3B001", format!("there is no savepoint {name}"), "check its name")
        })
    }
}

fn short(name: &str) -> String {
    name.chars().take(NAME_CHARACTERS).collect()
}
