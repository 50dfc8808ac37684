//! The changes, for a terminal. What is printed often ends up in a log, so it leaves captured values out.

use planwright_base::printable;
use planwright_model::redact::Redactor;

use super::{Listing, OTHERS, UNTESTED, commands_to_prove, proven_together};
use crate::redact::ChangeRedactor;
use crate::text::{lines, wrapped, wrapped_sql};
use crate::tune::Results;

/// Of candidates, of names and of writes. The report has them all.
const HANDFUL: usize = 5;

/// Those that were tried, the recommended ones last.
pub(crate) fn tried(run: &Results, width: usize) -> String {
    let (set, redactor) = (&run.changes, &redactor(run));
    let [changes, others] = [&set.changes, &set.other_changes]
        .map(|all| Vec::from_iter(all.iter().map(|it| Listing::proven(it, HANDFUL, redactor))));
    let rejected = Listing::rejected(set, redactor);
    let groups = [
        group("Changes that were tried, and rejected:", &rejected, HANDFUL, width),
        group(&format!("Changes that only other fixes need. {OTHERS}"), &others, HANDFUL, width),
        group(
            &format!("Recommended changes, {}:", proven_together(set)),
            &changes,
            usize::MAX,
            width,
        ),
    ];
    groups.into_iter().flatten().map(|text| text + "\n").collect()
}

pub(crate) fn untested(run: &Results, width: usize) -> String {
    let (set, redactor) = (&run.changes, &redactor(run));
    let all =
        Vec::from_iter(set.untested.iter().map(|it| Listing::untested(it, HANDFUL, redactor)));
    let commands = commands_to_prove(set, run.db).into_iter().map(|it| format!("  {it}"));
    let listed = group(&format!("Untested candidates. {UNTESTED}"), &all, HANDFUL, width);
    listed.map(|text| format!("\n{text}To prove them:\n{}", lines(commands))).unwrap_or_default()
}

/// The first of the untested indexes, as a note for the run's end, where it is seen.
pub fn likeliest_index(run: &Results) -> Option<String> {
    let mut untested = run.changes.untested.iter();
    let first = untested.find(|it| it.changes.iter().any(|change| change.index().is_some()))?;
    let sql = Listing::untested(first, HANDFUL, &redactor(run)).sql.join(" ");
    let name = first.statements.first()?;
    Some(printable(&format!("untested index, likely to save most: {name}: {sql}")))
}

/// What went wrong in the search for changes.
pub fn warnings(run: &Results) -> Vec<String> {
    let redactor = redactor(run);
    let new = run.changes.warnings.iter().filter(|it| !run.warnings.contains(it));
    new.map(|it| printable(&format!("warning: {}", redactor.prose(&it.message)))).collect()
}

fn redactor(run: &Results) -> ChangeRedactor {
    ChangeRedactor::new(run.outcomes, Redactor::if_captured)
}

fn group(heading: &str, listings: &[Listing], max: usize, width: usize) -> Option<String> {
    listings.first()?;
    let mut text = wrapped("", &printable(heading), width);
    for listing in listings.iter().take(max) {
        text.extend(listing.sql.iter().map(|sql| wrapped_sql("  ", sql, width)));
        let blanked = ("Values", "? stands for a captured value, which --json shows".to_owned());
        for (label, fact) in listing.facts.iter().chain(listing.is_blanked.then_some(&blanked)) {
            text += &wrapped(&format!("    {:11}", format!("{label}:")), &printable(fact), width);
        }
    }
    let more = listings.len().saturating_sub(max);
    text.extend((more > 0).then(|| format!("  The report has {more} more.\n")));
    Some(text)
}
