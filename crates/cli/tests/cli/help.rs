//! `--help`, completions and man pages.

use std::fs;
use std::process::Command;

use crate::support::Desk;

/// In the order of `--help`.
pub fn commands() -> Vec<String> {
    let help = Desk::with("").run(&["--help"]).exits(0).stdout;
    let list = help.split_once("Commands:\n").unwrap().1.split_once("\n\n").unwrap().0;
    let names = list.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(String::from).collect()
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
    Desk::with("").run(&[]).exits(2).says("Commands:\n  demo").says("Examples:");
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
