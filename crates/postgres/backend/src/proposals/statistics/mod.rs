//! Statistics that may mend a plan's estimates. Each trial pays for an ANALYZE, so they are few.

mod counts;
mod suspects;
mod tables;

use std::collections::HashSet;

use itertools::Itertools;
use planwright_base::lexer::tokens;
use planwright_model::backend::BackendError;
use planwright_model::change::{Change, Definition, Proposal};

use self::counts::Counter;
use self::suspects::{Basis, Suspect, factor, is_notable};
use self::tables::Tables;
use super::Seen;
use crate::analysis::expression::Expression;
use crate::analysis::joins::cures;
use crate::analysis::joins::statistics::TableStatistics;
use crate::analysis::joins::subject::{MayQuote, Subject};
use crate::session::PostgresSession;

/// Enough for each partition of two years of months.
const MAX_SUSPECTS: usize = 48;
/// Besides a plain ANALYZE, and the one that puts them together.
const MAX_PROPOSALS: usize = 4;
/// A column that is believed to hold each value at most twice cannot hold many more values.
const NEARLY_UNIQUE: f64 = -0.5;

/// From the cheapest to live with to the dearest.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Upkeep {
    Analyze,
    Target,
    Distinct,
    Extended,
}

struct Cure<'a> {
    table: &'a TableStatistics,
    change: Change,
    why: String,
}

pub(super) fn propose(
    session: &mut PostgresSession,
    seen: &Seen,
) -> Result<Vec<Proposal>, BackendError> {
    let root = &seen.explained[0]["Plan"];
    if suspects::is_sound(root) {
        return Ok(Vec::new());
    }
    let mut suspects = seen.wanted.limit.map_or_else(Vec::new, |_| suspects::find(root));
    let rank = |it: &Suspect| it.error.map_or(0.0, factor);
    suspects.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    suspects.truncate(MAX_SUSPECTS);
    let tables = Tables::load(session, seen, &suspects)?;

    // The plan shows a sample's values as constants too.
    let (is_private, public) = (seen.statement.has_private_values(), seen.statement.public_sql());
    let may_quote = |constant: &str| !is_private || tokens(&public).any(|it| it.text == constant);
    let mut diagnosis = Diagnosis {
        in_force: &seen.variant.changes,
        may_quote: &may_quote,
        knows_staleness: session.server.sandbox.is_none(),
        counter: Counter::new(session, seen.wanted.limit.unwrap_or_default()),
        counted: HashSet::new(),
    };
    let stale = tables.named().filter(|table| table.is_stale).map(|table| {
        let why = format!("the statistics of {} are missing or out of date", table.name);
        Cure { table, change: cures::analyze(table), why }
    });
    let mut found = stale.collect_vec();
    for suspect in &suspects {
        if let Some(table) = tables.of(suspect) {
            found.extend(diagnosis.cures(suspect, table)?);
        }
    }
    found.retain(|cure| !seen.variant.changes.contains(&cure.change));
    Ok(proposals(&found))
}

struct Diagnosis<'a, 's> {
    in_force: &'a [Change],
    may_quote: MayQuote<'a>,
    /// A sandbox does not know how much a table has changed since it was analysed.
    knows_staleness: bool,
    counter: Counter<'a, 's>,
    /// Tables and columns, by name.
    counted: HashSet<(String, String)>,
}

