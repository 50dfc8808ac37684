//! Splits a stderr entry into its `log_line_prefix`, its label and its text.

use itertools::Itertools;
use planwright_base::problem::Problem;
use regex::Regex;

use super::{Origin, Part};
use crate::{Sender, hash_of};

#[derive(Default)]
pub enum Prefix {
    #[default]
    Guessed,
    Given(Regex),
}

impl Prefix {
    pub fn new(setting: Option<&str>) -> Result<Prefix, Problem> {
        let Some(setting) = setting else { return Ok(Prefix::Guessed) };
        Regex::new(&expression(setting)).map(Prefix::Given).map_err(|_| {
            Problem::new(
                "--log-line-prefix is too long",
                "give it as SHOW log_line_prefix prints it",
            )
        })
    }

    pub fn split<'a>(&self, entry: &'a str) -> Option<(Origin, Part, &'a str)> {
        let line = entry.split('\n').next().filter(|line| !line.starts_with('\t'))?;
        let (origin, part, end) = match self {
            Prefix::Guessed => {
                let (start, part, end) = first_label(line)?;
                (guess(&line[..start]), part, end)
            }
            Prefix::Given(expression) => {
                let found = expression.captures(line)?;
                let field = |name| found.name(name).map(|it| it.as_str());
                let origin = origin(
                    field("p").or(field("c")),
                    [field("d"), field("u"), field("a")],
                    field("Q"),
                );
                (origin, Part::labelled(field("label")?)?, found.get_match().end())
            }
        };
        Some((origin, part, without_sqlstate(&entry[end..])))
    }
}

/// The label's start, its meaning, and the start of the text. The prefix may run right up to it.
fn first_label(line: &str) -> Option<(usize, Part, usize)> {
    let mut colons = memchr::memchr_iter(b':', line.as_bytes());
    colons.find_map(|colon| {
        let after = line[colon..].strip_prefix(":  ")?;
        let (label, part) = Part::LABELS.iter().find(|it| line[..colon].ends_with(it.0))?;
        Some((colon - label.len(), *part, line.len() - after.len()))
    })
}

/// `log_error_verbosity = verbose` puts one before each message.
fn without_sqlstate(text: &str) -> &str {
    text.strip_prefix("00000: ").unwrap_or(text)
}

fn origin(session: Option<&str>, names: [Option<&str>; 3], query_id: Option<&str>) -> Origin {
    let [database, user, application] = names.map(|name| name.map(str::to_owned));
    Origin {
        session: session.map(hash_of),
        is_first_line: false,
        sender: Sender { database, user, application },
        query_id: query_id.and_then(|id| id.parse().ok()).filter(|&id| id != 0),
    }
}

/// Knows `[%p]`, `%c`, `%u@%d`, and labels such as `user=%u,db=%d,app=%a`.
fn guess(prefix: &str) -> Origin {
    let words = || prefix.split([' ', ':', ',', '[', ']', '|', '(', ')']);
    let labelled = |labels: &[&str]| {
        let mut signs = memchr::memchr_iter(b'=', prefix.as_bytes());
        signs.find_map(|sign| {
            let label =
                prefix[..sign].rsplit(|c: char| !c.is_ascii_alphabetic() && c != '_').next()?;
            labels.contains(&label).then(|| labelled_value(&prefix[sign + 1..]))
        })
    };
    // What follows a label is a name, and `app=20270102.1` looks like a session's id.
    let named = (prefix.split('=').next().and_then(session_id))
        .or_else(|| labelled(&["session", "sess", "session_id", "sid"]).and_then(session_id))
        .or_else(|| labelled(&["pid"]))
        .map(|it| (it, false));
    let (session, is_first_line) = named.or_else(|| process_in_brackets(prefix)).unzip();
    let is_first_line = is_first_line == Some(true);
    let pair =
        prefix.contains('@').then(|| words().find_map(|word| word.rsplit_once('@'))).flatten();
    let names = [
        labelled(&["db", "database", "dbname"]).or(pair.map(|it| it.1)),
        labelled(&["user", "usr", "username"]).or(pair.map(|it| it.0)),
        labelled(&["app", "application", "application_name", "appname"]),
    ];
    Origin { is_first_line, ..origin(session, names, labelled(&["query_id", "queryid", "qid"])) }
}

/// `%c`: the session's start and its process, in hexadecimal.
fn session_id(prefix: &str) -> Option<&str> {
    let is_hex = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    prefix.split(|it: char| !it.is_ascii_alphanumeric() && it != '.').find(|word| {
        word.split_once('.')
            .is_some_and(|(time, pid)| time.len() == 8 && is_hex(time) && is_hex(pid))
    })
}

