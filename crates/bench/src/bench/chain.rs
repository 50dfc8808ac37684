//! Shares a gain out among variants that differ by one change each.

use planwright_measure::Verdict;

use super::ratios::ratio;
use crate::stored::{Attribution, Program, Record, Step};

/// Of variants, by position.
#[derive(Debug, Clone)]
pub struct Chain {
    pub name: String,
    /// At least two.
    pub steps: Vec<usize>,
    /// The variant whose gain over the first step is to be explained.
    pub whole: usize,
}

impl Chain {
    /// For each program, and for their geometric mean if there are several.
    pub fn attribute(&self, record: &Record) -> Vec<Attribution> {
        let programs: Vec<&Program> = record.selected_programs().collect();
        let each = programs.iter().map(|it| self.over(record, &[it], Some(it.name.clone())));
        each.chain((programs.len() > 1).then(|| self.over(record, &programs, None))).collect()
    }

    fn over(&self, record: &Record, programs: &[&Program], program: Option<String>) -> Attribution {
        let between = |from, to| ratio(programs, [from, to], record.pass);
        let first = self.steps[0];
        // A share of a gain that may be noise would be noise, and could be of any size.
        let gain = between(first, self.whole)
            .filter(|whole| matches!(whole.verdict, Verdict::Faster | Verdict::Slower))
            .map(|whole| 1.0 - whole.ratio);
        // Each time is taken relative to the first step's, so that the shares add up to one.
        let share =
            |from, to| Some((between(first, from)?.ratio - between(first, to)?.ratio) / gain?);
        let step = |from: usize, to: usize| Step {
            from: record.variants[from].clone(),
            to: record.variants[to].clone(),
            ratio: between(from, to),
            share: share(from, to),
        };
        Attribution {
            chain: self.name.clone(),
            program,
            whole: step(first, self.whole),
            steps: self.steps.windows(2).map(|pair| step(pair[0], pair[1])).collect(),
            unexplained: share(self.steps[self.steps.len() - 1], self.whole),
        }
    }
}
