//! The report on a run of `calibrate`.

use planwright_store::calibrate::{CalibrationResult, NOISY, Noise, Record};

use crate::figures::{counted, percent, span, time};
use crate::page::{
    Block, CHARTED, Cell, Chart, Column, Figure, Item, Line, Page, Section, Tone, Unit,
};
use crate::text;

pub(crate) fn page(record: &Record) -> Page {
    let found = &record.result;
    let rate = |rate: Option<f64>| rate.map_or("none".to_owned(), percent);
    let (headline, tone) = match found.mean_noop_error_rate {
        None => ("No statement has been measured", Tone::Plain),
        Some(..NOISY) => ("This server is steady enough to measure on", Tone::Good),
        Some(_) => ("This server is noisy, so races on it take more pairs", Tone::Doubtful),
    };
    let measured = found.queries.iter().filter(|it| it.noop_error_rate.is_some()).count();
    let noisy = found.queries.iter().filter(|it| it.noop_error_rate > Some(NOISY)).count();
    let unmeasured = Some(found.queries.len() - measured).filter(|&count| count > 0);
    let unmeasured =
        unmeasured.map(|count| format!("{} could not be measured.", counted(count, "statement")));
    let causes = found.causes.iter().map(|cause| format!("Likely cause: {}", cause.message));
    let sql = record.sql.iter().map(Some).chain(std::iter::repeat(None));
    let took = Block::text(format!("The calibration took {}.", span(1000.0 * record.seconds)));
    let pairs = found.pairs.map_or("none".to_owned(), |pairs| pairs.to_string());
    Page {
        command: "calibrate",
        subject: record.environment.database.clone(),
        started: record.started.clone(),
        headline: headline.to_owned(),
        tone,
        lede: "Each statement was raced against itself. A no-op error is a trial in which three pairs of runs \
               called it more than 5% faster or slower than itself."
            .to_owned(),
        figures: vec![
            Figure::new("No-op errors", rate(found.mean_noop_error_rate), "as a mean over the statements"),
            Figure::new("At the 90th percentile", rate(found.p90_noop_error_rate), "of the statements"),
            Figure::new("Noisy statements", format!("{noisy} of {measured}"), format!("with over {}", percent(NOISY))),
            Figure::new("Pairs in a race", pairs, "at least, with this run's lock"),
        ],
        steps: Vec::new(),
        caveats: unmeasured.into_iter().chain(causes).collect(),
        overview: Vec::from_iter(Section::of("No-op errors", chart(&found.queries))),
        findings: Vec::new(),
        noun: "Statements",
        columns: vec![Column::number("Median"), Column::number("No-op errors").major(), Column::words("Seen")],
        items: found.queries.iter().zip(sql).map(item).collect(),
        closing: Vec::from_iter(Section::of("Where it was measured", [Block::environment(&record.environment), took])),
    }
}

fn status(noise: &Noise) -> (&'static str, Tone) {
    match noise.noop_error_rate {
        None => ("not measured", Tone::Bad),
        Some(..=NOISY) => ("steady", Tone::Good),
        Some(_) => ("noisy", Tone::Doubtful),
    }
}

fn chart(queries: &[Noise]) -> Option<Block> {
    let line = |(index, noise): (usize, &Noise)| {
        let rate = noise.noop_error_rate?;
        let line = Line::of(&noise.name, status(noise).1, [rate], percent(rate));
        Some(Line { item: Some(index), ..line })
    };
    let mut lines = Vec::from_iter(queries.iter().enumerate().filter_map(line));
    lines.sort_by(|a, b| b.points[0].x.total_cmp(&a.points[0].x));
    let mut caption = "The share of trials with an error. Right of the line is noisy.".to_owned();
    if lines.len() > CHARTED {
        caption += &format!(" These are the noisiest {CHARTED} of {}.", lines.len());
    }
    lines.truncate(CHARTED);
    Chart::block(&caption, Unit::Share, Some(NOISY), lines)
}

fn item((noise, sql): (&Noise, Option<&String>)) -> Item {
    let (status, tone) = status(noise);
    let gist = noise.problem.as_ref().map_or(causes(noise), ToString::to_string);
    let sections = [
        Section::of("SQL", sql.map(|sql| Block::code(sql))),
        Section::of("Times", Chart::of_runs(&noise.times_ms, tone)),
    ];
    Item {
        name: noise.name.clone(),
        status: status.to_owned(),
        tone,
        cells: vec![
            Cell::number(noise.median_ms, time),
            Cell::number(noise.noop_error_rate, percent),
            Cell::words(&gist),
        ],
        gist,
        warnings: Vec::new(),
        sections: sections.into_iter().flatten().collect(),
    }
}

pub fn as_text(found: &CalibrationResult) -> String {
    let percent = |rate: Option<f64>| rate.map_or("not measured".to_owned(), percent);
    let row = |noise: &Noise| {
        [
            noise.name.clone(),
            noise.median_ms.map(time).unwrap_or_default(),
            percent(noise.noop_error_rate),
            causes(noise),
        ]
    };
    format!(
        "{}\nThree pairs of runs call a statement different from itself in {} of trials on average, and {} at the \
         90th percentile.\nWith this lock, a race on this server takes at least {} pairs.\n",
        text::titled(["query", "median", "no-op errors", "seen"], found.queries.iter().map(row), 1),
        percent(found.mean_noop_error_rate),
        percent(found.p90_noop_error_rate),
        found.pairs.unwrap_or_default(),
    )
}

fn causes(noise: &Noise) -> String {
    Vec::from_iter(noise.causes.iter().map(|cause| cause.words())).join(", ")
}
