//! `--help`, completions and man pages.

use std::fs;
use std::process::Command;

use crate::support::Desk;

/// The headings of `--help`, each with its commands.
fn groups() -> Vec<(String, Vec<String>)> {
    let help = Desk::with("").run(&["--help"]).exits(0).stdout;
    let parts = help.split("\n\n").skip(2).map(|part| part.split_once(":\n").unwrap());
    let name = |line: &str| line.split_whitespace().next().unwrap().to_owned();
    let groups = parts.take_while(|(heading, _)| *heading != "Options");
    groups.map(|(heading, list)| (heading.to_owned(), list.lines().map(name).collect())).collect()
}

/// In the order of `--help`.
pub fn commands() -> Vec<String> {
    groups().into_iter().flat_map(|(_, commands)| commands).collect()
}

/// The arguments of each example in a text.
fn examples(help: &str) -> Vec<Vec<String>> {
    let section = help.split_once("Examples:\n").map_or("", |(_, rest)| rest);
    let lines = section.lines().take_while(|line| !line.is_empty());
    let commands = lines.filter(|line| !line.starts_with("  #")).map(|line| {
        let line = line.split_once("planwright ").unwrap_or_else(|| panic!("wrapped: {line}")).1;
        let line = line.split(['|', '>']).next().unwrap().trim_end_matches(')');
        shell_words::split(line).unwrap()
    });
    commands.collect()
}

#[test]
fn every_command_has_examples_that_parse() {
    let desk = Desk::with("");
    for command in commands().iter().map(String::as_str).chain([""]) {
        let arguments = Vec::from_iter(["help", command].into_iter().filter(|it| !it.is_empty()));
        let help = desk.start_with(&[("COLUMNS", "80")], &arguments).end().exits(0).stdout;
        let examples = examples(&help);
        assert!(!examples.is_empty(), "{command} has no example");
        for example in examples {
            let example = Vec::from_iter(example.iter().map(String::as_str));
            let parsed = desk.run(&[&["--parse-only"], &example[..]].concat()).exits(0);
            assert_eq!(parsed.stdout + &parsed.stderr, "");
        }
    }
    desk.run(&["--parse-only", "tune", "queries/"]).exits(2).says("--db");
}

#[test]
fn a_newcomer_sees_the_main_commands_first() {
    assert_eq!(commands()[..4], ["demo", "doctor", "capture", "tune"]);
    assert_eq!(
        groups().pop().unwrap().1,
        ["generate", "split", "record", "transcripts", "rollouts"]
    );
}

#[test]
fn every_command_is_in_exactly_one_group() {
    // The pages come from the parser's own list of commands.
    let desk = Desk::with("");
    desk.run(&["man", "--out", "man"]).exits(0);
    let pages = fs::read_dir(desk.path("man")).unwrap().map(|it| it.unwrap().file_name());
    let command =
        |page: &str| Some(page.strip_prefix("planwright-")?.strip_suffix(".1")?.to_owned());
    let (mut all, mut listed) =
        (Vec::from_iter(pages.filter_map(|it| command(it.to_str()?))), commands());
    all.sort();
    listed.sort();
    assert_eq!(listed, all);
}

#[test]
fn every_way_to_ask_for_help_shows_the_groups_in_80_columns() {
    let desk = Desk::with("");
    let ask = |arguments: &[&str]| desk.start_with(&[("COLUMNS", "80")], arguments).end();
    let help = ask(&["--help"]).exits(0).stdout;
    assert!(help.lines().all(|line| line.len() <= 80), "{help}");
    assert_eq!(ask(&["-h"]).exits(0).stdout, help);
    assert_eq!(ask(&["help"]).exits(0).stdout, help);
    assert_eq!(ask(&[]).exits(2).stderr, help);
    assert_eq!(help.contains("with the engine:"), cfg!(feature = "engine"));

    let page = ask(&["man"]).exits(0).stdout;
    let sections = Vec::from_iter(page.split_once(".SH EXAMPLES").unwrap().0.split(".SS ").skip(1));
    assert_eq!(sections.len(), groups().len());
    for (section, (heading, commands)) in sections.into_iter().zip(groups()) {
        assert_eq!(section.lines().next().unwrap().trim_matches('"'), heading);
        assert!(
            commands.iter().all(|it| section.contains(&format!("planwright\\-{it}"))),
            "{section}"
        );
    }
}

#[test]
fn only_the_engine_s_options_stand_under_its_heading() {
    let help = Desk::with("").run(&["tune", "--help"]).exits(0).stdout;
    let section = |heading| help.split("\n\n").find(|it| it.starts_with(heading)).unwrap_or("");
    assert!(section("Options:").contains("--lock <FILE>"), "{help}");
    assert_eq!(section("Engine:").contains("--memory"), cfg!(feature = "engine"));
}

#[test]
fn bash_completes_commands_and_options() {
    let desk = Desk::with("");
    desk.write("script", desk.run(&["completions", "bash"]).exits(0).stdout);
    let complete = |words: &str| {
        let ask = format!(
            "source ./script; COMP_WORDS=(planwright {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _planwright planwright \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo ${{COMPREPLY[*]}}"
        );
        let output = Command::new("bash").args(["-c", &ask]).current_dir(desk.path("")).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(complete("doc"), "doctor\n");
    assert_eq!(complete("tune --bu"), "--budget\n");
    assert_eq!(complete("export --as h"), "hint-table\n");
    assert_eq!(complete("repl"), "\n");
    for shell in ["zsh", "fish"] {
        assert!(desk.run(&["completions", shell]).exits(0).stdout.contains("lock-unverified"));
    }
}

#[test]
fn every_command_has_a_man_page() {
    let desk = Desk::with("");
    desk.run(&["man", "--out", "man/man1"]).exits(0);
    assert_eq!(desk.run(&["man"]).exits(0).stdout, desk.read("man/man1/planwright.1"));
    assert_eq!(fs::read_dir(desk.path("man/man1")).unwrap().count(), commands().len() + 1);
    for command in commands() {
        let page = desk.read(&format!("man/man1/planwright-{command}.1"));
        let examples = page.split_once(".SH EXAMPLES").unwrap().1;
        assert!(examples.contains(&format!("planwright {command}")), "{page}");
    }
    assert!(desk.run(&["man", "tune"]).exits(0).stdout.contains(r"\-\-budget"));
    desk.run(&["man", "tunes"]).exits(2).says("no command tunes");
    desk.run(&["man", "--out", "q.sql"]).exits(3).says("cannot write to q.sql");
}
