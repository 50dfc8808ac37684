//! The verdicts of many statements, each held against its mark.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use crate::{Expected, Verdict};

#[derive(Default)]
pub struct Tally {
    pub same: usize,
    /// Of the statements that are marked so.
    pub both_fail: usize,
    pub refused: usize,
    /// The places of the statements that were refused without such a mark, by cause.
    pub unmarked_refusals: BTreeMap<String, Vec<String>>,
    /// Every other verdict that does not meet its mark.
    pub failures: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, place: &str, sql: &str, expected: Expected, verdict: Verdict) {
        let is_met = expected.is_met_by(&verdict);
        let (heading, how) = match verdict {
            Verdict::Same if is_met => {
                self.same += 1;
                return;
            }
            Verdict::BothFail(_) if is_met => {
                self.both_fail += 1;
                return;
            }
            Verdict::Refused(error) if expected != Expected::Error => {
                self.refused += 1;
                if !is_met {
                    let cause = error.cause().to_owned();
                    self.unmarked_refusals.entry(cause).or_default().push(place.to_owned());
                }
                return;
            }
            Verdict::Same => ("MARKED WRONGLY", "both answer it".into()),
            Verdict::Refused(error) => ("MARKED WRONGLY", format!("DuckDB answers; we: {error}")),
            Verdict::BothFail(failure) => ("BOTH FAIL", format!("{failure:?}")),
            Verdict::Different(how) => ("DIFFERENT", how),
            Verdict::Unjudged(why) => ("NOT JUDGED", format!("DuckDB broke down: {why}")),
        };
        self.failures.push(format!("{heading} {place}:\n{sql:.4000};\n    {how:.1200}"));
    }

    /// Whether every statement met its mark, or at worst was refused.
    pub fn agrees(&self) -> bool {
        self.failures.is_empty()
    }

    /// Whether every statement met its mark.
    pub fn is_as_marked(&self) -> bool {
        self.agrees() && self.unmarked_refusals.is_empty()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for failure in self.failures.iter().sorted_by_key(|it| it.len()) {
            writeln!(out, "{failure}")?;
        }
        for (cause, places) in self.unmarked_refusals.iter().sorted_by_key(|it| it.1.len()) {
            writeln!(out, "REFUSED {} ({}): {cause:.200}", places.len(), places[0])?;
        }
        let Tally { same, both_fail, refused, .. } = self;
        let failed = self.failures.len();
        write!(
            out,
            "{same} same, {both_fail} fail on both as marked, {refused} refused, {failed} failed"
        )
    }
}
