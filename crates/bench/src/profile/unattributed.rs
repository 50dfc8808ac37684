//! Says why much of a profile is in no bucket.

use planwright_base::problem::{Warning, WarningCode};

use super::rules::Rules;
use super::samples::is_own_function;
use super::summary::Summary;

const NOTABLE_SHARE: f64 = 0.25;

pub fn warning(summary: &Summary, rules: &Rules) -> Option<Warning> {
    let hottest = summary.hottest_unattributed.as_ref()?;
    if summary.unattributed < NOTABLE_SHARE {
        return None;
    }
    let why = if !is_own_function(hottest) {
        let file = hottest.trim_matches(['[', ']']);
        format!(
            "the largest part is in `{file}`, where no symbol names the functions: it is stripped, \
             or was generated at run time; profile a build with symbols (no `strip` or `-s`; for \
             Cargo, `strip = false`)"
        )
    } else if rules.buckets.is_empty() {
        "it is spread over more functions than are listed; group them with --rules".to_owned()
    } else {
        format!("no rule matches it; the largest part is in `{hottest}`, so add a rule for that")
    };
    let message =
        format!("{:.0}% of the time is unattributed: {why}", summary.unattributed * 100.0);
    Some(Warning::new(WarningCode::Unattributed, message))
}
