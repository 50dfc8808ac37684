//! The report on a run of `gate`.

use planwright_measure::{Race, Verdict};
use planwright_store::gate::{Compared, Latency, Record, RowComparison, Status, Trace};

use super::{ARMS, advice, conclusion, difference, net_basis, notes, sides};
use crate::figures::{between, counted, factor, megabytes, span, time};
use crate::page::{
    Block, CHARTED, Cell, Chart, Column, Figure, Item, Line, Page, Point, Section, Tone, Unit,
    pairs_table, runs_chart, trees, verdict_tone,
};
use crate::text::word;

pub(crate) fn page(record: &Record) -> Page {
    let result = &record.result;
    let count = |holds: fn(&Compared) -> bool| result.queries.iter().filter(|it| holds(it)).count();
    let figure = |label, holds, note: &str| Figure::new(label, count(holds).to_string(), note);
    let of_all = format!("of {}", counted(result.queries.len(), "statement"));
    let conclusion = conclusion(result);
    let (headline, uncompared) = conclusion.split_once('.').unwrap_or((&conclusion, ""));
    let uncompared = Some(uncompared.trim().to_owned()).filter(|it| !it.is_empty());
    let unclear = Some(count(|it| it.passes() && it.verdict == Some(Verdict::Inconclusive)))
        .filter(|&it| it > 0);
    let unclear = unclear.map(|count| {
        format!(
            "For {} there were too few runs for a verdict, or too much noise. The candidate did not look slower, which is a pass.",
            counted(count, "statement")
        )
    });
    let warnings = result.warnings.iter().map(|it| format!("Warning: {}", it.message));
    let traces = record.traces.iter().map(Some).chain(std::iter::repeat(None));
    let method = format!(
        "Times are medians of interleaved runs, with {}. The gate took {}.",
        counted(result.clients, "client"),
        span(1000.0 * record.seconds),
    );
    let [baseline, candidate] =
        [&result.baseline, &result.candidate].map(|it| &it.environment.database);
    let net = result.net.map(|it| Figure::new("Net time", factor(it.ratio), net_basis(result, it)));
    let counts = [
        figure("Different rows", |it| it.rows == RowComparison::Different, &of_all),
        figure(
            "Slower",
            |it| it.verdict == Some(Verdict::Slower),
            "proven twice, on new connections",
        ),
        figure("Errors", |it| it.rows == RowComparison::Error, "on either side"),
        figure("Not judged", |it| it.status() == Status::NotJudged, "which is no pass"),
        figure("Changed plans", |it| it.plan_change.is_some(), "which alone fails nothing"),
    ];
    Page {
        command: "gate",
        subject: format!("{baseline} → {candidate}"),
        started: record.started.clone(),
        headline: headline.to_owned(),
        tone: if result.passed { Tone::Good } else { Tone::Bad },
        lede: "A statement fails if the candidate returns other rows, gives an error, or is proven slower \
               beyond the tolerance. One that could not be judged does not pass either."
            .to_owned(),
        figures: counts.into_iter().chain(net).collect(),
        steps: Vec::new(),
        caveats: uncompared.into_iter().chain(unclear).chain(warnings).collect(),
        overview: Vec::from_iter(Section::of("Candidate against baseline", chart(record))),
        findings: Vec::new(),
        noun: "Statements",
        columns: vec![
            Column::number("Baseline"),
            Column::number("Candidate"),
            Column::number("Ratio").major(),
            Column::words("Lock"),
            Column::words("Notes"),
        ],
        items: result.queries.iter().zip(traces).map(item).collect(),
        closing: Vec::from_iter(Section::of("The two sides", [Block::table(sides(result)), Block::text(method)])),
    }
}

fn status(query: &Compared) -> (String, Tone) {
    let verdict = query.verdict.unwrap_or(Verdict::Inconclusive);
    match query.rows {
        _ if query.status() == Status::NotJudged => ("not judged".to_owned(), Tone::Bad),
        RowComparison::Error => ("error".to_owned(), Tone::Bad),
        RowComparison::Different => ("different rows".to_owned(), Tone::Bad),
        _ => (word(verdict), verdict_tone(verdict)),
    }
}

