//! The search's scorecard beside a model's.

use planwright_search::{Credit, Scorecard};
use serde_json::{Value, json};

use crate::figures::{percent, time};
use crate::text::titled;

pub struct Contender {
    pub name: &'static str,
    pub card: Scorecard,
    pub candidates: usize,
    pub valid_candidates: usize,
    pub tokens: u64,
}

impl Contender {
    pub fn search(card: Scorecard, credits: &[Credit]) -> Contender {
        let candidates = credits.iter().map(|it| it.actions).sum();
        let valid_candidates = credits.iter().map(|it| it.valid_actions).sum();
        Contender { name: "search", card, candidates, valid_candidates, tokens: 0 }
    }

    fn valid_rate(&self) -> Option<f64> {
        (self.candidates > 0).then(|| self.valid_candidates as f64 / self.candidates as f64)
    }
}

pub fn as_text(both: &[Contender; 2]) -> String {
    let [search, model] = both;
    let queries = search.card.scores.iter().map(|score| {
        let theirs = model.card.scores.iter().find(|it| it.name == score.name);
        let [ours, theirs] = [Some(score), theirs]
            .map(|it| it.map_or("failed".to_owned(), |it| format!("{:.2}x", it.speedup())));
        [score.name.clone(), time(score.default_ms), ours, theirs]
    });
    let figure =
        |name: &str, of: fn(&Contender) -> String| [name.to_owned(), of(search), of(model)];
    let figures = [
        figure("statements measured", |it| it.card.scores.len().to_string()),
        figure("valid candidates", |it| it.valid_rate().map_or("none".to_owned(), percent)),
        figure("geometric mean", |it| format!("{:.3}x", it.card.geomean())),
        figure("total time", |it| format!("{:.3}x", it.card.total())),
        figure("regressions", |it| it.card.regressions().to_string()),
        figure("wrong rows", |it| it.card.wrong().to_string()),
        figure("plans a query", |it| format!("{:.1}", it.card.mean(|score| score.plans))),
        figure("tuning time", |it| format!("{:.1} s", it.card.tuning.as_secs_f64())),
        figure("tokens", |it| it.tokens.to_string()),
    ];
    titled(["query", "before", search.name, model.name], queries, 1)
        + "\n"
        + &titled(["", search.name, model.name], figures, 1)
}

pub fn as_json(both: &[Contender; 2]) -> Value {
    let contenders = both.each_ref().map(|it| {
        let queries = it.card.scores.iter().map(|score| {
            json!({"name": score.name, "default_ms": score.default_ms, "tuned_ms": score.tuned_ms})
        });
        json!({
            "name": it.name,
            "queries": queries.collect::<Vec<_>>(),
            "candidates": it.candidates,
            "valid_candidate_rate": it.valid_rate(),
            "geomean": it.card.geomean(),
            "total": it.card.total(),
            "regressions": it.card.regressions(),
            "wrong": it.card.wrong(),
            "plans": it.card.mean(|score| score.plans),
            "seconds": it.card.tuning.as_secs_f64(),
            "tokens": it.tokens,
        })
    });
    json!({"contenders": contenders})
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use planwright_search::Score;

    use super::*;

    fn card(tuned: &[(&str, f64)]) -> Scorecard {
        let score = |&(name, tuned_ms): &(&str, f64)| Score {
            name: name.to_owned(),
            default_ms: 8.0,
            tuned_ms,
            same_rows: Some(true),
            has_regressed: false,
            plans: 2,
            executions: 9,
        };
        let scores = tuned.iter().map(score).collect();
        Scorecard { scores, unscored: Vec::new(), tuning: Duration::from_secs(1) }
    }

    #[test]
    fn statements_are_matched_by_name_and_a_missing_one_has_failed() {
        let credit = Credit { actions: 2, valid_actions: 1, ..Credit::default() };
        let search = Contender::search(card(&[("a", 4.0), ("b", 1.0)]), &[credit, credit]);
        let model = Contender { name: "model", ..Contender::search(card(&[("b", 2.0)]), &[]) };
        let both = [search, model];
        let shown = as_text(&both).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(shown.contains("a 8.00 ms 2.00x failed b 8.00 ms 8.00x 4.00x"), "{shown}");
        assert!(shown.contains("valid candidates 50.0% none"), "{shown}");
        let contenders = &as_json(&both)["contenders"];
        let rates = [0, 1].map(|at| contenders[at]["valid_candidate_rate"].as_f64());
        assert_eq!(rates, [Some(0.5), None]);
    }
}
