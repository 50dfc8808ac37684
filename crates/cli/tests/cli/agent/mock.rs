//! A model's server that plays a script of replies and faults. The last one repeats.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::dialogue::BINARY;
use crate::support::{Desk, Running};

pub const KEY: &str = "sk-test-4f9a77";

#[derive(Clone)]
pub enum Play {
    /// A status, further header lines and a body.
    Reply(u16, &'static str, String),
    /// Until the client gives up.
    Hang,
    /// Half of a body.
    Break,
}

pub struct Mock {
    pub url: String,
    /// Each request's head and body.
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

pub fn says(message: Value, finish_reason: &str) -> Play {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    let choice = json!({"message": message, "finish_reason": finish_reason});
    Play::Reply(200, "", json!({"choices": [choice], "usage": usage}).to_string())
}

/// Every call has the same id, as with some small servers.
pub fn calls(calls: &[(&str, &str)]) -> Play {
    let calls = calls.iter().map(|(name, arguments)| {
        json!({"id": "0", "type": "function", "function": {"name": name, "arguments": arguments}})
    });
    says(json!({"content": null, "tool_calls": calls.collect::<Vec<_>>()}), "tool_calls")
}

pub fn evaluates(action: Value) -> Play {
    calls(&[("evaluate_candidate", &action.to_string())])
}

pub fn finishes() -> Play {
    calls(&[("finish", "{}")])
}

pub fn fails(status: u16, headers: &'static str, message: &str) -> Play {
    Play::Reply(status, headers, json!({"error": {"message": message}}).to_string())
}

impl Mock {
    pub fn playing(script: Vec<Play>) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        std::thread::spawn(move || {
            let last = script.last().unwrap().clone();
            for (stream, play) in
                listener.incoming().zip(script.into_iter().chain(std::iter::repeat(last)))
            {
                let stream = stream.unwrap();
                seen.lock().unwrap().push(read_request(&stream));
                answer(stream, play);
            }
        });
        Mock { url, requests }
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().iter().map(|(_, body)| body.clone()).collect()
    }

    pub fn first_head(&self) -> String {
        self.requests.lock().unwrap()[0].0.clone()
    }

    /// Runs `command` on `q.sql` with this model, and a key in the environment.
    pub fn drive(&self, desk: &Desk, command: &str, db: &str, more: &[&str]) -> Running {
        let mut binary = Command::new(BINARY);
        binary.args([
            command,
            "q.sql",
            "--db",
            db,
            "--json",
            "--model",
            "m",
            "--model-url",
            &self.url,
        ]);
        // A rewrite would share the model's budget.
        if command == "tune" && !more.contains(&"--fixes") {
            binary.args(["--fixes", "steering"]);
        }
        binary.args(more).current_dir(desk.path("")).env_clear().env("PLANWRIGHT_API_KEY", KEY);
        Running(binary.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }
}

fn read_request(stream: &TcpStream) -> (String, Value) {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap().parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    (head, serde_json::from_slice(&body).unwrap())
}

fn answer(mut stream: TcpStream, play: Play) {
    // The client may be gone.
    let _ = match play {
        Play::Reply(status, headers, body) => {
            let head = format!("HTTP/1.1 {status} X\r\n{headers}connection: close");
            write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        }
        Play::Hang => stream.read(&mut [0]).map(drop),
        Play::Break => write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{{\"choi"),
    };
}
