//! The forms that statements are made of, read from `forms/`.
//!
//! `[name]` opens a rule. Its forms follow, divided by semicolons or line ends, and a line that
//! starts with a space continues the one before. A form listed twice is drawn twice as often.
//!
//! | In a form | Stands for |
//! |---|---|
//! | `{name}` | a form of that rule |
//! | `{?a}` | a query with one column of that sort; `{?}` draws the columns |
//! | `{!a}` | a query of at most one row |
//! | `{order}` | sort keys under which only identical rows tie |
//! | `$` | one sort, the same throughout the form |
//!
//! A rule may refer to itself only if there is a `[name.leaf]` to end on.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::oracle::listing;

pub struct Grammar(HashMap<String, Vec<String>>);

impl Grammar {
    pub fn read() -> Grammar {
        let mut rules: HashMap<String, Vec<String>> = HashMap::new();
        for file in listing(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/generate/forms")) {
            let text = fs::read_to_string(file).expect("forms are text").replace("\n  ", " ");
            let mut name = "";
            for line in text.lines().filter(|it| !it.is_empty() && !it.starts_with("--")) {
                match line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
                    Some(heading) => name = heading,
                    None => {
                        let forms = line.split(';').map(|it| it.trim().to_owned());
                        rules.entry(name.to_owned()).or_default().extend(forms);
                    }
                }
            }
        }
        Grammar(rules)
    }

    pub fn forms(&self, rule: &str) -> &[String] {
        self.0.get(rule).map_or(&[], Vec::as_slice)
    }
}
