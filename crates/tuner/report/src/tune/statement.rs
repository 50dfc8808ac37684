//! One statement of a run: its row of the table, its line of the chart, and its own part of the page.

use planwright_store::{Attempt, ChangeSet, Entry, History, Outcome, Status, TrialResult, grouped};

use super::changes::further_advice;
use super::changes::page::Changes;
use super::steps::Routes;
use super::{fixes, plans, proof, rewrite, search};
use crate::figures::{factor, span, time};
use crate::page::{Block, Cell, Column, Item, Line, Point, Section, Tone};
use crate::{Values, redact};

/// The fix that a statement's figures are of.
pub(super) fn leading_fix(outcome: &Outcome) -> Option<&Entry> {
    let changed = outcome.with_changes();
    changed.filter(|it| it.is_verified()).or(outcome.proven()).or(changed).or(outcome.fastest())
}

/// A fix that came with the changes had a race of its own, perhaps on the sandbox.
pub(super) fn before_ms(outcome: &Outcome, fix: Option<&Entry>) -> Option<f64> {
    let changed = fix.filter(|fix| outcome.changed.contains(fix));
    changed.map(|fix| fix.evidence.default_ms).or(outcome.default_ms)
}

/// The fix in words, or why there is none.
pub(super) fn gist(outcome: &Outcome, fix: Option<&Entry>) -> String {
    let unchosen =
        outcome.changed.first().map(|_| "its fixes need changes that are not recommended");
    fix.map(Entry::description)
        .or(outcome.reason.clone())
        .or(unchosen.map(String::from))
        .unwrap_or_default()
}

/// What a statement that was measured takes, and saves.
pub(super) struct Gain<'a> {
    attempt: &'a Attempt,
    entry: Option<&'a Entry>,
    before_ms: f64,
    pub calls: f64,
}

impl<'a> Gain<'a> {
    pub fn of(attempt: &'a Attempt) -> Option<Gain<'a>> {
        Gain::with(attempt, leading_fix(attempt.outcome.as_ref()?))
    }

    pub fn with(attempt: &'a Attempt, entry: Option<&'a Entry>) -> Option<Gain<'a>> {
        let outcome = attempt.outcome.as_ref().filter(|it| it.was_measured())?;
        let calls = outcome.statement.traffic.weight();
        Some(Gain { attempt, entry, before_ms: before_ms(outcome, entry)?, calls })
    }

    pub fn is_proven(&self) -> bool {
        self.entry.is_some_and(Entry::is_verified)
    }

    pub fn spent_ms(&self) -> f64 {
        self.calls * self.before_ms
    }

    pub fn saved_ms(&self) -> f64 {
        self.saved(|entry| self.before_ms - entry.evidence.tuned_ms)
    }

    pub fn saved_at_least_ms(&self) -> f64 {
        self.saved(|entry| self.raced_before_ms(entry) - self.after_at_most_ms(entry))
    }

    /// A plan whose rows were not compared saves nothing yet.
    fn saved(&self, each_call_ms: impl Fn(&Entry) -> f64) -> f64 {
        let entry = self.entry.filter(|entry| entry.is_verified());
        entry.map_or(0.0, |entry| self.calls * each_call_ms(entry))
    }

    /// If the race cut the default off, `before_ms` is of one run, which proves nothing.
    fn raced_before_ms(&self, entry: &Entry) -> f64 {
        let evidence = &entry.evidence;
        match evidence.speedup_is_lower_bound {
            true => self.before_ms.min(evidence.tuned_ms * evidence.speedup),
            false => self.before_ms,
        }
    }

    fn after_at_most_ms(&self, entry: &Entry) -> f64 {
        (self.raced_before_ms(entry) / entry.evidence.speedup_at_least).max(entry.evidence.tuned_ms)
    }

    /// Only a single race gives an upper bound on the speed-up.
    fn after_at_least_ms(&self, entry: &Entry) -> f64 {
        let race = proof::first_race(self.attempt, rewrite::text_of(self.attempt, entry));
        let is_in_journal = self.attempt.outcome.iter().any(|it| it.fixes().contains(&entry));
        let race = race.filter(|_| is_in_journal && entry.evidence.cases.is_empty());
        let bound = race.and_then(|race| race.estimate.at_most).map(|most| self.before_ms / most);
        bound.unwrap_or(f64::INFINITY).min(entry.evidence.tuned_ms)
    }

    /// Whether the default ran into the timeout.
    fn is_cut_off(&self) -> bool {
        let default = search::trials(self.attempt).next();
        default.is_some_and(|it| matches!(it.result, TrialResult::CutOffAtMs(_)))
    }

    fn before(&self) -> String {
        format!("{}{}", if self.is_cut_off() { "≥ " } else { "" }, time(self.before_ms))
    }

    pub fn line(&self, item: usize) -> Line {
        let (status, tone) = status(self.attempt);
        let before = Point { x: self.before_ms, is_cut_off: self.is_cut_off() };
        let label = self.attempt.name.clone();
        let line = Line { label, item: Some(item), tone, before: Some(before), ..Line::default() };
        let Some(entry) = self.entry else {
            return Line { text: format!("{}, {status}", self.before()), ..line };
        };
        let gain = if entry.is_verified() { speedup(entry) } else { status };
        Line {
            points: vec![Point::at(entry.evidence.tuned_ms)],
            bounds: Some([self.after_at_least_ms(entry), self.after_at_most_ms(entry)]),
            text: format!("{} → {}, {gain}", self.before(), time(entry.evidence.tuned_ms)),
            ..line
        }
    }
}

