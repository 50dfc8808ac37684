//! A statement's proof: each comparison of rows and each race, in the order in which they ran.

use planwright_measure::{Race, Verdict, Warmth};
use planwright_store::{Attempt, Event, Outcome};

use super::rewrite;
use crate::figures::{amount, between, counted, factor};
use crate::page::{Block, Section, Tone, pairs_table, runs_chart};
use crate::text::word;

pub(super) fn first_race(attempt: &Attempt, wanted: Option<usize>) -> Option<&Race> {
    attempt.events.iter().find_map(|event| match event {
        Event::Raced { text, race, .. } if Some(*text) == wanted => Some(race),
        _ => None,
    })
}

pub(super) fn section(attempt: &Attempt) -> Option<Section> {
    let outcome = attempt.outcome.as_ref();
    let fixes = outcome.map(Outcome::fixes).unwrap_or_default();
    let fix_for = |text: usize| fixes.iter().find(|it| rewrite::text_of(attempt, it) == Some(text));
    let whose = |text: usize| {
        rewrite::name_of(attempt, text).map(|it| format!("For {it}. ")).unwrap_or_default()
    };
    let has_values = outcome.is_none_or(|it| it.statement.has_parameters());
    let case = |sample: usize, generic: bool| match (has_values, generic) {
        (false, _) => String::new(),
        (true, false) => format!("Sample {sample}. "),
        (true, true) => format!("Sample {sample}, as a generic plan. "),
    };
    let is_unverified = fixes.iter().any(|entry| !entry.is_verified());
    let mut blocks = Vec::new();
    if is_unverified {
        blocks.push(Block::text("The default timed out, so not all of its rows were compared."));
    }
    let mut plans = 0;
    for event in &attempt.events {
        let text = event.text().unwrap_or(0);
        let case = |sample: usize, generic| whose(text) + &case(sample, generic);
        let arms = ["default", if text == 0 { "hinted" } else { "rewritten" }];
        match event {
            Event::Tried { .. } => plans += 1,
            Event::Compared { sample, generic, rows, difference, .. } => {
                let found = match difference {
                    None => format!(
                        "{} returned the same {}, on one snapshot.",
                        match text {
                            0 if plans < 2 => "Two runs of the default",
                            0 => "Both plans",
                            _ => "Both texts",
                        },
                        amount(*rows as f64, "row")
                    ),
                    Some(difference) => {
                        format!("The rows differ: the second run returned {difference}.")
                    }
                };
                blocks.push(Block::text(case(sample.saturating_add(1), *generic) + &found));
            }
            Event::Raced { sample, generic, race, .. } => {
                let tone = match race.verdict {
                    Verdict::Faster if fix_for(text).is_some_and(|it| it.is_verified()) => {
                        Tone::Good
                    }
                    Verdict::Slower => Tone::Bad,
                    _ => Tone::Doubtful,
                };
                blocks.push(Block::text(case(sample.saturating_add(1), *generic) + &verdict(race)));
                blocks.extend(runs_chart(race, arms, tone));
                blocks.push(pairs_table(race, arms));
            }
            Event::RacedAnew { sample, race, .. } => {
                let case = case(sample.saturating_add(1), false);
                let how = "Again, with a new connection for each run. ";
                blocks.push(Block::text(case + how + &verdict(race)));
            }
            _ => {}
        }
    }
    let steering = fixes.iter().filter(|it| it.rewrite.is_none());
    let unraced = steering.flat_map(|entry| &entry.evidence.cases).filter(|it| it.pairs == 0);
    blocks.extend(unraced.map(|it| {
        Block::text(
            case(it.sample, it.generic)
                + "The hint leaves the plan as it is, so there was no race.",
        )
    }));
    Section::of("Proof", blocks)
}

fn verdict(race: &Race) -> String {
    let estimate = race.estimate;
    let bounds = match estimate.at_most {
        _ if estimate.at_least == 0.0 => "with no lower bound".to_owned(),
        None => format!("at least {}", factor(estimate.at_least)),
        Some(max) => between(estimate.at_least, max),
    };
    let warmth = match race.warmth {
        warmth if warmth.contains(&Warmth::Unsettled) => " The warm-up did not settle.",
        warmth if warmth.contains(&Warmth::NotResident) => " The data does not stay in the cache.",
        _ => "",
    };
    format!(
        "Verdict: {}. Over {} of fresh runs in random order, the speed-up was {}{}, {bounds}.{warmth}",
        word(race.verdict),
        counted(race.pairs.len(), "pair"),
        if race.speedup_is_lower_bound() { "over " } else { "" },
        factor(estimate.speedup),
    )
}
