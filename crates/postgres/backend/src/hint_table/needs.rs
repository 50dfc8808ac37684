//! What the hint table and a stash both need: the library, the extension, and a setting for the
//! application's role.

use itertools::Itertools;
use planwright_model::hint_table::{Need, RoleSetting, Stops};

use super::logins::{Logins, Module, PRELOAD, QUERY_IDS, SHARED_PRELOAD};
use crate::quote;
use crate::survey::HINTS_MODULE;

/// One that a superuser must meet.
pub fn need(stops: Stops, cause: impl Into<String>, sql: impl IntoIterator<Item = String>) -> Need {
    let (cause, sql) = (cause.into(), sql.into_iter().collect());
    Need { cause, next: None, sql, stops, is_automatic: false, setting: None }
}

/// One that SQL cannot meet.
pub fn without_sql(stops: Stops, cause: impl Into<String>, next: impl Into<String>) -> Need {
    Need { next: Some(next.into()), ..need(stops, cause, []) }
}

pub struct Setup<'a> {
    pub logins: &'a Logins,
    pub module: Module,
    /// Whether this session has the library from its start, and whether it has it at all.
    pub is_preloaded: bool,
    pub is_loaded: bool,
}

impl Setup<'_> {
    /// `schema` is the clause for `CREATE EXTENSION`.
    pub fn for_reading(&self, schema: &str) -> Vec<Need> {
        let Setup { logins, module: Module { name, .. }, .. } = self;
        let mut needs = Vec::new();
        if !self.is_loaded {
            let preload = self.preload(&logins.user, format!("{name} is not loaded"));
            needs.push(Need { stops: Stops::Reading, is_automatic: false, ..preload });
        }
        if logins.schema.is_none() {
            let cause = format!("this database lacks the extension {name}");
            let create = need(Stops::Reading, cause, [format!("CREATE EXTENSION {name}{schema}")]);
            needs.push(self.as_permitted(create, logins.is_superuser));
        }
        let lacks_ids = |role: &&String| logins.at_login(role, QUERY_IDS) == Some("off");
        let roles = [&logins.user, &logins.role].into_iter().unique().filter(lacks_ids);
        let sql =
            roles.map(|it| logins.alter_role(it, &format!("SET {QUERY_IDS} = auto"))).collect_vec();
        let cause = format!("{name} needs query ids, and {QUERY_IDS} is off");
        // Without ids of its own, the superuser's session may not switch the hint table on for a role.
        let here = format!("SET {QUERY_IDS} = auto");
        needs.extend(
            (!sql.is_empty()).then(|| need(Stops::Reading, cause, [sql, vec![here]].concat())),
        );
        needs
    }

    /// `None` unless the role's sessions are known to lack the library.
    pub fn for_loading(&self) -> Option<Need> {
        let Setup { logins: logins @ Logins { role, user, .. }, module, .. } = self;
        let is_said = role == user && !self.is_loaded;
        let lacks = logins.preloads(role, *module, self.is_preloaded) == Some(false) && !is_said;
        lacks.then(|| self.preload(role, format!("sessions of {role} do not load {}", module.name)))
    }

    /// Where [`Setup::for_loading`] cannot tell.
    pub fn doubt(&self) -> Option<String> {
        let Setup { logins: logins @ Logins { role, .. }, module, .. } = self;
        logins.preloads(role, *module, self.is_preloaded).is_none().then(|| {
            let name = module.name;
            format!("sessions of {role} get their plans only if they preload {name}, and nothing shows that they do")
        })
    }

    /// A value that someone gave the setting is never overridden unasked.
    pub fn for_setting(&self, cause: String, (name, value): (&str, &str), may: bool) -> Need {
        let Logins { role, may_alter_role, .. } = self.logins;
        let is_free = self.logins.made_for(role, name).is_none();
        self.setting(role, cause, (name, value), may && *may_alter_role && is_free)
    }

    fn preload(&self, role: &str, cause: String) -> Need {
        let Setup { logins, module: Module { name, .. }, .. } = self;
        let list = logins.at_login(role, PRELOAD).and_then(|it| quote::list_with(it, name));
        // pg_hint_plan also obeys hints in comments, which nobody has measured, and which need it
        // after an undo.
        let reads_comments = *name == HINTS_MODULE;
        let may = logins.is_superuser
            && list.is_some()
            && logins.narrowest(role, PRELOAD).is_none()
            && !reads_comments;
        let caveat = list.is_none().then(|| {
            format!(
                "add any library that this setting names already; on a managed server, add {name} \
                 to {SHARED_PRELOAD} instead"
            )
        });
        let waking = "any /*+ */ comment that the application sends will then act as a hint";
        let caveat = caveat.or(reads_comments.then(|| waking.to_owned()));
        let list = list.unwrap_or_else(|| quote::literal(name));
        let need = self.setting(role, cause, (PRELOAD, &list), may);
        Need { next: need.next.clone().or(caveat), ..need }
    }

    /// `value` is SQL.
    fn setting(&self, role: &str, cause: String, (name, value): (&str, &str), may: bool) -> Need {
        let sql = self.logins.alter_role(role, &format!("SET {name} = {value}"));
        let (role, name, value) = (role.to_owned(), name.to_owned(), value.replace('\'', ""));
        let is_in_vain = role == self.logins.role && !self.logins.role_can_log_in;
        let next = is_in_vain.then(|| format!("{role} cannot log in, so name the role that does"));
        let setting = Some(RoleSetting { role, name, value });
        let need = Need { next, setting, ..need(Stops::Application, cause, [sql]) };
        self.as_permitted(need, may && !is_in_vain)
    }

    fn as_permitted(&self, need: Need, may: bool) -> Need {
        match self.logins.is_standby {
            true => {
                Need { next: Some("this is a standby, so run it on the primary".into()), ..need }
            }
            false => Need { is_automatic: may, ..need },
        }
    }

    pub fn resets(&self, made: &[RoleSetting]) -> Vec<Need> {
        let logins = self.logins;
        let reset = |RoleSetting { role, name, .. }: &RoleSetting| {
            let sql = logins.alter_role(role, &format!("RESET {name}"));
            let may = logins.is_superuser
                || (logins.may_alter_role && *role == logins.role && name != PRELOAD);
            let cause = format!("{role} has the {name} that an apply gave it");
            self.as_permitted(need(Stops::Application, cause, [sql]), may)
        };
        made.iter().filter(|it| logins.still_has(it)).map(reset).collect()
    }
}
