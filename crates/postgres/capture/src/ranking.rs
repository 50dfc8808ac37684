//! Sums calls by statement, in bounded memory, and ranks the statements by total time.
//!
//! When the table is full, its lighter half is forgotten. A statement that enters later gets the
//! heaviest forgotten weight as a head start, so that a steady one outlasts a flood of one-offs.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_base::short_hash;
use planwright_model::pattern::Pattern;

use super::statement::{Group, classify, main_table};
use super::{Call, Capture, Filter, LeftOut, Query};

const MAX_GROUPS: usize = 10_000;
const MAX_BYTES: usize = 64 << 20;
/// What a call weighs besides its time, so that a log without durations ranks by calls.
const CALL_MS: f64 = 1e-6;

#[derive(Default)]
pub struct Ranking {
    filter: Filter,
    /// By the statement's outline.
    groups: HashMap<Vec<u8>, Ranked>,
    bytes: usize,
    head_start: f64,
    capture: Capture,
}

struct Ranked {
    group: Group,
    head_start: f64,
}

impl Ranked {
    fn weight(&self) -> f64 {
        self.group.ms.unwrap_or(0.0) + self.group.calls as f64 * CALL_MS
    }
}

impl Ranking {
    pub fn new(filter: Filter) -> Ranking {
        Ranking { filter, ..Ranking::default() }
    }

    pub fn add(&mut self, mut call: Call) {
        if call.sender.application.as_deref() == Some("planwright") {
            return self.leave_out(&call, LeftOut::Own);
        }
        if let Err(reason) = self.filter.check(&call.sender) {
            return self.leave_out(&call, reason);
        }
        let text = std::mem::take(&mut call.sql);
        let pieces = classify::statements(&text);
        self.capture.total_ms += call.ms.unwrap_or(0.0);
        if pieces.len() > 1 {
            // The log has one time for them all, and the id of only the last.
            let working = pieces.iter().filter(|it| it.1 != Err(LeftOut::Utility)).count();
            call.ms = call.ms.map(|ms| ms / working.max(1) as f64);
            call.query_id = None;
        }
        for (sql, verdict) in pieces {
            self.capture.calls = self.capture.calls.saturating_add(call.count);
            if let Err(reason) = verdict.and_then(|()| self.add_query(sql, &call)) {
                self.count_left_out(reason, call.count);
            }
        }
    }

    pub fn leave_out(&mut self, call: &Call, reason: LeftOut) {
        self.capture.calls = self.capture.calls.saturating_add(call.count);
        self.capture.total_ms += call.ms.unwrap_or(0.0);
        self.count_left_out(reason, call.count);
    }

    fn count_left_out(&mut self, reason: LeftOut, calls: u64) {
        if calls > 0 {
            let sum = self.capture.left_out.entry(reason).or_default();
            *sum = sum.saturating_add(calls);
        }
    }

    fn add_query(&mut self, sql: &str, call: &Call) -> Result<(), LeftOut> {
        let pattern = Pattern::of(sql);
        let outline = pattern.outline(|_| true);
        if let Some(Ranked { group, .. }) = self.groups.get_mut(&outline) {
            self.bytes -= group.bytes();
            group.add(sql, &pattern, call);
            self.bytes += group.bytes();
        } else {
            classify::check_query(&pattern)?;
            let mut group = Group::new(main_table(pattern.code()));
            group.add(sql, &pattern, call);
            self.bytes += outline.len() + group.bytes();
            self.groups.insert(outline, Ranked { group, head_start: self.head_start });
        }
        if self.groups.len() > MAX_GROUPS || self.bytes > MAX_BYTES {
            self.forget_lighter_half();
        }
        Ok(())
    }

    fn take_heaviest_first(&mut self, weight: fn(&Ranked) -> f64) -> Vec<(Vec<u8>, Ranked)> {
        let mut groups: Vec<_> = self.groups.drain().collect();
        groups.sort_by(|a, b| weight(&b.1).total_cmp(&weight(&a.1)).then_with(|| a.0.cmp(&b.0)));
        groups
    }

    fn forget_lighter_half(&mut self) {
        let weight = |ranked: &Ranked| ranked.weight() + ranked.head_start;
        self.bytes = 0;
        for (outline, ranked) in self.take_heaviest_first(weight) {
            if self.groups.len() < MAX_GROUPS / 2 && self.bytes < MAX_BYTES / 2 {
                self.bytes += outline.len() + ranked.group.bytes();
                self.groups.insert(outline, ranked);
            } else {
                self.head_start = self.head_start.max(weight(&ranked));
                self.count_left_out(LeftOut::Rare, ranked.group.calls);
            }
        }
    }

