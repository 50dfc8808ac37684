//! A hint table's row steers a statement whatever its literals, so they are probed as parameters are.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use planwright_base::problem::{Warning, WarningCode};
use planwright_model::backend::{Backend, Variant};
use planwright_model::constant::{Class, Code, Constant};
use planwright_model::pattern::Pattern;
use planwright_model::statement::Statement;
use planwright_model::text::spliced;
use planwright_model::traffic::{Sent, Traffic};
use planwright_store::{Entry, ValueCheck};

use super::{Gap, Harm, Probed, Prober, Scope, TimeBudget, limits};
use crate::options::from_ms;
use crate::{Options, TuneError};

/// The application's code sets a literal limit, so it strays less than a parameter does.
const LIMIT_FACTORS: [u64; 1] = [10];
const TIME: TimeBudget = TimeBudget { runs: 20.0, min_ms: 20_000.0 };
/// Steering cannot change the rows, and the proof has compared them, so a slow default is spared.
const FOR_ROWS: TimeBudget = TimeBudget { runs: 0.0, min_ms: 3000.0 };
/// The least that one probe takes, in runs of the tuned plan.
const RUNS_OF_A_PROBE: f64 = 5.0;
/// If the literals cannot all be parameters at once, this many are tried one by one.
const MAX_TRIED_ALONE: usize = 12;
#[rustfmt::skip]
const COMPARISONS: [&str; 23] = [
    "=", "<>", "!=", "<", "<=", ">", ">=", "~", "~*", "!~", "!~*", "~~", "~~*", "^@", "@>", "<@",
    "&&", "@@", "like", "ilike", "similar", "between", "in",
];
/// What follows these chooses rows.
const FILTERS: [&str; 6] = ["where", "on", "having", "from", "join", "lateral"];
const OTHER_CLAUSES: [&str; 5] = ["select", "by", "union", "intersect", "except"];
/// These end an operand, as the clauses do.
const SEPARATORS: [&str; 9] = ["and", "or", "when", "then", "else", "end", "as", "escape", ","];

/// Sets the entry's `other_literals`, and warns of harm. Gives the number of runs.
pub fn judge_literals(
    backend: &mut dyn Backend,
    entry: &mut Entry,
    options: Options,
    end: Instant,
) -> Result<u32, TuneError> {
    // The engine's lock goes by the exact literals.
    if backend.hint_table().is_none() {
        entry.evidence.other_literals = ValueCheck::Unharmed;
        return Ok(0);
    }
    let Literals { bindable, has_others } = Literals::of(&entry.sql);
    let end = end.min(options.clock.now() + from_ms(TIME.ms(entry.evidence.default_ms)));
    let has_time = options.clock.until(end) > from_ms(RUNS_OF_A_PROBE * entry.evidence.tuned_ms);
    let mut executions = 0;
    // `None` if the statement does not run with them as parameters.
    let mut probe = |literals: &[Literal]| {
        let statement = with_parameters(entry.statement(), literals);
        let probed = backend.open(&statement).map_err(TuneError::from).and_then(|mut session| {
            let arms = [Variant::as_written(&statement), entry.variant().for_statement(&statement)];
            let prober = Prober {
                session: &mut *session,
                statement: &statement,
                arms: vec![arms.map(|arm| arm.with_generic(false))],
                expected_ms: entry.evidence.default_ms,
                options,
                end,
            };
            let scope = Scope {
                first: entry.samples[0].len(),
                limit_factors: &LIMIT_FACTORS,
                time: TIME,
                for_rows: FOR_ROWS,
                compares_rows: true,
            };
            let probed = prober.probe(&statement.samples[0], &scope);
            executions += session.executions();
            probed
        });
        probed.map(Some).or_else(|error| error.of_statement().map(|_| None))
    };
    let mut probed = match bindable.is_empty() {
        true => Some(Probed::Unharmed),
        false if has_time => probe(&bindable)?,
        false => Some(Probed::NotJudged(Gap::OutOfTime)),
    };
    for literal in bindable.chunks(1).take(MAX_TRIED_ALONE).filter(|_| bindable.len() > 1) {
        if probed.is_none() {
            probed = probe(literal)?.filter(|it| matches!(it, Probed::Harmed(_)));
        }
    }
    entry.evidence.other_literals = match probed {
        Some(Probed::Harmed(harmed)) if harmed.harm != Harm::Workers => {
            let message = format!(
                "the steering suits this text, but not the hint table or a stash, which would \
                 steer other literals too: the plan {harmed}"
            );
            entry.warnings.push(Warning::new(WarningCode::HarmsConstant, message));
            ValueCheck::Harmed
        }
        Some(Probed::Unharmed) if !has_others => ValueCheck::Unharmed,
        _ => ValueCheck::NotJudged,
    };
    Ok(executions)
}