/// `[%p]`, or else `[%p-%l]` with whether its line is the first. Of several, none is known to be it.
fn process_in_brackets(prefix: &str) -> Option<(&str, bool)> {
    let is_number = |it: &&str| it.parse::<u64>().is_ok_and(|number| number > 0);
    let bracketed = || prefix.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let plain = bracketed().filter(is_number).map(|pid| (pid, false));
    let numbered = bracketed().filter_map(|it| it.split_once('-')).filter(|it| is_number(&it.0));
    match plain.at_most_one().ok()? {
        None => numbered.map(|(pid, line)| (pid, line == "1")).exactly_one().ok(),
        found => found,
    }
}

/// It may hold spaces, and runs up to a comma or to the next label.
fn labelled_value(rest: &str) -> &str {
    let field = rest.split(',').next().unwrap_or(rest);
    let before_label = field.split_once('=').and_then(|(before, _)| before.rsplit_once(' '));
    before_label.map_or(field, |it| it.0).trim_end_matches([' ', ':'])
}

fn expression(setting: &str) -> String {
    let (mut expression, mut named, mut closing) = ("^".to_owned(), String::new(), String::new());
    let mut characters = setting.trim_end().chars().peekable();
    while let Some(character) = characters.next() {
        if character != '%' {
            expression += &regex::escape(character.encode_utf8(&mut [0; 4]));
            continue;
        }
        let mut padding = "";
        while characters.next_if(|c| *c == '-' || c.is_ascii_digit()).is_some() {
            padding = " *";
        }
        let Some(escape) = characters.next() else { break };
        let field = match escape {
            '%' => "%",
            'q' => {
                // Processes without a session stop here.
                expression += "(?:";
                closing += ")?";
                continue;
            }
            'm' | 't' | 's' => "[0-9-]+ [0-9:.]+ [A-Za-z0-9:+-]+?",
            'p' | 'l' | 'x' | 'P' => "[0-9]*",
            'Q' => "-?[0-9]+",
            'c' | 'n' => r"[0-9a-f]+\.[0-9a-f]+",
            'e' => "[0-9A-Z]{5}",
            'a' | 'u' | 'd' | 'r' | 'h' | 'L' | 'b' | 'i' | 'v' => ".*?",
            _ => "",
        };
        let is_wanted = "audpcQ".contains(escape) && !named.contains(escape);
        named.push(escape);
        let group = if is_wanted { format!("(?<{escape}>{field})") } else { field.to_owned() };
        expression.extend([padding, &group, padding]);
    }
    let labels = Part::LABELS.map(|it| it.0).join("|");
    // A shell or an editor easily drops the setting's last space.
    format!("{expression}{closing} *(?<label>{labels}):  ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIME: &str = "2025-01-02 03:04:05.678 UTC";

    fn read(setting: Option<&str>, prefix: &str) -> Origin {
        let entry = format!("{prefix}LOG:  statement: SELECT 'ERROR:  '");
        let (origin, part, text) = Prefix::new(setting).unwrap().split(&entry).unwrap();
        assert_eq!((part, text), (Part::Log, "statement: SELECT 'ERROR:  '"));
        origin
    }

    #[test]
    fn common_prefixes_need_no_option() {
        let debian = origin(Some("42"), [Some("shop"), Some("ann"), None], None);
        assert_eq!(read(None, &format!("{TIME} [42] ann@shop ")), debian);
        assert_eq!(read(None, &format!("{TIME}:10.0.0.1(5000):ann@shop:[42]:")), debian);
        assert_eq!(
            read(None, &format!("{TIME} [42]: [7-1] user=ann,db=shop,app=my app qid=-5 ")),
            origin(Some("42"), [Some("shop"), Some("ann"), Some("my app")], Some("-5"))
        );
        assert_eq!(read(None, "6776a1b2.2a 00000").session, Some(hash_of("6776a1b2.2a")));
        let session = |prefix: &str| read(None, &format!("{TIME} {prefix} ")).session;
        assert_eq!(session("[42]: app=20270102.1,db=shop"), Some(hash_of("42")));
        assert_eq!(session("app=20270102.1,session=6776a1b2.2a"), Some(hash_of("6776a1b2.2a")));
        assert_eq!(read(None, ""), Origin::default());
    }

    #[test]
    fn a_given_prefix_is_read_exactly() {
        let setting = Some("%m %p %q%-6u|%d|%a|%Q 100%% ");
        assert_eq!(
            read(setting, &format!("{TIME} 42 ann   |shop|a LOG:  b|-5 100% ")),
            origin(Some("42"), [Some("shop"), Some("ann"), Some("a LOG:  b")], Some("-5"))
        );
        assert_eq!(read(setting, &format!("{TIME} 42 ")), origin(Some("42"), [None; 3], None));
    }
}
