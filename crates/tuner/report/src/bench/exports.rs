//! A bench's results as text, JSON, CSV and Markdown.
//!
//! JSON fields may be added, but never removed or changed.

use std::path::Path;

use planwright_bench::stored::{Entry, Program, Record, Sample};
use serde_json::{Value, json};

use super::{Section, context_lines, is_timed_reference, notes, sections};
use crate::{markdown, text};

/// Hyperfine's, in its order, then ours.
const CSV_COLUMNS: [&str; 20] = [
    "command",
    "mean",
    "stddev",
    "median",
    "user",
    "system",
    "min",
    "max",
    "program",
    "variant",
    "status",
    "verdict",
    "ratio",
    "ratio_at_least",
    "ratio_at_most",
    "runs",
    "peak_rss_bytes",
    "artifact_bytes",
    "build_ms",
    "reason",
];

pub fn as_json(record: &Record) -> Value {
    let geomeans = record.variants.iter().zip(&record.geomeans).filter_map(|(variant, geomean)| {
        let mut geomean = json!(geomean.as_ref()?);
        geomean["variant"] = json!(variant);
        Some(geomean)
    });
    json!({
        "results": record.entries().map(result).collect::<Vec<_>>(),
        "geomeans": geomeans.collect::<Vec<_>>(),
        "attributions": record.attributions,
        "gate": record.gate,
        "timing": record.timing,
        "rounds": record.pass.rounds,
        "partial": record.is_partial(),
        "interrupted": record.interrupted,
        "environment": record.environment,
        "seconds": record.seconds,
        "warnings": record.warnings,
        "error": null,
    })
}

fn result((program, entry): (&Program, &Entry)) -> Value {
    let runs = entry.samples.len();
    let times: Vec<f64> = entry.times_ms().map(|ms| ms / 1e3).collect();
    let mean_of = |ms: fn(&Sample) -> f64| {
        (runs > 0).then(|| entry.samples.iter().map(ms).sum::<f64>() / 1e3 / runs as f64)
    };
    let mean = mean_of(|sample| sample.ms);
    let stddev = mean.filter(|_| runs > 1).map(|mean| {
        (times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / (runs - 1) as f64).sqrt()
    });
    let own_ratio = is_timed_reference(program, entry).then_some(1.0);
    json!({
        "program": Some(&program.name).filter(|name| !name.is_empty()),
        "variant": entry.variant,
        "status": entry.status,
        "reason": entry.reason,
        "detail": entry.detail,
        "verified": entry.verified,
        "median_ms": entry.median_ms(),
        "ratio": entry.ratio.map(|it| it.ratio).or(own_ratio),
        "ratio_at_least": entry.ratio.and_then(|it| it.at_least),
        "ratio_at_most": entry.ratio.and_then(|it| it.at_most),
        "verdict": entry.ratio.map(|it| it.verdict),
        "runs": runs,
        "peak_rss_bytes": entry.peak_rss_bytes,
        "artifact_bytes": entry.artifact_bytes,
        "build_ms": entry.build_ms,
        "build_log": entry.build_log,
        // As hyperfine names them, in seconds.
        "command": entry.command,
        "mean": mean,
        "stddev": stddev,
        "median": entry.median_ms().map(|ms| ms / 1e3),
        "user": mean_of(|sample| sample.user_ms),
        "system": mean_of(|sample| sample.system_ms),
        "min": times.iter().copied().reduce(f64::min),
        "max": times.iter().copied().reduce(f64::max),
        "times": times,
        "exit_codes": vec![entry.exit_code; runs],
    })
}

/// Every row also says where it was measured, and whether the matrix is whole.
pub fn as_csv(record: &Record) -> csv::Result<Vec<u8>> {
    let field = |value: &Value| match value {
        Value::Null => String::new(),
        // A spreadsheet would run it as a formula.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    let shared = [json!(record.is_partial()), json!(super::machine(&record.environment))];
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(CSV_COLUMNS.iter().chain(&["partial", "environment"]))?;
    for result in record.entries().map(result) {
        csv.write_record(CSV_COLUMNS.iter().map(|name| &result[name]).chain(&shared).map(field))?;
    }
    csv.into_inner().map_err(|error| error.into_error().into())
}

pub fn as_markdown(record: &Record) -> String {
    let mut blocks = Vec::new();
    for mut section in sections(record) {
        if !section.title.is_empty() {
            blocks.push(format!("### {}\n", markdown::text(&section.title)));
        }
        text::remove_empty_columns(&mut section.rows);
        blocks.push(markdown::table(&section.rows));
    }
    for note in notes(record) {
        blocks.push(markdown::text(&note.line) + "\n");
        blocks.extend(note.detail.map(markdown::verbatim));
    }
    let warnings = record.warnings.iter().map(|warning| format!("Warning: {}", warning.message));
    blocks.extend(warnings.chain(context_lines(record)).map(|line| markdown::text(&line) + "\n"));
    blocks.join("\n")
}

/// `out` is the folder in which the run is kept.
pub fn as_text(record: &Record, out: Option<&Path>) -> String {
    let section = |Section { title, rows, words }| {
        text::lines(Some(title).filter(|it| !it.is_empty())) + &text::table(rows, words)
    };
    let mut blocks = Vec::from_iter(sections(record).into_iter().map(section));
    blocks.extend(Some(notes_as_text(record)).filter(|notes| !notes.is_empty()));
    let kept = out.map(|out| format!("The run is kept in {}", out.display()));
    blocks.push(text::lines(context_lines(record).into_iter().chain(kept)));
    blocks.join("\n")
}

pub fn notes_as_text(record: &Record) -> String {
    text::lines(notes(record).into_iter().flat_map(|note| {
        let detail = note.detail.unwrap_or_default().lines().map(|line| format!("    {line}"));
        [note.line].into_iter().chain(detail)
    }))
}