/// One that a parameter can stand for.
struct Literal {
    bytes: Range<usize>,
    value: String,
    cast: Option<String>,
    /// With the tokens before it. An expression that GROUP BY repeats must get the same parameter.
    context: String,
}

/// Those that choose rows. Others, such as a JSON key or a unit, say what the statement computes.
#[derive(Default)]
struct Literals {
    bindable: Vec<Literal>,
    has_others: bool,
}

/// Where a token stands, within one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Place {
    is_in_filter: bool,
    /// After a comparison's operator, or after LIMIT.
    is_compared: bool,
    /// As `is_compared`, of the brackets themselves.
    is_inside_compared: bool,
    awaits_and: bool,
}

impl Literals {
    fn of(sql: &str) -> Literals {
        let pattern = Pattern::of(sql);
        let (code, mut literals) = (pattern.code(), Literals::default());
        let places = places(code);
        for (at, constant) in pattern.constants.iter().enumerate() {
            let Range { start, end } = constant.whole;
            let neighbour = |at: usize| pattern.constants.get(at).map(|it| &it.whole);
            // As in `1 = 1`.
            let is_tautology = (code.is(end, "=")
                && neighbour(at + 1).is_some_and(|it| it.start == end + 1)
                && code.is_any(start.wrapping_sub(1), &["where", "and", "or", "on", "("]))
                || (code.is(start.wrapping_sub(1), "=")
                    && neighbour(at.wrapping_sub(1)).is_some_and(|it| it.end + 1 == start)
                    && code.is_any(start.wrapping_sub(3), &["where", "and", "or", "on", "("]));
            if is_tautology || matches!(constant.class, Class::Parameter | Class::Null) {
                continue;
            }
            let is_whole_operand = code.is_any(start.wrapping_sub(1), &["(", "not"])
                || code.is_any(start.wrapping_sub(1), &FILTERS)
                || code.is_any(start.wrapping_sub(1), &SEPARATORS);
            if places[start].is_compared || (is_whole_operand && code.is_any(end, &COMPARISONS)) {
                let literal = Literal::of(sql, code, constant);
                literals.has_others |= literal.is_none();
                literals.bindable.extend(literal);
            } else {
                // A number given to a function, as a radius or the length of a series is.
                let is_argument = code.is_any(start.wrapping_sub(1), &["(", ","]);
                literals.has_others |=
                    places[start].is_in_filter && is_argument && constant.class == Class::Number;
            }
        }
        literals
    }
}

