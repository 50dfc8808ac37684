//! Makes our transactions like the sessions of the application's role.
//!
//! `SET ROLE` alone does not: the role's `ALTER ROLE ... SET` values apply only where it logs in.

pub(crate) mod stand_in;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::BackendError;
use planwright_plan::settings::allowed_names;
use serde::Deserialize;

use self::stand_in::StandIn;
use crate::backend::{Config, SetupError, check_not_reserved};
use crate::link::Link;
use crate::quote;
use crate::survey::{ALSO_RECORDED, BUILT_INS_ONLY};

/// Starts of the names of settings that change neither a query's rows nor its default plan.
const IGNORED: [&str; 8] = [
    "application_name",
    "auto_explain.",
    "exit_on_error",
    "log_",
    "pg_plan_advice.",
    "pg_stash_advice.",
    "pg_stat_statements.",
    "pgaudit.",
];

pub struct Application {
    pub role: String,
    /// The names of the settings that were given its values.
    pub adopted: Vec<String>,
    /// Present if the user who logged in may not `SET ROLE`, and so runs the statements.
    pub stand_in: Option<StandIn>,
}

#[derive(Deserialize)]
struct Role {
    login: String,
    is_superuser: bool,
    /// By `ALTER ROLE ... SET role`.
    becomes: Option<String>,
    /// If it cannot log in: the roles that become it when they do.
    logins: Option<Vec<String>>,
    settings: Vec<Stored>,
}

#[derive(Deserialize)]
struct Stored {
    name: String,
    value: String,
    /// The login's own value hides the server's, so this is the built-in default.
    is_guess: bool,
}

/// Call it after the user's own settings, because the role may lack the right to make those.
pub(crate) fn adopt(
    link: &mut Link,
    config: &Config,
    warnings: &mut Vec<Warning>,
) -> Result<(), SetupError> {
    let Some(name) = config.role.as_ref().or(config.recorded_role.as_ref()) else { return Ok(()) };
    let is_recorded = config.recorded_role.as_ref() == Some(name);
    let mut warn = |message| warnings.push(Warning::new(WarningCode::ApplicationRole, message));
    let bad_role = |cause: String| {
        let problem = Problem::new(cause, "name a role that this user is a member of");
        SetupError::BadConfig(problem.at("--role"))
    };
    let sql = include_str!("role.sql");
    let Some(Role { login, is_superuser, becomes, logins, settings }) =
        link.select(BUILT_INS_ONLY, sql, std::slice::from_ref(name))?.pop()
    else {
        if config.role.is_some() {
            return Err(bad_role(format!("role {} does not exist", quote::name(name))));
        }
        warn(format!(
            "the application's role {name} does not exist on this server, so the statements run \
             as the user who logged in; name its counterpart with --role"
        ));
        return Ok(());
    };
    // The server counts a query under the role that ran it, but settings come from the one that logged in.
    match logins.as_deref().filter(|_| config.role.is_none()) {
        Some([only]) => {
            return adopt(
                link,
                &Config { recorded_role: Some(only.clone()), ..config.clone() },
                warnings,
            );
        }
        Some(_) => warn(format!(
            "the application's role {name} cannot log in, so the settings of its sessions are not \
             known; give any that it has, such as its search_path, with --set"
        )),
        None => {}
    }
    if login == *name && config.role.is_none() {
        return Ok(());
    }
    let mut adopted = Vec::new();
    for Stored { name: setting, value, is_guess } in settings.into_iter().filter(|_| login != *name)
    {
        let is_given = config.settings.iter().any(|it| it.0.eq_ignore_ascii_case(&setting));
        let is_planned_by = allowed_names().chain(ALSO_RECORDED).any(|it| it == setting);
        if is_given || !is_wanted(&setting) {
            continue;
        } else if try_setting(link, &setting, &value)?.is_some() {
            warn(format!("the value that {name} has for {setting} cannot be set here"));
        } else if !is_guess {
            adopted.push(setting);
        } else if is_planned_by {
            warn(format!(
                "{login} has its own {setting}, which hides the server's, so {name} is taken to \
                 have the built-in default; if it has another, give that with --set"
            ));
        }
    }
    let role = becomes.unwrap_or_else(|| name.clone());
    let stand_in = match try_setting(link, "role", &role)? {
        Some(problem) if !is_recorded => return Err(bad_role(problem.cause)),
        Some(_) => {
            let grant = format!(
                ", or have a superuser run GRANT {} TO {}",
                quote::name(&role),
                quote::name(&login)
            );
            let cure = format!("connect as {name}{}", if is_superuser { "" } else { &grant });
            warn(format!(
                "{login} may not SET ROLE to the application's role {name}, so statements run as \
                 {login}, with the settings of {name}. One whose rows may depend on the role is \
                 refused. To lift that, {cure}"
            ));
            Some(StandIn { login, role, cure })
        }
        None => None,
    };
    link.application = Some(Application { role: name.clone(), adopted, stand_in });
    Ok(())
}

/// Our own limits stay as they are.
fn is_wanted(name: &str) -> bool {
    check_not_reserved(name).is_ok()
        && !name.ends_with("_timeout")
        && name != "client_connection_check_interval"
        && !IGNORED.iter().any(|it| name.starts_with(it))
}

/// Makes the setting part of every transaction, or tells why the server turned it down.
pub(crate) fn try_setting(
    link: &mut Link,
    name: &str,
    value: &str,
) -> Result<Option<Problem>, BackendError> {
    link.settings.push((name.to_owned(), value.to_owned()));
    match link.transaction(|_| Ok(())) {
        Err(BackendError::Rejected { problem, .. }) => {
            link.settings.pop();
            Ok(Some(problem))
        }
        other => other.map(|()| None),
    }
}

impl Link {
    /// Its name as a query's parameter: empty if the application's role is the login's.
    pub(crate) fn application_role(&self) -> String {
        self.application.as_ref().map(|it| it.role.clone()).unwrap_or_default()
    }
}
