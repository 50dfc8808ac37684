//! The keys of `bench.toml`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use toml::{Spanned, Value};

use crate::bench::MAX_RUNS;
use crate::stored::Timing;

pub type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BenchFile {
    pub runs: Option<Count<1>>,
    pub warmup: Option<Count<0>>,
    pub time: Option<TomlDuration>,
    pub timeout: Option<TomlDuration>,
    pub build_timeout: Option<TomlDuration>,
    pub timing: Option<Timing>,
    pub shell: Option<bool>,
    pub ignore_lines: Option<Spanned<Words>>,
    pub ignore_failure: Option<bool>,
    pub defaults: Layer,
    pub program: Vec<Spanned<Layer>>,
    pub variant: Vec<Spanned<Layer>>,
    pub chain: Vec<Spanned<Chain>>,
    pub gate: Option<Spanned<Gate>>,
}

/// The defaults, a program or a variant.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    pub name: Option<String>,
    pub build: Option<Text>,
    pub artifact: Option<Text>,
    pub exclude: Option<Spanned<Words>>,
    pub run: Option<Text>,
    pub prepare: Option<Text>,
    pub setup: Option<Text>,
    pub cleanup: Option<Text>,
    pub filter: Option<Text>,
    pub input: Option<Text>,
    pub toolchain: Option<Text>,
    pub toolchain_sha256: Option<Text>,
    pub toolchain_version: Option<Words>,
    pub env: BTreeMap<String, Spanned<Words>>,
    pub vars: BTreeMap<String, Spanned<Words>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chain {
    pub name: String,
    pub steps: Vec<Text>,
    pub whole: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub baseline: Option<Text>,
    pub candidate: Text,
    pub time_down_at_least: Option<Percent>,
    pub program_time_up_at_most: Option<Percent>,
    pub memory_up_at_most: Option<Percent>,
    pub size_up_at_most: Option<Percent>,
    pub build_time_up_at_most: Option<Percent>,
}

/// A string, number or boolean, or a list of them.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Words(pub Vec<String>);

impl TryFrom<Value> for Words {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Words, Self::Error> {
        let word = |value| match value {
            Value::String(text) => Ok(text),
            Value::Array(_) | Value::Table(_) => Err("expected text, a number, or a list of them"),
            plain => Ok(plain.to_string()),
        };
        let values = if let Value::Array(values) = value { values } else { vec![value] };
        values.into_iter().map(word).collect::<Result<_, _>>().map(Words)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Count<const MIN: usize>(pub usize);

impl<const MIN: usize> TryFrom<Value> for Count<MIN> {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let count = value.as_integer().and_then(|count| usize::try_from(count).ok());
        (count.filter(|count| (MIN..=MAX_RUNS).contains(count)).map(Count))
            .ok_or_else(|| format!("expected a whole number from {MIN} to {MAX_RUNS}"))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct TomlDuration(pub Duration);

impl TryFrom<Value> for TomlDuration {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<TomlDuration, Self::Error> {
        let length = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
        (length.filter(|length| !length.is_zero()).map(TomlDuration))
            .ok_or("expected a number and a unit in quotes, such as \"30s\" or \"2h\"")
    }
}

/// As a fraction. The sign is required, because a bare 0.1 may mean 10% or 0.1%.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Percent(pub f64);

impl TryFrom<Value> for Percent {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Percent, Self::Error> {
        let number = value.as_str().and_then(|text| text.trim().strip_suffix('%'));
        let number = number.and_then(|number| number.trim().parse::<f64>().ok());
        (number.filter(|number| (0.0..1e6).contains(number)).map(|it| Percent(it / 100.0)))
            .ok_or("expected a percentage in quotes, such as \"5%\" or \"2.5%\"")
    }
}
