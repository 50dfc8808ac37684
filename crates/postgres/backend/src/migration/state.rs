//! Reads from the catalog whether a change was made.

use itertools::Itertools;
use planwright_model::backend::BackendError;
use planwright_model::change::{Change, Definition, Index, Setting, TableName};
use planwright_model::change_state::{ChangeState, Presence, terms};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::index::uncovered;
use crate::analysis::Only;
use crate::link::Link;

/// With no other schema in the path, the server prints names as a change has them.
const SETUP: &str = "SET LOCAL jit = off; SET LOCAL search_path = pg_catalog, pg_temp";
const COLUMN: &str =
    "FROM pg_attribute WHERE attrelid = to_regclass($1) AND quote_ident(attname) = $2";

pub fn state(
    link: &mut Link,
    change: &Change,
    proven_at: &str,
) -> Result<ChangeState, BackendError> {
    let mut catalog = Catalog(link);
    let name = change.name.as_str();
    let mut state = match &change.definition {
        Definition::Index(index) => return catalog.index(name, index),
        Definition::Setting(setting) => return catalog.setting(name, setting).map(plain),
        Definition::Analyze { table } => return catalog.analysis(table, proven_at).map(plain),
        Definition::Extension { .. } => {
            let sql = "SELECT true AS value FROM pg_extension WHERE extname = $1";
            return catalog.holds(sql, &[name]).map(made_if);
        }
        Definition::Target { table, column, target, .. } => {
            let sql = format!("SELECT coalesce(attstattarget, -1) = $3::int AS value {COLUMN}");
            made_if(catalog.holds(&sql, &[&table.to_string(), column, &target.to_string()])?)
        }
        Definition::Distinct { table, column, option, value, .. } => {
            let sql = format!(
                "SELECT option_value::float8 = $4::float8 AS value
                 FROM pg_options_to_table((SELECT attoptions {COLUMN})) WHERE option_name = $3"
            );
            made_if(catalog.holds(&sql, &[&table.to_string(), column, option, value])?)
        }
        Definition::Extended { table, on } => catalog.extended(name, table, on)?,
    };
    if let (Presence::Made, Some(table)) = (&state.presence, change.table())
        && catalog.analysis(table, proven_at)? == Presence::Missing
    {
        state.presence = not_analyzed(table);
    }
    Ok(state)
}

fn plain(presence: Presence) -> ChangeState {
    ChangeState { presence, ..ChangeState::default() }
}

fn made_if(is_made: bool) -> ChangeState {
    plain(if is_made { Presence::Made } else { Presence::Missing })
}

fn not_analyzed(table: &TableName) -> Presence {
    Presence::Invalid(format!("it has no effect until {table} is analyzed"))
}

#[derive(Deserialize)]
struct FoundIndex {
    name: String,
    definition: String,
    is_valid: bool,
    is_plain: bool,
    uncovered: u64,
    names: Vec<String>,
    bytes: u64,
    scans: u64,
}

#[derive(Deserialize)]
struct FoundStatistics {
    name: String,
    columns: String,
    is_empty: bool,
}

struct Catalog<'a>(&'a mut Link);

