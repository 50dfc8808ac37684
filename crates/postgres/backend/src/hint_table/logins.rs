//! What a new session of the application's role starts with.
//!
//! `SET ROLE` takes none of a role's settings, so unless that role logged in, they come from the catalog.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::RoleSetting;
use serde::Deserialize;

use crate::analysis::{Only, select};
use crate::survey::{BUILT_INS_ONLY, HINTS_ON};
use crate::{Postgres, quote};

pub const PRELOAD: &str = "session_preload_libraries";
pub const SHARED_PRELOAD: &str = "shared_preload_libraries";
pub const QUERY_IDS: &str = "compute_query_id";
/// It exists only where the library is in `shared_preload_libraries`.
pub const PERSIST: &str = "pg_stash_advice.persist";
/// The user who logged in may see and do more than the application's role.
pub const AS_USER: &str = "SET LOCAL role = NONE";

/// An extension, with the setting that has a session look its statements up there.
#[derive(Clone, Copy)]
pub struct Module {
    pub name: &'static str,
    pub switch: &'static str,
}

#[derive(Clone, Deserialize)]
pub struct Logins {
    /// The application's.
    pub role: String,
    /// Who logged in.
    pub user: String,
    pub database: String,
    pub database_oid: u32,
    pub role_oid: u32,
    /// It has an administrator's or a monitor's rights.
    pub role_administers: bool,
    pub role_can_log_in: bool,
    pub is_superuser: bool,
    pub may_alter_role: bool,
    pub is_standby: bool,
    /// The extension's, once it is created in this database.
    pub schema: Option<String>,
    pub is_installed: bool,
    pub has_public: bool,
    /// As this session began, of those that the user may see.
    pub own: BTreeMap<String, String>,
    /// The most specific first, which is the one that counts.
    pub made: Vec<Made>,
    pub other_databases: Vec<String>,
    /// Those of the configuration files, which only a superuser reads.
    #[serde(skip)]
    files: Option<BTreeMap<String, String>>,
}

/// By `ALTER ROLE` or `ALTER DATABASE`. `None` stands for all.
#[derive(Clone, Deserialize)]
pub struct Made {
    pub role: Option<String>,
    pub database: Option<String>,
    pub name: String,
    pub value: String,
}

impl Logins {
    /// `prelude` is SQL to run first.
    pub fn read(
        server: &mut Postgres,
        module: Module,
        prelude: &str,
    ) -> Result<Logins, BackendError> {
        let names = [module.switch, PRELOAD, SHARED_PRELOAD, QUERY_IDS, PERSIST, HINTS_ON];
        let role = server.environment().role.clone();
        let parameters = [role, module.name.to_owned(), format!("{{{}}}", names.join(","))];
        let files =
            "SELECT coalesce(json_object_agg(lower(name), setting ORDER BY seqno), '{}') AS value
                     FROM pg_file_settings WHERE applied";
        let found = server.link.transaction(|db| {
            db.batch(&format!("{prelude}; {AS_USER}; {BUILT_INS_ONLY}"))?;
            let mut found = select::<Logins>(db, include_str!("logins.sql"), &parameters)?.pop();
            if let Some(logins) = found.as_mut().filter(|it| it.is_superuser) {
                logins.files = select(db, files, &[])?.pop().map(|Only { value }| value);
            }
            Ok(found)
        })?;
        found.ok_or_else(|| Problem::new("the role is gone", "name another with --role").into())
    }

    pub fn made_for(&self, role: &str, name: &str) -> Option<&Made> {
        self.made.iter().find(|it| {
            it.name == name
                && it.role.as_ref().is_none_or(|it| it == role)
                && it.database.as_ref().is_none_or(|it| *it == self.database)
        })
    }

    /// `None` if it cannot be told. Empty also stands for the built-in default.
    pub fn at_login(&self, role: &str, name: &str) -> Option<&str> {
        match (self.own.get(name), self.made_for(role, name)) {
            (Some(own), _) if role == self.user => Some(own),
            (_, Some(made)) => Some(&made.value),
            _ => self.server_wide(name),
        }
    }

    pub fn server_wide(&self, name: &str) -> Option<&str> {
        let own = self.own.get(name).filter(|_| self.made_for(&self.user, name).is_none());
        let in_files = || self.files.as_ref().map(|files| files.get(name).map_or("", |it| it));
        own.map(String::as_str).or_else(in_files)
    }

    /// Whether the role's sessions load the library, if that can be told. `is_loaded` says so of
    /// this one, and counts only where the user may not see the lists.
    pub fn preloads(&self, role: &str, module: Module, is_loaded: bool) -> Option<bool> {
        let names_it = |list: &str| list.contains(module.name);
        let (shared, list) = (self.own.get(SHARED_PRELOAD), self.at_login(role, PRELOAD));
        let is_shared = shared.is_some_and(|it| names_it(it))
            || (PERSIST.starts_with(module.name) && self.own.contains_key(PERSIST));
        let [for_role, for_user] =
            [role, &self.user].map(|it| self.made_for(it, PRELOAD).map(|made| &made.value));
        if is_shared || list.is_some_and(names_it) {
            Some(true)
        } else if shared.is_some() && list.is_some() {
            Some(false)
        } else {
            (for_role == for_user).then_some(is_loaded)
        }
    }

    /// This form overrides every other place where a setting may be made.
    pub fn alter_role(&self, role: &str, action: &str) -> String {
        let (role, database) = (quote::name(role), quote::name(&self.database));
        format!("ALTER ROLE {role} IN DATABASE {database} {action}")
    }

    /// The value that the role has for this database alone.
    pub fn narrowest(&self, role: &str, name: &str) -> Option<&str> {
        let made = self.made_for(role, name)?;
        (made.role.is_some() && made.database.is_some()).then_some(&made.value)
    }

    pub fn still_has(&self, RoleSetting { role, name, value }: &RoleSetting) -> bool {
        // The catalog quotes the items of a list as it sees fit.
        let bare = |text: &str| text.replace(['"', '\'', ' '], "");
        self.narrowest(role, name).is_some_and(|now| bare(now) == bare(value))
    }
}

/// As the server reads a boolean.
pub fn is_on(value: &str) -> bool {
    value.eq_ignore_ascii_case("on") || value.starts_with(['t', 'T', 'y', 'Y', '1'])
}
