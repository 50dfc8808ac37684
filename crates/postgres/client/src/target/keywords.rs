//! libpq's keywords, and the values that they have been given.

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::secrets::without_passwords;

use super::environment::Environment;

/// Each keyword that has an effect, and its environment variable.
const SUPPORTED: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("service", Some("PGSERVICE")),
    ("servicefile", Some("PGSERVICEFILE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("user", Some("PGUSER")),
];

/// None of these asks for more security. Most belong to features that fail clearly when needed.
const IGNORED: &[&str] = &[
    "client_encoding",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "max_protocol_version",
    "oauth_ca_file",
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "sslcompression",
    "sslkeylogfile",
    "tcp_user_timeout",
];

#[derive(Clone, Default)]
pub struct Settings(BTreeMap<&'static str, String>);

/// The keyword is not one of libpq's.
pub struct Unknown;

impl Settings {
    pub fn from_variables(environment: &Environment) -> Settings {
        let mut settings = Settings::default();
        if environment.get("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            settings.put("sslmode", "require");
        }
        for (keyword, variable) in SUPPORTED {
            if let Some(value) = variable.and_then(|name| environment.get(name)) {
                settings.put(keyword, value);
            }
        }
        settings
    }

    pub fn put(&mut self, keyword: &'static str, value: &str) {
        self.0.insert(keyword, value.to_owned());
    }

    /// As `put`, for a keyword that the user wrote.
    pub fn set(&mut self, keyword: &str, value: &str) -> Result<(), Unknown> {
        if keyword == "requiressl" {
            self.put("sslmode", if value.starts_with('1') { "require" } else { "prefer" });
            return Ok(());
        }
        let mut known = SUPPORTED.iter().map(|(known, _)| known).chain(IGNORED);
        self.put(known.find(|known| **known == keyword).ok_or(Unknown)?, value);
        Ok(())
    }

    /// Names the keyword only if it cannot be the tail of a password.
    pub fn unknown(&self, keyword: &str, may_be_secret: bool) -> Problem {
        let is_secret =
            |text: &str| ["password", "secret", "://"].iter().any(|it| text.contains(it));
        let after_secret = self.0.iter().any(|(key, value)| is_secret(key) || is_secret(value));
        let is_word = keyword.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
        if may_be_secret || after_secret || !is_word {
            return Problem::new(
                "the connection settings have an unknown keyword",
                "check the spelling, and quote or percent-encode the password",
            );
        }
        Problem::new(
            format!("\"{keyword}\" is not a connection keyword"),
            "check its spelling, or remove it; the keywords are those of psql",
        )
    }

    pub fn fill_from(&mut self, weaker: Settings) {
        for (keyword, value) in weaker.0 {
            self.0.entry(keyword).or_insert(value);
        }
    }

    /// An empty value asks for the default, whatever the weaker sources say.
    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.0.get(keyword).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(keyword, value)| (*keyword, value.as_str()))
    }

    pub fn path(&self, keyword: &str) -> Option<PathBuf> {
        self.get(keyword).map(PathBuf::from)
    }

    pub fn number(&self, keyword: &str) -> Result<Option<i32>, Problem> {
        self.get(keyword).map(|value| value.trim().parse()).transpose().map_err(|_| {
            Problem::new(format!("{keyword} is not a whole number"), "give it one, without a unit")
        })
    }

    pub fn choice<T: Copy>(
        &self,
        keyword: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, Problem> {
        let Some(value) = self.get(keyword) else { return Ok(None) };
        match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)) {
            Some(&(_, choice)) => Ok(Some(choice)),
            None => Err(Problem::new(
                format!("{keyword} has a value that planwright does not support"),
                format!("use one of: {}", choices.iter().map(|(name, _)| name).join(", ")),
            )),
        }
    }

    /// `user= password=x` makes the user `password=x`, which the server's error would repeat.
    pub fn refuse_stray_passwords(&self) -> Result<(), Problem> {
        let holds_password =
            |value: &str| value.contains("://") || without_passwords(value) != value;
        let is_shown = |keyword: &str| {
            !matches!(keyword, "password" | "options") && !IGNORED.contains(&keyword)
        };
        match self.0.iter().find(|&(key, value)| is_shown(key) && holds_password(value)) {
            Some((keyword, _)) => Err(Problem::new(
                format!("the value of {keyword} seems to hold a password"),
                "give each keyword its own value, with spaces between settings (& in a URL)",
            )),
            None => Ok(()),
        }
    }
}
