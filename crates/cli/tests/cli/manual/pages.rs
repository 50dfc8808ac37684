//! The README and the manual, as text.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Page {
    /// From the root of the checkout.
    pub path: String,
    pub text: String,
}

pub struct Block {
    pub text: String,
    /// False after a line `<!-- not run: why -->`.
    pub is_run: bool,
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

impl Page {
    pub fn at(path: &str) -> Page {
        Page { path: path.to_owned(), text: fs::read_to_string(checkout().join(path)).unwrap() }
    }

    pub fn all() -> Vec<Page> {
        let entries = fs::read_dir(checkout().join("docs")).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut paths: Vec<_> =
            names.filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}")).collect();
        paths.push("README.md".to_owned());
        paths.sort();
        paths.iter().map(|path| Page::at(path)).collect()
    }

    pub fn blocks(&self, language: &str) -> Vec<Block> {
        let parts: Vec<&str> = self.text.split("```").collect();
        let fenced = parts.chunks_exact(2).filter_map(|pair| {
            let text = pair[1].strip_prefix(language)?.strip_prefix('\n')?;
            let before = pair[0].trim_end().lines().last().unwrap_or_default();
            Some(Block { text: text.to_owned(), is_run: !before.starts_with("<!-- not run: ") })
        });
        fenced.collect()
    }

    fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2)
    }

    /// Those that lead to a file of the checkout.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let targets = self.prose().flat_map(|prose| prose.split("](").skip(1));
        targets.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|it| !it.contains("://"))
    }

    /// Made from the headings, as GitHub makes them.
    pub fn anchors(&self) -> Vec<String> {
        let headings = self.prose().flat_map(str::lines).filter(|line| line.starts_with('#'));
        let anchor = |heading: &str| {
            let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
            words.chars().filter(|&it| it.is_alphanumeric() || it == '-' || it == '_').collect()
        };
        headings.map(anchor).collect()
    }
}