/// On the candidate's time over the baseline's, if the race gave both.
fn bounds(race: &Race) -> Option<[f64; 2]> {
    let at_most = race.estimate.at_most.filter(|_| race.estimate.at_least > 0.0)?;
    Some([at_most.recip(), race.estimate.at_least.recip()])
}

fn chart(record: &Record) -> Option<Block> {
    let line = |(index, query): (usize, &Compared)| {
        let (ratio, (status, tone)) = (query.ratio?, status(query));
        let race = record.traces.get(index).and_then(|trace| trace.race.as_ref());
        let is_cut_off = race.is_some_and(|it| it.pairs.iter().any(|pair| pair.candidate.cut_off));
        Some(Line {
            label: query.name.clone(),
            item: Some(index),
            tone,
            points: vec![Point { x: ratio, is_cut_off }],
            bounds: race.and_then(bounds),
            text: format!("{}, {status}", factor(ratio)),
            ..Line::default()
        })
    };
    let mut lines = Vec::from_iter(record.result.queries.iter().enumerate().filter_map(line));
    let fails = |line: &Line| line.tone == Tone::Bad;
    lines.sort_by(|a, b| fails(b).cmp(&fails(a)).then(b.points[0].x.total_cmp(&a.points[0].x)));
    let mut caption =
        "The candidate's time over the baseline's, with its bounds. Right of the line is slower."
            .to_owned();
    if lines.len() > CHARTED {
        caption += &format!(" These are the worst {CHARTED} of {}.", lines.len());
    }
    lines.truncate(CHARTED);
    Chart::block(&caption, Unit::Ratio, Some(1.0), lines)
}

fn item((query, trace): (&Compared, Option<&Trace>)) -> Item {
    let ((status, tone), gist) = (status(query), notes(query).join(". "));
    let median = |latency: Option<Latency>| Cell::number(latency.map(|it| it.median_ms), time);
    let plans = trace.and_then(|it| it.plans.as_ref()).map(|[before, after]| {
        let titled: &[_] = match query.plan_change {
            Some(_) => &[("On the baseline", before), ("On the candidate", after)],
            None => &[("On the candidate, with the baseline's joins and scans", after)],
        };
        trees(titled, &|_| None)
    });
    let race = trace.and_then(|it| it.race.as_ref());
    let runs =
        race.into_iter().flat_map(|it| [runs_chart(it, ARMS, tone), Some(pairs_table(it, ARMS))]);
    let times = [verdict(query, race), latencies(query)].into_iter().chain(runs).flatten();
    let sections = [
        difference::section(query),
        Section::of("SQL", trace.map(|it| Block::code(&it.sql))),
        Section::of("Plans", plans),
        Section::of("Times", times),
    ];
    Item {
        name: query.name.clone(),
        status,
        tone,
        cells: vec![
            median(query.baseline),
            median(query.candidate),
            Cell::number(query.ratio, factor),
            Cell::words(advice(query)),
            Cell::words(&gist),
        ],
        gist,
        warnings: Vec::new(),
        sections: sections.into_iter().flatten().collect(),
    }
}

fn verdict(query: &Compared, race: Option<&Race>) -> Option<Block> {
    let (verdict, ratio) = (query.verdict?, query.ratio?);
    let bounds = race.and_then(bounds).map(|[min, max]| format!(", {}", between(min, max)));
    let is_overruled = race.is_some_and(|race| race.verdict != verdict);
    Some(Block::text(format!(
        "Verdict: {}. The candidate took {} the baseline's time{}.{}",
        word(verdict),
        factor(ratio),
        bounds.unwrap_or_default(),
        if is_overruled { " A second race, on new connections, did not confirm that." } else { "" },
    )))
}

fn latencies(query: &Compared) -> Option<Block> {
    let row = |name: &str, it: Latency| {
        let memory = it.peak_memory_bytes.map(megabytes).unwrap_or_default();
        vec![
            name.to_owned(),
            it.runs.to_string(),
            time(it.median_ms),
            time(it.p95_ms),
            time(it.p99_ms),
            memory,
        ]
    };
    let header = ["side", "runs", "median", "p95", "p99", "peak memory"].map(String::from).into();
    Some(Block::table(vec![header, row(ARMS[0], query.baseline?), row(ARMS[1], query.candidate?)]))
}
