//! pg_hint_plan's table and PostgreSQL's stashes of plan advice, through which a statement gets its
//! plan without being changed.

mod hints;
mod layout;
mod logins;
mod needs;
mod placeholder;
mod planner;
mod reach;
mod script;
mod slots;
mod spellings;
mod stash;
mod text_key;
mod usage;
mod writer;

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError, TableFacts};
use planwright_model::hint_table::{
    Extent, HintTable, Need, RoleSetting, RowChange, Rows, Slot, Spelling, Usages, WriteLock,
};
use planwright_model::pattern::pattern_key;
use planwright_model::statement::Statement;

pub(crate) use self::hints::readers;
use self::layout::Layout;
use self::logins::Logins;
use self::planner::{HintFrom, plan};
pub use self::script::{Proven, database_guard, portable};
use self::slots::{Finder, Observed};
use self::stash::Stash;
use self::usage::Seen;
use crate::Postgres;

/// Where the server looks a statement up.
enum Lookup {
    Table(Layout),
    Stash(Box<Stash>),
}

impl Lookup {
    fn noun(&self) -> &'static str {
        match self {
            Lookup::Table(_) => "hint_plan.hints",
            Lookup::Stash(_) => "the stash",
        }
    }

    fn is_by_text(&self) -> bool {
        matches!(self, Lookup::Table(Layout::ByText))
    }
}

pub(crate) struct Table<'a> {
    server: &'a mut Postgres,
    lookup: Lookup,
    /// Read once.
    seen: Option<Result<BTreeMap<i64, Seen>, Problem>>,
}

impl<'a> Table<'a> {
    pub fn of(server: &'a mut Postgres) -> Table<'a> {
        let lookup = Lookup::Table(Layout::of_version(&server.environment().version));
        Table { server, lookup, seen: None }
    }

    pub fn of_stash(server: &'a mut Postgres) -> Result<Table<'a>, BackendError> {
        Ok(Table { lookup: Lookup::Stash(Stash::find(server)?.into()), server, seen: None })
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
        match &self.lookup {
            Lookup::Table(layout) => hints::rows(self.server, *layout),
            Lookup::Stash(stash) => stash.rows(self.server),
        }
    }

    fn needs(&mut self) -> Result<Vec<Need>, BackendError> {
        match &self.lookup {
            Lookup::Table(layout) => hints::needs(self.server, *layout),
            Lookup::Stash(stash) => stash.needs(self.server),
        }
    }

    fn resets(&mut self, made: &[RoleSetting]) -> Result<Vec<Need>, BackendError> {
        Ok(match &self.lookup {
            _ if made.is_empty() => Vec::new(),
            Lookup::Table(_) => {
                let logins = Logins::read(self.server, hints::MODULE, "")?;
                hints::setup(self.server, &logins).resets(made)
            }
            Lookup::Stash(stash) => stash.setup().resets(made),
        })
    }

    fn meet(&mut self, needs: &[Need]) -> Result<(), BackendError> {
        let prelude = match &self.lookup {
            _ if needs.is_empty() => return Ok(()),
            Lookup::Table(_) => "",
            Lookup::Stash(stash) => &stash.prelude,
        };
        writer::meet(self.server.link.separate_connection()?, prelude, needs)
    }

    fn has_rows_besides(&mut self, keys: &[&str]) -> Result<bool, BackendError> {
        match &self.lookup {
            Lookup::Table(layout) => hints::has_rows_besides(self.server, *layout, keys),
            Lookup::Stash(stash) => stash.has_rows_besides(self.server, keys),
        }
    }

    fn obstacles(&mut self, keys: &[&str]) -> Result<Vec<Warning>, BackendError> {
        match &self.lookup {
            Lookup::Table(layout) => hints::obstacles(self.server, *layout, keys),
            Lookup::Stash(stash) => Ok(stash.obstacles()),
        }
    }

    fn other_tables(
        &mut self,
        sql: &str,
        proven: &[TableFacts],
    ) -> Result<Vec<String>, BackendError> {
        let mut found = reach::other_tables(&mut self.server.link, sql, proven)?;
        if let Lookup::Stash(stash) = &self.lookup {
            found.splice(0..0, stash.other_databases());
        }
        Ok(found)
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
        Finder { link: &mut self.server.link, lookup: &self.lookup, hint }
            .find(statement, &types, observed)
    }

    fn steers(&mut self, spelling: &Spelling, hint: &str) -> Result<bool, BackendError> {
        // The older layout reads no types, so its statement is sent without them.
        let untyped = Spelling { types: Vec::new(), ..spelling.clone() };
        let spelling = if self.lookup.is_by_text() { &untyped } else { spelling };
        for generic in [false, true] {
            let [untouched, hinted] = [HintFrom::Table, HintFrom::Client(hint)]
                .map(|from| plan(&mut self.server.link, &self.lookup, spelling, (from, generic)));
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
        self.lookup.is_by_text()
    }

    fn own_runs_warning(&self) -> Option<Warning> {
        let message = "the means include planwright's own planning; GRANT SET ON PARAMETER \
                       pg_stat_statements.track to its user leaves it out";
        (self.server.link.planning_is_counted)
            .then(|| Warning::new(WarningCode::OwnRunsCounted, message))
    }

    fn script(&self, change: &RowChange) -> String {
        match &self.lookup {
            Lookup::Table(layout) => layout.script(change),
            Lookup::Stash(stash) => stash.script(change),
        }
    }

    fn opening_and_closing(&self) -> Option<[String; 2]> {
        match &self.lookup {
            Lookup::Table(_) => None,
            Lookup::Stash(stash) => Some(stash.opening_and_closing()),
        }
    }

    fn lock_for_writing(&mut self) -> Result<WriteLock, BackendError> {
        writer::lock_for_writing(self.server.link.separate_connection()?, &self.lookup)
    }

    fn write(&mut self, changes: &[RowChange]) -> Result<(), BackendError> {
        let connection = self.server.link.separate_connection()?;
        match &self.lookup {
            Lookup::Table(layout) => writer::write_table(connection, *layout, changes),
            Lookup::Stash(stash) => writer::write_stash(connection, stash, changes),
        }
    }
}
