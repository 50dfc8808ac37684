//! A gate's findings as a table, as Markdown for a pull request, and as JUnit.

mod difference;
mod page;

use std::io;

use planwright_measure::Verdict;
use planwright_store::gate::{Compared, GateResult, Latency, Net, RowComparison, Side, Status};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

pub use self::difference::examples_as_text;
pub(crate) use self::page::page;
use crate::figures::{counted, factor, megabytes, span, time};
use crate::markdown;
use crate::page::settings;
use crate::text::{remove_empty_columns, word};

const ARMS: [&str; 2] = ["baseline", "candidate"];

/// The header, then a row for each statement. A column that is empty throughout is left out.
pub fn rows(result: &GateResult) -> Vec<Vec<String>> {
    let header = [
        "query",
        "rows",
        "verdict",
        "baseline",
        "candidate",
        "ratio",
        "p95",
        "peak memory",
        "lock",
        "status",
    ];
    let mut rows = vec![header.map(String::from).into()];
    rows.extend(result.queries.iter().map(|query| row(query).into()));
    remove_empty_columns(&mut rows);
    rows
}

fn row(query: &Compared) -> [String; 10] {
    let median =
        |latency: Option<Latency>| latency.map(|it| time(it.median_ms)).unwrap_or_default();
    let both = |of: fn(Latency) -> Option<String>| {
        let pair = query.baseline.and_then(of).zip(query.candidate.and_then(of));
        pair.map(|(before, after)| format!("{before} → {after}")).unwrap_or_default()
    };
    // What fails the gate is in capitals.
    let rows = match query.rows {
        RowComparison::Different | RowComparison::Error => word(query.rows).to_uppercase(),
        other => word(other),
    };
    let verdict = query.verdict.map(|verdict| match verdict {
        Verdict::Slower => word(verdict).to_uppercase(),
        other => word(other),
    });
    [
        query.name.clone(),
        rows,
        verdict.unwrap_or_default(),
        median(query.baseline),
        median(query.candidate),
        query.ratio.map(factor).unwrap_or_default(),
        both(|it| Some(time(it.p95_ms))),
        both(|it| it.peak_memory_bytes.map(megabytes)),
        advice(query),
        match query.status() {
            Status::Passed => "",
            Status::NotJudged => "NOT JUDGED",
            Status::Failed => "FAILED",
        }
        .to_owned(),
    ]
}

fn advice(query: &Compared) -> String {
    query.lock.as_ref().map(|lock| word(lock.advice)).unwrap_or_default()
}

/// What the table has no room for.
pub fn notes(query: &Compared) -> Vec<String> {
    let slower = query.ratio.filter(|_| query.verdict == Some(Verdict::Slower));
    let slower = slower.map(|ratio| format!("the candidate takes {} the time", factor(ratio)));
    let plan = query.plan_change.as_ref().map(|change| format!("the plan has changed: {change}"));
    let sample = query.sample.map(|sample| format!("sample {sample}: ")).unwrap_or_default();
    let rows = query.difference.as_ref().map(difference::in_words);
    let notes = query.problem.iter().map(ToString::to_string).chain(rows).chain(slower).chain(plan);
    notes
        .map(|note| format!("{sample}{note}"))
        .chain(query.lock.iter().map(|it| it.reason.clone()))
        .collect()
}

pub fn conclusion(result: &GateResult) -> String {
    let statements = counted(result.queries.len(), "statement");
    let count = |status| result.queries.iter().filter(|query| query.status() == status).count();
    match (count(Status::Failed), count(Status::NotJudged)) {
        (0, 0) => format!("The gate passed, on {statements}."),
        (0, unjudged) => {
            format!("The gate did not pass: {unjudged} of {statements} could not be judged.")
        }
        (failed, 0) => format!("The gate failed, on {failed} of {statements}."),
        (failed, unjudged) => {
            format!(
                "The gate failed, on {failed} of {statements}. Another {unjudged} could not be judged."
            )
        }
    }
}

/// A line on the workload's time as a whole, or nothing if no statement was timed.
pub fn net(result: &GateResult) -> String {
    let line = |net: Net| {
        format!(
            "Net: the candidate takes {} the baseline's time: {}.\n",
            factor(net.ratio),
            net_basis(result, net)
        )
    };
    result.net.map(line).unwrap_or_default()
}

