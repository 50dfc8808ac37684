//! From the times of one pass to every ratio and verdict.

use planwright_measure::{Pass, Ratio};

use super::matrix::Matrix;
use crate::stored::{Program, Record};

/// The second variant's time over the first's, in the geometric mean of `programs`.
///
/// Each round gives one such mean, so the sign test bounds it like any other ratio. It is `None`
/// unless both were measured on every program: leaving out the one that failed would flatter.
pub fn ratio(programs: &[&Program], variants: [usize; 2], pass: Pass) -> Option<Ratio> {
    let samples = |variant: usize| programs.iter().map(move |it| &it.entries[variant].samples);
    let rounds = variants.into_iter().flat_map(samples).map(Vec::len).min()?;
    let mean = |variant, round: usize| {
        let logs: f64 = samples(variant).map(|samples| samples[round].ms.ln()).sum();
        (logs / programs.len() as f64).exp()
    };
    let pairs = (0..rounds).map(|round| variants.map(|variant| mean(variant, round)));
    Ratio::of(pairs, pass.error_rate)
}

pub fn judge(record: &mut Record, matrix: &Matrix) {
    let pass = record.pass;
    for program in &mut record.programs {
        for variant in 1..program.entries.len() {
            program.entries[variant].ratio = ratio(&[program], [0, variant], pass);
        }
    }
    let programs: Vec<&Program> = record.selected_programs().collect();
    let geomean = |variant| ratio(&programs, [0, variant], pass).filter(|_| variant > 0);
    record.geomeans = (0..record.variants.len()).map(geomean).collect();
    record.attributions = matrix.chains.iter().flat_map(|chain| chain.attribute(record)).collect();
    record.gate = matrix.gate.as_ref().map(|limits| limits.judge(record));
}

/// Whether more rounds are unlikely to change any verdict of a judged record.
pub fn are_settled(record: &Record, matrix: &Matrix) -> bool {
    let of_entries = record.entries().map(|(_, entry)| entry.ratio);
    let steps = record.attributions.iter().flat_map(|it| it.steps.iter().chain([&it.whole]));
    let all = of_entries.chain(record.geomeans.iter().copied()).chain(steps.map(|it| it.ratio));
    all.flatten().all(|ratio| ratio.is_settled(record.pass))
        && !matrix.gate.as_ref().is_some_and(|limits| limits.wants_more_rounds(record))
}
