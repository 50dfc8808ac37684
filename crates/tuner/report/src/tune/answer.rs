//! What a run opens with: the time saved, the wins, the payback, and what limits them.

use planwright_proof::Summary;
use planwright_store::{Entry, History, Outcome, Status, grouped};

use super::alternatives::is_from_sandbox;
use super::changes;
use super::statement::{Gain, leading_fix};
use crate::figures::{amount, span};
use crate::page::{Figure, Page, Tone};

/// Over the statements that were measured, each as often as it is called.
struct Totals {
    spent_ms: f64,
    saved_ms: f64,
    saved_at_least_ms: f64,
    /// If any statement has a count.
    calls: Option<f64>,
}

pub(super) fn opening(
    history: &History,
    outcomes: &[Outcome],
    set: Option<&changes::Totals>,
) -> Page {
    let gains = Vec::from_iter(history.statements.iter().filter_map(Gain::of));
    let sum = |of: &dyn Fn(&Gain) -> f64| gains.iter().map(of).fold(0.0, |sum, it| sum + it);
    let has_calls = outcomes.iter().any(|it| it.statement.traffic.calls.is_some());
    let totals = Totals {
        spent_ms: sum(&|it| it.spent_ms()),
        saved_ms: sum(&|it| it.saved_ms()),
        saved_at_least_ms: sum(&|it| it.saved_at_least_ms()),
        calls: has_calls.then(|| sum(&|it| it.calls)),
    };
    let (wins, all) = (gains.iter().filter(|it| it.is_proven()).count(), history.statements.len());
    let statements = amount(all as f64, "statement");
    let lede = match wins {
        0 => format!(
            "Of {statements}, none has a plan that both gave the same rows and won its race."
        ),
        _ => format!(
            "{} of {statements} {} a fix that returned the same rows and won a fair race. The \
             saving starts once they are deployed.",
            grouped(wins as f64),
            if wins == 1 { "has" } else { "have" },
        ),
    };
    let is_partial = gains.len() < all;
    let whose = if is_partial { "the measured time" } else { "the workload's time" };
    let headline = match (100.0 * totals.saved_ms / totals.spent_ms).floor() {
        _ if gains.is_empty() => "No statement has been measured".to_owned(),
        _ if wins == 0 => "No faster plan was proven".to_owned(),
        percent @ 1.0.. => format!("Tuning saves {percent}% of {whose}"),
        _ => format!("Tuning saves under 1% of {whose}"),
    };
    let wins_figure = Figure::new(
        "Proven faster",
        format!("{} of {}", grouped(wins as f64), grouped(all as f64)),
        the_rest(history, outcomes),
    );
    let figures = match gains.is_empty() {
        true => vec![wins_figure],
        false => {
            vec![
                saved(&totals),
                wins_figure,
                payback(&totals, history.seconds),
                speedup(outcomes, set),
            ]
        }
    };
    let tone = if wins > 0 { Tone::Good } else { Tone::Plain };
    Page { headline, tone, lede, figures, caveats: caveats(history, outcomes), ..Page::default() }
}

fn saved(totals: &Totals) -> Figure {
    let over = match totals.calls {
        Some(calls) => format!("over the {} captured", amount(calls, "call")),
        None => "in each run of the workload".to_owned(),
    };
    let mut note = format!("of {} {over}", span(totals.spent_ms));
    if totals.saved_ms > 0.0 {
        note += &format!("; at least {}", span(totals.saved_at_least_ms));
    }
    Figure::new("Time saved", span(totals.saved_ms), note)
}

/// As the scorecard reckons it: the time that tuning took, over the time that it saves.
fn payback(totals: &Totals, seconds: f64) -> Figure {
    let (passes, took) = (1000.0 * seconds / totals.saved_ms, span(1000.0 * seconds));
    let (value, note) = match totals.calls {
        _ if totals.saved_ms <= 0.0 => ("never".to_owned(), "as no time is saved"),
        Some(calls) => (amount((passes * calls).ceil(), "call"), "in the captured mix"),
        None => (amount(passes.ceil(), "run"), "of the workload"),
    };
    Figure::new("Pays for itself after", value, format!("{note}; the tuning itself took {took}"))
}