fn status(attempt: &Attempt) -> (String, Tone) {
    let Some(outcome) = &attempt.outcome else { return ("unfinished".to_owned(), Tone::Doubtful) };
    let tone = match outcome.status {
        _ if leading_fix(outcome).is_some_and(|entry| !entry.is_verified()) => {
            return ("unverified".to_owned(), Tone::Doubtful);
        }
        Status::Tuned => Tone::Good,
        Status::Kept => Tone::Plain,
        Status::Unfinished | Status::Nondeterministic | Status::Refused => Tone::Doubtful,
        Status::Failed => Tone::Bad,
    };
    (outcome.status.to_string(), tone)
}

pub(super) fn speedup(entry: &Entry) -> String {
    let over = if entry.evidence.speedup_is_lower_bound { ">" } else { "" };
    format!("{over}{}", factor(entry.evidence.speedup))
}

pub(super) fn columns() -> Vec<Column> {
    vec![
        Column::number("Before"),
        Column::number("After"),
        Column::number("Speed-up").major(),
        Column::number("At least"),
        Column::number("Calls"),
        Column::number("Saved").major(),
        Column::number("Warnings"),
        Column::words("Change or reason"),
    ]
}

pub(super) fn item(
    history: &History,
    attempt: &Attempt,
    changes: &Changes,
    routes: &Routes,
    values: Values,
) -> Item {
    let redactor = redact::redactor(attempt).filter(|_| values == Values::Hidden);
    let (outcome, gain) = (attempt.outcome.as_ref(), Gain::of(attempt));
    let entry = outcome.and_then(leading_fix);
    let evidence = entry.map(|entry| &entry.evidence);
    let gist = match outcome {
        None if attempt.events.is_empty() => "its turn had not come".to_owned(),
        None => "it was being tuned when the journal ends".to_owned(),
        Some(it @ Outcome { bottleneck: Some(words), .. }) => {
            format!("{}; it spends {words}", gist(it, entry))
        }
        Some(it) => gist(it, entry),
    };
    let warnings = Vec::from_iter(outcome.iter().flat_map(|it| &it.warnings));
    let saved_ms = gain.as_ref().filter(|it| it.is_proven()).map(Gain::saved_ms);
    let cells = vec![
        gain.map(|it| Cell::number(Some(it.before_ms), |_| it.before())).unwrap_or_default(),
        Cell::number(evidence.map(|it| it.tuned_ms), time),
        entry
            .map(|it| Cell::number(Some(it.evidence.speedup), |_| speedup(it)))
            .unwrap_or_default(),
        Cell::number(evidence.map(|it| it.speedup_at_least), factor),
        Cell::number(
            outcome.and_then(|it| it.statement.traffic.calls).map(|it| it as f64),
            grouped,
        ),
        Cell::number(saved_ms, span),
        Cell::number(Some(warnings.len() as f64).filter(|&count| count > 0.0), grouped),
        Cell::words(&gist),
    ];
    let next = outcome.and_then(|it| it.next.as_ref());
    let warnings = warnings.iter().map(|it| &it.message).filter(|&it| Some(it) != next);
    let warnings = warnings.map(|message| format!("Warning: {message}"));
    let all_fixes = outcome.iter().flat_map(|it| it.fixes());
    let winners = Vec::from_iter(all_fixes.filter_map(|it| search::winner(history, attempt, it)));
    let opening = outcome.map(|it| fixes::sections(it, changes, values)).unwrap_or_default();
    let sections = [
        routes.section(attempt),
        plans::section(history, attempt, &winners, redactor.as_ref()),
        outcome.and_then(|it| advice(it, changes.set)),
        proof::section(attempt),
        search::section(attempt, &winners),
    ];
    let (status, tone) = status(attempt);
    Item {
        name: attempt.name.clone(),
        status,
        tone,
        cells,
        gist,
        warnings: next.map(|next| format!("Next: {next}")).into_iter().chain(warnings).collect(),
        sections: [causes(history, attempt)]
            .into_iter()
            .chain(opening)
            .chain(sections)
            .flatten()
            .collect(),
    }
}

fn causes(history: &History, attempt: &Attempt) -> Option<Section> {
    let outcome = attempt.outcome.as_ref()?;
    let bottleneck = plans::bottleneck(history, attempt);
    let bottleneck =
        bottleneck.map(|words| Block::text(format!("The default plan spends {words}.")));
    let estimates = Block::list(outcome.misestimates.iter().map(ToString::to_string));
    let title =
        if outcome.status == Status::Tuned { "Why it was slow" } else { "Where the time goes" };
    Section::of(title, bottleneck.into_iter().chain(estimates))
}

fn advice(outcome: &Outcome, set: &ChangeSet) -> Option<Section> {
    let advice = Some(further_advice(outcome, set)).filter(|it| !it.is_empty())?;
    let words = match outcome.status {
        Status::Tuned => "This may make the fix needless, or add to it. It was not tried.",
        _ => "This may make it faster. It was not tried.",
    };
    Section::of("Advice", [Block::text(words), Block::code(&advice.join("\n"))])
}
