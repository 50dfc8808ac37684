//! What is particular to a stash of plan advice, which PostgreSQL has from 19.
//!
//! A stash lives in the server's memory, for all of its databases, and they share query ids. So the
//! one that is made here is for one role in one database, and only that is pointed at it.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::{Need, RowChange, Rows, Stops};
use serde::Deserialize;

use super::logins::{AS_USER, Logins, Module, PERSIST, SHARED_PRELOAD, is_on};
use super::needs::{Setup, need, without_sql};
use crate::advice::STASH_NAME;
use crate::analysis::Only;
use crate::survey::{BUILT_INS_ONLY, is_direct};
use crate::{Postgres, quote};

pub const MODULE: Module = Module { name: "pg_stash_advice", switch: STASH_NAME };

const READ: &str = "pg_get_advice_stash_contents";
const FUNCTIONS: [&str; 5] = [
    READ,
    "pg_get_advice_stashes",
    "pg_set_stashed_advice",
    "pg_create_advice_stash",
    "pg_drop_advice_stash",
];

#[derive(Clone)]
pub struct Stash {
    /// The one that the application's role reads, or else ours.
    pub name: String,
    logins: Logins,
    /// Loads the library, where a superuser's session starts without it.
    pub prelude: String,
}

/// The OIDs of the database and the role follow.
pub const OWN_PREFIX: &str = "planwright";

fn own_name(Logins { database_oid, role_oid, .. }: &Logins) -> String {
    format!("{OWN_PREFIX}_{database_oid}_{role_oid}")
}

impl Stash {
    pub fn find(server: &mut Postgres) -> Result<Stash, BackendError> {
        let (mut logins, mut prelude) = (Logins::read(server, MODULE, "")?, String::new());
        // Once the library is loaded, the user's own stash would steer what is planned as the default.
        let unread = (STASH_NAME.to_owned(), String::new());
        if logins.is_installed && !server.link.settings.contains(&unread) {
            server.link.settings.push(unread);
        }
        let lacks_library = logins.preloads(&logins.user, MODULE, false) != Some(true);
        // On a pooler's connection, the library would stay for other clients.
        if logins.is_installed
            && logins.is_superuser
            && lacks_library
            && server.link.transaction(is_direct)?
        {
            prelude =
                format!("SAVEPOINT load; {AS_USER}; LOAD '{}'; ROLLBACK TO load", MODULE.name);
            logins = Logins::read(server, MODULE, &prelude)?;
        }
        let read = logins.at_login(&logins.role, STASH_NAME).filter(|it| !it.is_empty());
        let name = read.map_or_else(|| own_name(&logins), str::to_owned);
        Ok(Stash { name, logins, prelude })
    }

