//! Input past a stated limit is refused by name, and none is read for ever.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use planwright_testbed::Server;
use serde_json::{Value, json};

use crate::support::{Desk, Running};

#[test]
fn a_file_without_end_is_refused() {
    let desk = Desk::with("");
    for (arguments, cause) in [
        (&["tune", "/dev/zero", "--db", "."][..], "limit of 64 MiB"),
        (&["bench", "-f", "/dev/zero"], "limit of 64 MiB"),
        (&["transcripts", "/dev/zero"], "limit of 64 MiB"),
        (&["export", "--as", "sql", "--lock", "/dev/zero"], "limit of 256 MiB"),
        (&["capture", "--log", "/dev/zero", "--out", "out"], "it is a device"),
    ] {
        desk.run(arguments).exits(2).says(cause);
    }
}

#[test]
fn a_workload_and_a_toml_file_have_limits() {
    let desk = Desk::with(&"1;".repeat(100_001));
    desk.tune(".", &[]).exits(2).says("q.sql: the workload is over the limit of 100000 statements");
    desk.write("bench.toml", "#".repeat((1 << 20) + 1));
    desk.run(&["bench", "-f", "bench.toml"]).exits(2).says("limit of 1 MiB");
    desk.write("bench.toml", format!("a = {}", "[".repeat(100_000)));
    desk.run(&["bench", "-f", "bench.toml"]).exits(2).says("bench.toml:1:");
}

#[test]
fn a_pipe_or_a_loop_of_links_in_a_folder_is_passed_over() {
    let (url, desk) = (Server::shared().database("").url(), Desk::with("SELECT 1"));
    assert!(Command::new("mkfifo").arg(desk.path("pipe.sql")).status().unwrap().success());
    symlink("loop.sql", desk.path("loop.sql")).unwrap();
    fs::create_dir(desk.path("sub.sql")).unwrap();
    let ended = desk.run(&["tune", ".", "--db", &url, "--json"]).exits(0).has_statuses(&["kept"]);
    ended.says("pipe.sql: it is not a regular file").says("loop.sql: cannot read it");
}

#[test]
fn mcp_answers_a_line_that_is_not_json_too_deep_or_too_long_and_goes_on() {
    let (url, desk) = (Server::shared().database("").url(), Desk::with(""));
    let ping = |id: u32| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let long =
        format!(r#"{{"jsonrpc":"2.0","id":2,"method":"ping","x":"{}"}}"#, "a".repeat(16 << 20));
    let lines =
        format!("\u{feff}{}\r\nhello\n\n{}\n{long}\n{}\n", ping(1), "[".repeat(200), ping(3));
    let mut command = Command::new(env!("CARGO_BIN_EXE_planwright"));
    command.args(["mcp", "--db", &url]).current_dir(desk.path(""));
    let mut server = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    server.0.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    let outline = |line: &str| {
        let reply: Value = serde_json::from_str(line).unwrap();
        format!("{} {}", reply["id"], reply["error"]["code"])
    };
    let mut replies: Vec<String> = server.end().exits(0).stdout.lines().map(outline).collect();
    replies.sort();
    assert_eq!(replies, ["1 null", "2 -32600", "3 null", "null -32700", "null -32700"]);
}
