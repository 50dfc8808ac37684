//! A process that answers each line of JSON with another.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::holds;
use crate::support::Desk;

pub const BINARY: &str = env!("CARGO_BIN_EXE_planwright");

pub struct Dialogue {
    pub child: Child,
    replies: BufReader<ChildStdout>,
}

impl Dialogue {
    pub fn start(desk: &Desk, program: &str, arguments: &[&str]) -> Dialogue {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(desk.path(""));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Dialogue { replies: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn reply(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line:?}"))
    }

    pub fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line);
        self.reply()
    }

    /// Closes its input.
    pub fn end(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

/// `planwright mcp` behind the official Python SDK.
pub struct McpClient {
    pub bridge: Dialogue,
    pub tools: Value,
}

impl McpClient {
    /// `mode` is `legacy` for the `initialize` handshake, or `auto` for the newest that both know.
    pub fn start(desk: &Desk, mode: &str, arguments: &[&str]) -> McpClient {
        let python = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/python");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/agent/mcp_client.py");
        let arguments = [&[script, mode, BINARY, "mcp"], arguments].concat();
        let mut bridge = Dialogue::start(desk, python, &arguments);
        McpClient { tools: bridge.reply()["tools"].take(), bridge }
    }

    /// Gives the whole result.
    #[track_caller]
    pub fn is_told(&mut self, tool: &str, arguments: Value, part: &str) -> Value {
        self.gets(false, json!([tool, arguments]), part)
    }

    #[track_caller]
    pub fn is_refused(&mut self, tool: &str, arguments: Value, part: &str) {
        self.gets(true, json!([tool, arguments]), part);
    }

    #[track_caller]
    fn gets(&mut self, is_error: bool, call: Value, part: &str) -> Value {
        let result = self.bridge.ask(call);
        assert_eq!(result["isError"], is_error, "{result}");
        holds(&result["content"][0]["text"], part);
        result
    }
}
