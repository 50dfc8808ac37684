//! Every timed run of a race. `arms` names the baseline, then the candidate.

use planwright_measure::{Arm, Pair, Race, Run, Verdict};

use super::{Block, Chart, Line, Point, Tone, Unit};
use crate::figures::{counted, time};

pub(crate) fn verdict_tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Faster => Tone::Good,
        Verdict::Slower => Tone::Bad,
        Verdict::Equivalent => Tone::Plain,
        Verdict::Inconclusive => Tone::Doubtful,
    }
}

pub(crate) fn runs_chart(race: &Race, arms: [&str; 2], tone: Tone) -> Option<Block> {
    let line = |arm: Arm| {
        let runs = || race.pairs.iter().map(|pair| pair.run(arm));
        let median = Run { ms: race.median_ms(arm)?, cut_off: runs().any(|run| run.cut_off) };
        Some(Line {
            label: arms[arm.index()].to_owned(),
            tone: if arm == Arm::Candidate { tone } else { Tone::Plain },
            points: runs().map(|run| Point { x: run.ms, is_cut_off: run.cut_off }).collect(),
            text: format!("median {}", run_time(median)),
            ..Line::default()
        })
    };
    Chart::block("", Unit::Milliseconds, None, Arm::BOTH.into_iter().filter_map(line).collect())
}

pub(crate) fn pairs_table(race: &Race, arms: [&str; 2]) -> Block {
    let header = ["pair", arms[0], arms[1], "ran first"].map(String::from).into();
    let row = |(pair, number): (&Pair, usize)| {
        let first = arms[pair.first.index()].to_owned();
        vec![number.to_string(), run_time(pair.baseline), run_time(pair.candidate), first]
    };
    Block::Table {
        rows: [header].into_iter().chain(race.pairs.iter().zip(1..).map(row)).collect(),
        fold: Some(format!("The times of {}", counted(race.pairs.len(), "pair"))),
    }
}

fn run_time(run: Run) -> String {
    format!("{}{}", if run.cut_off { "≥ " } else { "" }, time(run.ms))
}
