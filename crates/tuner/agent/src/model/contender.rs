//! The figures by which a model and the search are compared.

use planwright_search::{Credit, Scorecard};

use super::Tally;

pub struct Contender {
    pub name: &'static str,
    pub card: Scorecard,
    pub candidates: usize,
    valid_candidates: usize,
    pub tokens: u64,
}

impl Contender {
    pub fn search(card: Scorecard, credits: impl IntoIterator<Item = Credit>) -> Contender {
        let (candidates, valid_candidates) = credits
            .into_iter()
            .fold((0, 0), |sum, it| (sum.0 + it.actions, sum.1 + it.valid_actions));
        Contender { name: "search", card, candidates, valid_candidates, tokens: 0 }
    }

    pub fn model(card: Scorecard, tally: Tally, with_search: bool) -> Contender {
        let name = if with_search { "model and search" } else { "model" };
        let Tally { candidates, valid_candidates, .. } = tally;
        Contender { name, card, candidates, valid_candidates, tokens: tally.tokens() }
    }

    pub fn valid_rate(&self) -> Option<f64> {
        (self.candidates > 0).then(|| self.valid_candidates as f64 / self.candidates as f64)
    }
}
