//! The report on a run of `bench`.

use planwright_bench::stored::{Condition, Entry, Gate, GateOutcome, Program, Record, Status};
use planwright_measure::Verdict;

use super::{
    chains, context_lines, gate, is_timed_reference, name, outcome_word, ratio_cells, size,
};
use crate::figures::{counted, factor, megabytes, span, time};
use crate::page::{
    Block, CHARTED, Cell, Chart, Column, Figure, Item, Line, Page, Section, Tone, Unit,
    verdict_tone,
};
use crate::text::word;

const METHOD: &str = "A variant is timed only if its output matches the reference's. Its ratio is its \
                      time over the reference's, so under 1 is faster.";

pub(crate) fn page(record: &Record) -> Page {
    let count = |holds: fn(&Entry) -> bool| record.entries().filter(|it| holds(it.1)).count();
    let compared = count(|it| it.ratio.is_some());
    let (headline, tone) = headline(record);
    let of_compared = format!("of {compared} that raced the reference");
    let with_verdict = |verdict| {
        let ratios = record.entries().filter_map(|(_, entry)| entry.ratio);
        ratios.filter(|it| it.verdict == verdict).count().to_string()
    };
    let findings = count(Entry::is_finding).to_string();
    let figures = vec![
        Figure::new("Faster", with_verdict(Verdict::Faster), &of_compared),
        Figure::new("Slower", with_verdict(Verdict::Slower), &of_compared),
        Figure::new("Disqualified or failed", findings, "for other output, or an error"),
        Figure::new(
            "Rounds",
            record.pass.rounds.to_string(),
            format!("in {} with the builds and checks", span(1000.0 * record.seconds)),
        ),
    ];
    let mut context_lines = context_lines(record);
    let limits = usize::from(record.interrupted) + usize::from(record.is_partial());
    let warnings = record.warnings.iter().map(|it| format!("Warning: {}", it.message));
    let caveats = context_lines.drain(..limits).chain(warnings).collect();
    let table = |it: super::Section| Section::of(it.title, [Block::table(it.rows)]);
    let tables = chains(record).map(table);
    let place = Section::of("Where it was measured", context_lines.into_iter().map(Block::text));
    Page {
        command: "bench",
        subject: record.environment.cpu.clone().unwrap_or_else(|| "an unknown CPU".to_owned()),
        started: record.started.clone(),
        headline,
        tone,
        lede: record.gate.as_ref().and_then(reasons).unwrap_or_else(|| METHOD.to_owned()),
        figures,
        steps: Vec::new(),
        caveats,
        overview: Vec::from_iter(Section::of("Against the reference", chart(record))),
        findings: Vec::from_iter(record.gate.as_ref().map(gate).and_then(table)),
        noun: "Variants",
        columns: vec![
            Column::number("Median"),
            Column::number("Ratio").major(),
            Column::number("Bounds"),
            Column::number("Peak memory"),
            Column::number("Size"),
            Column::number("Build"),
            Column::words("Reason"),
        ],
        items: record.entries().map(item).collect(),
        closing: [geomeans(record)].into_iter().chain(tables).chain([place]).flatten().collect(),
    }
}

fn headline(record: &Record) -> (String, Tone) {
    if let Some(gate) = &record.gate {
        let tone = match gate.outcome {
            GateOutcome::Met => Tone::Good,
            GateOutcome::Inconclusive => Tone::Doubtful,
            GateOutcome::NotMet => Tone::Bad,
        };
        let outcome = outcome_word(gate.outcome);
        return (
            format!("The gate on {} against {} is {outcome}", gate.candidate, gate.baseline),
            tone,
        );
    }
    let geomeans = record.variants.iter().zip(&record.geomeans).skip(1);
    let overall =
        Vec::from_iter(geomeans.filter_map(|(variant, ratio)| Some((variant, (*ratio)?))));
    let faster = overall.iter().filter(|it| it.1.verdict == Verdict::Faster);
    let has_several = record.selected_programs().count() > 1;
    let scope = if has_several { " over all programs" } else { "" };
    match faster.min_by(|a, b| a.1.ratio.total_cmp(&b.1.ratio)).zip(record.variants.first()) {
        Some(((variant, ratio), reference)) => {
            let speedup = factor(ratio.ratio.recip());
            (format!("{variant} is {speedup} as fast as {reference}{scope}"), Tone::Good)
        }
        None if record.pass.rounds == 0 => {
            ("No variant has been measured".to_owned(), Tone::Doubtful)
        }
        None => (format!("No variant is proven faster than the reference{scope}"), Tone::Plain),
    }
}

