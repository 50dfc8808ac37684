//! The source's settings, as settings of the copy alone.

use planwright_base::problem::WarningCode;
use planwright_base::secrets::{holds_a_secret, names_a_secret};
use planwright_postgres_client::Connection;
use serde::Deserialize;

use super::Job;
use crate::error::{Result, first_few};
use crate::sql::{self, identifier, literal};

pub struct Settings {
    /// Made by `ALTER DATABASE` and `ALTER ROLE ... IN DATABASE`.
    own: Vec<Setting>,
    /// What bears on plans and results, and comes from the server or from the user's role.
    inherited: Vec<Setting>,
}

#[derive(Deserialize, PartialEq)]
struct Setting {
    role: Option<String>,
    name: String,
    value: String,
}

const OWN: &str = "
    SELECT rolname AS role, option_name AS name, option_value AS value
    FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
        LEFT JOIN pg_roles r ON r.oid = setrole, pg_options_to_table(setconfig)
    WHERE datname = current_database()
        AND option_name NOT IN ('default_transaction_read_only', 'default_tablespace')";

/// By name, since the names of categories are translated.
const INHERITED: &str = "
    SELECT NULL AS role, name, reset_val AS value FROM pg_settings
    WHERE context = 'user' AND source <> 'client' AND (
        name ~ '^(enable_|geqo|jit|min_parallel_|effective_)|_(cost|collapse_limit)$' OR name IN (
            'constraint_exclusion', 'cursor_tuple_fraction', 'default_statistics_target',
            'plan_cache_mode', 'recursive_worktable_factor', 'work_mem', 'hash_mem_multiplier',
            'max_parallel_workers_per_gather', 'parallel_leader_participation', 'search_path',
            'TimeZone', 'DateStyle', 'IntervalStyle', 'default_text_search_config'))";

impl Settings {
    pub fn read(db: &mut Connection) -> Result<Settings> {
        Ok(Settings {
            own: sql::select(db, OWN, &[])?,
            inherited: sql::select(db, INHERITED, &[])?,
        })
    }
}

impl Setting {
    /// Any user of a server can read its databases' settings, and a library that is missing there
    /// would keep everyone out.
    fn may_leave_its_server(&self) -> bool {
        let is_secret = self.name.contains('.') && names_a_secret(&self.name);
        !is_secret && !holds_a_secret(&self.value) && !self.name.ends_with("_preload_libraries")
    }

    /// `FROM CURRENT` leaves the quoting of lists, such as `search_path`, to the server.
    fn statements(&self, database: &str) -> String {
        let database = identifier(database);
        let holder = match &self.role {
            Some(role) => format!("ROLE {} IN DATABASE {database}", identifier(role)),
            None => format!("DATABASE {database}"),
        };
        let (name, value) = (identifier(&self.name), literal(&self.value));
        match self.name.as_str() {
            // These would act on the statement that stores them.
            "role" | "statement_timeout" | "transaction_timeout" => {
                format!("ALTER {holder} SET {name} = {value}")
            }
            _ => format!(
                "SELECT set_config({}, {value}, true); ALTER {holder} SET {name} FROM CURRENT",
                literal(&self.name)
            ),
        }
    }
}

pub fn carry_over(job: &mut Job, copy: &mut Connection) -> Result<()> {
    let Settings { own, inherited } = &job.source.settings;
    let is_same_server = job.is_on_same_server();
    let present: Vec<Setting> = sql::select(copy, INHERITED, &[])?;
    let inherited = inherited.iter().filter(|it| !is_same_server && !present.contains(it));
    let mut lost = Vec::new();
    for setting in inherited.chain(own) {
        let is_set = (is_same_server || setting.may_leave_its_server())
            && sql::attempt(copy, &setting.statements(job.to.database()))?;
        if !is_set {
            let role = setting.role.as_ref().map(|role| format!(" for {role}"));
            lost.push(format!("{}{}", setting.name, role.unwrap_or_default()));
        }
    }
    if !lost.is_empty() {
        let message = format!("these settings were not carried over: {}", first_few(&lost));
        job.warn(WarningCode::SandboxDiffers, message);
    }
    Ok(())
}
