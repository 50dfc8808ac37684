//! Makes up values for a statement of `pg_stat_statements`, which records none.
//!
//! The text is repaired until the server accepts it, and then gets the safety check. Its generic
//! plan shows what each parameter is compared with. Rows that join give the candidates, and a few
//! runs choose among them.

mod arguments;
mod by_type;
mod candidates;
mod choice;
mod json_keys;
mod nesting;
mod parts;
mod roles;
mod row_counts;
mod rows;
mod text;
mod walk;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError, Planner};
use planwright_model::hint_table::merges_lists;
use planwright_model::statement::Statement;
use planwright_model::text::parameter_index;
use planwright_model::traffic::{Traffic, Values};

use self::candidates::{Candidates, Parameter};
use self::choice::{Chosen, Means};
use self::roles::Role;
use self::rows::Tables;
use self::text::Text;
use crate::Postgres;
use crate::analysis::Explained;
use crate::analysis::probes::uses::{Comparison, Operand, Uses};
use crate::analysis::probes::values::{self, Bounds};
use crate::session::PostgresSession;

const READ: Bounds = Bounds { pages: 100.0, rows: 1000, time: Duration::from_secs(1) };
/// Under these, a read gives the same rows each time.
const REPEATABLE: &str = "SET LOCAL synchronize_seqscans = off; SET LOCAL jit = off;
                          SET LOCAL max_parallel_workers_per_gather = 0";
/// How many tokens before a parameter its column's name may stand.
const NEARBY: usize = 4;

pub fn with_values(
    server: &mut Postgres,
    statement: &Statement,
    time: Duration,
) -> Result<Statement, BackendError> {
    let end = Instant::now() + time;
    let (made, rows) = from_text(server, statement, &statement.sql, time)?;
    let squashes = merges_lists(&server.environment().version);
    let factor = Means::of(&statement.traffic).zip(rows).map(|(means, rows)| means.rows / rows);
    let factor = factor.filter(|it| squashes && it.is_finite() && *it >= 1.5);
    let Some(longer) = factor.and_then(|it| row_counts::with_longer_list(&statement.sql, it))
    else {
        return Ok(made);
    };
    let time = end.saturating_duration_since(Instant::now());
    let (longer, more_rows) = from_text(server, statement, &longer, time)?;
    Ok(if more_rows > rows { longer } else { made })
}

/// With the rows that the first sample gives, if it was run.
fn from_text(
    server: &mut Postgres,
    captured: &Statement,
    sql: &str,
    time: Duration,
) -> Result<(Statement, Option<f64>), BackendError> {
    let mut text = server.link.transaction(|db| Text::repaired(db, sql, &server.trusted))?;
    // No table is read before the safety check.
    let mut reading = server.read(&text.sql())?;
    let (checked, tables) = (text.sql(), &reading.analysis.tables);
    arguments::follow_indexes(&mut text.slots, tables);
    if text.slots.iter().any(|it| matches!(it.guess.role, Role::JsonKey(_))) {
        server.link.transaction(|db| {
            db.batch(REPEATABLE)?;
            Ok(json_keys::fill(db, &mut text, tables)?)
        })?;
    }
    if text.sql() != checked {
        reading = server.read(&text.sql())?;
    }
    let statement = Statement {
        sql: text.sql(),
        samples: vec![vec![None; reading.analysis.parameter_types.len()]],
        traffic: Traffic { values: Values::MadeUp, ..captured.traffic.clone() },
        defect: None,
        ..captured.clone()
    };
    if !statement.has_parameters() {
        return Ok((statement, None));
    }
    let Chosen { samples, rows } =
        samples(&mut PostgresSession::new(server, &statement, reading), &text, time)?;
    Ok((Statement { samples, ..statement }, rows))
}

