//! A fix as it is sent, and the guard that lets only checked text be sent.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;

use super::BackendError;
use crate::fix::{Change, Fix};
use crate::statement::{Statement, statement_key};

/// A fix as it is sent: its text, and what to `SET LOCAL` first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Variant {
    pub sql: String,
    /// The hint that an action put into `sql`, without comment marks.
    pub hint: String,
    pub settings: BTreeMap<String, String>,
    pub changes: Vec<Change>,
    /// Whether it is prepared, and planned once for all values.
    pub generic: bool,
    /// Whether its plan stays as it is, but gets none of its parallel workers.
    pub single_process: bool,
}

impl Variant {
    pub fn as_written(statement: &Statement) -> Variant {
        Variant { sql: statement.sql.clone(), ..Variant::default() }
    }

    pub fn with_generic(&self, generic: bool) -> Variant {
        Variant { generic, ..self.clone() }
    }

    /// Only then does the same plan mean the same work and the same rows.
    pub fn differs_only_in_steering(&self, other: &Variant) -> bool {
        self.changes == other.changes && statement_key(&self.sql) == statement_key(&other.sql)
    }
}

/// What a session knows of each text that has passed its safety check, the statement's own first.
///
/// A text goes by its tokens, so a hint is part of it only if it breaks out of its comment.
pub struct Opened<T>(Vec<(String, T)>);

impl<T> Opened<T> {
    pub fn new(statement: &Statement, known: T) -> Opened<T> {
        Opened(vec![(statement_key(&statement.sql), known)])
    }

    pub fn statement(&self) -> &T {
        &self.0[0].1
    }

    /// `check` is called only for a new text.
    pub fn open(
        &mut self,
        fix: &Fix,
        check: impl FnOnce(&str) -> Result<T, BackendError>,
    ) -> Result<&T, BackendError> {
        let (key, end) = (statement_key(&fix.sql), self.0.len());
        let at = self.0.iter().position(|(known, _)| *known == key).unwrap_or(end);
        if at == end {
            self.0.push((key, check(&fix.sql)?));
        }
        Ok(&self.0[at].1)
    }

    pub fn of(&self, variant: &Variant) -> Result<&T, BackendError> {
        let key = statement_key(&variant.sql);
        let (_, found) = self.0.iter().find(|(known, _)| *known == key).ok_or_else(|| {
            let cause = "the text to run is not the one that passed the safety check";
            BackendError::Refused(Problem::new(cause, "report this as a bug in planwright"))
        })?;
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use planwright_plan::hint::with_hint;

    use super::*;
    use crate::workload::split;

    #[test]
    fn only_a_text_that_was_checked_can_be_sent() {
        let statement = split("q.sql", "q", "SELECT a FROM t").remove(0);
        let fix =
            |sql: &str| Fix { sql: sql.into(), ..Fix::steering(&statement, Default::default()) };
        let sent = |sql: &str, hint| Variant { sql: with_hint(sql, hint), ..Variant::default() };
        let mut opened = Opened::new(&statement, "own");
        assert_eq!(opened.of(&sent("SELECT a FROM t", "SeqScan(t)")), Ok(&"own"));
        assert!(opened.of(&sent("SELECT a FROM t", "*/ DELETE FROM t; /*")).is_err());
        assert!(opened.of(&sent("SELECT b FROM t", "")).is_err());

        assert!(opened.open(&fix("DELETE FROM t"), |_| Err(BackendError::Interrupted)).is_err());
        assert!(opened.of(&sent("DELETE FROM t", "")).is_err());
        assert_eq!(opened.open(&fix("SELECT b FROM t"), |_| Ok("other")), Ok(&"other"));
        assert_eq!(opened.open(&fix("select b from t"), |_| Ok("again")), Ok(&"other"));
        assert_eq!(opened.of(&sent("SELECT b FROM t", "SeqScan(t)")), Ok(&"other"));
    }
}
