//! pg_hint_plan's table, through which a statement gets its plan without being changed.

mod layout;
mod obstacles;
mod placeholder;
mod planner;
mod reach;
mod script;
mod slots;
mod spellings;
mod usage;
mod writer;

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError, TableFacts};
use planwright_model::hint_table::{
    Extent, HintTable, Obstacle, RowChange, Rows, Slot, Spelling, Usages, WriteLock,
};
use planwright_model::pattern::pattern_key;
use planwright_model::statement::Statement;

pub(crate) use self::layout::Layout;
pub(crate) use self::obstacles::readers;
use self::planner::{HintFrom, plan};
pub use self::script::{Proven, database_guard, portable};
use self::slots::{Finder, Observed};
use self::usage::Seen;
use crate::Postgres;
use crate::survey::{STATEMENT_TRACKING, first_value};

pub(crate) struct Table<'a> {
    server: &'a mut Postgres,
    layout: Layout,
    /// Read once.
    seen: Option<Result<BTreeMap<i64, Seen>, Problem>>,
}

impl<'a> Table<'a> {
    pub fn of(server: &'a mut Postgres) -> Table<'a> {
        Table { layout: Layout::of_version(&server.environment().version), server, seen: None }
    }

    fn seen(&mut self) -> Result<&Result<BTreeMap<i64, Seen>, Problem>, BackendError> {
        let seen = self.seen.take().map_or_else(|| usage::read(&mut self.server.link), Ok)?;
        Ok(self.seen.insert(seen))
    }

    fn observed(
        &mut self,
        statement: &Statement,
        extent: Extent,
    ) -> Result<Observed, BackendError> {
        let pattern = pattern_key(&statement.sql);
        let seen =
            self.seen()?.iter().flatten().filter(|(_, it)| it.pattern == pattern).collect_vec();
        let captured = statement.traffic.query_ids.iter().map(|(id, _)| *id);
        Ok(Observed {
            ids: seen.iter().map(|(id, _)| **id).chain(captured).collect(),
            list_lengths: (extent == Extent::EveryListLength)
                .then(|| seen.iter().map(|(_, it)| it.list_lengths.clone()).unique().collect()),
        })
    }
}

impl HintTable for Table<'_> {
    fn rows(&mut self) -> Result<Result<Rows, Problem>, BackendError> {
        if self.server.hints.is_none() {
            let next = "have a superuser run ALTER ROLE name SET session_preload_libraries = 'pg_hint_plan'";
            return Ok(Err(Problem::new("pg_hint_plan is not loaded", next)));
        }
        let column = self.layout.column();
        self.server.link.transaction(|db| {
            let columns = "SELECT attname FROM pg_catalog.pg_attribute
                           WHERE attrelid = pg_catalog.to_regclass('hint_plan.hints')";
            let columns = db.query(columns, &[])?.into_iter().flatten().flatten().collect_vec();
            let problem = |cause, next| Ok(Err(Problem::new(cause, next)));
            if columns.is_empty() {
                let next = "have a superuser run CREATE EXTENSION pg_hint_plan";
                return problem("there is no hint table", next);
            } else if !columns.iter().any(|it| it == column) {
                let next =
                    "save its rows, then run ALTER EXTENSION pg_hint_plan UPDATE, which drops them";
                return problem("the hint table has the layout of another version", next);
            } else if first_value(db, "SHOW compute_query_id")? == "off" {
                return problem("the hint table needs query ids", "set compute_query_id to auto");
            }
            let sql =
                format!("SELECT {column}, hints FROM hint_plan.hints WHERE application_name = ''");
            let rows = db.query(&sql, &[])?.into_iter();
            Ok(Ok(rows.filter_map(|row| row.into_iter().flatten().collect_tuple()).collect()))
        })
    }

    fn obstacles(&mut self, keys: &[&str]) -> Result<Vec<Obstacle>, BackendError> {
        obstacles::find(self.server, self.layout, keys)
    }

    fn other_tables(
        &mut self,
        sql: &str,
        proven: &[TableFacts],
    ) -> Result<Vec<String>, BackendError> {
        reach::other_tables(&mut self.server.link, sql, proven)
    }

    fn slots(
        &mut self,
        statement: &Statement,
        hint: &str,
        extent: Extent,
    ) -> Result<Vec<Slot>, BackendError> {
        // Opening is the safety check, which planning needs too.
        let types = self.server.open(statement)?.analysis().parameter_types.clone();
        let observed =
            (extent != Extent::AsWritten).then(|| self.observed(statement, extent)).transpose()?;
        Finder { link: &mut self.server.link, layout: self.layout, hint }
            .find(statement, &types, observed)
    }

    fn steers(&mut self, spelling: &Spelling, hint: &str) -> Result<bool, BackendError> {
        // The older layout reads no types, so its statement is sent without them.
        let untyped = Spelling { types: Vec::new(), ..spelling.clone() };
        let spelling = if self.layout == Layout::ByText { &untyped } else { spelling };
        for generic in [false, true] {
            let [untouched, hinted] = [HintFrom::Table, HintFrom::Comment(hint)]
                .map(|from| plan(&mut self.server.link, self.layout, spelling, (from, generic)));
            if untouched?.outline != hinted?.outline {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn usages(&mut self, statement: &Statement, ids: &[i64]) -> Result<Usages, BackendError> {
        let pattern = pattern_key(&statement.sql);
        Ok(self.seen()?.as_ref().map_err(Problem::clone).map(|seen| {
            let own = seen.iter().filter(|(id, it)| ids.contains(id) || it.pattern == pattern);
            own.map(|(id, it)| (*id, it.usage.clone())).collect()
        }))
    }

    fn is_keyed_on_text(&self) -> bool {
        self.layout == Layout::ByText
    }

    fn own_runs_warning(&self) -> Option<Warning> {
        let message = "the means include planwright's own runs; GRANT SET ON PARAMETER \
                       pg_stat_statements.track to its user leaves them out";
        let are_counted = self.server.link.settings.iter().all(|it| it.0 != STATEMENT_TRACKING);
        are_counted.then(|| Warning::new(WarningCode::OwnRunsCounted, message))
    }

    fn script(&self, change: &RowChange) -> String {
        self.layout.script(change)
    }

    fn require_rights(&mut self) -> Result<(), BackendError> {
        writer::require_rights(&mut self.server.link.separate_connection()?, self.layout)
    }

    fn lock_for_writing(&mut self) -> Result<WriteLock, BackendError> {
        writer::lock_for_writing(self.server.link.separate_connection()?, self.layout)
    }

    fn write(&mut self, changes: &[RowChange]) -> Result<(), BackendError> {
        writer::write(self.server.link.separate_connection()?, self.layout, changes)
    }
}