fn net_basis(result: &GateResult, net: Net) -> String {
    let (candidate, baseline) = (span(net.candidate_ms), span(net.baseline_ms));
    let has_calls = result.queries.iter().any(|query| query.calls.is_some());
    let calls = if has_calls { "the calls" } else { "one call" };
    let statements = match net.statements == result.queries.len() {
        true => "each statement".to_owned(),
        false => format!(
            "each statement that was timed ({} of {})",
            net.statements,
            result.queries.len()
        ),
    };
    let cut =
        if net.has_cut_off_runs { "; slow runs count only until they were cut off" } else { "" };
    format!("{candidate} against {baseline}, for {calls} of {statements}{cut}")
}

fn sides(result: &GateResult) -> Vec<Vec<String>> {
    let row = |name: &str, of: &dyn Fn(&Side) -> String| {
        vec![name.to_owned(), of(&result.baseline), of(&result.candidate)]
    };
    vec![
        ["", "baseline", "candidate"].map(String::from).into(),
        row("database", &|side| side.environment.database.clone()),
        row("version", &|side| side.environment.version.clone()),
        row("settings", &|side| settings(&side.environment)),
        row("data", &|side| side.data_fingerprint.clone()),
        row("schema", &|side| side.schema_fingerprint.clone()),
    ]
}

pub fn as_markdown(result: &GateResult) -> String {
    let item = |label: &str, note: &str| {
        format!("- **{}**: {}\n", markdown::text(label.trim()), markdown::text(note))
    };
    let notes = result
        .queries
        .iter()
        .flat_map(|query| notes(query).into_iter().map(|note| item(&query.name, &note)));
    let notes: String = notes
        .chain(result.warnings.iter().map(|warning| item("warning", &warning.message)))
        .collect();
    let clients = counted(result.clients, "client");
    let sections = [
        format!("## {}\n", conclusion(result).trim_end_matches('.')),
        net(result),
        markdown::table(&rows(result)),
        notes,
        format!(
            "Times are medians of interleaved runs, with {clients}. The ratio is the candidate's time over the baseline's.\n"
        ),
        markdown::table(&sides(result)),
    ];
    Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n")
}

pub fn as_junit(result: &GateResult) -> io::Result<Vec<u8>> {
    let count = |of: fn(&Compared) -> bool| {
        result.queries.iter().filter(|query| of(query)).count().to_string()
    };
    let counts = [
        ("tests", count(|_| true)),
        ("failures", count(|query| junit_element(query) == "failure")),
        ("errors", count(|query| junit_element(query) == "error")),
    ];
    let counts = || counts.iter().map(|(name, count)| (*name, count.as_str()));
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").with_attributes(counts()).write_inner_content(
        |writer| {
            let suite =
                writer.create_element("testsuite").with_attribute(("name", "planwright gate"));
            let cases = |writer: &mut _| {
                result.queries.iter().try_for_each(|query| test_case(writer, query))
            };
            suite.with_attributes(counts()).write_inner_content(cases).map(drop)
        },
    )?;
    Ok([writer.into_inner(), b"\n".to_vec()].concat())
}

/// A skipped test would show as passed, so what was not judged is an error.
fn junit_element(query: &Compared) -> &'static str {
    match query.status() {
        Status::Passed => "system-out",
        Status::Failed if query.rows != RowComparison::Error => "failure",
        Status::Failed | Status::NotJudged => "error",
    }
}

fn test_case(writer: &mut Writer<Vec<u8>>, query: &Compared) -> io::Result<()> {
    // XML has no way to write these.
    let plain = |text: &str| {
        text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
    };
    let (name, notes) = (plain(&query.name), plain(&notes(query).join(". ")));
    let seconds = format!("{:.6}", query.candidate.map_or(0.0, |it| it.median_ms / 1000.0));
    let attributes = [("classname", "planwright.gate"), ("name", &name), ("time", &seconds)];
    let case = writer.create_element("testcase").with_attributes(attributes);
    if notes.is_empty() && query.passes() {
        return case.write_empty().map(drop);
    }
    let finding = |writer: &mut Writer<_>| {
        let element = writer.create_element(junit_element(query));
        let described = [("type", &*word(query.status())), ("message", &*notes)];
        let element = if query.passes() { element } else { element.with_attributes(described) };
        element.write_text_content(BytesText::new(&notes)).map(drop)
    };
    case.write_inner_content(finding).map(drop)
}
