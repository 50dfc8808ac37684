//! Tries a winner on values that no sample has: the common and the rare ones of their columns.

use std::time::Duration;

use planwright_plan::backend::{Backend, Probe, Session, Variant};
use planwright_plan::constant::Class;
use planwright_plan::pattern::Pattern;
use planwright_plan::problem::{Warning, WarningCode};
use planwright_plan::statement::{Sample, Statement, with_hint};
use planwright_store::Entry;

use crate::TuneError;
use crate::episode::rejection;
use crate::options::{from_ms, ms};

/// A value is harmed if its best hinted run takes this multiple of its best default run, and this
/// much more.
const HARM: (f64, f64) = (1.5, 0.5);
const PAIRS: usize = 3;
/// A run is cut off at this multiple of what it is held against, and this much more.
const LIMIT: (f64, f64) = (3.0, 200.0);
const LONGEST_SHOWN: usize = 60;
const COMPARISONS: [&str; 9] = ["=", "<>", "!=", "<", "<=", ">", ">=", "like", "between"];

pub(crate) struct Prober<'a> {
    pub session: &'a mut dyn Session,
    /// The default, and the hinted statement.
    pub arms: [Variant; 2],
    /// What the default takes on a sample.
    pub expected_ms: f64,
    pub timeout: Duration,
}

impl Prober<'_> {
    /// Each value is tried in `sample`.
    pub fn of_parameters(
        mut self,
        sample: &Sample,
        known: &[Sample],
    ) -> Result<Vec<Warning>, TuneError> {
        let warning = |(probe, harm): (Probe, String)| {
            let next = "if the application sends such values, add one as a sample";
            Warning::new(
                WarningCode::HarmsValue,
                format!("with ${} = {harm}; {next}", probe.parameter + 1),
            )
        };
        Ok(self.harmed(0, sample, known)?.into_iter().map(warning).collect())
    }

    /// From the parameter `first` on.
    fn harmed(
        &mut self,
        first: usize,
        sample: &Sample,
        known: &[Sample],
    ) -> Result<Vec<(Probe, String)>, TuneError> {
        let mut harmed = Vec::new();
        for probe in rejection(self.session.probes())?.unwrap_or_default() {
            let mut values = sample.clone();
            values[probe.parameter] = Some(probe.value.clone());
            if probe.parameter >= first
                && !known.contains(&values)
                && let Some(times) = self.harm(&values)?
            {
                let shown: String = probe.value.chars().take(LONGEST_SHOWN).collect();
                let harm = format!("{shown:?}, {}, the plan takes {times}", probe.what);
                harmed.push((probe, harm));
            }
        }
        Ok(harmed)
    }

    /// The two times in words, if the values are harmed.
    fn harm(&mut self, values: &Sample) -> Result<Option<String>, TuneError> {
        let [default, hinted] =
            self.arms.each_ref().map(|arm| rejection(self.session.explain(arm, values)));
        // A value may not suit the parameter's type.
        let (Ok(default), Ok(hinted)) = (default?, hinted?) else { return Ok(None) };
        if default.fingerprint() == hinted.fingerprint() && !self.session.hides_queries() {
            return Ok(None);
        }
        let (mut default_ms, mut hinted_ms, mut is_cut_off) = (f64::INFINITY, f64::INFINITY, true);
        for _ in 0..PAIRS {
            let Ok(run_ms) = self.time(0, values, self.expected_ms)? else { return Ok(None) };
            default_ms = default_ms.min(run_ms);
            let hinted = self.time(1, values, default_ms)?;
            is_cut_off &= hinted.is_err();
            hinted_ms = hinted_ms.min(hinted.unwrap_or_else(|limit_ms| limit_ms));
            if hinted_ms <= HARM.0 * default_ms + HARM.1 {
                return Ok(None);
            }
        }
        let over = if is_cut_off { "over " } else { "" };
        Ok(Some(format!("{over}{hinted_ms:.1} ms instead of {default_ms:.1} ms")))
    }

    /// The run's time, or else the limit that it passed.
    fn time(
        &mut self,
        arm: usize,
        values: &Sample,
        against_ms: f64,
    ) -> Result<Result<f64, f64>, TuneError> {
        let limit = from_ms(LIMIT.0 * against_ms + LIMIT.1).min(self.timeout);
        let time = rejection(self.session.time(&self.arms[arm], values, limit))?;
        Ok(time.ok().flatten().map(ms).ok_or(ms(limit)))
    }
}

/// A hint table's row steers the statement whatever its literals. With one sample the entry needs
/// the user's word anyway, so only one with several is probed.
pub(crate) fn of_literals(
    backend: &mut dyn Backend,
    entry: &Entry,
    timeout: Duration,
) -> Result<Vec<Warning>, TuneError> {
    let (statement, first) = (with_literals_bound(entry.statement()), entry.samples[0].len());
    if entry.samples.len() < 2
        || statement.samples[0].len() == first
        || backend.hint_table().is_none()
    {
        return Ok(Vec::new());
    }
    let mut probe = || {
        let mut session = backend.open(&statement)?;
        let hinted = Variant {
            sql: with_hint(&statement.sql, &entry.hint),
            generic: false,
            ..entry.variant()
        };
        let (arms, expected_ms) =
            ([Variant::as_written(&statement), hinted], entry.evidence.default_ms);
        let mut prober = Prober { session: &mut *session, arms, expected_ms, timeout };
        prober.harmed(first, &statement.samples[0], &statement.samples)
    };
    let warning = |(probe, harm): (Probe, String)| {
        let literal = statement.samples[0][probe.parameter].as_deref().unwrap_or_default();
        let message = format!(
            "a hint table's row would also steer other values than {literal:?}, and with {harm}"
        );
        Warning::new(WarningCode::HarmsConstant, message)
    };
    // Not every literal can be a parameter.
    let harmed = probe().or_else(|error| error.of_statement().map(|_| Vec::new()))?;
    Ok(harmed.into_iter().map(warning).collect())
}

/// Each literal that is compared with something becomes a further parameter.
fn with_literals_bound(statement: Statement) -> Statement {
    let (pattern, mut sql, mut copied) = (Pattern::of(&statement.sql), String::new(), 0);
    let (code, mut values) = (pattern.code(), statement.samples[0].clone());
    for (at, constant) in pattern.constants.iter().enumerate().filter(|it| !it.1.type_first) {
        let bytes = code.bytes(&constant.core);
        let text = &statement.sql[bytes.clone()];
        let is_compared = code.is_any(constant.whole.start.wrapping_sub(1), &COMPARISONS)
            || pattern.lists.iter().any(|list| !list.is_array && list.items.start == at);
        let value = match constant.class {
            Class::Number if text.parse::<i64>().is_err() => None,
            Class::Number | Class::Boolean => Some(text.to_owned()),
            Class::String => text
                .strip_prefix('\'')
                .and_then(|it| it.strip_suffix('\''))
                .map(|it| it.replace("''", "'")),
            _ => None,
        };
        if is_compared && value.is_some() {
            values.push(value);
            sql += &format!("{} ${}", &statement.sql[copied..bytes.start], values.len());
            copied = bytes.end;
        }
    }
    sql += &statement.sql[copied..];
    Statement { sql, samples: vec![values], ..statement }
}
