//! Sorts calls into queries and writes, and ranks the queries by total time and the writes by calls.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_base::short_hash;
use planwright_model::pattern::Pattern;

use super::groups::Groups;
use super::statement::classify;
use super::{Call, Capture, Filter, LeftOut, Query};

pub struct Ranking {
    filter: Filter,
    queries: Groups,
    writes: Groups,
    capture: Capture,
}

impl Default for Ranking {
    fn default() -> Ranking {
        Ranking::new(Filter::default())
    }
}

impl Ranking {
    pub fn new(filter: Filter) -> Ranking {
        let (queries, writes) = (Groups::of_queries(), Groups::of_writes());
        Ranking { filter, queries, writes, capture: Capture::default() }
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
        let working = pieces.iter().filter(|it| it.1 != Err(LeftOut::Utility)).count();
        if pieces.len() > 1 {
            // The log has one time for them all, and the id of only the last.
            let sharing = if working == 0 { pieces.len() } else { working };
            call.ms = call.ms.map(|ms| ms / sharing as f64);
            call.query_id = None;
        }
        for (sql, verdict) in pieces {
            self.capture.calls = self.capture.calls.saturating_add(call.count);
            let added = verdict
                .and_then(|()| self.queries.add(sql, &Pattern::of(sql), &call, classify::query));
            if let Err(reason) = added {
                let has_share = working == 0 || reason != LeftOut::Utility;
                self.count_left_out(reason, call.count, call.ms.filter(|_| has_share));
            }
            // A write counts as left out of the queries, whether or not it is kept among the writes.
            if added == Err(LeftOut::Write) && classify::fits(sql) {
                let _ = self.writes.add(sql, &Pattern::of(sql), &call, classify::write);
            }
        }
    }

    pub fn leave_out(&mut self, call: &Call, reason: LeftOut) {
        self.capture.calls = self.capture.calls.saturating_add(call.count);
        self.capture.total_ms += call.ms.unwrap_or(0.0);
        self.count_left_out(reason, call.count, call.ms);
    }

    fn count_left_out(&mut self, reason: LeftOut, calls: u64, ms: Option<f64>) {
        if let Some(ms) = ms.filter(|&ms| ms > 0.0) {
            *self.capture.left_out_ms.entry(reason).or_default() += ms;
        }
        if calls > 0 {
            let sum = self.capture.left_out.entry(reason).or_default();
            *sum = sum.saturating_add(calls);
        }
    }

    pub fn finish(mut self, top: usize) -> Capture {
        self.count_left_out(LeftOut::Rare, self.queries.forgotten, Some(self.queries.forgotten_ms));
        let mut queries: Vec<Query> = Vec::new();
        let mut names = BTreeSet::new();
        let mut tables_by_id: HashMap<i64, BTreeSet<String>> = HashMap::new();
        for (outline, group) in self.queries.take_heaviest_first() {
            let (calls, ms) = (group.calls, group.ms);
            for (role, ms) in &group.roles {
                *self.capture.query_ms_by_role.entry(role.clone()).or_default() += ms;
            }
            for id in group.query_ids.keys() {
                tables_by_id.entry(*id).or_default().insert(group.table.clone());
            }
            if calls == 0 || queries.len() == top {
                self.count_left_out(LeftOut::BelowTop, calls, ms);
                continue;
            }
            let name = new_name(&group.table, outline, &mut names);
            match group.into_query(name) {
                Ok(query) => queries.push(query),
                Err(reason) => self.count_left_out(reason, calls, ms),
            }
        }
        let writes = self.writes.take_heaviest_first().filter_map(|(outline, group)| {
            let name = new_name(&group.table, outline, &mut names);
            group.into_query(name).ok()
        });
        let mut capture = Capture { queries, writes: writes.take(top).collect(), ..self.capture };
        drop_shared_ids(&mut capture, &tables_by_id);
        warn(&mut capture, self.queries.head_start);
        capture
    }
}

fn new_name(start: &str, outline: Vec<u8>, taken: &mut BTreeSet<String>) -> String {
    let hash = short_hash([outline]);
    let name = format!("{start}_{}", &hash[..8]);
    if taken.insert(name.clone()) { name } else { name + &hash[8..] }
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
    let Capture { queries, writes, warnings, left_out, .. } = capture;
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
            "no values are known for {lacking} of the queries, so tune will make them up; each \
             one's file says what to supply for real ones"
        );
        warnings.push(Warning::new(WarningCode::NeedsValues, message));
    }
    if !queries.is_empty() || !writes.is_empty() {
        let message = "samples and literals come from real traffic and can hold personal data; \
                       read the files before you share or commit them";
        warnings.push(Warning::new(WarningCode::PersonalData, message));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::groups::MAX_QUERIES;

    fn call(sql: &str, ms: f64) -> Call {
        Call { sql: sql.to_owned(), count: 1, ms: Some(ms), ..Call::default() }
    }

    #[test]
    fn a_steady_query_outlasts_a_flood_of_one_offs() {
        let mut ranking = Ranking::default();
        for n in 0..3 * MAX_QUERIES {
            ranking.add(call(&format!("TABLE t{n}"), 1.0));
            if n > MAX_QUERIES && n % 100 == 0 {
                ranking.add(call("TABLE steady", 0.5));
            }
            assert!(ranking.queries.count() <= MAX_QUERIES);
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
        assert_eq!(capture.left_out_ms, [(LeftOut::Write, 4.0)].into());
    }

    #[test]
    fn writes_rank_by_calls_and_take_no_query_s_place() {
        let mut ranking = Ranking::default();
        ranking.add(call("TABLE a", 1.0));
        ranking.add(call("DELETE FROM a", 900.0));
        for n in 0..3 {
            ranking.add(call(&format!("INSERT INTO app.a (n, kind) VALUES ({n}, 'x')"), 0.1));
        }
        let capture = ranking.finish(1);
        assert_eq!(capture.queries[0].sql, "TABLE a");
        assert_eq!(capture.left_out, [(LeftOut::Write, 4)].into());
        let [write] = &capture.writes[..] else { panic!("{capture:?}") };
        assert_eq!(write.sql, "INSERT INTO app.a (n, kind) VALUES ($1::int, 'x')");
        assert_eq!((&write.name[..9], write.calls, write.samples.len()), ("insert_a_", 3, 3));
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
