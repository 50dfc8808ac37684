//! One statement of a run: its row of the table, its line of the chart, and its own part of the page.

use planwright_base::secrets::without_passwords;
use planwright_model::redact::Redactor;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Kind, Node, Plan};
use planwright_store::{Attempt, Entry, Event, History, Outcome, Status, TrialResult, grouped};

use super::{proof, search};
use crate::figures::{factor, span, time};
use crate::page::{Block, Cell, Column, Item, Line, Point, Section, Tone, trees};
use crate::{Values, redact};

/// What a statement that was measured takes, and saves.
pub(super) struct Gain<'a> {
    attempt: &'a Attempt,
    entry: Option<&'a Entry>,
    before_ms: f64,
    pub calls: f64,
}

impl<'a> Gain<'a> {
    pub fn of(attempt: &'a Attempt) -> Option<Gain<'a>> {
        let outcome = attempt.outcome.as_ref().filter(|it| it.was_measured())?;
        let (entry, calls) = (outcome.entry.as_deref(), outcome.statement.traffic.weight());
        Some(Gain { attempt, entry, before_ms: outcome.default_ms?, calls })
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
        let race = proof::races(self.attempt).next().filter(|_| entry.evidence.cases.is_empty());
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
        _ if outcome.entry.as_ref().is_some_and(|entry| !entry.is_verified()) => {
            return ("unverified".to_owned(), Tone::Doubtful);
        }
        Status::Tuned => Tone::Good,
        Status::Kept => Tone::Plain,
        Status::Nondeterministic | Status::Refused => Tone::Doubtful,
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
        Column::number("Saved"),
        Column::number("Warnings"),
        Column::words("Change or reason"),
    ]
}

pub(super) fn item(history: &History, attempt: &Attempt, values: Values) -> Item {
    let redactor = redact::redactor(attempt).filter(|_| values == Values::Hidden);
    let (outcome, gain) = (attempt.outcome.as_ref(), Gain::of(attempt));
    let entry = outcome.and_then(|it| it.entry.as_deref());
    let evidence = entry.map(|entry| &entry.evidence);
    let gist = match outcome {
        None if attempt.events.is_empty() => "its turn had not come".to_owned(),
        None => "it was being tuned when the journal ends".to_owned(),
        Some(it) => {
            entry.map(|entry| entry.change.clone()).or(it.reason.clone()).unwrap_or_default()
        }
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
    let winner = entry.and_then(|entry| search::winner(history, attempt, entry));
    let sections = [
        entry.and_then(hint),
        outcome.and_then(|it| sql(it, values)),
        plans(history, attempt, winner.as_ref().map(|it| &it.1), redactor.as_ref()),
        outcome.and_then(causes),
        proof::section(attempt),
        search::section(attempt, winner.map(|it| it.0)),
    ];
    let (status, tone) = status(attempt);
    Item {
        name: attempt.name.clone(),
        status,
        tone,
        cells,
        gist,
        warnings: next.map(|next| format!("Next: {next}")).into_iter().chain(warnings).collect(),
        sections: sections.into_iter().flatten().collect(),
    }
}

fn hint(entry: &Entry) -> Option<Section> {
    let settings =
        entry.settings.iter().map(|(name, value)| format!("SET LOCAL {name} = {value};"));
    let settings = Vec::from_iter(settings).join("\n");
    let blocks = match (entry.hint.as_str(), settings.as_str()) {
        ("", "") => vec![Block::text("Take the statement's own hint out. It is faster with none.")],
        ("", settings) => vec![
            Block::text(
                "The server takes no hints. Run this first, in the statement's transaction.",
            ),
            Block::to_copy(settings, "Copy settings"),
        ],
        (hint, _) => vec![Block::to_copy(&format!("/*+ {hint} */"), "Copy hint")],
    };
    Section::of("Hint", blocks)
}

fn sql(outcome: &Outcome, values: Values) -> Option<Section> {
    let statement = &outcome.statement;
    let is_hidden = values == Values::Hidden && statement.has_private_values();
    // In `password = $1`, the sample is the password.
    let may_show = !is_hidden
        && without_passwords(&statement.sql) == statement.sql
        && !statement.sql.contains("***");
    let samples = statement.samples.iter().zip(1..).filter(|it| may_show && !it.0.is_empty());
    let samples = samples.map(|(sample, n)| format!("Sample {n}: {}", serde_json::json!(sample)));
    let (title, code) = match outcome.entry.as_ref().filter(|entry| entry.settings.is_empty()) {
        _ if is_hidden && statement.traffic.captured => {
            ("SQL", Block::code(&statement.public_sql()))
        }
        Some(entry) => ("SQL as tuned", Block::to_copy(&entry.tuned_sql(), "Copy SQL")),
        None => ("SQL", Block::code(&statement.sql)),
    };
    let place = Block::text(format!("From {}", statement.place(None)));
    let hidden =
        is_hidden.then(|| Block::text("Its values are left out; --show-values shows them."));
    Section::of(
        title,
        [Some(code), Some(place), hidden, Block::list(samples)].into_iter().flatten(),
    )
}

fn plans(
    history: &History,
    attempt: &Attempt,
    winner: Option<&Plan>,
    redactor: Option<&Redactor>,
) -> Option<Section> {
    let default = match history.plan(search::trials(attempt).next()?.plan) {
        Ok(plan) => plan,
        Err(why) => return Section::of("Plans", [Block::text(format!("Not shown: {why}."))]),
    };
    let [default, winner] = [Some(&default), winner].map(|it| {
        let mut plan = observed(history, attempt, it?);
        redactor.inspect(|redactor| redactor.plan(&mut plan));
        Some(plan)
    });
    let titled = [("Default plan", &default), ("With the hint", &winner)];
    let titled = Vec::from_iter(titled.iter().filter_map(|it| Some((it.0, it.1.as_ref()?))));
    let graph = attempt.events.iter().find_map(|event| match event {
        Event::Started { graph, .. } => Some(graph),
        _ => None,
    });
    let counted = |node: &Node| counted_rows(attempt.outcome.as_ref()?, graph?, node);
    let is_lost = winner.is_none() && attempt.outcome.as_ref().is_some_and(|it| it.entry.is_some());
    let lost = is_lost.then(|| Block::text("The winning plan's file is missing or damaged."));
    Section::of("Plans", [trees(&titled, &counted)].into_iter().chain(lost))
}

/// The same plan with the rows that it saw, if it was run to count them.
fn observed(history: &History, attempt: &Attempt, plan: &Plan) -> Plan {
    let wanted = plan.fingerprint();
    let found = attempt.events.iter().find_map(|event| match event {
        Event::Observed { fingerprint, plan, .. } if *fingerprint == wanted => {
            history.plan(plan).ok()
        }
        _ => None,
    });
    found.unwrap_or_else(|| plan.clone())
}

/// What the search counted for the node, if it named its estimate as a cause.
fn counted_rows(outcome: &Outcome, graph: &JoinGraph, node: &Node) -> Option<f64> {
    let relations =
        matches!(node.kind, Kind::Scan { .. } | Kind::Join(_)).then(|| node.relations())??;
    let mut causes = outcome.misestimates.iter();
    // A scan that runs for each outer row has an estimate of its own.
    let cause = causes
        .find(|it| it.expected == node.estimated_rows && graph.set(&it.relations) == relations);
    cause.map(|it| it.found)
}

fn causes(outcome: &Outcome) -> Option<Section> {
    let causes = Block::list(outcome.misestimates.iter().map(ToString::to_string));
    let advice = (!outcome.advice.is_empty()).then(|| {
        let words = "This may make the hint needless. It was not tried.";
        [Block::text(words), Block::code(&outcome.advice.join("\n"))]
    });
    Section::of("Why the default lost", causes.into_iter().chain(advice.into_iter().flatten()))
}
