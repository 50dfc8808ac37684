//! A chart's axis: where values fall on it, and where its ticks go.

use serde::Serialize;

const MAX_TICKS: usize = 5;
/// Values that span more than this factor get a logarithmic axis.
const WIDE: f64 = 5.0;
/// Values are held within these, so that even a damaged one has a place.
const MIN_VALUE: f64 = 1e-6;
const MAX_VALUE: f64 = 1e12;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    Milliseconds,
    Ratio,
    /// Its axis starts at zero.
    Share,
}

#[derive(Serialize)]
pub(crate) struct Tick {
    pub x: f64,
    pub label: String,
}

pub(super) struct Axis {
    pub is_logarithmic: bool,
    unit: Unit,
    ends: [f64; 2],
}

impl Axis {
    pub fn over(values: &[f64], unit: Unit) -> Axis {
        let values =
            || values.iter().filter(|it| !it.is_nan()).map(|it| it.clamp(MIN_VALUE, MAX_VALUE));
        let min = values().reduce(f64::min).unwrap_or(1.0);
        let max = values().fold(min, f64::max);
        let is_logarithmic = unit != Unit::Share && max > WIDE * min;
        let ends = if unit == Unit::Share {
            [0.0, 1.05 * max]
        } else if is_logarithmic {
            let margin = (max / min).powf(0.05);
            [min / margin, max * margin]
        } else {
            let margin = (0.1 * (max - min)).max(0.05 * max);
            [(min - margin).max(0.0), max + margin]
        };
        Axis { is_logarithmic, unit, ends }
    }

    /// In percent of the width.
    pub fn place(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        let [min, max] = self.ends;
        let value = scaled(value.max(min).min(max));
        (1000.0 * (value - scaled(min)) / (scaled(max) - scaled(min))).round() / 10.0
    }

    /// The finest round values that leave room for their labels.
    pub fn ticks(&self) -> Vec<Tick> {
        let [min, max] = self.ends;
        let inside = |values: Vec<f64>| {
            Vec::from_iter(values.into_iter().filter(|it| (min..=max).contains(it)))
        };
        let rounds = |leads: &[f64], stride| -> Vec<f64> {
            let powers = (-9..=13).step_by(stride).map(|power| 10_f64.powi(power));
            powers.flat_map(|power| leads.iter().map(move |lead| lead * power)).collect()
        };
        let values = if self.is_logarithmic {
            let sets = [(&[1.0, 2.0, 5.0][..], 1), (&[1.0, 3.0], 1), (&[1.0], 1), (&[1.0], 3)];
            let mut sets = sets.into_iter().map(|(leads, stride)| inside(rounds(leads, stride)));
            sets.find(|values| values.len() <= MAX_TICKS).unwrap_or_default()
        } else {
            let finest = (max - min) / MAX_TICKS as f64;
            let step = rounds(&[1.0, 2.0, 5.0], 1).into_iter().find(|&step| step > finest);
            let (step, count) = (step.unwrap_or(max), MAX_TICKS as u32);
            inside((0..count).map(|n| ((min / step).ceil() + f64::from(n)) * step).collect())
        };
        values.into_iter().map(|it| Tick { x: self.place(it), label: self.label(it) }).collect()
    }

    fn label(&self, value: f64) -> String {
        let (value, unit) = match self.unit {
            Unit::Milliseconds if value >= 1000.0 => (value / 1000.0, " s"),
            Unit::Milliseconds => (value, " ms"),
            Unit::Ratio => (value, "x"),
            Unit::Share => (100.0 * value, "%"),
        };
        format!("{}{unit}", (value * 1e8).round() / 1e8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], unit: Unit) -> Vec<String> {
        Axis::over(values, unit).ticks().into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_on_either_scale() {
        assert_eq!(labels(&[0.9, 2000.0], Unit::Milliseconds), ["1 ms", "10 ms", "100 ms", "1 s"]);
        assert_eq!(labels(&[0.93, 1.2], Unit::Ratio), ["0.9x", "1x", "1.1x", "1.2x"]);
        assert_eq!(labels(&[0.3], Unit::Share), ["0%", "10%", "20%", "30%"]);
    }

    #[test]
    fn any_value_has_a_place_on_the_axis() {
        let odd = [0.0, -1.0, 5.0, f64::MAX, f64::INFINITY, f64::NAN];
        for values in (0..odd.len()).flat_map(|at| [&odd[..at], &odd[at..=at]]) {
            let axis = Axis::over(values, Unit::Milliseconds);
            assert!(odd.iter().all(|&it| (0.0..=100.0).contains(&axis.place(it))), "{values:?}");
        }
    }
}
