//! Keeps passwords out of the commands, environments, diffs and logs that are printed or stored.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use planwright_base::secrets::without_passwords;
use regex::Regex;

/// Narrower than for a server's settings: `sort --key=2` and `MAX_TOKENS=9` must stay readable.
const SECRET_NAME: &str = r"(?i)(?:passw(?:or)?d|passphrase|_pwd|secret|token|credentials?|(?:api|access|private|secret)[_-]?key)";
/// Blanking a shorter value would riddle the text.
const MIN_VALUE_BYTES: usize = 4;

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(format!("{SECRET_NAME}(?:$|_)")));
/// `TOKEN=value`, `--token value`, `Bearer value`, a JSON field, and the short flags of mysql and
/// curl. The group is what stays.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let flags = r#"\b(?:mysql|mariadb)[\w-]* (?:[^|;&\n]* )?(?-i:-p)|\bcurl (?:[^|;&\n]* )?(?-i:-u|--user) *['"]?[^\s:]*:"#;
    let name = format!(r#"{SECRET_NAME}(?:=|": *)|--[a-z-]*{SECRET_NAME} +|bearer +|{flags}"#);
    pattern(format!(r#"({name})(?:'[^'\n]*'|"[^"\n]*"|[^\s'"]+)"#))
});

fn pattern(text: String) -> Regex {
    Regex::new(&text).expect("the pattern is valid")
}

#[derive(Debug, Clone, Default)]
pub struct Secrets {
    values: Vec<String>,
}

impl Secrets {
    /// Knows those of this process's environment, which every command inherits.
    pub fn inherited() -> Secrets {
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            secrets.learn(&name.to_string_lossy(), &value.to_string_lossy());
        }
        secrets
    }

    pub fn learn(&mut self, name: &str, value: &str) {
        let is_new = || self.values.iter().all(|known| known != value);
        if value.len() >= MIN_VALUE_BYTES && NAME.is_match(name) && is_new() {
            self.values.push(value.to_owned());
            // One may hold another.
            self.values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        }
    }

    pub fn redact(&self, text: &str) -> String {
        let text = self.values.iter().fold(text.to_owned(), |text, it| text.replace(it, "***"));
        SETTING.replace_all(&without_passwords(&text), "${1}***").into_owned()
    }

    pub fn redact_env(&self, env: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let redact =
            |name, value| if NAME.is_match(name) { "***".into() } else { self.redact(value) };
        env.iter().map(|(name, value)| (name.clone(), redact(name, value))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_blanked_and_their_lookalikes_are_not() {
        let mut secrets = Secrets::default();
        secrets.learn("MYSQL_PWD", "hunter2");
        secrets.learn("MAX_TOKENS", "1000");
        for (text, blanked) in [
            ("mysql -phunter2 -n 1000", "mysql -p*** -n 1000"),
            ("API_KEY='a b' run --auth-token abc x", "API_KEY=*** run --auth-token *** x"),
            ("curl -H 'Authorization: Bearer abc'", "curl -H 'Authorization: Bearer ***'"),
            ("psql postgres://me:pw@db/app", "psql postgres://me:***@db/app"),
            ("mysql -P3306 -pother db; mkdir -pv x", "mysql -P3306 -p*** db; mkdir -pv x"),
            (
                r#"curl -s -u me:pw -d '{"password": "x"}'"#,
                r#"curl -s -u me:*** -d '{"password": ***}'"#,
            ),
            ("sort --key=2 --max-tokens=9", "sort --key=2 --max-tokens=9"),
        ] {
            assert_eq!(secrets.redact(text), blanked);
        }
    }
}
