//! A scorecard for people, and for programs.

pub mod comparison;

use std::collections::HashMap;

use planwright_model::proposer::Proposer;
use planwright_search::{Credit, Scorecard};
use serde_json::{Value, json};

use crate::figures::time;
use crate::text::titled;

type Credits = HashMap<Proposer, Credit>;

pub fn as_text(card: &Scorecard, credits: &Credits, statements: usize) -> String {
    let scores = card.scores.iter().map(|score| {
        let rows = score.same_rows.map_or("", |same| if same { "same" } else { "DIFFERENT" });
        let (before, after) = (time(score.default_ms), time(score.tuned_ms));
        let speedup = format!("{:.2}x", score.speedup());
        [score.name.clone(), before, after, speedup, score.plans.to_string(), rows.to_owned()]
    });
    let proposers = in_order(credits).map(|(name, Credit { plans, winners, sole_winners, .. })| {
        [name.to_owned(), plans.to_string(), winners.to_string(), sole_winners.to_string()]
    });
    let payback = card.payback_runs().map_or("never".to_owned(), |runs| format!("{runs} runs"));
    let figures = [
        ("geometric mean", format!("{:.3}x", card.geomean())),
        ("total time", format!("{:.3}x", card.total())),
        ("regressions", card.regressions().to_string()),
        ("wrong rows", card.wrong().to_string()),
        ("plans a query", format!("{:.1}", card.mean(|score| score.plans))),
        ("executions a query", format!("{:.1}", card.mean(|score| score.executions))),
        ("tuning time", format!("{:.1} s", card.tuning.as_secs_f64())),
        ("pays for itself after", payback),
    ];
    let measured = format!("{} of {statements}", card.scores.len());
    [
        titled(["query", "before", "after", "speed-up", "plans", "rows"], scores, 1),
        titled(["proposer", "plans run", "winners", "by it alone"], proposers, 1),
        titled(
            ["statements measured", &measured],
            figures.map(|(name, it)| [name.to_owned(), it]),
            1,
        ),
    ]
    .join("\n")
}

pub fn as_json(card: &Scorecard, credits: &Credits, statements: usize) -> Value {
    let queries = card.scores.iter().map(|score| {
        json!({
            "name": score.name,
            "default_ms": score.default_ms,
            "tuned_ms": score.tuned_ms,
            "same_rows": score.same_rows,
            "plans": score.plans,
            "executions": score.executions,
        })
    });
    let proposers = in_order(credits).map(|(name, Credit { plans, winners, sole_winners, .. })| {
        json!({"name": name, "plans": plans, "winners": winners, "sole_winners": sole_winners})
    });
    json!({
        "queries": queries.collect::<Vec<_>>(),
        "proposers": proposers.collect::<Vec<_>>(),
        "summary": {
            "statements": statements,
            "geomean": card.geomean(),
            "total": card.total(),
            "regressions": card.regressions(),
            "wrong": card.wrong(),
            "plans": card.mean(|score| score.plans),
            "executions": card.mean(|score| score.executions),
            "seconds": card.tuning.as_secs_f64(),
            "payback_runs": card.payback_runs(),
        },
    })
}

fn in_order(credits: &Credits) -> impl Iterator<Item = (&'static str, Credit)> {
    Proposer::SEARCHING
        .into_iter()
        .map(|it| (it.name(), credits.get(&it).copied().unwrap_or_default()))
}