impl Diagnosis<'_, '_> {
    fn cures<'t>(
        &mut self,
        suspect: &Suspect,
        table: &'t TableStatistics,
    ) -> Result<Vec<Cure<'t>>, BackendError> {
        // The catalog and our own queries show the table without the changes that are in force.
        let is_analysed = self.in_force.contains(&cures::analyze(table));
        let subject = |it| Subject::of(it, table, self.may_quote);
        let (mut error, mut compared) = (suspect.error, None);
        let (what, cure) = match &suspect.basis {
            Basis::Filters(filters) => {
                if error.is_none() && !is_analysed {
                    error = self.counter.error(table, filters)?.filter(|it| is_notable(*it));
                }
                let tested = Subject::tested_by(filters, table, self.may_quote);
                if let ([filter], Some(_)) = (&filters[..], error) {
                    compared = filter.equated().and(tested.first().cloned());
                }
                // The fault is then likelier that of the filter which no statistics describe.
                let is_blind = |term: &Expression| {
                    Subject::tested_by(&[*term], table, self.may_quote).is_empty()
                };
                let is_futile =
                    matches!(tested[..], [Subject::Column(_)]) && filters.iter().any(is_blind);
                ("the scan of", cures::for_subjects(table, &tested).filter(|_| !is_futile))
            }
            Basis::Key(key) => {
                compared = subject(*key);
                (
                    "a join or grouping of",
                    compared.as_ref().and_then(|it| cures::for_key(table, it)),
                )
            }
            Basis::Groups(keys) => {
                let keys = keys.iter().copied().filter_map(subject).unique().collect_vec();
                ("the grouping of", cures::for_subjects(table, &keys).filter(|_| keys.len() > 1))
            }
        };
        let mut found = Vec::new();
        if let Some(error) = error {
            let (times, way) = (factor(error), if error > 1.0 { "low" } else { "high" });
            let why = format!("the estimate for {what} {} is {times:.0}x too {way}", table.name);
            let may_be_stale = !self.knows_staleness && suspect.scan.is_some();
            let changes = may_be_stale.then(|| cures::analyze(table)).into_iter().chain(cure);
            found.extend(changes.map(|change| Cure { table, change, why: why.clone() }));
        }
        if table.is_stale && !is_analysed {
            // A fresh ANALYZE is all that one column can be shown to need.
            found.retain(|cure| cure.upkeep() == Upkeep::Extended);
        } else if let Some(Subject::Column(column)) = compared {
            found.extend(self.distinct(table, &column)?);
        }
        Ok(found)
    }

    fn distinct<'t>(
        &mut self,
        table: &'t TableStatistics,
        column: &str,
    ) -> Result<Option<Cure<'t>>, BackendError> {
        if table.columns.get(column).is_some_and(|it| it.n_distinct <= NEARLY_UNIQUE)
            || !self.counted.insert((table.name.to_string(), column.to_owned()))
        {
            return Ok(None);
        }
        let Some((values, rows)) = self.counter.distinct(table, column)? else { return Ok(None) };
        let why = format!("ANALYZE misjudges how many values {}.{column} has", table.name);
        Ok(cures::distinct(table, column, values, rows).map(|change| Cure { table, change, why }))
    }
}

impl Cure<'_> {
    fn upkeep(&self) -> Upkeep {
        match self.change.definition {
            Definition::Target { .. } => Upkeep::Target,
            Definition::Distinct { .. } => Upkeep::Distinct,
            Definition::Extended { .. } => Upkeep::Extended,
            _ => Upkeep::Analyze,
        }
    }

    fn caveat(&self) -> Option<&'static str> {
        match self.upkeep() {
            Upkeep::Analyze => None,
            _ if self.table.root != self.table.oid => Some("a new partition will not get it"),
            Upkeep::Target => Some("each ANALYZE of the table will read more rows"),
            Upkeep::Distinct => Some("ANALYZE will keep this n_distinct, however the data changes"),
            Upkeep::Extended => None,
        }
    }
}

/// One for each kind of cure on a table and its partitions. `found` has the worst errors first.
fn proposals(found: &[Cure]) -> Vec<Proposal> {
    let (analyses, others): (Vec<_>, Vec<_>) =
        found.iter().partition(|it| it.upkeep() == Upkeep::Analyze);
    let key = |cure: &Cure| (cure.upkeep(), cure.table.root);
    let keys = others.iter().map(|it| key(it)).unique().take(MAX_PROPOSALS).collect_vec();
    let with_key = |wanted| others.iter().copied().filter(move |it| key(it) == wanted);
    let mut groups = vec![analyses];
    groups.extend(keys.iter().sorted_by_key(|it| it.0).map(|it| with_key(*it).collect()));
    // A bad join may need the estimates of both its sides mended.
    let each_table = keys.iter().sorted_by_key(|it| it.0).rev().unique_by(|it| it.1).collect_vec();
    if each_table.len() > 1 {
        groups.push(each_table.into_iter().flat_map(|it| with_key(*it)).collect());
    }
    groups.iter().enumerate().filter_map(|(place, group)| proposal(group, place)).collect()
}

fn proposal(group: &[&Cure], place: usize) -> Option<Proposal> {
    const FIRST_PROMISE: f64 = 0.9;
    const PROMISE_STEP: f64 = 0.1;
    let changes = group.iter().map(|it| it.change.clone());
    let analyses = group.iter().map(|it| cures::analyze(it.table));
    Some(Proposal {
        why: group.first()?.why.clone(),
        changes: changes.chain(analyses).unique().collect(),
        caveats: group.iter().filter_map(|it| it.caveat()).unique().map(String::from).collect(),
        promise: FIRST_PROMISE - PROMISE_STEP * place as f64,
    })
}
