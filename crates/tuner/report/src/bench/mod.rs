//! A bench's results for people: the same tables for a terminal and for Markdown.

mod exports;
mod page;

use planwright_bench::stored::{
    Attribution, Entry, Gate, GateOutcome, Machine, Program, Record, Status, Step, Timing,
};
use planwright_measure::Ratio;

pub use exports::{as_csv, as_json, as_markdown, as_text, notes_as_text};
pub(crate) use page::page;

use crate::figures::{counted, megabytes, time};
use crate::text::word;

struct Section {
    /// Empty for the first.
    title: String,
    /// The first is the header.
    rows: Vec<Vec<String>>,
    /// How many columns hold words, before those that hold figures.
    words: usize,
}

/// Why one variant has no time.
struct Note<'a> {
    line: String,
    detail: Option<&'a str>,
}

fn sections(record: &Record) -> Vec<Section> {
    let mut sections = vec![results(record)];
    sections.extend(chains(record));
    sections.extend(record.gate.as_ref().map(gate));
    sections
}

fn chains(record: &Record) -> impl Iterator<Item = Section> {
    let chains = record.attributions.chunk_by(|a, b| a.chain == b.chain);
    chains.map(attribution).filter(|section| section.rows.len() > 1)
}

fn header(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn results(record: &Record) -> Section {
    let mut rows = vec![header(&[
        "program",
        "variant",
        "status",
        "verdict",
        "median",
        "ratio",
        "bounds",
        "peak memory",
        "size",
        "build",
    ])];
    for (program, entry) in record.entries() {
        let [mut verdict, mut ratio, bounds] = ratio_cells(entry.ratio);
        if is_timed_reference(program, entry) {
            (verdict, ratio) = ("reference".to_owned(), "1.000".to_owned());
        }
        let names = [program.name.clone(), entry.variant.clone(), word(entry.status)];
        let figures = [
            entry.median_ms().map(time),
            Some(ratio),
            Some(bounds),
            entry.peak_rss_bytes.map(megabytes),
            entry.artifact_bytes.map(size),
            entry.build_ms.map(time),
        ];
        rows.push([&names[..], &[verdict], &figures.map(Option::unwrap_or_default)].concat());
    }
    let geomeans = record.variants.iter().zip(&record.geomeans).filter(|it| it.1.is_some());
    for (variant, geomean) in geomeans.filter(|_| record.selected_programs().count() > 1) {
        let [verdict, ratio, bounds] = ratio_cells(*geomean);
        rows.push(header(&[GEOMEAN, variant, "", &verdict, "", &ratio, &bounds, "", "", ""]));
    }
    Section { title: String::new(), rows, words: 4 }
}

const GEOMEAN: &str = "geometric mean";

fn is_timed_reference(program: &Program, entry: &Entry) -> bool {
    program.entries.first().is_some_and(|first| std::ptr::eq(entry, first))
        && entry.status == Status::Measured
}

fn attribution(attributions: &[Attribution]) -> Section {
    let mut rows = vec![header(&["program", "step", "verdict", "ratio", "bounds", "share"])];
    let percent = |it: Option<f64>| {
        it.map(|it| format!("{}%", (it * 100.0).round() as i64)).unwrap_or_default()
    };
    for it in attributions.iter().filter(|it| it.steps.iter().any(|step| step.ratio.is_some())) {
        let program = it.program.as_deref().unwrap_or(GEOMEAN);
        let row = |label: &str, step: &Step| {
            let [verdict, ratio, bounds] = ratio_cells(step.ratio);
            let name = format!("{label}{} → {}", step.from, step.to);
            header(&[program, &name, &verdict, &ratio, &bounds, &percent(step.share)])
        };
        rows.extend(it.steps.iter().map(|step| row("", step)));
        rows.push(header(&[program, "unexplained", "", "", "", &percent(it.unexplained)]));
        rows.push(row("whole: ", &it.whole));
    }
    Section { title: format!("Chain {}", attributions[0].chain), rows, words: 3 }
}

fn gate(gate: &Gate) -> Section {
    let mut rows = vec![header(&["condition", "outcome", "found"])];
    rows.extend(
        gate.conditions.iter().map(|it| header(&[&it.asked, &outcome_word(it.outcome), &it.found])),
    );
    let Gate { candidate, baseline, outcome, .. } = gate;
    let title = format!("Gate, {candidate} against {baseline}: {}", outcome_word(*outcome));
    Section { title, rows, words: 3 }
}

fn outcome_word(outcome: GateOutcome) -> String {
    word(outcome).replace('_', " ")
}

/// The verdict, the ratio and its bounds, which are rounded outwards.
fn ratio_cells(ratio: Option<Ratio>) -> [String; 3] {
    let Some(ratio) = ratio else { return Default::default() };
    let bounds = ratio.at_least.zip(ratio.at_most).map(|(min, max)| {
        format!("{:.3} to {:.3}", (min * 1e3).floor() / 1e3, (max * 1e3).ceil() / 1e3)
    });
    [word(ratio.verdict), format!("{:.3}", ratio.ratio), bounds.unwrap_or_default()]
}

fn size(bytes: u64) -> String {
    match bytes {
        ..10_000 => format!("{bytes} B"),
        10_000..10_000_000 => format!("{:.1} KB", bytes as f64 / 1024.0),
        _ => megabytes(bytes),
    }
}

fn name(program: &Program, entry: &Entry) -> String {
    match program.name.as_str() {
        "" => entry.variant.clone(),
        program => format!("{program} / {}", entry.variant),
    }
}

fn notes(record: &Record) -> Vec<Note<'_>> {
    let mut notes = Vec::new();
    for (program, entry) in record.entries() {
        let Some(reason) = &entry.reason else { continue };
        let mut line = format!("{}: {}: {reason}", word(entry.status), name(program, entry));
        if let Some(log) = entry.build_log.as_ref().filter(|_| entry.status == Status::Failed) {
            line += &format!("; the build's log is {log}");
        }
        notes.push(Note { line, detail: entry.detail.as_deref() });
    }
    notes
}

/// What was covered, how and where.
fn context_lines(record: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    if record.interrupted {
        lines.push("Interrupted: these are the runs that had ended.".to_owned());
    }
    if record.is_partial() {
        let whole = record.programs.len() * record.variants.len();
        let part = record.entries().count();
        lines.push(format!("This covers only part of the matrix: {part} of its {whole} cells."));
    }
    if record.pass.rounds > 0 {
        let clock = match record.timing {
            Timing::Wall => "Wall time",
            Timing::Own => "Each program's own time",
        };
        let rounds = counted(record.pass.rounds, "round");
        lines.push(format!(
            "{clock}, {rounds} in random order. A ratio is a time over the reference's."
        ));
    }
    lines.push(machine(&record.environment));
    lines
}

pub(crate) fn machine(machine: &Machine) -> String {
    let known = |fact: &Option<String>| fact.clone().unwrap_or_else(|| "unknown".to_owned());
    let [before, after] = machine.load.map(|load| known(&load.map(|load| format!("{load:.2}"))));
    let mut facts = vec![
        machine.cpu.clone().unwrap_or_else(|| "An unknown CPU".to_owned()),
        counted(machine.cores, "core"),
        format!("governor {}", known(&machine.governor)),
        format!("load {before} to {after}"),
        format!("Linux {}", known(&machine.kernel)),
    ];
    facts.extend(machine.tools.iter().map(|(tool, version)| match version.starts_with(tool) {
        true => version.clone(),
        false => format!("{tool} {version}"),
    }));
    facts.extend(machine.commit.iter().map(|commit| format!("commit {commit}")));
    facts.join(", ")
}
