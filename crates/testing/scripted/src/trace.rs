//! What happened, as text for a golden file.
//!
//! The backend's calls are indented. Lines carry no time stamps, since one changed run would then
//! change every later line.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;
use planwright_base::files::FileError;
use planwright_model::statement::Statement;
use planwright_plan::tree::Plan;
use planwright_proof::journal::Records;
use planwright_proof::options::ms;
use planwright_proof::{Stage, Watcher};
use planwright_store::{Event, Outcome, TrialResult};

use crate::clock::FakeClock;

/// A clone writes to the same text.
#[derive(Clone)]
pub struct Trace {
    pub clock: &'static FakeClock,
    state: Rc<RefCell<State>>,
}

#[derive(Default)]
struct State {
    lines: Vec<String>,
    /// The text of each plan, by its fingerprint.
    plans: HashMap<String, String>,
    hides_calls: bool,
}

/// Four significant digits, so that the last bits of a float do not show.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    let is_plain = rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs());
    if is_plain { (rounded + 0.0).to_string() } else { format!("{rounded:e}") }
}

impl Trace {
    pub(crate) fn new() -> Trace {
        Trace { clock: FakeClock::start(), state: Rc::default() }
    }

    /// A plan's fingerprint, as a word of its own, is replaced by the plan's text.
    pub fn line(&self, text: impl Display) {
        let (text, state) = (text.to_string(), &mut *self.state.borrow_mut());
        let words = text.split(' ').map(|word| state.plans.get(word).map_or(word, String::as_str));
        state.lines.push(words.collect_vec().join(" "));
    }

    pub fn show_calls(&self, shows: bool) {
        self.state.borrow_mut().hides_calls = !shows;
    }

    /// Compares with `tests/golden/NAME.txt` of the crate in `folder`.
    pub fn assert_golden(&self, folder: &str, name: &str) {
        let state = self.state.borrow();
        let lines = state.lines.iter().dedup_with_count().map(|(count, line)| match count {
            1 => format!("{line}\n"),
            _ => format!("{line} ({count} times)\n"),
        });
        let file = Path::new(folder).join(format!("tests/golden/{name}.txt"));
        expect_test::expect_file![file].assert_eq(&lines.collect::<String>());
    }

    /// The time on the clock.
    pub fn now(&self) -> String {
        format!("{} ms", number(ms(self.clock.elapsed())))
    }

    pub(crate) fn call(&self, text: String) {
        let state = &mut *self.state.borrow_mut();
        state.lines.extend((!state.hides_calls).then(|| format!("    {text}")));
    }

    pub(crate) fn name_plan(&self, plan: &Plan, text: &str) {
        self.state.borrow_mut().plans.insert(plan.fingerprint(), text.to_owned());
    }
}

impl Records for Trace {
    fn record(&mut self, _: &str, event: Event) -> Result<(), FileError> {
        match event {
            Event::Tried { proposer, result, .. } => self.line(match result {
                TrialResult::Ms(ms) => format!("tried ({proposer}): {} ms", number(ms)),
                TrialResult::CutOffAtMs(ms) => {
                    format!("tried ({proposer}): over {} ms", number(ms))
                }
                TrialResult::Error(cause) => format!("tried ({proposer}): {cause}"),
            }),
            Event::Rewritten { rewrite, .. } => {
                let mut rules = rewrite.steps.iter().map(|step| &step.rule);
                self.line(format!("rewritten by {}", rules.join(", ")));
            }
            Event::Declined { proposer, problem, .. } => {
                self.line(format!("declined ({proposer}): {}", problem.cause));
            }
            Event::Compared { rows, difference, .. } => {
                self.line(format!(
                    "compared {rows} rows: {}",
                    difference.as_deref().unwrap_or("the same")
                ));
            }
            Event::Raced { race, .. } | Event::RacedAnew { race, .. } => self.line(format!(
                "raced {} pairs: {:?}, {}x, from {}x to {}; warmth {:?}",
                race.pairs.len(),
                race.verdict,
                number(race.estimate.speedup),
                number(race.estimate.at_least),
                race.estimate.at_most.map_or("any".to_owned(), |it| number(it) + "x"),
                race.warmth,
            )),
            _ => {}
        }
        Ok(())
    }

    fn save_plan(&self, plan: &Plan) -> Result<String, FileError> {
        Ok(plan.fingerprint())
    }
}

impl Watcher for Trace {
    fn stage(&mut self, _: &Statement, _: Stage) {}

    fn finished(&mut self, outcome: &Outcome, _: bool) {
        let Outcome { statement, status, plans, executions, .. } = outcome;
        let (name, now) = (&statement.name, self.now());
        self.line(format!(
            "{name} ends at {now}: {status:?}, {plans} plans, {executions} executions"
        ));
        if let Some(entry) = &outcome.entry {
            self.line(format!("  {}x with {}", number(entry.evidence.speedup), entry.hint));
        }
        outcome.reason.iter().for_each(|reason| self.line(format!("  reason: {reason}")));
        outcome.bottleneck.iter().for_each(|words| self.line(format!("  time: {words}")));
        outcome.warnings.iter().for_each(|it| self.line(format!("  warning: {:?}", it.code)));
    }
}
