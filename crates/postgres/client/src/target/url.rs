//! Reads `[user[:password]@][host[:port],...][/dbname][?keyword=value&...]`.

use percent_encoding::percent_decode_str;
use planwright_base::problem::Problem;

use super::keywords::Settings;

pub fn parse(after_scheme: &str) -> Result<Settings, Problem> {
    let (base, query) = split_query(after_scheme);
    // libpq splits at the first @, which turns the rest of such a password into a host name.
    let (credentials, location) = base.rsplit_once('@').unwrap_or(("", base));
    if credentials.contains('/') {
        return Err(bad_url("has an @ after a /"));
    }
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (authority, dbname) = location.split_once('/').unwrap_or((location, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) =
        authority.split(',').map(host_and_port).collect::<Result<_, _>>()?;

    // Either shows that the ? may stand inside a password.
    let may_be_secret = query.contains('@') || location.contains('=');
    let mut settings = Settings::default();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (keyword, value) =
            pair.split_once('=').ok_or_else(|| bad_url("has a parameter without a value"))?;
        match (decode(keyword)?.as_str(), decode(value)?.as_str()) {
            ("ssl", "true") => settings.put("sslmode", "require"),
            (keyword, value) => {
                settings
                    .set(keyword, value)
                    .map_err(|_| settings.unknown(keyword, may_be_secret))?;
            }
        }
    }
    let mut parts = Settings::default();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    for (keyword, part) in [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", dbname),
    ] {
        if !part.is_empty() {
            parts.put(keyword, &decode(part)?);
        }
    }
    settings.fill_from(parts);
    Ok(settings)
}

/// A `?` belongs to the password if an `@` comes later and no `keyword=` follows it.
fn split_query(text: &str) -> (&str, &str) {
    let starts_query = |after: &str| {
        let past_word =
            after.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "_%-.&".contains(it));
        past_word.starts_with('=') || !after.contains('@')
    };
    text.match_indices('?')
        .map(|(at, _)| (&text[..at], &text[at + 1..]))
        .find(|(_, after)| starts_query(after))
        .unwrap_or((text, ""))
}

fn host_and_port(text: &str) -> Result<(&str, &str), Problem> {
    let Some(bracketed) = text.strip_prefix('[') else {
        return Ok(text.split_once(':').unwrap_or((text, "")));
    };
    bracketed
        .split_once("]:")
        .or(bracketed.strip_suffix(']').map(|address| (address, "")))
        .filter(|(address, _)| !address.is_empty())
        .ok_or_else(|| bad_url("has a malformed IPv6 address"))
}

fn decode(text: &str) -> Result<String, Problem> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(is_escape) {
        return Err(bad_url("has a % without two hexadecimal digits after it"));
    }
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if !decoded.contains('\0') => Ok(decoded.into_owned()),
        _ => Err(bad_url("has a % escape that is NUL or not UTF-8")),
    }
}

fn bad_url(fault: &str) -> Problem {
    Problem::new(
        format!("the connection URL {fault}"),
        "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and inside each part \
         write %40 for @, %2F for /, %3F for ?, %26 for & and %25 for %",
    )
}