fn places(code: Code) -> Vec<Place> {
    let (mut place, mut outer) = (Place::default(), Vec::new());
    let step = |at: usize| {
        let before = place;
        let is_keyword =
            |words: &[&str]| code.is_any(at, words) && !code.is(at.wrapping_sub(1), ".");
        let is_distinct_from = code.is(at, "from") && code.is(at.wrapping_sub(1), "distinct");
        if code.is_any(at, &["(", "["]) {
            outer.push(place);
            place = Place { is_inside_compared: place.is_compared, awaits_and: false, ..place };
        } else if code.is_any(at, &[")", "]"]) {
            place = outer.pop().unwrap_or_default();
        } else if is_keyword(&COMPARISONS) || is_keyword(&limits::KEYWORDS) || is_distinct_from {
            place = Place { is_compared: true, awaits_and: code.is(at, "between"), ..place };
        } else if is_keyword(&FILTERS) || is_keyword(&OTHER_CLAUSES) {
            place = Place { is_in_filter: code.is_any(at, &FILTERS), ..Place::default() };
        } else if is_keyword(&SEPARATORS) {
            let goes_on = place.awaits_and || (place.is_inside_compared && code.is(at, ","));
            place = Place { is_compared: goes_on, awaits_and: false, ..place };
        }
        before
    };
    (0..code.0.len()).map(step).collect()
}

impl Literal {
    fn of(sql: &str, code: Code, constant: &Constant) -> Option<Literal> {
        let (core, whole) = (code.bytes(&constant.core), code.bytes(&constant.whole));
        let text = &sql[core.clone()];
        let value = match constant.class {
            Class::Number | Class::Boolean => text.split_whitespace().collect(),
            Class::String => text.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'"),
            _ => return None,
        };
        let (bytes, cast) = match constant.type_first {
            // `interval '1' day` has no form with a parameter.
            true if whole.end != core.end => return None,
            true => (whole.clone(), Some(sql[whole.start..core.start].to_owned())),
            false => {
                let is_fraction = constant.class == Class::Number && value.parse::<i64>().is_err();
                (core, is_fraction.then(|| "numeric".to_owned()))
            }
        };
        let before = code.bytes(&(constant.whole.start.saturating_sub(4)..constant.whole.end));
        let is_listed = code.is_any(constant.whole.start.wrapping_sub(1), &["(", "[", ","]);
        let context = if is_listed { format!("{bytes:?}") } else { sql[before].to_owned() };
        Some(Literal { bytes, value, cast, context })
    }
}

/// The literals become further parameters, and their values join the first sample.
fn with_parameters(statement: Statement, literals: &[Literal]) -> Statement {
    let (mut values, mut numbers) = (statement.samples[0].clone(), HashMap::new());
    let edits = literals.iter().map(|Literal { bytes, value, cast, context }| {
        let number = *numbers.entry(context).or_insert_with(|| {
            values.push(Some(value.clone()));
            values.len()
        });
        match cast {
            Some(cast) => (bytes.clone(), format!(" CAST(${number} AS {cast}) ")),
            None => (bytes.clone(), format!(" ${number} ")),
        }
    });
    let sql = spliced(&statement.sql, edits);
    let traffic = Traffic { sent: Sent::Literals, ..statement.traffic };
    Statement { sql, samples: vec![values], traffic, ..statement }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn varied(sql: &str) -> String {
        let Literals { bindable, has_others } = Literals::of(sql);
        let others = has_others.then_some("and others");
        bindable.iter().map(|it| it.value.as_str()).chain(others).join(" ")
    }

    #[test]
    fn the_literals_that_choose_rows_are_varied() {
        for (sql, expected) in [
            ("SELECT 1, f(a, 2) FROM t WHERE a = 3 AND 4 < b ORDER BY 1 LIMIT 5", "3 4 5"),
            ("SELECT FROM t WHERE a BETWEEN 1 AND 2 AND j ->> 'key' ILIKE 'it''s'", "1 2 it's"),
            ("SELECT FROM t WHERE (a, b) = (1, -2.5) OR c IN (3, 4)", "1 -2.5 3 4"),
            ("SELECT FROM t WHERE 1 = 1 AND n % 10 = 2 AND at > now() - interval '1h'", "2 1h"),
            ("SELECT FROM t WHERE a IN (SELECT 1 FROM u WHERE b = $1 AND c = 2)", "2"),
            ("SELECT FROM t WHERE near(a, 100)", "and others"),
            ("SELECT FROM t WHERE a = E'\\n' AND b = true", "true and others"),
        ] {
            assert_eq!(varied(sql), expected, "{sql}");
        }
    }
}
