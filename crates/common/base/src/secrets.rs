//! Tells secrets by their names, and keeps passwords out of text that is printed or stored.

use std::sync::LazyLock;

use regex::Regex;

/// Each pattern's first and second group are what surrounds a password.
static PASSWORDS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(\w://[^:/@\s]*:)\S*(@)",
        // A plan prints a condition as `(password)::text = 'x'`.
        r#"(?i)(password"?(?:\)::[\w ]+?)?\s*=\s*)(?:''[^']+''|'(?:\\.|[^'])*'|[^\s&']+)()"#,
        r"(?i)(password\s+)(?:E?'(?:''|\\.|[^'])*'|\$\w*\$.*?\$\w*\$)()",
    ]
    .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
});

/// Blanks the password in a URL, a conninfo string or a `PASSWORD '...'` clause.
pub fn without_passwords(text: &str) -> String {
    PASSWORDS.iter().fold(text.to_owned(), |text, pattern| {
        pattern.replace_all(&text, "${1}***${2}").into_owned()
    })
}

/// Whether a setting with this name probably holds a secret.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["password", "secret", "token", "key", "jwt", "claim", "credential"]
        .iter()
        .any(|word| name.contains(word))
}

/// These give a secret away anywhere in a name, as in `userpassword`.
#[rustfmt::skip]
const SECRET_PARTS: [&str; 32] = [
    "accesskey", "apikey", "authcode", "authkey", "backupcode", "cardnum", "contrasena",
    "contraseña", "cookie", "credential", "creditcard", "crypt", "kennwor", "mnemonic",
    "motdepasse", "passcode", "passhash", "passphrase", "passw", "privatekey", "privkey", "pwd",
    "pwhash", "recoverycode", "resetcode", "secret", "securityanswer", "securitycode",
    "sessionid", "token", "verificationcode", "wachtwoord",
];
/// These only as a whole word: `pin` is no secret in `shipping`, nor `key` in `o_orderkey`.
#[rustfmt::skip]
const SECRET_WORDS: [&str; 26] = [
    "authorization", "bearer", "ccn", "cvc", "cvv", "digest", "dsn", "hash", "hashed", "hmac",
    "iban", "jwt", "key", "mfa", "nonce", "otp", "pass", "pin", "pw", "salt", "seed", "senha",
    "session", "signature", "ssn", "totp",
];

/// Whether a column, table or function with this name may hold or take a secret. It errs towards yes.
pub fn looks_secret(name: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\p{Lu}?\p{Ll}{2,}|\p{Lu}+|\p{Ll}").expect("the pattern is valid")
    });
    let letters = name.to_lowercase().replace(|it: char| !it.is_alphabetic(), "");
    let is_secret = |word: &str| {
        let word = word.to_lowercase();
        SECRET_WORDS.iter().any(|it| word == *it || word.strip_suffix('s') == Some(it))
    };
    SECRET_PARTS.iter().any(|part| letters.contains(part))
        || WORD.find_iter(name).any(|word| is_secret(word.as_str()))
}

/// Whether a value has a secret inside it, as a connection string or a JSON document may.
pub fn holds_a_secret(value: &str) -> bool {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w-]+)[\\"']*\s*[:=]"#).expect("the pattern is valid"));
    without_passwords(value) != value || FIELD.captures_iter(value).any(|it| looks_secret(&it[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_told_by_its_name() {
        let secret = "password PasswordHash user_pwd api_key apiKey APIKEY key access_token \
                      session_id card_number otp_2 userPIN api_keys pgp_sym_decrypt";
        for name in secret.split(' ') {
            assert!(looks_secret(name), "{name}");
        }
        for name in "shipping o_orderkey author passenger auth_user email status".split(' ') {
            assert!(!looks_secret(name), "{name}");
        }
        for value in [r#"{"a": {"api_key": 1}}"#, "postgres://me:pw@db", "/reset?token=1"] {
            assert!(holds_a_secret(value), "{value}");
        }
        assert!(!holds_a_secret("pass") && !holds_a_secret(r#"{"theme": "key"}"#));
    }

    #[test]
    fn every_way_to_write_a_password_is_blanked() {
        for (text, blanked) in [
            ("postgres://me:p@s/s@db/app", "postgres://me:***@db/app"),
            ("postgres://db/app?password=hunter2&port=1", "postgres://db/app?password=***&port=1"),
            ("host=db password = 'a b\\' c' user=me", "host=db password = *** user=me"),
            ("ALTER ROLE me PASSWORD 'it''s'", "ALTER ROLE me PASSWORD ***"),
            ("dblink('host=db password=x1', 'q')", "dblink('host=db password=***', 'q')"),
            ("((password)::text = 'x'::text)", "((password)::text = ***::text)"),
            ("\"Password\" = 'x'", "\"Password\" = ***"),
            ("password authentication failed", "password authentication failed"),
        ] {
            assert_eq!(without_passwords(text), blanked);
        }
    }
}
