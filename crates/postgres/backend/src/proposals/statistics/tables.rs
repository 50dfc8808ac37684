//! The tables that a plan's estimates rest on.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_model::backend::BackendError;
use serde::Deserialize;
use serde_json::json;

use super::suspects::Suspect;
use crate::analysis::joins::statistics::{self, TableStatistics};
use crate::analysis::tree::Oid;
use crate::analysis::{Reading, select};
use crate::link::NO_JIT;
use crate::proposals::Seen;
use crate::session::PostgresSession;
use crate::survey::BUILT_INS_ONLY;

/// A cast to `regclass` would need the right to use the schema, which a view's reader may lack.
const SCANNED: &str = "SELECT scan ->> 0 AS alias, c.oid::int8
    FROM json_array_elements($1::json) scan
    JOIN pg_namespace n ON n.nspname = scan ->> 1
    JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = scan ->> 2";

#[derive(Deserialize)]
struct Scanned {
    alias: String,
    oid: Oid,
}

/// Each map has aliases for keys.
pub struct Tables {
    /// As the statement names them, so a partition's alias stands for its parent.
    named: BTreeMap<String, Oid>,
    scanned: BTreeMap<String, Oid>,
    statistics: BTreeMap<Oid, TableStatistics>,
}

impl Tables {
    pub fn load(
        session: &mut PostgresSession,
        seen: &Seen,
        suspects: &[Suspect],
    ) -> Result<Tables, BackendError> {
        let Reading { names, analysis } = session.readings.of(seen.variant)?;
        let named = names.tables_by_alias(&analysis.graph, &seen.explained[0]["Plan"]);
        let scans = suspects.iter().filter_map(|it| it.scan);
        let scans = scans.map(|it| [&it["Alias"], &it["Schema"], &it["Relation Name"]]);
        let scans = [json!(scans.collect_vec()).to_string()];
        session.server.link.transaction(|db| {
            db.batch(&format!("{BUILT_INS_ONLY}; {NO_JIT}"))?;
            let scanned = select::<Scanned>(db, SCANNED, &scans)?;
            let scanned = BTreeMap::from_iter(scanned.into_iter().map(|it| (it.alias, it.oid)));
            let (mut statistics, _) = statistics::load(db, named.values().chain(scanned.values()))?;
            statistics.retain(|_, table| table.may_change);
            Ok(Tables { named: named.clone(), scanned, statistics })
        })
    }

    pub fn of(&self, suspect: &Suspect) -> Option<&TableStatistics> {
        let aliases = if suspect.scan.is_some() { &self.scanned } else { &self.named };
        self.statistics.get(aliases.get(&suspect.alias)?)
    }

    pub fn named(&self) -> impl Iterator<Item = &TableStatistics> {
        self.named.values().unique().filter_map(|oid| self.statistics.get(oid))
    }
}