/// The conditions that decided the outcome.
fn reasons(gate: &Gate) -> Option<String> {
    let reason = |it: &Condition| match it.found.as_str() {
        "" => format!("It asks for {}.", it.asked),
        found => format!("It asks for {}. Found: {found}.", it.asked),
    };
    let deciding = gate.conditions.iter().filter(|it| it.outcome == gate.outcome);
    deciding.map(reason).reduce(|all, next| format!("{all} {next}"))
}

fn status_and_tone(program: &Program, entry: &Entry) -> (String, Tone) {
    match (entry.status, entry.ratio) {
        _ if is_timed_reference(program, entry) => ("reference".to_owned(), Tone::Plain),
        (Status::Measured, Some(ratio)) => (word(ratio.verdict), verdict_tone(ratio.verdict)),
        (other, _) => (word(other), if entry.is_finding() { Tone::Bad } else { Tone::Plain }),
    }
}

fn chart(record: &Record) -> Option<Block> {
    let line = |(index, (program, entry)): (usize, (&Program, &Entry))| {
        let (ratio, (status, tone)) = (entry.ratio?, status_and_tone(program, entry));
        let text = format!("{:.3}, {status}", ratio.ratio);
        let bounds = ratio.at_least.zip(ratio.at_most).map(Into::into);
        Some(Line {
            item: Some(index),
            bounds,
            ..Line::of(&name(program, entry), tone, [ratio.ratio], text)
        })
    };
    let mut lines = Vec::from_iter(record.entries().enumerate().filter_map(line));
    let mut caption =
        "Each time over the reference's, with its bounds. Left of the line is faster.".to_owned();
    if lines.len() > CHARTED {
        caption += &format!(" These are the {CHARTED} of {} that differ most.", lines.len());
        let distance = |line: &Line| line.points[0].x.ln().abs();
        lines.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        lines.truncate(CHARTED);
    }
    Chart::block(&caption, Unit::Ratio, Some(1.0), lines)
}

fn geomeans(record: &Record) -> Option<Section> {
    let programs = record.selected_programs().count();
    let geomeans = record.variants.iter().zip(&record.geomeans).filter(|it| it.1.is_some());
    let rows =
        geomeans.map(|(variant, &ratio)| [&[variant.clone()][..], &ratio_cells(ratio)].concat());
    let header = super::header(&["variant", "verdict", "ratio", "bounds"]);
    let rows = Vec::from_iter([header].into_iter().chain(rows));
    let title = format!("Geometric mean of {}", counted(programs, "program"));
    Section::of(title, (programs > 1 && rows.len() > 1).then(|| Block::table(rows)))
}

fn item((program, entry): (&Program, &Entry)) -> Item {
    let ((status, tone), [_, ratio, bounds]) =
        (status_and_tone(program, entry), ratio_cells(entry.ratio));
    let bytes = |bytes: Option<u64>, show: fn(u64) -> String| {
        Cell::number(bytes.map(|it| it as f64), |it| show(it as u64))
    };
    let gist = entry.reason.clone().unwrap_or_default();
    let env = Block::list(entry.env.iter().map(|(name, value)| format!("{name}={value}")));
    let log = entry.build_log.iter().filter(|_| entry.status == Status::Failed);
    let sections = [
        Section::of(
            "Command",
            [Block::to_copy(&entry.command, "Copy command")].into_iter().chain(env),
        ),
        Section::of("What went wrong", entry.detail.as_deref().map(Block::code)),
        Section::of("Times", Chart::of_runs(&Vec::from_iter(entry.times_ms()), tone)),
    ];
    Item {
        name: name(program, entry),
        status,
        tone,
        cells: vec![
            Cell::number(entry.median_ms(), time),
            match is_timed_reference(program, entry) {
                true => Cell::number(Some(1.0), |it| format!("{it:.3}")),
                false => Cell::number(entry.ratio.map(|it| it.ratio), |_| ratio),
            },
            Cell::number(entry.ratio.and_then(|it| it.at_most), |_| bounds),
            bytes(entry.peak_rss_bytes, megabytes),
            bytes(entry.artifact_bytes, size),
            Cell::number(entry.build_ms, time),
            Cell::words(&gist),
        ],
        gist,
        warnings: log.map(|log| format!("The build's log is {log}")).collect(),
        sections: sections.into_iter().flatten().collect(),
    }
}
