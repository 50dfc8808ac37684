//! What the recommended set saves and costs, over the whole workload.

use planwright_proof::Summary;
use planwright_store::{ChangeSet, Outcome};
use serde::Serialize;

use crate::figures::{counted, size, span};

/// Each statement and each captured write counts once for each of its calls.
#[derive(Serialize)]
pub(crate) struct Totals {
    /// Of the statements that the set was judged against, as they are written.
    pub before_ms: f64,
    pub saved_ms: f64,
    pub index_bytes: u64,
    pub build_ms: f64,
    /// `None` if no captured write was replayed.
    pub writes_added_ms: Option<f64>,
    /// With the set, and each other statement's fix.
    pub geomean: f64,
    pub total: f64,
    /// The statements in `saved_ms` whose rows were not compared.
    pub unverified: usize,
    /// Whether a statement gains only once its text or its steering is changed too.
    #[serde(skip)]
    needs_more: bool,
}

impl Totals {
    /// `None` if no change is recommended.
    pub fn of(set: &ChangeSet, outcomes: &[Outcome]) -> Option<Totals> {
        set.changes.first()?;
        let writes = set.changes.iter().flat_map(|it| &it.writes);
        let added = writes.filter_map(|it| Some(it.calls? as f64 * (it.after_ms - it.before_ms)));
        let Summary { geomean, total } =
            Summary::of(&Vec::from_iter(outcomes.iter().map(once_changed)));
        let fixes = || outcomes.iter().filter_map(Outcome::with_changes);
        Some(Totals {
            before_ms: sum(set.effects.iter().map(|it| it.weight * it.before_ms)),
            saved_ms: sum(set.effects.iter().map(|it| it.weight * (it.before_ms - it.after_ms))),
            index_bytes: set.changes.iter().filter_map(|it| it.bytes).fold(0, u64::saturating_add),
            build_ms: sum(set.changes.iter().filter_map(|it| it.build_ms)),
            writes_added_ms: added.map(|ms| ms.max(0.0)).reduce(|sum, ms| sum + ms),
            geomean,
            total,
            unverified: fixes().filter(|fix| !fix.is_verified()).count(),
            needs_more: fixes().any(|fix| fix.rewrite.is_some() || fix.is_steered()),
        })
    }

    pub fn in_words(&self, set: &ChangeSet) -> String {
        let has_calls = set.effects.iter().any(|it| it.weight != 1.0);
        let over =
            if has_calls { "over the captured calls" } else { "in each run of the workload" };
        let (saved, before) = (span(self.saved_ms), span(self.before_ms));
        let more =
            if self.needs_more { ", with the hints and rewrites that go with them," } else { "" };
        let mut words = format!("The changes{more} save {saved} of {before} {over}.");
        if self.unverified > 0 {
            let statements = counted(self.unverified, "statement");
            words += &format!(" That counts {statements} whose rows were not compared.");
        }
        let indexes = Vec::from_iter(set.changes.iter().filter(|it| it.change.index().is_some()));
        if !indexes.is_empty() {
            let subject = if indexes.len() == 1 { "index takes" } else { "indexes take" };
            let (bytes, built) = (size(self.index_bytes), span(self.build_ms));
            words += &format!(" The {subject} {bytes}, and took {built} to build.");
        }
        if let Some(ms) = self.writes_added_ms {
            words += &format!(" The captured writes take {} longer in all.", span(ms));
        }
        if indexes.iter().any(|it| it.writes.is_empty()) {
            words += " Not every cost to writes was measured.";
        }
        words
    }
}

/// The standard sum of no numbers is -0.
fn sum(numbers: impl Iterator<Item = f64>) -> f64 {
    numbers.fold(0.0, |sum, it| sum + it)
}

/// The outcome with its recommended fix alone, if that needs changes and its rows were compared.
fn once_changed(outcome: &Outcome) -> Outcome {
    match outcome.with_changes().filter(|fix| fix.is_verified()) {
        Some(fix) => Outcome {
            default_ms: Some(fix.evidence.default_ms),
            entry: Some(Box::new(fix.clone())),
            ..Outcome::new(&outcome.statement, outcome.status)
        },
        None => outcome.clone(),
    }
}
