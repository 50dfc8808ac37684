//! What `prove` found, as text and as JSON.
//!
//! Neither calls two texts "equivalent", not even in a race: equal rows here do not show that.

use planwright_base::problem::Problem;
use planwright_measure::{Arm, Race, Verdict};
use planwright_proof::before_after::{Difference, Judged, Judgement, Rows, Status};
use planwright_proof::compare::differing::Differing;
use serde_json::{Value, json};

use crate::figures::{amount, factor, time};
use crate::rows::RowsTable;
use crate::text::{lines, titled};

const SIDES: [&str; 2] = ["before", "after"];
/// Of those with other rows. The JSON has them all.
const MAX_SAMPLES_WITH_ROWS: usize = 3;

fn status_word(status: Status) -> &'static str {
    match status {
        Status::Same => "same_rows_here",
        Status::Tied => "tied",
        Status::NotCompared => "not_compared",
        Status::Different => "different",
    }
}

fn verdict_word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Faster => "faster",
        Verdict::Slower => "slower",
        Verdict::Equivalent => "as_fast",
        Verdict::Inconclusive => "inconclusive",
    }
}

/// `files` are the names of BEFORE and AFTER.
pub fn as_text(found: &Judgement, files: [&str; 2]) -> String {
    if !found.mismatches.is_empty() {
        let details = found.mismatches.iter().map(|it| format!("  {it}"));
        let headline = "different columns or parameters, so no rows were compared:".to_owned();
        return lines([headline].into_iter().chain(details));
    }
    let (status, mut text) = (found.status(), String::new());
    let worst = (1..).zip(&found.samples).filter(|(_, it)| it.rows.status() == status);
    let label = |number: usize| match found.samples.len() {
        1 => String::new(),
        samples => format!(" on sample {number} of {samples}"),
    };
    if status == Status::Same {
        let rows: u64 = found.samples.iter().filter_map(|it| row_count(&it.rows)).sum();
        let samples = Some(found.samples.len()).filter(|&samples| samples > 1);
        let samples = samples.map(|it| format!(" over {it} samples")).unwrap_or_default();
        text += &format!("same rows here: {}{samples}\n", amount(rows as f64, "row"));
    } else {
        for (shown, (number, Judged { rows, .. })) in worst.enumerate() {
            let (headline, cause) = finding(rows, files);
            text += &lines([format!("{headline}{}: {cause}", label(number))]);
            if let (Rows::Different(difference), ..MAX_SAMPLES_WITH_ROWS) = (rows, shown) {
                text += &first_rows(&difference.first, &found.columns, files);
            }
        }
    }
    text + &races(found, files[1])
}

fn row_count(rows: &Rows) -> Option<u64> {
    match rows {
        Rows::Same(rows) | Rows::Tied(rows) | Rows::Different(Difference { rows, .. }) => {
            Some(*rows)
        }
        Rows::Failed(_) | Rows::TimedOut(_) => None,
    }
}

/// A headline and its cause.
fn finding(rows: &Rows, files @ [before, after]: [&str; 2]) -> (&'static str, String) {
    match rows {
        Rows::Same(rows) => ("same rows here", amount(*rows as f64, "row")),
        Rows::Tied(_) => (
            "other rows among ties",
            format!(
                "{after} gave an answer that {before} allows too; add columns to the ORDER BY of \
                 both until no rows tie"
            ),
        ),
        Rows::Different(Difference { returned, may_tie, .. }) => {
            let ties = if *may_tie { ", which ties in the ORDER BY may explain" } else { "" };
            ("different rows", format!("{after} returned {returned}{ties}"))
        }
        Rows::Failed(problem) => ("an error instead of rows", problem.cause.clone()),
        Rows::TimedOut(arm) => ("rows not compared", format!("{} timed out", files[arm.index()])),
    }
}

fn first_rows(first: &Differing, columns: &[String], [before, after]: [&str; 2]) -> String {
    if let Some(row) = &first.misplaced {
        let rows = SIDES.iter().zip(&row.values).map(|(side, it)| (vec![side.to_string()], it));
        let table =
            RowsTable::new(&[""], rows.collect(), columns, Some(row.values.each_ref())).as_text();
        return format!("The first that differs is row {}:\n{table}", row.position);
    } else if first.rows.is_empty() {
        return "A second run of both did not show which rows differ.\n".to_owned();
    }
    let [lost, gained] = first.unmatched.map(|rows| amount(rows as f64, "row"));
    let heading = format!(
        "Only {before} has {lost}, and only {after} has {gained}. The first, with how often each \
         comes:"
    );
    let of_after = first.rows.iter().find(|row| row.counts[1] > row.counts[0]);
    let pair = of_after.map(|row| [&first.rows[0].values, &row.values]);
    let rows = first.rows.iter().map(|it| (it.counts.map(|n| n.to_string()).into(), &it.values));
    lines([heading]) + &RowsTable::new(&SIDES, rows.collect(), columns, pair).as_text()
}

