//! What most examinations need to know, and the SQL that changes it.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::analysis::Only;
use crate::survey::{BUILT_INS_ONLY, is_direct};
use crate::{Postgres, quote};

#[derive(Deserialize)]
pub struct Facts {
    pub version: u32,
    pub database: String,
    /// Who logged in.
    pub user: String,
    /// Who the statements run as.
    pub role: String,
    pub is_standby: bool,
    pub reads_all_stats: bool,
    /// Those that this role may see, of the libraries that are loaded.
    settings: BTreeMap<String, Setting>,
    /// Those whose files are on the server.
    pub extensions: BTreeMap<String, Extension>,
    #[serde(skip)]
    pub is_pooled: bool,
}

#[derive(Deserialize)]
struct Setting {
    now: String,
    at_login: String,
    awaits_restart: bool,
}

#[derive(Deserialize)]
pub struct Extension {
    pub newest: String,
}

fn row<T: DeserializeOwned>(server: &mut Postgres, sql: &str) -> Result<T, BackendError> {
    let problem = || Problem::new("the catalog gave no row", "report this with the version");
    server
        .link
        .select(BUILT_INS_ONLY, sql, &[])?
        .pop()
        .ok_or_else(|| BackendError::Refused(problem()))
}

/// `condition` is SQL.
pub fn holds(server: &mut Postgres, condition: &str) -> Result<bool, BackendError> {
    Ok(row::<Only<bool>>(server, &format!("SELECT ({condition}) AS value"))?.value)
}

impl Facts {
    pub fn read(server: &mut Postgres) -> Result<Facts, BackendError> {
        let is_pooled = !server.link.transaction(is_direct)?;
        Ok(Facts { is_pooled, ..row(server, include_str!("facts.sql"))? })
    }

    pub fn major(&self) -> u32 {
        self.version / 10_000
    }

    /// In planwright's transactions, with its unit.
    pub fn now(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(|it| it.now.as_str())
    }

    /// Before planwright made its own settings, without a unit.
    pub fn at_login(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(|it| it.at_login.as_str())
    }

    /// The value of a list of libraries once `library` is added, as SQL. `None` if its other
    /// entries are not known for sure: a wrong list can keep the server from starting.
    pub fn libraries_with(&self, name: &str, library: &str) -> Option<String> {
        let list = &self.settings.get(name).filter(|it| !it.awaits_restart)?.now;
        quote::list_with(list, library)
    }

    /// This form overrides every other place where the setting may be made.
    pub fn alter_role(&self, role: &str, name: &str, value: &str) -> String {
        let (role, database) = (quote::name(role), quote::name(&self.database));
        format!("ALTER ROLE {role} IN DATABASE {database} SET {name} = {value}")
    }

    pub fn alter_database(&self, name: &str, value: &str) -> String {
        format!("ALTER DATABASE {} SET {name} = {value}", quote::name(&self.database))
    }

    /// Before PostgreSQL 15, only a superuser can have that right.
    pub fn grant_set(&self, name: &str, role: &str) -> Option<String> {
        let grant = format!("GRANT SET ON PARAMETER {name} TO {}", quote::name(role));
        (self.major() >= 15).then_some(grant)
    }
}
