//! A fix as it is sent, and the guard that lets only checked text be sent.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_base::problem::Problem;
use planwright_plan::advice;
use planwright_plan::hint::with_hint;

use super::BackendError;
use crate::change::Change;
use crate::fix::Fix;
use crate::statement::{Statement, statement_key};

/// Twice the tenth within which two fixes count as equal, so that the other one wins a tie.
const SET_LOCAL_FACTOR: f64 = 1.21;
/// Of what a fix saves, the share that is worth giving up to be rid of `SET LOCAL`. A guess.
const SET_LOCAL_SHARE: f64 = 0.05;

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

    /// The same steering on another spelling of the statement, or with other constants.
    pub fn for_statement(self, statement: &Statement) -> Variant {
        Variant { sql: with_hint(&statement.sql, &self.hint), ..self }
    }

    /// The plan advice that steers it, if any does.
    pub fn advice(&self) -> Option<&str> {
        self.settings.get(advice::SETTING).map(String::as_str)
    }

    /// The time by which to weigh it against other fixes, if it takes `ms`. Planner settings need a
    /// transaction and a `SET LOCAL` around each call, which few applications can add. So another fix
    /// is the better one as long as it saves nearly as much.
    pub fn weighed_ms(&self, ms: f64, default_ms: f64) -> f64 {
        if self.settings.keys().all(|name| name == advice::SETTING) || ms >= default_ms {
            return ms;
        }
        (SET_LOCAL_FACTOR * ms + SET_LOCAL_SHARE * (default_ms - ms)).min(default_ms)
    }

    pub fn with_generic(&self, generic: bool) -> Variant {
        Variant { generic, ..self.clone() }
    }

    /// Only then does the same plan mean the same work and the same rows.
    pub fn differs_only_in_steering(&self, other: &Variant) -> bool {
        self.changes == other.changes && self.has_text_of(other)
    }

    /// Whatever their hints. They then ask for the same rows.
    pub fn has_text_of(&self, other: &Variant) -> bool {
        text_key(&self.sql) == text_key(&other.sql)
    }
}

/// Equal for the same tokens with gaps in the same places. A gap can change what is run: `x'1F'` is
/// a bit string, and `x '1F'` a value of the type `x`. Comments count as gaps, so a hint changes the
/// key only if it breaks out of its comment.
fn text_key(sql: &str) -> TextKey {
    let gaps = code_tokens(sql).tuple_windows().map(|(one, next)| one.end() < next.start);
    (statement_key(sql), gaps.collect())
}

type TextKey = (String, Vec<bool>);

/// What a session knows of each text that has passed its safety check, the statement's own first.
pub struct Opened<T>(Vec<(TextKey, T)>);

impl<T> Opened<T> {
    pub fn new(statement: &Statement, known: T) -> Opened<T> {
        Opened(vec![(text_key(&statement.sql), known)])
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
        let (key, end) = (text_key(&fix.sql), self.0.len());
        let at = self.0.iter().position(|(known, _)| *known == key).unwrap_or(end);
        if at == end {
            self.0.push((key, check(&fix.sql)?));
        }
        Ok(&self.0[at].1)
    }

    pub fn of(&self, variant: &Variant) -> Result<&T, BackendError> {
        Ok(&self.0[self.position(variant)?].1)
    }

    /// Tells the opened texts apart. The statement's own is 0.
    pub fn position(&self, variant: &Variant) -> Result<usize, BackendError> {
        let key = text_key(&variant.sql);
        self.0.iter().position(|(known, _)| *known == key).ok_or_else(|| {
            let cause = "the text to run is not the one that passed the safety check";
            BackendError::Refused(Problem::new(cause, "report this as a bug in planwright"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::split;

    #[test]
    fn only_planner_settings_weigh_on_a_fix() {
        let with = |name: &str| Variant {
            settings: [(name.into(), "x".into())].into(),
            ..Variant::default()
        };
        assert_eq!(Variant::default().weighed_ms(10.0, 1010.0), 10.0);
        assert_eq!(with(advice::SETTING).weighed_ms(10.0, 1010.0), 10.0);
        assert_eq!(with("enable_nestloop").weighed_ms(10.0, 1010.0).round(), 62.0);
        assert_eq!(with("enable_nestloop").weighed_ms(10.0, 11.0), 11.0);
    }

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

        assert_eq!(opened.open(&fix("SELECT x'1F'"), |_| Ok("bits")), Ok(&"bits"));
        assert_eq!(opened.of(&sent("SELECT/*+ old */x'1F'", "Set(a b)")), Ok(&"bits"));
        assert!(opened.of(&sent("SELECT x '1F'", "")).is_err());
    }
}
