//! The same login for another database, and for PostgreSQL's own programs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use planwright_base::secrets::holds_a_secret;

use super::{Endpoint, SessionKind, Target};
use crate::Connection;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A URL has these in its first part, or has no use for them once the host is chosen.
const PLACED: &[&str] =
    &["dbname", "host", "hostaddr", "load_balance_hosts", "port", "target_session_attrs", "user"];
/// The programs of an earlier release refuse these.
const FROM_19: &[&str] = &["oauth_ca_file", "servicefile"];
const SECRET: &[&str] = &["oauth_client_secret", "password", "sslpassword"];

impl Target {
    pub fn database(&self) -> &str {
        &self.dbname
    }

    pub fn passfile(&self) -> Option<&Path> {
        self.passfile.as_deref()
    }

    /// Of several hosts, keeps the one that `reached` is connected to.
    pub fn pinned_to(&self, reached: &Connection) -> Target {
        let mut pinned = self.clone();
        let is_reached = |host: &_| reached.address().starts_with(&format!("{host}/"));
        if let Some(host) = self.hosts.iter().find(|&host| is_reached(host)) {
            (pinned.hosts, pinned.session_kinds) = (vec![host.clone()], &[SessionKind::Any]);
        }
        pinned
    }

    /// Keeps the password, though its line in `.pgpass` may name the first database alone.
    pub fn with_database(&self, name: &str) -> Target {
        let password = match &self.hosts[..] {
            [host] => self.password_for(host).ok().and_then(|it| String::from_utf8(it).ok()),
            _ => None,
        };
        Target { dbname: name.into(), password: password.or(self.password.clone()), ..self.clone() }
    }

    /// Names `file` in the URL.
    pub fn with_passfile(mut self, file: &Path) -> Target {
        self.given.put("passfile", &file.to_string_lossy());
        Target { passfile: Some(file.into()), ..self }
    }

    /// For the first host, with the settings that the connection string gave and no secret.
    pub fn url(&self) -> String {
        self.url_without(&[])
    }

    fn url_without(&self, left_out: &[&str]) -> String {
        let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        let mut settings = Vec::from_iter(self.given.iter().filter_map(|(keyword, value)| {
            let is_secret =
                SECRET.contains(&keyword) || keyword == "options" && holds_a_secret(value);
            (!is_secret && !PLACED.contains(&keyword) && !left_out.contains(&keyword))
                .then(|| format!("{keyword}={}", encode(value)))
        }));
        let place = self.hosts.first().map(|host| {
            if let Endpoint::Ip(address) = host.endpoint {
                settings.push(format!("hostaddr={}", encode(&address.to_string())));
            }
            match host.name.clone().unwrap_or_else(|| host.endpoint.to_string()) {
                ipv6 if ipv6.contains(':') && !ipv6.starts_with('/') => {
                    format!("[{}]:{}", ipv6.replace('%', "%25"), host.port)
                }
                name => format!("{}:{}", encode(&name), host.port),
            }
        });
        let (user, place, name) =
            (encode(&self.user), place.unwrap_or_default(), encode(&self.dbname));
        let mark = if settings.is_empty() { "" } else { "?" };
        format!("postgresql://{user}@{place}/{name}{mark}{}", settings.join("&"))
    }

    /// A line of `.pgpass` for this database alone, if the connection string held the password.
    pub fn passfile_line(&self) -> Option<String> {
        let password = self.given.get("password").filter(|it| !it.contains(['\n', '\r']))?;
        let host = self.hosts.first()?;
        let fields = [&host.name_in_passfile(), &host.port.to_string(), &self.dbname, &self.user];
        let escape = |field: &str| field.replace('\\', r"\\").replace(':', r"\:");
        Some(fields.map(String::as_str).into_iter().chain([password]).map(escape).join(":") + "\n")
    }

    /// Points a program such as `pg_dump` here. Secrets go by the environment, since every user of
    /// the machine can read a process's arguments.
    pub fn pass_to(&self, program: &mut Command) {
        program.arg("--no-password").arg(format!("--dbname={}", self.url_without(FROM_19)));
        if let Some(file) = self.given.get("servicefile") {
            program.env("PGSERVICEFILE", file);
        }
        if let Some(password) = self.hosts.first().and_then(|host| self.password_for(host).ok()) {
            program.env("PGPASSWORD", OsStr::from_bytes(&password));
        }
        if let Some(options) = self.given.get("options") {
            program.env("PGOPTIONS", options);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::environment::Environment;
    use super::*;

    fn parse(db: &str) -> Target {
        Target::parse_in(db, &Environment::default()).unwrap()
    }

    #[test]
    fn a_url_names_the_same_place_without_its_secrets() {
        for (given, url) in [
            (
                "postgres://me:pw@db/a?sslmode=require",
                "postgresql://me@db:5432/x%2F%20y?sslmode=require",
            ),
            ("host=/tmp user='a b' sslpassword=pw", "postgresql://a%20b@%2Ftmp:5432/x%2F%20y"),
            ("host=::1 user=me options=-capp.token=pw", "postgresql://me@[::1]:5432/x%2F%20y"),
            (
                "host=db hostaddr=127.0.0.1 user=me",
                "postgresql://me@db:5432/x%2F%20y?hostaddr=127.0.0.1",
            ),
        ] {
            let target = parse(given).with_database("x/ y");
            assert_eq!(target.url(), url);
            assert_eq!((&parse(url).hosts, parse(url).database()), (&target.hosts, "x/ y"));
        }
    }

    #[test]
    fn a_program_of_any_release_finds_the_service_file() {
        let mut program = Command::new("pg_dump");
        parse("host=db user=me servicefile=/etc/ours").pass_to(&mut program);
        assert_eq!(program.get_args().last().unwrap(), "--dbname=postgresql://me@db:5432/me");
        assert!(program.get_envs().eq([("PGSERVICEFILE".as_ref(), Some("/etc/ours".as_ref()))]));
    }

    #[test]
    fn a_line_of_pgpass_escapes_its_fields() {
        let target = parse(r"host=db user=me dbname=a:b password=p\\:w");
        assert_eq!(target.passfile_line().unwrap(), "db:5432:a\\:b:me:p\\\\\\:w\n");
        assert_eq!(parse("user=me").with_password("typed".into()).passfile_line(), None);
    }
}
