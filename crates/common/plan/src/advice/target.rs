//! How advice names a relation: `alias#occurrence/schema.partition@plan`.

use std::fmt;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The subquery that is planned by itself. `None` at the top.
    pub plan: Option<String>,
    pub alias: String,
    /// From 1. Subqueries that were flattened count too.
    pub occurrence: u32,
    /// Its schema and its name.
    pub partition: Option<(String, String)>,
}

impl Target {
    /// Reads a name as the server writes it.
    pub fn parse(text: &str) -> Option<Target> {
        let rest = &mut &*text;
        let mut target = Target { alias: name(rest)?, occurrence: 1, ..Target::default() };
        if skip(rest, '#') {
            target.occurrence = name(rest)?.parse().ok()?;
        }
        if skip(rest, '/') {
            let schema = name(rest).filter(|_| skip(rest, '.'))?;
            target.partition = Some((schema, name(rest)?));
        }
        if skip(rest, '@') {
            target.plan = Some(name(rest)?);
        }
        rest.is_empty().then_some(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&self.alias))?;
        if self.occurrence > 1 {
            write!(f, "#{}", self.occurrence)?;
        }
        if let Some((schema, name)) = &self.partition {
            write!(f, "/{}.{}", quoted(schema), quoted(name))?;
        }
        self.plan.iter().try_for_each(|plan| write!(f, "@{}", quoted(plan)))
    }
}

/// Advice folds letter case as SQL does, but reserves no word.
pub(super) fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|it: char| !it.is_ascii_digit())
        && name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'_');
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn skip(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn name(rest: &mut &str) -> Option<String> {
    let mut parts = Vec::new();
    // A doubled quote reads as two quoted parts in a row.
    while skip(rest, '"') {
        let (part, after) = rest.split_once('"')?;
        parts.push(part);
        *rest = after;
    }
    if parts.is_empty() {
        let (plain, after) = rest.split_at(rest.find(['#', '/', '.', '@']).unwrap_or(rest.len()));
        parts.push(plain);
        *rest = after;
    }
    Some(parts.join("\"")).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_written_as_it_was_read() {
        for text in ["o", "o#2@any_1", "e/public.q1", r##""A ""#@"""#3/"1"."x.y"@"é""##] {
            assert_eq!(Target::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(Target::parse(r#""a""@"@s"#).unwrap().alias, "a\"@");
        for broken in ["", "o#", "o#x", "o/q", "\"o", "o@s@t"] {
            assert_eq!(Target::parse(broken), None, "{broken}");
        }
    }
}
