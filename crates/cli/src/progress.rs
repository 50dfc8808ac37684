//! Shows a run on standard error: a bar on a terminal, and a line a statement elsewhere.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};
use planwright_plan::statement::Statement;
use planwright_store::{Outcome, Status};
use planwright_tune::{Stage, Watcher};

use crate::terminal::{self, inert};

pub struct Progress {
    bar: ProgressBar,
    done: usize,
    total: usize,
}

impl Progress {
    pub fn new(total: usize, time: Duration) -> Progress {
        let deadline = Instant::now() + time;
        let time_left = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let allowed = deadline.saturating_duration_since(Instant::now());
            let _ = match state.eta() {
                Duration::ZERO => write!(out, "at most {} left", HumanDuration(allowed)),
                eta => write!(out, "about {} left", HumanDuration(eta.min(allowed))),
            };
        };
        let style = ProgressStyle::with_template("{bar:12} {pos}/{len}, {time_left}  {wide_msg}")
            .expect("the template is valid")
            .with_key("time_left", time_left);
        let bar = ProgressBar::new(total as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        Progress { bar, done: 0, total }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Watcher for Progress {
    fn stage(&mut self, statement: &Statement, stage: Stage) {
        let doing = match stage {
            Stage::Surveying => "taking a first look".to_owned(),
            Stage::Scoring => "timing again".to_owned(),
            Stage::Checking => "checking".to_owned(),
            Stage::MeasuringDefault => "measuring the default plan".to_owned(),
            Stage::Searching { plans, best_speedup } => {
                format!("plan {plans}, best {best_speedup:.1}x")
            }
            Stage::Verifying => "comparing rows".to_owned(),
            Stage::Racing { pairs } => format!("racing, pair {}", pairs + 1),
        };
        self.bar.set_message(format!("{doing}: {}", inert(&statement.name)));
    }

    fn finished(&mut self, outcome: &Outcome, resumed: bool) {
        self.done += 1;
        self.bar.inc(1);
        if resumed {
            self.bar.reset_eta();
        }
        if self.bar.is_hidden() {
            let speedup = outcome.speedup().filter(|_| outcome.status == Status::Tuned);
            terminal::note(&format!(
                "[{}/{}] {}: {}{}{}",
                self.done,
                self.total,
                inert(&outcome.statement.name),
                outcome.status,
                speedup.map(|speedup| format!(", {speedup:.2}x")).unwrap_or_default(),
                if resumed { " (from the journal)" } else { "" },
            ));
        }
    }
}