fn samples(
    session: &mut PostgresSession,
    text: &Text,
    time: Duration,
) -> Result<Chosen, BackendError> {
    let (mut uses, analysis) = (uses(session)?, session.analysis().clone());
    let scanned =
        uses.comparisons.iter().flat_map(|it| &it.operand).chain(uses.joins.iter().flatten());
    let scanned = scanned.map(|it| it.table.clone()).collect_vec();
    let names = analysis.tables.iter().map(|it| code_tokens(&it.name).filter_map(|it| it.name()));
    let views =
        names.filter_map(Itertools::collect_array).filter(|it| !scanned.contains(it)).collect_vec();
    let link = &mut session.server.link;
    let tables = link.transaction(|db| Ok(Tables::of(db, &mut uses)?))?;
    let (parameters, rows, statistics) = link.transaction(|db| {
        db.batch(REPEATABLE)?;
        let mut parameters = Vec::new();
        for (slot, type_name) in text.parameters().zip(analysis.parameter_types.clone()) {
            let alike = text.parameters().filter(|it| it.guess.group == slot.guess.group);
            let place = alike.take_while(|it| it.number <= slot.number).count();
            let by_type = by_type::value(db, &type_name, place)?;
            parameters.push(Parameter { role: slot.guess.role, type_name, by_type });
        }
        let mut statistics = HashMap::new();
        for operand in uses.comparisons.iter().flat_map(|it| &it.operand).unique() {
            statistics.insert(operand, values::from_statistics(db, operand)?);
        }
        Ok((parameters, tables.rows(db, &views)?, statistics))
    })?;
    let mean_rows = Means::of(&session.statement.traffic).map(|it| it.rows);
    let candidates = Candidates::new((&parameters, &uses.comparisons), rows, statistics, mean_rows);
    let lacking = |at: usize, why: String, next: &str| {
        let number = text.parameters().nth(at).map_or(at, |it| it.number);
        Err(Problem::new(no_value(number, &why), next).into())
    };
    if let Some((at, Operand { table: [schema, table], .. })) = candidates.without_data() {
        let role = &session.server.environment().role;
        let why = format!("the role {role} sees no rows in {schema}.{table}");
        let next = "if the table has rows, give the application's --role, and with --set any \
                    setting that its row security reads";
        return lacking(at, why, next);
    }
    if let Some(at) = candidates.sample(candidates.usual()).iter().position(Option::is_none) {
        let type_name = &parameters[at].type_name;
        let why = format!("it is compared with no column, and has the type {type_name}");
        return lacking(at, why, "capture from a log, or add a '-- params:' line to its file");
    }
    choice::choose(session, &candidates, time)
}

/// The comparisons are in the order in which they may claim a parameter.
fn uses(session: &mut PostgresSession) -> Result<Uses, BackendError> {
    let statement = session.statement;
    let plan = session.plain_plan(&statement.samples[0], true)?;
    let mut uses = Uses::of(Explained::parse(&plan).map_err(BackendError::Refused)?.root());
    // Up to PostgreSQL 16, a plan calls a subquery's result `$1` too. The text tells which is meant.
    let tokens = code_tokens(&statement.sql).collect_vec();
    let named = tokens.iter().enumerate().flat_map(|(at, token)| {
        let before = tokens[at.saturating_sub(NEARBY)..at].iter();
        before.filter_map(|it| parameter_index(token).zip(it.name()))
    });
    let named = named.collect_vec();
    let is_named = |it: &Comparison| {
        let column = it.operand.as_ref().and_then(|it| it.column.clone());
        column.is_some_and(|column| named.contains(&(it.parameters[0], column)))
    };
    uses.comparisons.sort_by_cached_key(|it| !is_named(it));
    uses.comparisons.extend(uses.implied.drain(..).chain(uses.in_outputs.drain(..)));
    for comparison in &mut uses.comparisons {
        comparison.parameters.retain(|it| *it < statement.samples[0].len());
        if !session.may_evaluate_filters() {
            comparison.operand.take_if(|it| it.column.is_none());
        }
    }
    uses.comparisons.retain(|it| !it.parameters.is_empty());
    uses.filters.retain(|_| session.may_evaluate_filters());
    Ok(uses)
}

/// 0 is `$1`.
fn no_value(parameter: usize, why: &str) -> String {
    format!("no value can be made up for ${}: {why}", parameter + 1)
}
