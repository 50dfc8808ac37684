//! Transactions, as far as a client can see them. Nothing is written, so only settings roll back.

use pgwire::messages::response::TransactionStatus;

use super::command::TransactionCommand;
use super::error::{PgError, Result};
use super::settings::Settings;

const MAX_SAVEPOINTS: usize = 100;
const NAME_CHARACTERS: usize = 63;

#[derive(Default)]
pub struct Transaction {
    /// The settings at BEGIN, which has no name, and at each savepoint.
    snapshots: Vec<(Option<String>, Settings)>,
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
        !self.snapshots.is_empty()
    }

    pub fn fail(&mut self) {
        self.has_failed = self.is_open();
    }

    pub fn require_not_failed(&self) -> Result<()> {
        if self.has_failed {
            return Err(PgError::new(
                "25P02",
                "the transaction has failed",
                "end it with ROLLBACK",
            ));
        }
        Ok(())
    }

    /// Gives the command's tag.
    pub fn apply(
        &mut self,
        command: &TransactionCommand,
        settings: &mut Settings,
    ) -> Result<&'static str> {
        use TransactionCommand::{Begin, Commit, Release, Rollback, RollbackTo, Savepoint};
        if matches!(command, Begin | Savepoint(_) | Release(_)) {
            self.require_not_failed()?;
        }
        Ok(match command {
            Begin => {
                if !self.is_open() {
                    self.snapshots.push((None, settings.clone()));
                }
                "BEGIN"
            }
            Commit if !self.has_failed => {
                self.snapshots.clear();
                settings.end_transaction();
                "COMMIT"
            }
            Commit | Rollback => {
                if let Some((_, at_begin)) = std::mem::take(self).snapshots.into_iter().next() {
                    *settings = at_begin;
                }
                settings.end_transaction();
                "ROLLBACK"
            }
            Savepoint(_) if !self.is_open() => {
                return Err(PgError::new("25P01", "a savepoint needs a transaction", "BEGIN one"));
            }
            Savepoint(_) if self.snapshots.len() > MAX_SAVEPOINTS => {
                let cause = format!("the transaction has its {MAX_SAVEPOINTS} savepoints");
                return Err(PgError::new("54000", cause, "RELEASE some"));
            }
            Savepoint(name) => {
                self.snapshots.push((Some(short(name)), settings.clone()));
                "SAVEPOINT"
            }
            Release(name) => {
                self.snapshots.truncate(self.find(name)?);
                "RELEASE"
            }
            RollbackTo(name) => {
                let at = self.find(name)?;
                self.snapshots.truncate(at + 1);
                (*settings, self.has_failed) = (self.snapshots[at].1.clone(), false);
                "ROLLBACK"
            }
        })
    }

    fn find(&self, name: &str) -> Result<usize> {
        let wanted = Some(short(name));
        self.snapshots.iter().rposition(|(name, _)| *name == wanted).ok_or_else(|| {
            PgError::new("3B001", format!("there is no savepoint {name}"), "check its name")
        })
    }
}

fn short(name: &str) -> String {
    name.chars().take(NAME_CHARACTERS).collect()
}
