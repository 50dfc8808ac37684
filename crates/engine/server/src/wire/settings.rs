//! What SET and SHOW act on. A setting that would change an answer is followed or refused.

use std::collections::BTreeMap;
use std::time::Duration;

use planwright_types::Zone;

use super::error::{PgError, Result};

/// The one schema, under the name that the engine gives it.
const SCHEMA: &str = "main";
/// Clients choose their catalog queries by it.
const VERSION: &str = concat!("16.0 (planwright ", env!("CARGO_PKG_VERSION"), ")");
pub const ISOLATION: &str = "transaction_isolation";
const MAX_VALUE_BYTES: usize = 1000;

enum Accepts {
    /// It has no bearing on an answer.
    Anything,
    /// Its one value, which may be spelt in these ways too.
    Only(&'static [&'static str]),
    Zone,
    Timeout,
}

struct Setting {
    name: &'static str,
    default: &'static str,
    accepts: Accepts,
    /// Whether the client is told of each change.
    is_reported: bool,
}

const fn quiet(name: &'static str, default: &'static str, accepts: Accepts) -> Setting {
    Setting { name, default, accepts, is_reported: false }
}

const fn reported(name: &'static str, default: &'static str, accepts: Accepts) -> Setting {
    Setting { name, default, accepts, is_reported: true }
}

const ON: Accepts = Accepts::Only(&["true", "1"]);
const READ_COMMITTED: Accepts = Accepts::Only(&["read uncommitted"]);

static SETTINGS: [Setting; 25] = [
    reported("application_name", "", Accepts::Anything),
    // As in PostgreSQL, SQL_ASCII asks for no conversion.
    reported("client_encoding", "UTF8", Accepts::Only(&["utf-8", "unicode", "sql_ascii"])),
    reported("DateStyle", "ISO, MDY", Accepts::Only(&["iso", "iso,mdy", "iso, ymd", "iso, dmy"])),
    reported("integer_datetimes", "on", ON),
    reported("IntervalStyle", "postgres", Accepts::Only(&[])),
    reported("is_superuser", "off", Accepts::Only(&[])),
    reported("server_encoding", "UTF8", Accepts::Only(&[])),
    reported("server_version", VERSION, Accepts::Only(&[])),
    reported("session_authorization", "", Accepts::Anything),
    reported("standard_conforming_strings", "on", ON),
    reported("TimeZone", "UTC", Accepts::Zone),
    quiet("bytea_output", "hex", Accepts::Only(&[])),
    quiet("client_min_messages", "notice", Accepts::Anything),
    quiet("default_transaction_isolation", "read committed", READ_COMMITTED),
    quiet("default_transaction_read_only", "on", Accepts::Anything),
    quiet("extra_float_digits", "1", Accepts::Anything),
    quiet("idle_in_transaction_session_timeout", "0", Accepts::Anything),
    quiet("jit", "off", Accepts::Anything),
    quiet("lock_timeout", "0", Accepts::Anything),
    quiet("max_identifier_length", "63", Accepts::Only(&[])),
    quiet("search_path", SCHEMA, Accepts::Anything),
    quiet("server_version_num", "160000", Accepts::Only(&[])),
    quiet("statement_timeout", "0", Accepts::Timeout),
    quiet(ISOLATION, "read committed", READ_COMMITTED),
    quiet("transaction_read_only", "on", Accepts::Anything),
];

type Values = BTreeMap<&'static str, String>;

#[derive(Clone, Default)]
pub struct Settings {
    at_login: Values,
    session: Values,
    /// Until the transaction ends.
    local: Values,
}

impl Settings {
    pub fn at_login(zone: Zone, parameters: BTreeMap<String, String>) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.session.insert("TimeZone", zone.name().to_owned());
        for (name, value) in &parameters {
            match name.as_str() {
                "database" => {}
                "user" => settings.set("session_authorization", Some(value), false)?,
                "options" => settings.set_options(value)?,
                _ => settings.set(name, Some(value), false)?,
            }
        }
        Ok(Settings { at_login: settings.session, ..Settings::default() })
    }

    /// `-c name=value --name=value`
    fn set_options(&mut self, options: &str) -> Result<()> {
        for option in options.split_whitespace().filter(|word| *word != "-c") {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let name = name.strip_prefix("--").or(name.strip_prefix("-c")).unwrap_or(name);
            self.set(&name.replace('-', "_"), Some(value), false)?;
        }
        Ok(())
    }

    /// Its name as PostgreSQL spells it, if there is such a setting.
    pub fn known(name: &str) -> Option<&'static str> {
        find(name).map(|setting| setting.name)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let setting = find(name)?;
        let layers = [&self.local, &self.session, &self.at_login];
        let value = layers.into_iter().find_map(|values| values.get(setting.name));
        Some(value.map_or(setting.default, String::as_str))
    }

    pub fn all(&self) -> impl Iterator<Item = (&'static str, &str)> {
        SETTINGS.iter().filter_map(|setting| Some((setting.name, self.get(setting.name)?)))
    }

    pub fn reported(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.all().zip(&SETTINGS).filter(|(_, setting)| setting.is_reported).map(|(pair, _)| pair)
    }

    /// No `value` means the one that the session began with.
    pub fn set(&mut self, name: &str, value: Option<&str>, is_local: bool) -> Result<()> {
        let setting = find(name).ok_or_else(|| unknown(name))?;
        let value = match value {
            Some(value) => setting.accept(value)?,
            None => self.at_login.get(setting.name).map_or(setting.default, |it| it).to_owned(),
        };
        self.local.remove(setting.name);
        let layer = if is_local { &mut self.local } else { &mut self.session };
        layer.insert(setting.name, value);
        Ok(())
    }

    pub fn reset(&mut self) {
        self.session.clear();
        self.local.clear();
    }

    pub fn end_transaction(&mut self) {
        self.local.clear();
    }

    pub fn zone(&self) -> Zone {
        self.get("TimeZone").and_then(|name| Zone::named(name).ok()).unwrap_or_default()
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.get("statement_timeout").and_then(duration).filter(|timeout| !timeout.is_zero())
    }

    pub fn wants_warnings(&self) -> bool {
        !self.get("client_min_messages").is_some_and(|level| level.eq_ignore_ascii_case("error"))
    }
}

impl Setting {
    fn accept(&self, value: &str) -> Result<String> {
        let is = |other: &str| other.eq_ignore_ascii_case(value.trim_matches('\''));
        let (accepted, next) = match self.accepts {
            _ if value.len() > MAX_VALUE_BYTES => (None, "give a shorter value".into()),
            Accepts::Anything => (Some(value), String::new()),
            Accepts::Only(spellings) => (
                (is(self.default) || spellings.iter().any(|it| is(it))).then_some(self.default),
                format!("leave it at {}", self.default),
            ),
            Accepts::Zone => (
                Zone::named(value).ok().map(Zone::name),
                "give an IANA name, such as UTC or Europe/Stockholm".into(),
            ),
            Accepts::Timeout => (
                duration(value).map(|_| value),
                "give milliseconds, or a time such as '30s'".into(),
            ),
        };
        let refusal =
            || PgError::new("22023", format!("{} cannot be {value:.100}", self.name), next);
        accepted.map(String::from).ok_or_else(refusal)
    }
}

fn unknown(name: &str) -> PgError {
    PgError::new("42704", format!("there is no setting {name}"), "SHOW ALL lists the settings")
}

fn find(name: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.name.eq_ignore_ascii_case(name))
}

fn duration(text: &str) -> Option<Duration> {
    text.parse().map(Duration::from_millis).ok().or_else(|| humantime::parse_duration(text).ok())
}
