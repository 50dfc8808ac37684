//! Other values for `LIMIT $1` and `OFFSET $2`, which no plan shows and no column holds.

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_model::backend::Probe;
use planwright_model::statement::Sample;
use planwright_model::text::parameter_index;

use super::Scope;

/// A row count follows each of these.
pub(super) const KEYWORDS: [&str; 4] = ["limit", "first", "next", "offset"];
/// An offset is scaled from at least this many rows, as most samples are of the first page.
const PAGE: u64 = 20;

pub(super) fn probes(sql: &str, sample: &Sample, scope: &Scope) -> Vec<Probe> {
    let tokens = code_tokens(sql).filter(|token| token.text != "(");
    let counts = tokens.tuple_windows().filter_map(|(keyword, count)| {
        let keyword = KEYWORDS.into_iter().find(|it| it.eq_ignore_ascii_case(keyword.text))?;
        let parameter = parameter_index(&count)?;
        (scope.first..sample.len()).contains(&parameter).then_some((keyword, parameter))
    });
    let probes = counts.flat_map(|(keyword, parameter)| {
        let (name, min, unit) =
            if keyword == "offset" { ("OFFSET", 0, PAGE) } else { ("LIMIT", 1, 1) };
        let given = sample[parameter].as_ref().and_then(|it| it.parse().ok()).unwrap_or(PAGE);
        let larger = scope.limit_factors.iter().map(move |it| given.max(unit).saturating_mul(*it));
        let counts = [(min, "smaller")].into_iter().chain(larger.map(|it| (it, "larger")));
        counts.map(move |(count, how)| Probe {
            values: vec![(parameter, Some(count.to_string()))],
            what: format!("a {how} {name}"),
        })
    });
    probes.collect()
}