fn races(found: &Judgement, after: &str) -> String {
    let raced = (1..).zip(&found.samples).filter_map(|(at, it)| Some((at, it.race.as_ref()?)));
    let rows = Vec::from_iter(raced.map(|(number, race): (usize, &Race)| {
        let median = |arm: Arm| {
            let is_cut_off = race.pairs.iter().any(|pair| pair.run(arm).cut_off);
            bound(is_cut_off, race.median_ms(arm).map(time).unwrap_or_default())
        };
        [
            if found.samples.len() > 1 { number.to_string() } else { String::new() },
            verdict_word(race.verdict).replace('_', " "),
            median(Arm::Baseline),
            median(Arm::Candidate),
            bound(race.speedup_is_lower_bound(), factor(race.estimate.speedup)),
            factor(race.estimate.at_least),
            race.pairs.len().to_string(),
        ]
    }));
    if rows.is_empty() {
        return String::new();
    }
    let summary = found.speed().map(|speed| {
        let (speedup, at_least) = (factor(speed.speedup), factor(speed.at_least));
        match speed.verdict {
            Verdict::Faster => format!("{after} is faster: {speedup}, and at least {at_least}"),
            Verdict::Slower if rows.len() > 1 => {
                format!("{after} is slower on at least one sample")
            }
            Verdict::Slower => format!("{after} is slower"),
            Verdict::Equivalent => format!("{after} is as fast, within 5%"),
            Verdict::Inconclusive => format!("{after} is not clearly faster or slower"),
        }
    });
    let header = ["sample", "verdict", "before", "after", "speed-up", "at least", "pairs"];
    lines(summary) + "\n" + &titled(header, rows, 2)
}

fn bound(is_lower_bound: bool, figure: String) -> String {
    if is_lower_bound { format!(">{figure}") } else { figure }
}

pub fn as_json(found: &Judgement, files: [&str; 2], error: Option<&Problem>) -> Value {
    let speed = found.speed();
    let samples = (1..).zip(&found.samples).map(|(number, it)| sample_as_json(number, it, files));
    json!({
        "status": status_word(found.status()),
        "verdict": speed.map(|it| verdict_word(it.verdict)),
        "speedup": speed.map(|it| it.speedup),
        "speedup_at_least": speed.map(|it| it.at_least),
        "columns": found.columns,
        "mismatches": found.mismatches,
        "samples": Vec::from_iter(samples),
        "warnings": found.warnings,
        "error": error,
    })
}

/// The same fields, for a command that compared nothing.
pub fn failure_as_json(error: &Problem) -> Value {
    let mut document = as_json(&Judgement::default(), SIDES, Some(error));
    document["status"] = status_word(Status::NotCompared).into();
    document
}

fn sample_as_json(number: usize, Judged { rows, race }: &Judged, files: [&str; 2]) -> Value {
    let race = race.as_ref();
    let first = match rows {
        Rows::Different(difference) => Some(&difference.first),
        _ => None,
    };
    let uneven = first.iter().flat_map(|it| &it.rows);
    let uneven = uneven
        .map(|it| json!({"values": it.values, "before": it.counts[0], "after": it.counts[1]}));
    let misplaced = first.and_then(|it| it.misplaced.as_ref());
    json!({
        "sample": number,
        "status": status_word(rows.status()),
        "reason": (rows.status() != Status::Same).then(|| finding(rows, files).1),
        "rows": row_count(rows),
        "only_before": first.map(|it| it.unmatched[0]),
        "only_after": first.map(|it| it.unmatched[1]),
        "differing_rows": Vec::from_iter(uneven),
        "misplaced_row": misplaced
            .map(|it| json!({"position": it.position, "before": it.values[0], "after": it.values[1]})),
        "verdict": race.map(|it| verdict_word(it.verdict)),
        "before_ms": race.and_then(|it| it.median_ms(Arm::Baseline)),
        "after_ms": race.and_then(|it| it.median_ms(Arm::Candidate)),
        "speedup": race.map(|it| it.estimate.speedup),
        "speedup_at_least": race.map(|it| it.estimate.at_least),
        "speedup_is_lower_bound": race.map(Race::speedup_is_lower_bound),
        "pairs": race.map_or(0, |it| it.pairs.len()),
    })
}
