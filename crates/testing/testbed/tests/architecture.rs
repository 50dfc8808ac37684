//! Holds the crates to what `docs/architecture.md` says of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use planwright_plan::settings::allowed_names;
use walkdir::WalkDir;

/// Each crate's folder, with the folders of our crates and the names of the libraries that it uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..")
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(root().join(folder)).into_iter().map(|entry| entry.unwrap().into_path())
}

fn manifest(path: &Path) -> toml::Table {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

/// Tests may use any crate, so their dependencies are left out.
fn graph() -> Graph {
    let workspace = manifest(&root().join("Cargo.toml"));
    let place = |name: &String| match workspace["workspace"]["dependencies"][name].get("path") {
        Some(path) => path.as_str().unwrap().trim_start_matches("crates/").to_owned(),
        None => name.clone(),
    };
    let manifests = files("crates").filter(|path| path.ends_with("Cargo.toml"));
    let crates = manifests.map(|path| {
        let folder = path.parent().unwrap().strip_prefix(root().join("crates")).unwrap();
        let used = manifest(&path).remove("dependencies").and_then(|it| it.as_table().cloned());
        (folder.display().to_string(), used.unwrap_or_default().keys().map(place).collect())
    });
    crates.collect()
}

/// Directly, or through another of our crates.
fn reached<'a>(graph: &'a Graph, from: &str) -> BTreeSet<&'a str> {
    let used = graph.get(from).into_iter().flatten();
    used.flat_map(|it| reached(graph, it).into_iter().chain([it.as_str()])).collect()
}

/// Each row's crate, with the names in backticks under "Must not know". `*` matches any ending.
fn rules() -> BTreeMap<String, Vec<String>> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.ends_with("| Must not know |")).skip(2);
    let rows = table.take_while(|line| line.starts_with('|')).map(|row| {
        let cells: Vec<&str> = row.trim_matches('|').split('|').collect();
        let names =
            |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect::<Vec<_>>();
        (names(cells[0]).remove(0), names(cells[cells.len() - 1]))
    });
    rows.collect()
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

#[test]
fn the_page_lists_every_crate() {
    assert_eq!(Vec::from_iter(rules().keys()), Vec::from_iter(graph().keys()));
}

#[test]
fn no_crate_reaches_what_it_must_not_know() {
    let graph = graph();
    let known: Vec<&String> = graph.keys().chain(graph.values().flatten()).collect();
    for (folder, banned) in rules() {
        let reached = reached(&graph, &folder);
        let only_for_tests = (!folder.starts_with("testing/")).then_some("testing/*".to_owned());
        for pattern in banned.into_iter().chain(only_for_tests) {
            assert!(known.iter().any(|it| matches(&pattern, it)), "nothing is called {pattern}");
            let found = reached.iter().find(|it| matches(&pattern, it));
            assert_eq!(found, None, "{folder} must not know {pattern}");
        }
    }
}

#[test]
fn the_tuner_names_no_planner_setting() {
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "rs")
            && path.iter().any(|it| it == "src")
            && !path.ends_with("fuzz.rs")
            && !path.with_extension("").iter().any(|it| it == "tests")
    };
    let sources: Vec<PathBuf> = files("crates/tuner").filter(is_source).collect();
    assert!(!sources.is_empty());
    for path in sources {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let named = allowed_names().find(|name| code.contains(&format!("\"{name}\"")));
        assert_eq!(named, None, "{} should use a Knob", path.display());
    }
}
