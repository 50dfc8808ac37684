//! What to do now: each recommended fix as a step, the largest saving first.

mod migration;
mod route;

use itertools::Itertools;
use planwright_store::{Attempt, Entry, History, Status};

pub(super) use self::route::Routes;
use super::changes::commands_to_prove;
use super::changes::page::Changes;
use super::statement::{Gain, leading_fix};
use crate::figures::{amount, counted, span};
use crate::page::{Block, Link, NextStep};

/// Of the statements that share a step. The section on the changes names them all.
const MAX_LINKS: usize = 3;

/// A statement with the fix to deploy.
struct Win<'a> {
    item: usize,
    attempt: &'a Attempt,
    fix: &'a Entry,
    gain: Gain<'a>,
}

impl<'a> Win<'a> {
    /// A fix whose rows were not compared is no step.
    fn of((item, attempt): (usize, &'a Attempt)) -> Option<Win<'a>> {
        let outcome = attempt.outcome.as_ref()?;
        let mut fixes = outcome.first_choice().into_iter().chain(leading_fix(outcome));
        let fix = fixes.find(|fix| fix.is_verified())?;
        Some(Win { item, attempt, fix, gain: Gain::with(attempt, Some(fix))? })
    }

    fn link(&self) -> Link {
        let Win { item, attempt, gain, .. } = self;
        let warnings = match attempt.outcome.as_ref().map_or(0, |it| it.warnings.len()) {
            0 => String::new(),
            count => format!(", with {}", counted(count, "warning")),
        };
        Link { item: *item, name: attempt.name.clone(), text: gain.line(*item).text + &warnings }
    }
}

pub(super) fn all(history: &History, changes: &Changes, routes: &Routes) -> Vec<NextStep> {
    let spent_ms: f64 =
        history.statements.iter().filter_map(Gain::of).map(|it| it.spent_ms()).sum();
    let saved_ms = |wins: &[Win]| wins.iter().map(|it| it.gain.saved_ms()).sum::<f64>();
    let mut groups = grouped(history.statements.iter().enumerate().filter_map(Win::of));
    groups.sort_by(|a, b| saved_ms(b).total_cmp(&saved_ms(a)));
    let migrations = groups.iter().positions(|it| !it[0].fix.needs.is_empty());
    let migrations = migrations.map(|at| at + 1).collect_vec();
    let step = |(at, wins): (usize, &Vec<Win>)| {
        let step = match wins[0].fix.needs.is_empty() {
            true => routes.step(wins[0].attempt, wins[0].fix),
            false => migration::step(wins, (at + 1, &migrations), changes, routes),
        };
        let saved_ms = saved_ms(wins);
        let share = match (100.0 * saved_ms / spent_ms).floor() {
            percent @ 1.0.. => format!("{percent}%"),
            _ => "under 1%".to_owned(),
        };
        let gains = wins.iter().take(MAX_LINKS).map(Win::link).collect();
        NextStep { saving: format!("{} ({share})", span(saved_ms)), gains, ..step }
    };
    groups
        .iter()
        .enumerate()
        .map(step)
        .chain(unfinished(history))
        .chain(untested(history))
        .collect()
}

/// Statements that need one change take one step. In each group, the largest saving comes first.
fn grouped<'a>(wins: impl Iterator<Item = Win<'a>>) -> Vec<Vec<Win<'a>>> {
    let mut groups: Vec<Vec<Win>> = Vec::new();
    for win in wins {
        let shares = |other: &Win| win.fix.needs.iter().any(|it| other.fix.needs.contains(it));
        let mut group = groups.extract_if(.., |it| it.iter().any(shares)).flatten().collect_vec();
        group.push(win);
        group.sort_by(|a, b| b.gain.saved_ms().total_cmp(&a.gain.saved_ms()));
        groups.push(group);
    }
    groups
}

fn unfinished(history: &History) -> Option<NextStep> {
    let is_open =
        |it: &&Attempt| it.outcome.as_ref().is_none_or(|it| it.status == Status::Unfinished);
    let count = Some(history.statements.iter().filter(is_open).count()).filter(|&it| it > 0)?;
    let out = route::option("--out", &history.path().to_string_lossy());
    Some(NextStep {
        title: format!("Finish {}", amount(count as f64, "statement")),
        blocks: vec![
            Block::code(&format!("planwright tune ... {out}")),
            Block::note(
                "How",
                "Repeat your command with this folder. It goes on where the run ended.",
            ),
        ],
        ..NextStep::default()
    })
}

fn untested(history: &History) -> Option<NextStep> {
    let count = Some(history.changes.untested.len()).filter(|&it| it > 0)?;
    Some(NextStep {
        title: format!("Try {}", amount(count as f64, "untested candidate")),
        blocks: vec![
            Block::code(&commands_to_prove(&history.changes, None).join("\n")),
            Block::note(
                "Why",
                "Indexes, statistics or settings may gain more. Until they are proven, they may also do harm.",
            ),
        ],
        ..NextStep::default()
    })
}