    pub fn setup(&self) -> Setup<'_> {
        let is_loaded = self.logins.own.contains_key(STASH_NAME);
        let is_preloaded = is_loaded && self.prelude.is_empty();
        Setup { logins: &self.logins, module: MODULE, is_preloaded, is_loaded }
    }

    /// The extension's, or the one that it will be created in.
    fn schema(&self) -> String {
        let default = if self.logins.has_public { "public" } else { "pg_catalog" };
        quote::name(self.logins.schema.as_deref().unwrap_or(default))
    }

    pub fn key(&self, query_id: i64) -> String {
        format!("{}/{query_id}", self.name)
    }

    pub fn needs(&self, server: &mut Postgres) -> Result<Vec<Need>, BackendError> {
        let (logins, setup) = (&self.logins, self.setup());
        if !logins.is_installed {
            let cause =
                format!("PostgreSQL {} here has no pg_stash_advice", server.environment().version);
            let next = "it comes with the contrib modules, from PostgreSQL 19";
            return Ok(vec![without_sql(Stops::Reading, cause, next)]);
        }
        let mut needs = setup.for_reading(&format!(" SCHEMA {}", self.schema()));
        needs.extend(self.rights(server)?);
        needs.extend(setup.for_loading());
        let (role, read) = (&logins.role, logins.at_login(&logins.role, STASH_NAME));
        if read != Some(&self.name) {
            // If it cannot be told, the role may read a stash of the whole server's, and would lose that.
            let (cause, may) = match read {
                Some(_) => (format!("sessions of {role} read no stash"), setup.is_loaded),
                None => (format!("nothing shows that sessions of {role} read a stash"), false),
            };
            needs.push(setup.for_setting(cause, (STASH_NAME, &quote::literal(&self.name)), may));
        }
        Ok(needs)
    }

    fn rights(&self, server: &mut Postgres) -> Result<Option<Need>, BackendError> {
        let Logins { is_superuser: false, user, schema, .. } = &self.logins else {
            return Ok(None);
        };
        let sql = "SELECT proname AS value FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
                   WHERE nspname = $1 AND proname LIKE '%stash%'
                     AND has_function_privilege(session_user, pg_proc.oid, 'EXECUTE')
                   UNION ALL SELECT 'USAGE' FROM pg_namespace
                   WHERE nspname = $1 AND has_schema_privilege(session_user, oid, 'USAGE')";
        let held: Vec<Only<String>> =
            server.link.select(BUILT_INS_ONLY, sql, &[schema.clone().unwrap_or_default()])?;
        let lacks = |right: &str| held.iter().all(|it| it.value != right);
        let (quoted, lacks_usage) = (self.schema(), schema.is_some() && lacks("USAGE"));
        let functions =
            FUNCTIONS.iter().filter(|it| lacks(it)).map(|it| format!("{quoted}.{it}")).join(", ");
        let mut rights = Vec::from_iter(lacks_usage.then(|| format!("USAGE ON SCHEMA {quoted}")));
        rights.extend((!functions.is_empty()).then(|| format!("EXECUTE ON FUNCTION {functions}")));
        let stops = if lacks_usage || lacks(READ) { Stops::Reading } else { Stops::Writing };
        let grants = rights.iter().map(|it| format!("GRANT {it} TO {}", quote::name(user)));
        Ok((!rights.is_empty())
            .then(|| need(stops, "this user may not use the stash's functions", grants)))
    }

    /// Of every stash, so that an undo finds its rows even if the role reads another by then.
    pub fn rows(&self, server: &mut Postgres) -> Result<Result<Rows, Problem>, BackendError> {
        #[derive(Deserialize)]
        struct Row {
            stash_name: String,
            query_id: i64,
            advice_string: String,
        }
        if let Some(need) = self.needs(server)?.iter().find(|it| it.stops == Stops::Reading) {
            // A user who may not look has not found the rows gone.
            return match self.logins.schema {
                Some(_) => Err(BackendError::Obstructed(need.problem())),
                None => Ok(Err(need.problem())),
            };
        }
        let sql = format!("SELECT * FROM {}.{READ}(NULL::text)", self.schema());
        let rows: Vec<Row> =
            server.link.select(&format!("{AS_USER}; {BUILT_INS_ONLY}"), &sql, &[])?;
        let keyed = |it: Row| (format!("{}/{}", it.stash_name, it.query_id), it.advice_string);
        Ok(Ok(rows.into_iter().map(keyed).collect()))
    }

    pub fn has_rows_besides(
        &self,
        server: &mut Postgres,
        keys: &[&str],
    ) -> Result<bool, BackendError> {
        let rows = self.rows(server)?.map_err(BackendError::Obstructed)?;
        Ok(rows.keys().any(|key| parts(key).0 == self.name && !keys.contains(&key.as_str())))
    }

    /// Those in which some session reads this stash too.
    pub fn other_databases(&self) -> Vec<String> {
        let Logins { made, other_databases, .. } = &self.logins;
        let is_server_wide = self.logins.server_wide(STASH_NAME) == Some(&self.name);
        let reads = |database: &&String| {
            let mut naming =
                made.iter().filter(|it| it.name == STASH_NAME && it.value == self.name);
            is_server_wide || naming.any(|it| it.database.as_ref().is_none_or(|it| it == *database))
        };
        other_databases.iter().filter(reads).map(|it| format!("the database {it}")).collect()
    }

    pub fn obstacles(&self) -> Vec<Warning> {
        let unsaved = (!self.logins.own.get(PERSIST).is_some_and(|it| is_on(it))).then(|| {
            let message = format!(
                "a restart of the server empties the stash, until {SHARED_PRELOAD} has \
                 pg_stash_advice and {PERSIST} is on"
            );
            Warning::new(WarningCode::StashNotSaved, message)
        });
        let doubt = self.setup().doubt().map(|it| Warning::new(WarningCode::HintTablePreload, it));
        doubt.into_iter().chain(unsaved).collect()
    }

    /// Gives no row, and changes nothing, if the row is not as the change expects.
    pub fn script(&self, RowChange { key, from, to }: &RowChange) -> String {
        let (schema, (stash, id)) = (self.schema(), parts(key));
        let (stash, id) = (quote::literal(stash), quote::literal(id));
        let now = format!(
            "FROM {schema}.{READ}(NULL::text) WHERE (stash_name, query_id) = ({stash}, {id})"
        );
        let is_expected = match from {
            Some(from) => {
                format!("EXISTS (SELECT {now} AND advice_string = {})", quote::literal(from))
            }
            None => format!("NOT EXISTS (SELECT {now})"),
        };
        format!(
            "SELECT {schema}.pg_set_stashed_advice({stash}::text, {id}::int8, {}::text)\n  WHERE {is_expected}",
            quote::value(to)
        )
    }

    /// Creates the stash if it is missing, and drops ours if it is empty.
    pub fn opening_and_closing(&self) -> [String; 2] {
        let schema = self.schema();
        let [name, own] = [&self.name, &own_name(&self.logins)].map(|it| quote::literal(it));
        let stashes = format!("FROM {schema}.pg_get_advice_stashes() WHERE stash_name =");
        [
            format!(
                "SELECT {schema}.pg_create_advice_stash({name}::text) WHERE NOT EXISTS (SELECT {stashes} {name})"
            ),
            format!(
                "SELECT {schema}.pg_drop_advice_stash(stash_name) {stashes} {own} AND num_entries = 0"
            ),
        ]
    }
}

/// The stash and the query id.
fn parts(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or_default()
}
