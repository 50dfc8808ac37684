//! The LIMIT and the length of a list that the recorded rows a call point to.

use itertools::Itertools;
use planwright_model::constant::Class;
use planwright_model::pattern::Pattern;
use planwright_model::statement::parameter_count;
use planwright_model::text::spliced;

use super::roles::Limited;

const PAGE_SIZES: [u64; 9] = [1, 10, 20, 25, 50, 100, 200, 500, 1000];
const USUAL_PAGE: u64 = 20;
const MAX_LIST: usize = 500;

/// A whole number of rows a call is the limit itself. Otherwise some calls found fewer.
pub fn limit(limited: Limited, mean_rows: Option<f64>) -> u64 {
    // A count over a subquery has one row, whatever the subquery's limit.
    let Some(mean) = mean_rows.filter(|it| limited == Limited::Result || *it > 1.0) else {
        return USUAL_PAGE;
    };
    let page = PAGE_SIZES.into_iter().find(|it| *it as f64 >= mean);
    page.filter(|_| mean.fract() > 0.0 || mean < 1.0).unwrap_or(mean.ceil() as u64)
}

/// From PostgreSQL 18 a list's length is not recorded, and `capture` writes two items. Gives `sql`
/// with its first such list `factor` times as long, which has the same query id.
pub fn with_longer_list(sql: &str, factor: f64) -> Option<String> {
    let pattern = Pattern::of(sql);
    let code = pattern.code();
    let items = pattern.lists.iter().map(|list| &pattern.constants[list.items.clone()]);
    let mut pairs = items.filter(|it| it.len() == 2 && it[1].class == Class::Parameter);
    let last = &pairs.next()?[1];
    let (whole, core) = (code.bytes(&last.whole), code.bytes(&last.core));
    let (before, after) = (&sql[whole.start..core.start], &sql[core.end..whole.end]);
    let added = ((2.0 * factor).round() as usize).clamp(2, MAX_LIST) - 2;
    let numbers = (parameter_count(sql) + 1..).take(added);
    let added = numbers.map(|number| format!(", {before}${number}{after}")).join("");
    Some(spliced(sql, [(whole.end..whole.end, added)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_the_page_size_that_gives_the_recorded_rows() {
        let limits = [0.0, 0.4, 1.0, 21.0, 23.7, 4000.5].map(|it| limit(Limited::Result, Some(it)));
        assert_eq!(limits, [1, 1, 1, 21, 25, 4001]);
        assert_eq!(limit(Limited::Subquery, Some(1.0)), USUAL_PAGE);
    }

    #[test]
    fn a_list_grows_by_new_parameters() {
        assert_eq!(
            with_longer_list("a IN ($1::uuid, $2::uuid) AND b = $3", 2.0).unwrap(),
            "a IN ($1::uuid, $2::uuid, $4::uuid, $5::uuid) AND b = $3"
        );
        assert_eq!(with_longer_list("a IN ($1)", 2.0), None);
    }
}