    pub fn finish(mut self, top: usize) -> Capture {
        let mut queries: Vec<Query> = Vec::new();
        let mut names = BTreeSet::new();
        let mut tables_by_id: HashMap<i64, BTreeSet<String>> = HashMap::new();
        for (outline, Ranked { group, .. }) in self.take_heaviest_first(Ranked::weight) {
            let calls = group.calls;
            for id in group.query_ids.keys() {
                tables_by_id.entry(*id).or_default().insert(group.table.clone());
            }
            if calls == 0 || queries.len() == top {
                self.count_left_out(LeftOut::BelowTop, calls);
                continue;
            }
            let hash = short_hash([outline]);
            let mut name = format!("{}_{}", group.table, &hash[..8]);
            if !names.insert(name.clone()) {
                name += &hash[8..];
            }
            match group.into_query(name) {
                Ok(query) => queries.push(query),
                Err(reason) => self.count_left_out(reason, calls),
            }
        }
        let mut capture = Capture { queries, ..self.capture };
        drop_shared_ids(&mut capture, &tables_by_id);
        warn(&mut capture, self.head_start);
        capture
    }
}

/// While the hint table is on, pg_hint_plan makes the server log one wrong id for all queries.
fn drop_shared_ids(capture: &mut Capture, tables_by_id: &HashMap<i64, BTreeSet<String>>) {
    let is_shared = |id: &i64| tables_by_id.get(id).is_some_and(|tables| tables.len() > 1);
    if capture.queries.iter().flat_map(|query| &query.query_ids).any(|(id, _)| is_shared(id)) {
        capture.queries.iter_mut().for_each(|query| query.query_ids.retain(|it| !is_shared(&it.0)));
        let message = "queries of different tables have the same query id, as in a log written \
                       with pg_hint_plan.enable_hint_table on, or from PostgreSQL 18 where they \
                       share an alias; such ids are not written";
        capture.warnings.push(Warning::new(WarningCode::SharedQueryId, message));
    }
}

fn warn(capture: &mut Capture, head_start: f64) {
    let Capture { queries, warnings, left_out, .. } = capture;
    if left_out.contains_key(&LeftOut::Rare) {
        let message = format!(
            "there are too many different statements to remember them all, so a query's total \
             may be short by up to {head_start:.3} ms, and its calls to match"
        );
        warnings.push(Warning::new(WarningCode::TooManyStatements, message));
    }
    if !queries.is_empty() && queries.iter().all(|query| query.total_ms.is_none()) {
        let message = "the log has no durations, so queries are ranked by their calls; \
                       set log_min_duration_statement or log_duration";
        warnings.push(Warning::new(WarningCode::NoDurations, message));
    }
    let databases: BTreeSet<_> = queries.iter().flat_map(|query| &query.databases).collect();
    if databases.len() > 1 {
        let names = databases.iter().take(10).join(", ");
        let message = format!("the queries come from several databases ({names}); see --database");
        warnings.push(Warning::new(WarningCode::SeveralDatabases, message));
    }
    let lacking = queries.iter().filter(|query| query.needs_values).count();
    if lacking > 0 {
        let message = format!(
            "no values are known for {lacking} of the queries; each one's file says what to \
             supply before it can be tuned"
        );
        warnings.push(Warning::new(WarningCode::NeedsValues, message));
    }
    if !queries.is_empty() {
        let message = "samples and literals come from real traffic and can hold personal data; \
                       read the files before you share or commit them";
        warnings.push(Warning::new(WarningCode::PersonalData, message));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(sql: &str, ms: f64) -> Call {
        Call { sql: sql.to_owned(), count: 1, ms: Some(ms), ..Call::default() }
    }

    #[test]
    fn a_steady_query_outlasts_a_flood_of_one_offs() {
        let mut ranking = Ranking::default();
        for n in 0..3 * MAX_GROUPS {
            ranking.add(call(&format!("TABLE t{n}"), 1.0));
            if n > MAX_GROUPS && n % 100 == 0 {
                ranking.add(call("TABLE steady", 0.5));
            }
            assert!(ranking.groups.len() <= MAX_GROUPS);
        }
        let capture = ranking.finish(1);
        assert_eq!(
            (capture.queries[0].sql.as_str(), capture.queries[0].calls),
            ("TABLE steady", 199)
        );
        assert_eq!(capture.left_out.values().sum::<u64>() + 199, capture.calls);
        assert_eq!(capture.warnings[0].code, WarningCode::TooManyStatements);
    }

    #[test]
    fn the_statements_of_one_string_share_its_time() {
        let mut ranking = Ranking::default();
        ranking.add(call("BEGIN; SELECT ';' FROM a; UPDATE b SET x = 1; COMMIT;", 8.0));
        let capture = ranking.finish(9);
        assert_eq!(capture.queries[0].sql, "SELECT ';' FROM a");
        assert_eq!(capture.queries[0].total_ms, Some(4.0));
        assert_eq!(capture.left_out, [(LeftOut::Write, 1), (LeftOut::Utility, 2)].into());
    }

    #[test]
    fn an_id_that_different_tables_share_is_dropped() {
        let mut ranking = Ranking::default();
        for (sql, id, ms) in [("TABLE a", 7, 3.0), ("TABLE b", 7, 2.0), ("TABLE c", 8, 1.0)] {
            ranking.add(Call { query_id: Some(id), ..call(sql, ms) });
        }
        let ids: Vec<_> = ranking.finish(9).queries.into_iter().map(|it| it.query_ids).collect();
        assert_eq!(ids, [vec![], vec![], vec![(8, 1)]]);
    }
}