impl Catalog<'_> {
    fn select<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        parameters: &[&str],
    ) -> Result<Vec<T>, BackendError> {
        self.0.select(SETUP, sql, &parameters.iter().map(|it| it.to_string()).collect_vec())
    }

    /// `None` for no row, or for NULL.
    fn value<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        parameters: &[&str],
    ) -> Result<Option<T>, BackendError> {
        Ok(self.select::<Only<Option<T>>>(sql, parameters)?.pop().and_then(|it| it.value))
    }

    fn holds(&mut self, sql: &str, parameters: &[&str]) -> Result<bool, BackendError> {
        Ok(self.value(sql, parameters)? == Some(true))
    }

    fn index(&mut self, name: &str, index: &Index) -> Result<ChangeState, BackendError> {
        let sql = format!(
            "SELECT c.relname AS name, pg_get_indexdef(c.oid) AS definition, parts.*,
                    i.indisvalid OR c.relkind = 'I' AS is_valid,
                    i.indexprs IS NULL AND i.indpred IS NULL AS is_plain,
                    (SELECT count(*) FROM ({}) lacking WHERE c.relkind = 'I') AS uncovered
             FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid, LATERAL (
               SELECT array_agg(relname) AS names, coalesce(sum(pg_relation_size(oid)), 0) AS bytes,
                      sum(pg_stat_get_numscans(oid)) AS scans
               FROM pg_class WHERE oid IN (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid))
             ) parts
             WHERE i.indrelid = to_regclass($1) ORDER BY i.indisvalid DESC, c.relname",
            uncovered("i.indrelid", "c.oid")
        );
        let all: Vec<FoundIndex> = self.select(&sql, &[&index.table.to_string()])?;
        let own = all.iter().find(|it| it.name == name);
        let Some(found) = own.or_else(|| all.iter().find(|it| index.is_printed_as(&it.definition)))
        else {
            return Ok(plain(Presence::Missing));
        };
        // The server may print an expression or an operator class otherwise than it was written.
        let is_column = |key: &String| terms(key).iter().filter(|it| *it != "desc").count() == 1;
        let is_comparable = found.is_plain && index.keys.iter().all(is_column);
        let presence = if is_comparable && !index.is_printed_as(&found.definition) {
            Presence::Differs(format!(
                "an index has its name, and another definition: {}",
                found.definition
            ))
        } else if !found.is_valid {
            let cause =
                "its build failed or is still running, so it may slow writes and serves no read";
            Presence::Invalid(cause.to_owned())
        } else if found.uncovered > 0 {
            Presence::Invalid(format!(
                "it is missing on {} of the table's partitions",
                found.uncovered
            ))
        } else {
            Presence::Made
        };
        Ok(ChangeState {
            presence,
            other_name: own.is_none().then(|| found.name.clone()),
            index_names: found.names.clone(),
            bytes: Some(found.bytes),
            scans: Some(found.scans),
        })
    }

    fn extended(
        &mut self,
        name: &str,
        table: &TableName,
        on: &[String],
    ) -> Result<ChangeState, BackendError> {
        // Only the table's owner sees whether they were gathered.
        let sql = "SELECT stxname AS name, pg_get_statisticsobjdef_columns(s.oid) AS columns,
                          pg_has_role(relowner, 'USAGE') AND NOT row_security_active(c.oid) AND reltuples > 0
                          AND NOT EXISTS (
                            SELECT FROM pg_stats_ext WHERE statistics_name = stxname AND tablename = relname
                          ) AS is_empty
                   FROM pg_statistic_ext s JOIN pg_class c ON c.oid = stxrelid WHERE c.oid = to_regclass($1)";
        let all: Vec<FoundStatistics> = self.select(sql, &[&table.to_string()])?;
        // The server prints them in an order of its own.
        let sorted = |list: &str| {
            terms(list).split(|it| it == ",").map(<[_]>::to_vec).sorted().collect_vec()
        };
        let own = all.iter().find(|it| it.name == name);
        let found =
            own.or_else(|| all.iter().find(|it| sorted(&it.columns) == sorted(&on.join(", "))));
        Ok(found.map_or(plain(Presence::Missing), |found| ChangeState {
            other_name: own.is_none().then(|| found.name.clone()),
            ..plain(if found.is_empty { not_analyzed(table) } else { Presence::Made })
        }))
    }

    fn analysis(&mut self, table: &TableName, since: &str) -> Result<Presence, BackendError> {
        let sql = "SELECT CASE WHEN reltuples >= 0 THEN
                            greatest(pg_stat_get_last_analyze_time(oid), pg_stat_get_last_autoanalyze_time(oid))
                              >= $2::timestamptz
                          ELSE false END AS value
                   FROM (SELECT to_regclass($1)::oid AS oid) wanted LEFT JOIN pg_class USING (oid)";
        Ok(match self.value(sql, &[&table.to_string(), since])? {
            Some(is_analyzed) => made_if(is_analyzed).presence,
            None => Presence::Unknown(format!(
                "this server has no record of when {table} was analyzed, as on a standby or after a reset"
            )),
        })
    }

    fn setting(&mut self, name: &str, setting: &Setting) -> Result<Presence, BackendError> {
        // The most specific place wins, as at a login.
        let sql = "SELECT coalesce(
                     (SELECT option_value FROM pg_db_role_setting, pg_options_to_table(setconfig)
                      WHERE option_name = $1 AND setrole IN (0, to_regrole(nullif($2, '')))
                        AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
                      ORDER BY setrole = 0, setdatabase = 0 LIMIT 1),
                     (SELECT current_setting(name) FROM pg_settings
                      WHERE name = $1 AND source IN ('default', 'configuration file', 'command line'))
                   ) AS value";
        let now: Option<String> =
            self.value(sql, &[name, setting.role.as_deref().unwrap_or("")])?;
        let is_same = |now: String| {
            now.eq_ignore_ascii_case(&setting.value)
                || now.parse::<f64>().is_ok_and(|it| setting.value.parse() == Ok(it))
        };
        Ok(made_if(now.is_some_and(is_same)).presence)
    }
}
