//! The one kind of chart: labelled lines of points on a shared axis.

use planwright_measure::median;
use serde::Serialize;

use super::axis::{Axis, Tick, Unit};
use super::{Block, Tone};
use crate::figures::{counted, time};

#[derive(Serialize)]
pub(crate) struct Chart {
    pub caption: String,
    pub ticks: Vec<Tick>,
    /// Where an upright line marks the value to compare with.
    pub reference: Option<f64>,
    pub lines: Vec<Line>,
}

/// Its numbers are values until [`Chart::block`] turns them into places on the axis.
#[derive(Default, Serialize)]
pub(crate) struct Line {
    pub label: String,
    /// The index of the item that the label links to.
    pub item: Option<usize>,
    pub tone: Tone,
    /// A grey point, which is joined to the first of the others.
    pub before: Option<Point>,
    pub points: Vec<Point>,
    pub bounds: Option<[f64; 2]>,
    /// The figures in words, for those who cannot see the chart.
    pub text: String,
    pub note: String,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Point {
    pub x: f64,
    /// The true value is this or more.
    pub is_cut_off: bool,
}

impl Point {
    pub fn at(x: f64) -> Point {
        Point { x, is_cut_off: false }
    }
}

impl Line {
    pub fn of(
        label: &str,
        tone: Tone,
        values: impl IntoIterator<Item = f64>,
        text: String,
    ) -> Line {
        let points = values.into_iter().map(Point::at).collect();
        Line { label: label.to_owned(), tone, points, text, ..Line::default() }
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let points = self.before.iter_mut().chain(&mut self.points);
        points.map(|point| &mut point.x).chain(self.bounds.iter_mut().flatten())
    }
}

impl Chart {
    /// The runs of one statement or command, as points and as figures.
    pub fn of_runs(times_ms: &[f64], tone: Tone) -> Vec<Block> {
        let Some(median) = median(times_ms.iter().copied()) else { return Vec::new() };
        let (label, text) = (counted(times_ms.len(), "run"), format!("median {}", time(median)));
        let line = Line::of(&label, tone, times_ms.iter().copied(), text);
        let rows = times_ms.iter().zip(1..).map(|(&ms, run)| vec![format!("{run}"), time(ms)]);
        let rows = [vec!["run".to_owned(), "time".to_owned()]].into_iter().chain(rows).collect();
        let table = Block::Table { rows, fold: Some(format!("The times of {label}")) };
        Chart::block("", Unit::Milliseconds, None, vec![line]).into_iter().chain([table]).collect()
    }

    /// `None` if there is no line.
    pub fn block(
        caption: &str,
        unit: Unit,
        reference: Option<f64>,
        mut lines: Vec<Line>,
    ) -> Option<Block> {
        let values = lines.iter_mut().flat_map(Line::numbers).map(|value| *value);
        let axis = Axis::over(&Vec::from_iter(values.chain(reference)), unit);
        lines.iter_mut().flat_map(Line::numbers).for_each(|value| *value = axis.place(*value));
        let mut points = lines.iter().flat_map(|line| line.before.iter().chain(&line.points));
        let sentences = [
            Some(caption).filter(|it| !it.is_empty()),
            points.any(|it| it.is_cut_off).then_some("A ring is a run that was cut off there."),
            axis.is_logarithmic.then_some("The scale is logarithmic."),
        ];
        let caption = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
        let (ticks, reference) = (axis.ticks(), reference.map(|value| axis.place(value)));
        (!lines.is_empty())
            .then_some(Block::Chart { chart: Chart { caption, ticks, reference, lines } })
    }
}
