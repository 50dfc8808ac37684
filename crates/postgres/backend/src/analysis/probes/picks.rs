//! Which values to try for each kind of test. Each list starts with the value that matches the most
//! rows, and ends with one that matches few.

use itertools::Itertools;
use planwright_model::text::array_value;

use super::values::Values;

/// A column with no more values has them all tried.
const FEW_VALUES: usize = 12;
pub const COMMON_VALUES: usize = 3;
const LONG_LIST: usize = 50;
/// The percentiles at which an open range starts.
const STARTS: [usize; 7] = [0, 50, 10, 90, 2, 100, 98];
/// The percentiles that a closed range lies between.
const SPANS: [(usize, usize); 6] = [(0, 100), (0, 2), (40, 60), (0, 30), (49, 51), (98, 100)];
pub const NUMBER_TYPES: [&str; 6] =
    ["smallint", "integer", "bigint", "numeric", "real", "double precision"];

/// A value, and words for it that "of orders.shop" can follow.
pub type Pick<T = String> = (T, &'static str);

pub fn percentile(ordered: &[String], percent: usize) -> Option<String> {
    ordered.get((ordered.len().checked_sub(1)? * percent + 50) / 100).cloned()
}

pub fn equal(values: &Values) -> Vec<Pick> {
    let (common, bounds) = match &values.elements[..] {
        [] => (&values.common[..], &values.bounds[..]),
        elements => (elements, &[][..]),
    };
    let taken = if common.len() <= FEW_VALUES { FEW_VALUES } else { COMMON_VALUES };
    let words = |at| if at == 0 { "the most common value" } else { "another value" };
    let frequent = common.iter().take(taken).enumerate().map(|(at, it)| (it.clone(), words(at)));
    let rare = [
        (percentile(bounds, 0), "the lowest value"),
        (percentile(bounds, 100), "the highest value"),
        (common.last().cloned(), "a rare value"),
        (percentile(bounds, 50), "a rare value"),
    ];
    let rare = rare.into_iter().filter_map(|(value, what)| Some((value?, what)));
    frequent.chain(rare).unique_by(|it| it.0.clone()).collect()
}

/// Distinct values, the most common first.
pub fn many(values: &Values) -> Vec<String> {
    let all = values.elements.iter().chain(&values.common).chain(&values.bounds);
    let max = if values.elements.is_empty() { LONG_LIST } else { values.elements.len() };
    all.unique().take(max.min(LONG_LIST)).cloned().collect()
}

/// For `> $1` or, if not `is_above`, `< $1`.
pub fn open_range(values: &Values, is_above: bool) -> Vec<Pick> {
    let ordered = values.in_order();
    let pick = |start: usize| {
        let value = percentile(&ordered, if is_above { start } else { 100 - start })?;
        Some((value, if start <= 50 { "a wide range" } else { "a narrow range" }))
    };
    let most_common = values.common.first().map(|it| (it.clone(), "the most common value"));
    let mut picks = STARTS.into_iter().filter_map(pick).collect_vec();
    picks.splice(picks.len().min(1)..picks.len().min(1), most_common);
    picks.into_iter().unique_by(|it| it.0.clone()).collect()
}

pub fn closed_range(values: &Values) -> Vec<Pick<[String; 2]>> {
    let ordered = values.in_order();
    let pick = |(low, high): (usize, usize)| {
        let ends = [percentile(&ordered, low)?, percentile(&ordered, high)?];
        Some((ends, if high - low > 10 { "a wide range" } else { "a narrow range" }))
    };
    SPANS.into_iter().filter_map(pick).unique_by(|it| it.0.clone()).collect()
}

/// Each pattern has the wildcards or the anchor that the sample has at its ends.
pub fn patterns(values: &Values, sample: &str, is_like: bool) -> Vec<Pick> {
    let (opener, closer) = if is_like { ("%", "%") } else { ("^", "$") };
    let start = if sample.starts_with(opener) { opener } else { "" };
    let end = if sample.ends_with(closer) { closer } else { "" };
    let special = if is_like { r"\%_" } else { r"\.^$*+?()[]{}|" };
    let pattern = |text: &str| {
        let escaped = text.chars().flat_map(|it| [special.contains(it).then_some('\\'), Some(it)]);
        format!("{start}{}{end}", escaped.flatten().collect::<String>())
    };
    let whole = equal(values);
    let Some((most_common, _)) = whole.first() else { return Vec::new() };
    let short = [0, 1, 3].map(|length| most_common.chars().take(length).collect::<String>());
    let short = short.into_iter().map(|text| (text, "a short pattern for values"));
    let picks = short.chain(whole.first().into_iter().chain(whole.last()).cloned());
    picks.map(|(text, what)| (pattern(&text), what)).unique_by(|it| it.0.clone()).collect()
}

/// For a bound that is no value of a column, as in `now() - $1` or `HAVING count(*) > $1`.
pub fn extremes(type_name: &str, sample: &str) -> Vec<String> {
    let fixed: &[&str] = match type_name {
        "interval" => &["100 years", "1 year", "1 month", "1 day", "0"],
        dated if dated == "date" || dated.starts_with("timestamp") => &["1900-01-01", "2200-01-01"],
        _ => &[],
    };
    let number = sample.parse::<f64>().ok().filter(|_| NUMBER_TYPES.contains(&type_name));
    let scaled = number.into_iter().flat_map(|number| {
        let number = if number == 0.0 { 1.0 } else { number };
        [1000.0, 10.0, 0.1, 0.0].map(|factor| format!("{:.0}", factor * number))
    });
    fixed.iter().map(|it| it.to_string()).chain(scaled).unique().collect()
}

pub fn array(items: &[String]) -> String {
    array_value(items.iter().map(Some))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn common(values: &[&str]) -> Values {
        Values { common: values.iter().map(|it| it.to_string()).collect(), ..Values::default() }
    }

    #[test]
    fn a_pattern_keeps_the_samples_shape_and_a_value_stays_text_in_it() {
        let patterns = patterns(&common(&["a_b%c", "z"]), "x%", true);
        let patterns = patterns.into_iter().map(|it| it.0).collect_vec();
        assert_eq!(patterns, ["%", "a%", r"a\_b%", r"a\_b\%c%", "z%"]);
    }

    #[test]
    fn the_widest_range_comes_first() {
        let values = common(&["9", "10", "2"]);
        assert_eq!(closed_range(&values)[0].0, ["2", "10"]);
        assert_eq!([true, false].map(|above| open_range(&values, above).remove(0).0), ["2", "10"]);
    }
}
