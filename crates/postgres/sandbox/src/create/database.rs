//! The source as a whole, and the new database that is made in its image.

use planwright_postgres_client::{Connection, Error};
use serde::Deserialize;

use super::Job;
use super::access::Access;
use super::settings::Settings;
use crate::error::{Result, SandboxError};
use crate::mark::{Database, NEW_COPY_LIMIT};
use crate::server::Server;
use crate::sql::{self, identifier, literal};

const MAX_NAME_BYTES: usize = 63;

pub struct Source {
    pub bytes: u64,
    /// In words, such as "12 GB".
    pub size: String,
    pub access: Access,
    pub settings: Settings,
    locale: Locale,
}

#[derive(Deserialize)]
struct Locale {
    encoding: String,
    collate: String,
    ctype: String,
    provider: Option<String>,
    name: Option<String>,
    icu_rules: Option<String>,
}

/// Through JSON, since the columns differ from version to version.
const LOCALE: &str = r#"
    SELECT pg_encoding_to_char(encoding) AS encoding, datcollate AS "collate", datctype AS ctype,
        whole->>'datlocprovider' AS provider, whole->>'daticurules' AS icu_rules,
        coalesce(whole->>'datlocale', whole->>'daticulocale') AS name
    FROM pg_database d, to_jsonb(d) AS whole WHERE datname = current_database()"#;

impl Source {
    pub fn read(db: &mut Connection, server: &Server) -> Result<Source> {
        #[derive(Deserialize)]
        struct Size {
            bytes: u64,
            size: String,
        }
        let size = "SELECT bytes, pg_size_pretty(bytes) AS size
            FROM pg_database_size(current_database()) AS bytes";
        let Size { bytes, size } = sql::select_one(db, size, &[])?;
        let (access, settings) = (Access::read(db, server)?, Settings::read(db)?);
        Ok(Source { bytes, size, access, settings, locale: sql::select_one(db, LOCALE, &[])? })
    }

    /// Options for `CREATE DATABASE` on `server`.
    pub fn like_it_but_empty(&self, server: &Server) -> String {
        let Locale { encoding, collate, ctype, provider, name, icu_rules } = &self.locale;
        let [encoding, collate, ctype] = [encoding, collate, ctype].map(|it| literal(it));
        let provider = match (provider.as_deref(), name.as_deref().map(literal)) {
            (Some("i"), Some(name)) => format!("LOCALE_PROVIDER icu ICU_LOCALE {name}"),
            (Some("b"), Some(name)) => format!("LOCALE_PROVIDER builtin BUILTIN_LOCALE {name}"),
            _ if server.version >= 15 => "LOCALE_PROVIDER libc".into(),
            _ => String::new(),
        };
        let rules = icu_rules.as_deref().map(|it| format!("ICU_RULES {}", literal(it)));
        format!(
            "TEMPLATE template0 ENCODING {encoding} LC_COLLATE {collate} LC_CTYPE {ctype} {provider} {}",
            rules.unwrap_or_default()
        )
    }
}

pub fn require_creatable(admin: &mut Connection, from: &Server, to: &Server) -> Result<()> {
    to.require_primary(admin, "name another server for the copy with --on")?;
    if to.version < from.version {
        return Err(SandboxError::bad_input(
            format!("--on is PostgreSQL {}, and the source is {}", to.version, from.version),
            "name a server of the source's version",
        ));
    }
    let lacking = "SELECT quote_ident(rolname) FROM pg_roles
        WHERE rolname = current_user AND NOT rolcreatedb AND NOT rolsuper";
    match sql::column::<String>(admin, lacking, &[])?.pop() {
        None => Ok(()),
        Some(user) => Err(SandboxError::could_not_run(
            format!("the user {user} may not create a database at {}", admin.address()),
            format!(
                "have an administrator run ALTER ROLE {user} CREATEDB, name another server or user \
                 with --on, or restore a backup and run `planwright sandbox adopt`"
            ),
        )),
    }
}

/// `shop_sandbox`, then `shop_sandbox_2`, and so on.
pub fn free_name(admin: &mut Connection, source: &str) -> Result<String> {
    let mut number = 1;
    loop {
        let suffix = if number == 1 { "_sandbox".into() } else { format!("_sandbox_{number}") };
        let stem = &source[..source.floor_char_boundary(MAX_NAME_BYTES - suffix.len())];
        let name = format!("{stem}{suffix}");
        if Database::find(admin, &name)?.is_none() {
            return Ok(name);
        }
        number += 1;
    }
}

impl Job<'_> {
    /// The database allows no connections yet.
    pub(super) fn create_database(&mut self, admin: &mut Connection, options: &str) -> Result<()> {
        self.try_create_database(admin, options).map_err(cannot_create)
    }

    pub(super) fn try_create_database(
        &mut self,
        admin: &mut Connection,
        options: &str,
    ) -> std::result::Result<(), Error> {
        let statement = format!(
            "CREATE DATABASE {} {options} ALLOW_CONNECTIONS false CONNECTION LIMIT {NEW_COPY_LIMIT}",
            identifier(self.to.database())
        );
        let outcome = admin.query(&statement, &[]).map(drop);
        // After a refusal, a database of that name would be someone else's.
        self.is_begun = !matches!(outcome, Err(Error::Server(_)));
        outcome
    }
}

pub fn cannot_create(error: Error) -> SandboxError {
    SandboxError::from(error).at("cannot create the copy")
}
