//! `planwright report`

mod figures;
mod folders;
pub mod pages;
mod steps;

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::Desk;

/// Copies one of the stored formats' fixtures to the folder `run`.
fn desk_with(fixture: &str) -> Desk {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            match entry.path().is_dir() {
                true => copy(&entry.path(), &to.join(entry.file_name())),
                false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
            }
        }
    }
    let (desk, fixtures) = (Desk::with(""), Path::new(env!("CARGO_MANIFEST_DIR")));
    let owner = if fixture.starts_with("bench") { "../bench" } else { "../tuner/store" };
    copy(&fixtures.join(owner).join("tests/fixtures").join(fixture), &desk.path("run"));
    desk
}

fn markdown(desk: &Desk) -> String {
    desk.run(&["report", "run"]).exits(0).stdout
}

#[track_caller]
fn holds_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

fn journal(desk: &Desk) -> Vec<Value> {
    let text = desk.read("run/events.jsonl");
    text.lines().filter(|it| !it.is_empty()).map(|it| serde_json::from_str(it).unwrap()).collect()
}

fn write_journal(desk: &Desk, lines: &[Value]) {
    desk.write("run/events.jsonl", String::from_iter(lines.iter().map(|line| format!("{line}\n"))));
}
