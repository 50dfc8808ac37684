//! Shows a run on standard error: a bar and a line for each fix on a terminal, and a line a statement elsewhere.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};
use planwright_base::printable;
use planwright_model::statement::Statement;
use planwright_proof::{Stage, Watcher};
use planwright_report::tune::proven;
use planwright_store::{Entry, Outcome, Status};

use crate::terminal;

pub struct Progress {
    bar: ProgressBar,
    done: usize,
    total: usize,
    has_lines: bool,
}

impl Progress {
    /// A bar on a terminal, and nothing elsewhere.
    pub fn without_lines(mut self) -> Progress {
        self.has_lines = false;
        self
    }

    /// `time` is the limit on the whole command, if it has one.
    pub fn new(total: usize, time: Option<Duration>) -> Progress {
        let deadline = time.map(|time| Instant::now() + time);
        let time_left = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let allowed = deadline.map(|it| it.saturating_duration_since(Instant::now()));
            let _ = match (state.eta(), allowed) {
                (Duration::ZERO, None) => write!(out, "starting"),
                (Duration::ZERO, Some(allowed)) => {
                    write!(out, "at most {} left", HumanDuration(allowed))
                }
                (eta, _) => {
                    write!(out, "about {} left", HumanDuration(eta.min(allowed.unwrap_or(eta))))
                }
            };
        };
        let style = ProgressStyle::with_template("{bar:12} {pos}/{len}, {time_left}  {wide_msg}")
            .expect("the template is valid")
            .with_key("time_left", time_left);
        let bar = ProgressBar::new(total as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        Progress { bar, done: 0, total, has_lines: true }
    }

    fn step(&mut self) {
        self.done += 1;
        self.bar.inc(1);
    }

    fn numbered(&self, name: &str, result: &str) -> String {
        format!("[{}/{}] {name}: {result}", self.done, self.total)
    }

    /// On a terminal, the bar stands for all lines but those of fixes.
    fn say(&self, line: &str, is_fix: bool) {
        if self.has_lines && (is_fix || self.bar.is_hidden()) {
            self.bar.suspend(|| terminal::line(line));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Watcher for Progress {
    fn stage(&mut self, statement: &Statement, stage: Stage) {
        // Every statement has had its line by now, and the longest part may be still to come.
        if stage == Stage::EnteringSandbox && self.bar.is_hidden() && self.has_lines {
            terminal::note("Trying changes on the sandbox.");
        }
        let doing = match stage {
            Stage::Surveying => "taking a first look".to_owned(),
            Stage::Scoring => "timing again".to_owned(),
            Stage::EnteringSandbox | Stage::TryingChanges => {
                "trying indexes, statistics and settings".to_owned()
            }
            Stage::Choosing => return self.bar.set_message("choosing a set of changes"),
            Stage::Checking => "checking".to_owned(),
            Stage::MeasuringDefault => "measuring the default plan".to_owned(),
            Stage::Searching { plans, best_speedup } => {
                format!("plan {plans}, best {best_speedup:.1}x")
            }
            Stage::Verifying => "comparing rows".to_owned(),
            Stage::Racing { pairs } => format!("racing, pair {}", pairs + 1),
        };
        self.bar.set_message(format!("{doing}: {}", printable(&statement.name)));
    }

    fn finished(&mut self, outcome: &Outcome, resumed: bool) {
        let (name, fix) = (&outcome.statement.name, outcome.fastest());
        let source = if resumed { " (from the journal)" } else { "" };
        let gain = fix.map(|fix| format!(", {}", proven(fix))).unwrap_or_default();
        self.step();
        // There may be thousands, and the results have one line for them all.
        if outcome.status != Status::Unfinished {
            let line = self.numbered(name, &format!("{}{gain}{source}", outcome.status));
            self.say(&line, fix.is_some());
        }
        if resumed {
            self.bar.reset_eta();
        }
    }

    fn proved(&mut self, statement: &Statement, fix: &Entry) {
        self.say(&format!("{}: tuned, {}", statement.name, proven(fix)), true);
    }

    fn passed(&mut self, name: &str, result: &str) {
        self.step();
        self.say(&self.numbered(name, result), false);
    }
}