fn is_unverified(outcome: &Outcome) -> bool {
    leading_fix(outcome).is_some_and(|entry| !entry.is_verified())
}

fn speedup(outcomes: &[Outcome], set: Option<&changes::Totals>) -> Figure {
    let own = Summary::of(outcomes);
    let (geomean, total) = set.map_or((own.geomean, own.total), |it| (it.geomean, it.total));
    let mut note = format!("in total time; {geomean:.2}x as a geometric mean");
    if set.is_some() {
        note += &format!(". Without the changes: {:.2}x and {:.2}x", own.total, own.geomean);
    }
    Figure::new("Speed-up", format!("{total:.2}x"), note)
}

fn the_rest(history: &History, outcomes: &[Outcome]) -> String {
    use Status::{Failed, Kept, Nondeterministic, Refused};
    let statuses = [Kept, Nondeterministic, Refused, Failed].map(|status| {
        (outcomes.iter().filter(|it| it.status == status).count(), status.to_string())
    });
    let out_of_time = outcomes.iter().filter(|it| it.status == Status::Unfinished).count();
    let others = [
        (outcomes.iter().filter(|it| is_unverified(it)).count(), "unverified".to_owned()),
        (history.statements.len() - outcomes.len() + out_of_time, "unfinished".to_owned()),
    ];
    let counts = statuses.into_iter().chain(others).filter(|it| it.0 > 0);
    let counts =
        Vec::from_iter(counts.map(|(count, word)| format!("{} {word}", grouped(count as f64))));
    if counts.is_empty() { "with no statement left over".to_owned() } else { counts.join(", ") }
}

fn caveats(history: &History, outcomes: &[Outcome]) -> Vec<String> {
    let count = |holds: &dyn Fn(&Outcome) -> bool| outcomes.iter().filter(|it| holds(it)).count();
    let wins = |holds: &dyn Fn(&Outcome, &Entry) -> bool| {
        count(&|it| leading_fix(it).is_some_and(|entry| entry.is_verified() && holds(it, entry)))
    };
    let has_calls = count(&|it| it.statement.traffic.calls.is_some()) > 0;
    let unverified = "won a race, but the default timed out, so the rows were not compared. The figures \
                      above count no gain from that.";
    let counted = [
        (
            history.statements.len() - outcomes.len(),
            "had not finished: the run was stopped, or is still going. The figures cover the rest.",
        ),
        (count(&is_unverified), unverified),
        (
            count(&|it| it.status == Status::Nondeterministic),
            "gave different rows in different runs, and got no hint.",
        ),
        (
            count(&|it| !it.was_measured()),
            "could not be measured (refused, failed or out of time). No time above includes that.",
        ),
        (
            wins(&|_, entry| entry.rewrite.is_some()),
            "won by a rewrite. The figures count that gain, which takes a change of the SQL.",
        ),
        (
            wins(&|_, entry| !entry.needs.is_empty()),
            "won by a change to the database. The figures count that gain, which takes a migration.",
        ),
        (
            wins(&|_, entry| is_from_sandbox(entry)),
            "won on the sandbox. Both times are that copy's, and may differ on the database itself.",
        ),
        (wins(&|it, _| !it.warnings.is_empty()), "won with a warning. Read it before you deploy."),
        (
            wins(&|_, entry| entry.evidence.speedup_is_lower_bound),
            "had slow default runs cut off. A speed-up with > is a lower bound. Its time before, and \
             so the saving and the payback, rest on one run, which may have been cold; \
             \"at least\" does not.",
        ),
        (
            count(&|it| has_calls && it.was_measured() && it.statement.traffic.calls.is_none()),
            "had no count of calls, so one call is assumed.",
        ),
        (
            history.left_out,
            "came from earlier sittings that the last one replaced. This report leaves that out.",
        ),
    ];
    let counted = counted.into_iter().filter(|it| it.0 > 0);
    let counted =
        counted.map(|(count, words)| format!("{} {words}", amount(count as f64, "statement")));
    counted.chain(history.warnings.iter().map(|it| format!("Warning: {}", it.message))).collect()
}
