//! Colour on a terminal, and a pipe whose reader has gone.

use std::process::{Command, Stdio};

use planwright_testbed::{Server, python};

use crate::help::commands;
use crate::support::{Desk, MISJUDGED, TABLES};

const BINARY: &str = env!("CARGO_BIN_EXE_planwright");

/// All that reaches a terminal.
pub fn on_terminal(desk: &Desk, no_color: &str, arguments: &[&str]) -> String {
    let spawn = "import pty, sys; pty.spawn(sys.argv[1:])";
    let mut command = python();
    command.args(["-c", spawn, BINARY]).args(arguments).current_dir(desk.path(""));
    command.env("TERM", "xterm").env("NO_COLOR", no_color).env("CLICOLOR_FORCE", "1");
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

/// Other escapes move the cursor, for the progress bar.
fn has_style(text: &str) -> bool {
    let is_parameter = |it: char| it.is_ascii_digit() || it == ';';
    text.split("\x1b[").skip(1).any(|rest| rest.trim_start_matches(is_parameter).starts_with('m'))
}

/// The exit status and standard error, with nobody reading standard output.
fn unread(desk: &Desk, arguments: &[&str], errors_too: bool) -> (Option<i32>, String) {
    let (_, closed) = std::io::pipe().unwrap();
    let errors = if errors_too { closed.try_clone().unwrap().into() } else { Stdio::piped() };
    let mut command = Command::new(BINARY);
    command.args(arguments).current_dir(desk.path("")).stdin(Stdio::null());
    let output = command.stdout(closed).stderr(errors).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_results_fit_the_terminal() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    let narrow = r#"stty cols 70 rows 20; exec "$@" 2>/dev/null"#;
    let mut command = python();
    command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", "sh", "-c", narrow, "sh"]);
    command.args([BINARY, "tune", "q.sql", "--dry-run", "--db", &db.url()]);
    let text =
        String::from_utf8(command.current_dir(desk.path("")).output().unwrap().stdout).unwrap();
    assert!(text.contains("\n    safe to tune") && text.lines().all(|it| it.len() <= 70), "{text}");
}

#[test]
fn no_color_leaves_no_style_on_a_terminal() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    assert!(has_style(&on_terminal(&desk, "", &["--help"])));
    let url = db.url();
    for (arguments, expected) in [
        (&["--help"][..], "Examples:"),
        (&["tune", "--help"], "Examples:"),
        (&["tunes"], "error:"),
        (&["export", "--as", "sql"], "next:"),
        (&["doctor", "--db", &url], "warning"),
        (&["tune", "q.sql", "--db", &url], "0/1,"),
        (&["bench", "--runs", "2", "true", ":"], "variant"),
    ] {
        let shown = on_terminal(&desk, "1", arguments);
        assert!(shown.contains(expected) && !has_style(&shown), "{shown:?}");
    }
}

#[test]
fn help_for_a_closed_pipe_is_quiet() {
    let desk = Desk::with("");
    let commands = commands();
    let own = [vec!["--help"], vec!["--version"], vec!["man"], vec!["completions", "bash"]];
    for arguments in commands.iter().map(|it| vec![it.as_str(), "--help"]).chain(own) {
        assert_eq!(unread(&desk, &arguments, false), (Some(0), String::new()), "{arguments:?}");
    }
    assert_eq!(unread(&desk, &[], true).0, Some(2));
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let server = Server::shared();
    let db = server.database(&format!("{TABLES} CREATE ROLE outsider"));
    let other = server.database(&format!("{TABLES} DELETE FROM a"));
    let desk = Desk::with(MISJUDGED);
    desk.write("one.sql", "SELECT count(*) FROM a");
    desk.write("log", "[1] LOG:  duration: 5.000 ms  statement: SELECT id FROM a\n");
    for (line, status) in [
        ("tune q.sql --db DB", 0),
        ("export --as sql", 0),
        ("check --db DB", 0),
        ("check --db DB --set enable_sort=off --json", 1),
        ("doctor --db DB", 0),
        ("doctor --db DB --role outsider", 1),
        ("gate one.sql --baseline DB --candidate OTHER", 1),
        ("capture --log log --out captured", 0),
        ("bench --runs 2 true pwd", 1),
        ("tune lost.sql --db DB --json", 2),
    ] {
        let line = line.replace("DB", &db.url()).replace("OTHER", &other.url());
        let arguments = Vec::from_iter(line.split(' '));
        let (code, errors) = unread(&desk, &arguments, false);
        assert_eq!(code, Some(status), "{line}: {errors}");
        assert!(!errors.contains("pipe") && !errors.contains("panicked"), "{line}: {errors}");
        if status != 0 {
            assert_eq!(unread(&desk, &arguments, true).0, Some(status), "{line}");
        }
    }
}

#[cfg(feature = "engine")]
#[test]
fn a_closed_pipe_ends_an_endless_query_quietly() {
    let desk = Desk::with("");
    let query = ["query", "--db", ".", "FROM range(1000000000000)", "--format"];
    let [csv, parquet] = ["csv", "parquet"].map(|it| [it, "--output", "/dev/stdout"]);
    for format in [&["table"][..], &["csv"], &["json"], &["jsonl"], &csv, &parquet] {
        let ended = unread(&desk, &[&query, format].concat(), false);
        assert_eq!(ended, (Some(0), String::new()), "{format:?}");
    }
}
