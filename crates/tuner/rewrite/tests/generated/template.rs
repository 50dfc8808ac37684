//! Expands the templates in `templates/`, whose language `templates/README.md` describes.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use rand::prelude::*;

/// Below this many calls, each choice takes its first alternative, so that recursion ends.
const MAX_DEPTH: usize = 9;

/// The file whose definitions all others may call.
const SHARED: &str = "shared";

#[derive(Default)]
struct File {
    statements: Vec<String>,
    /// Parameters and body, by name.
    definitions: HashMap<String, (Vec<String>, String)>,
}

pub struct Templates(BTreeMap<String, File>);

impl Templates {
    pub fn read() -> Templates {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generated/templates");
        let paths = folder.read_dir().unwrap().map(|it| it.unwrap().path());
        let files = paths.filter(|it| it.extension().is_some_and(|it| it == "sql")).map(|path| {
            let name = path.file_stem().unwrap().to_string_lossy().into_owned();
            (name, parse(&std::fs::read_to_string(path).unwrap()))
        });
        Templates(files.collect())
    }

    /// The files that have statements.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|it| !it.1.statements.is_empty()).map(|it| it.0.as_str())
    }

    /// Gives the text, and the value of each `$n` that was made, used or not. In `text`,
    /// `@statement` stands for any statement of the file.
    pub fn expand(&self, file: &str, text: &str, rng: &mut StdRng) -> (String, Vec<String>) {
        let mut expansion = Expansion { templates: self, file, rng, parameters: Vec::new() };
        let text = expansion.text(text, &mut Scope { file, ..Scope::default() });
        (text, expansion.parameters)
    }
}

fn parse(text: &str) -> File {
    let lines = text.lines().map(str::trim).filter(|it| !it.starts_with("--"));
    let text = lines.fold(String::new(), |text, line| text + line + "\n");
    let mut file = File::default();
    for entry in text.split(";\n").map(|it| it.trim().replace('\n', " ")) {
        if let Some((head, body)) = entry.split_once(":=") {
            let mut names = head.split(|it| !is_word(it)).filter(|it| !it.is_empty());
            let name = names.next().unwrap().to_owned();
            let parameters = names.map(str::to_owned).collect();
            file.definitions.insert(name, (parameters, body.trim().to_owned()));
        } else if !entry.is_empty() {
            file.statements.push(entry);
        }
    }
    file
}

struct Expansion<'a> {
    templates: &'a Templates,
    file: &'a str,
    rng: &'a mut StdRng,
    parameters: Vec<String>,
}

#[derive(Default)]
struct Scope<'a> {
    /// Where the text was written.
    file: &'a str,
    depth: usize,
    variables: Vec<(&'a str, String)>,
}

impl<'a> Expansion<'a> {
    fn text(&mut self, mut text: &'a str, scope: &mut Scope<'a>) -> String {
        let mut out = String::new();
        while let Some(at) = text.find(['{', '@', '#', '\\']) {
            out.push_str(&text[..at]);
            let (mark, rest) = text[at..].split_at(1);
            let (name, after) = rest.split_at(rest.find(|it| !is_word(it)).unwrap_or(rest.len()));
            let piece;
            (piece, text) = match mark {
                "\\" => (rest[..1].to_owned(), &rest[1..]),
                "{" => self.choice(rest, scope),
                _ if name.is_empty() => (mark.to_owned(), rest),
                "#" => self.variable(name, after, scope),
                _ => {
                    let (arguments, after) = match after.strip_prefix('(') {
                        Some(inside) => split(inside, b',', b')'),
                        None => (Vec::new(), after),
                    };
                    let arguments = arguments.iter().map(|it| self.text(it.trim(), scope));
                    let arguments = arguments.collect();
                    (self.call(name, arguments, scope), after)
                }
            };
            out.push_str(&piece);
        }
        out + text
    }

    fn choice(&mut self, inside: &'a str, scope: &mut Scope<'a>) -> (String, &'a str) {
        let (all, after) = split(inside, b'|', b'}');
        let weighted = |text: &'a str| {
            let found = text.split_once('~');
            found.and_then(|(n, rest)| Some((n.trim().parse().ok()?, rest))).unwrap_or((1, text))
        };
        let all: Vec<(u32, &str)> = all.into_iter().map(weighted).collect();
        let offered = if scope.depth > MAX_DEPTH { &all[..1] } else { &all };
        let chosen = offered.choose_weighted(self.rng, |it| it.0).unwrap().1;
        (self.text(chosen, scope), after)
    }

    fn variable(
        &mut self,
        name: &'a str,
        after: &'a str,
        scope: &mut Scope<'a>,
    ) -> (String, &'a str) {
        if let Some(inside) = after.strip_prefix("={") {
            let (value, after) = self.choice(inside, scope);
            scope.variables.push((name, value.trim().to_owned()));
            return (String::new(), after);
        }
        let found = scope.variables.iter().rfind(|it| it.0 == name);
        (found.unwrap_or_else(|| panic!("{}: #{name} is not set", scope.file)).1.clone(), after)
    }

    fn call(&mut self, name: &str, arguments: Vec<String>, scope: &mut Scope<'a>) -> String {
        let files = &self.templates.0;
        let (file, names, body) = match name {
            "param" => {
                self.parameters.push(arguments.join(","));
                return format!("${}", self.parameters.len());
            }
            "statement" => {
                (self.file, &[][..], files[self.file].statements.choose(self.rng).unwrap())
            }
            _ => [scope.file, SHARED]
                .into_iter()
                .find_map(|file| {
                    files[file].definitions.get(name).map(|(names, body)| (file, &names[..], body))
                })
                .unwrap_or_else(|| panic!("{}: @{name} is not defined", scope.file)),
        };
        assert_eq!(names.len(), arguments.len(), "{}: the arguments of @{name}", scope.file);
        let mut variables = scope.variables.clone();
        variables.extend(names.iter().map(String::as_str).zip(arguments));
        self.text(body, &mut Scope { file, depth: scope.depth + 1, variables })
    }
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Splits the text up to `close`, and also gives what follows that. `||` is SQL's.
fn split(text: &str, separator: u8, close: u8) -> (Vec<&str>, &str) {
    let bytes = text.as_bytes();
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    // An alternative may leave a parenthesis open.
    let (mut braces, mut parentheses) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        if byte == b'\\' || (byte == b'|' && bytes.get(at + 1) == Some(&b'|')) {
            at += 1;
        } else if braces + parentheses == 0 && (byte == separator || byte == close) {
            parts.push(&text[start..at]);
            start = at + 1;
            if byte == close {
                return (parts, &text[start..]);
            }
        } else {
            match byte {
                b'{' => braces += 1,
                b'}' => braces -= 1,
                b'(' if close == b')' && braces == 0 => parentheses += 1,
                b')' if close == b')' && braces == 0 => parentheses -= 1,
                _ => {}
            }
        }
        at += 1;
    }
    panic!("no `{}` closes: {text}", char::from(close))
}
