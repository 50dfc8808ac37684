//! How tuning one statement ended.

use std::fmt;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_base::secrets::without_passwords;
use planwright_model::statement::Statement;
use serde::{Deserialize, Serialize};

use crate::Entry;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Tuned,
    Kept,
    /// The time ended before the statement was judged.
    Unfinished,
    Nondeterministic,
    Refused,
    Failed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub statement: Statement,
    pub status: Status,
    /// Why the statement is not tuned.
    pub reason: Option<String>,
    /// What the user can do about it.
    pub next: Option<String>,
    /// Whether the server, the timeout or the clock stood in the way of a sound statement.
    pub obstructed: bool,
    pub warnings: Vec<Warning>,
    pub default_ms: Option<f64>,
    pub plans: u32,
    pub executions: u32,
    /// The best steering of the statement's own text. A tuned statement has this, `rewritten` or `changed`.
    pub entry: Option<Box<Entry>>,
    /// The best rewrite, with its own steering.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<Box<Entry>>,
    /// The fixes that need changes. They are for the whole workload to decide, so the journal lacks them.
    #[serde(skip)]
    pub changed: Vec<Entry>,
    /// Whether the first of `changed` is the recommended fix.
    #[serde(skip)]
    pub prefers_changed: bool,
    /// Where the time goes of a statement that stays as it is, in words. They hold no value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bottleneck: Option<String>,
    /// The default plan's worst estimates, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub misestimates: Vec<Misestimate>,
    /// What would probably make the hint needless, or mend a cause outside the text. None of it was tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Misestimate {
    /// One for a scan, and several for a join.
    pub relations: Vec<String>,
    pub expected: f64,
    pub found: f64,
    /// False if `found` comes from a sample.
    pub is_exact: bool,
}

impl fmt::Display for Misestimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Misestimate { relations, expected, found, is_exact } = self;
        let subject = if relations.len() > 1 { "the join of " } else { "" };
        let error = expected.max(1.0) / found.max(1.0);
        write!(
            f,
            "the estimate for {subject}{} was {}x too {}: {} {} expected, {}{} found",
            relations.join(", "),
            grouped(error.max(1.0 / error)),
            if error > 1.0 { "high" } else { "low" },
            grouped(*expected),
            if *expected < 1.5 { "row" } else { "rows" },
            if *is_exact { "" } else { "about " },
            grouped(*found),
        )
    }
}

/// A whole number, with commas between its thousands.
pub fn grouped(count: f64) -> String {
    let digits = format!("{count:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

impl Outcome {
    pub fn new(statement: &Statement, status: Status) -> Outcome {
        Outcome {
            statement: statement.clone(),
            status,
            reason: None,
            next: None,
            obstructed: false,
            warnings: Vec::new(),
            default_ms: None,
            plans: 0,
            executions: 0,
            entry: None,
            rewritten: None,
            changed: Vec::new(),
            prefers_changed: false,
            bottleneck: None,
            misestimates: Vec::new(),
            advice: Vec::new(),
        }
    }

    pub fn conclude(&mut self, status: Status, problem: Problem) {
        self.status = status;
        self.reason = Some(without_passwords(&problem.cause));
        self.next = Some(problem.next);
    }

    /// Adds the fixes that need changes, the best first. A statement that had no fix is then tuned.
    pub fn add_changed(&mut self, fixes: Vec<Entry>, is_preferred: bool) {
        let Some(best) = fixes.first() else { return };
        if matches!(self.status, Status::Kept | Status::Unfinished | Status::Failed) {
            (self.status, self.obstructed) = (Status::Tuned, false);
            (self.reason, self.next, self.bottleneck) = (None, None, None);
            self.default_ms.get_or_insert(best.evidence.default_ms);
            for warning in self.warnings.iter_mut().filter(|it| it.code == WarningCode::OutOfTime) {
                warning.message = "the time ran out in the search for a fix that needs no change; \
                                   raise --time, or tune again with the same --out to go on"
                    .to_owned();
            }
        }
        for warning in fixes.iter().flat_map(|fix| &fix.warnings) {
            // Each race counts the load anew, which is no news.
            let is_said = |it: &Warning| {
                it == warning || [it.code, warning.code] == [WarningCode::UnderLoad; 2]
            };
            if !self.warnings.iter().any(is_said) {
                self.warnings.push(warning.clone());
            }
        }
        (self.changed, self.prefers_changed) = (fixes, is_preferred);
    }

    /// Whether the statement ran, and its plans were judged.
    pub fn was_measured(&self) -> bool {
        self.default_ms.is_some()
            && !matches!(self.status, Status::Unfinished | Status::Refused | Status::Failed)
    }

    /// Every fix: the recommended one, and then the others, the fastest first.
    pub fn alternatives(&self) -> Vec<&Entry> {
        let (first, mut all) = (self.first_choice(), self.fixes());
        all.extend(&self.changed);
        // Some ran on the sandbox and some did not, so their times have no common measure.
        let is_cut_off = all.iter().any(|fix| fix.evidence.speedup_is_lower_bound);
        let slowness = |fix: &Entry| match is_cut_off {
            _ if first.is_some_and(|first| std::ptr::eq(first, fix)) => f64::NEG_INFINITY,
            true => fix.evidence.tuned_ms,
            false => -fix.evidence.speedup,
        };
        all.sort_by(|a, b| slowness(a).total_cmp(&slowness(b)));
        all
    }

    /// The recommended fix of all. `None` if each needs a change that the recommended set lacks.
    pub fn first_choice(&self) -> Option<&Entry> {
        let preferred = self.changed.first().filter(|_| self.prefers_changed);
        preferred.or_else(|| self.without_changes().next())
    }

    /// The recommended fix, if it needs changes.
    pub fn with_changes(&self) -> Option<&Entry> {
        self.first_choice().filter(|fix| !fix.needs.is_empty())
    }

    /// A role's setting is also offered as the statement's own, which needs no change.
    fn without_changes(&self) -> impl Iterator<Item = &Entry> {
        self.fixes().into_iter().chain(self.changed.iter().filter(|fix| fix.needs.is_empty()))
    }

    /// Those that the statement's own search found, the preferred one first. Only they are locked.
    pub fn fixes(&self) -> Vec<&Entry> {
        let mut fixes = Vec::from_iter(self.entry.iter().chain(&self.rewritten).map(|it| &**it));
        if let [steering, rewrite] = fixes[..]
            && rewrite.is_preferred_to(steering)
        {
            fixes.reverse();
        }
        fixes
    }

    pub fn recommended(&self) -> Option<&Entry> {
        self.fixes().first().copied()
    }

    /// Of those that need no change.
    pub fn fastest(&self) -> Option<&Entry> {
        self.without_changes().reduce(faster)
    }

    /// The fastest fix that may count in a workload's figures. An earlier release's run can hold one
    /// that does harm.
    pub fn proven(&self) -> Option<&Entry> {
        self.without_changes().filter(|fix| fix.is_sound()).reduce(faster)
    }

    /// A statement that is left as it is counts as 1.
    pub fn speedup(&self) -> Option<f64> {
        let speedup = self.fastest().map_or(1.0, |entry| entry.evidence.speedup);
        self.was_measured().then_some(speedup)
    }
}

fn faster<'a>(one: &'a Entry, other: &'a Entry) -> &'a Entry {
    if other.speedup_over(one) > 1.0 { other } else { one }
}
