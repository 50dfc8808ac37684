//! Tells the forms of a connection string apart, and reads the `keyword=value` form.

use planwright_base::problem::Problem;

use super::keywords::Settings;
use super::url;

pub fn parse(db: &str) -> Result<Settings, Problem> {
    if db.contains('\0') {
        return Err(Problem::new("the connection string contains a NUL byte", "remove it"));
    }
    let trimmed = db.trim_ascii();
    if let Some(rest) =
        trimmed.strip_prefix("postgresql://").or(trimmed.strip_prefix("postgres://"))
    {
        return url::parse(rest);
    }
    // psql would take a mistyped URL for a database name, and the server would repeat it.
    let before_equals = db.split('=').next().unwrap_or_default();
    if before_equals.contains([':', '@']) || before_equals.trim().contains("password ") {
        return Err(Problem::new(
            "the connection string is not a PostgreSQL URL, keyword=value pairs or a plain name",
            "write postgresql://USER@HOST:PORT/DATABASE, or dbname='NAME' for an unusual name",
        ));
    }
    if db.contains('=') {
        return pairs(db);
    }
    let mut settings = Settings::default();
    if !trimmed.is_empty() {
        settings.put("dbname", db);
    }
    Ok(settings)
}

fn pairs(text: &str) -> Result<Settings, Problem> {
    let mut settings = Settings::default();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let (keyword, after) = rest
            .split_once('=')
            .map(|(keyword, after)| (keyword.trim_ascii_end(), after.trim_ascii_start()))
            .filter(|(keyword, _)| !keyword.is_empty() && !keyword.contains(char::is_whitespace))
            .ok_or_else(|| {
                Problem::new(
                    "the connection string has a word that is not part of a keyword=value pair",
                    "put single quotes around a value that has spaces",
                )
            })?;
        let (value, after) = value(after)?;
        settings.set(keyword, &value).map_err(|_| settings.unknown(keyword, false))?;
        rest = after.trim_ascii_start();
    }
    Ok(settings)
}

/// The value at the start of `text`, and what follows it.
fn value(text: &str) -> Result<(String, &str), Problem> {
    let quoted = text.starts_with('\'');
    let mut chars = text[usize::from(quoted)..].chars();
    let mut value = String::new();
    loop {
        match chars.next() {
            Some('\\') => value.extend(chars.next()),
            Some('\'') if quoted => break,
            Some(space) if !quoted && space.is_ascii_whitespace() => break,
            Some(other) => value.push(other),
            None if quoted => {
                return Err(Problem::new(
                    "the connection string has a quote that is never closed",
                    r"close it, and write \' for a quote inside a value",
                ));
            }
            None => break,
        }
    }
    Ok((value, chars.as_str()))
}
