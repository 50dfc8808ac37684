//! The search's scorecard beside a model's.

use planwright_agent::model::Contender;
use planwright_report::figures::time;
use serde_json::json;

use super::table;

pub fn text(both: &[Contender; 2]) -> String {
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
        figure("valid candidates", |it| {
            it.valid_rate().map_or("none".to_owned(), |rate| format!("{:.1}%", 100.0 * rate))
        }),
        figure("geometric mean", |it| format!("{:.3}x", it.card.geomean())),
        figure("total time", |it| format!("{:.3}x", it.card.total())),
        figure("regressions", |it| it.card.regressions().to_string()),
        figure("wrong rows", |it| it.card.wrong().to_string()),
        figure("plans a query", |it| format!("{:.1}", it.card.mean(|score| score.plans))),
        figure("tuning time", |it| format!("{:.1} s", it.card.tuning.as_secs_f64())),
        figure("tokens", |it| it.tokens.to_string()),
    ];
    table(["query", "before", search.name, model.name], queries)
        + "\n"
        + &table(["", search.name, model.name], figures)
}

pub fn json(both: &[Contender; 2]) -> String {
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
    format!("{:#}\n", json!({"contenders": contenders}))
}
