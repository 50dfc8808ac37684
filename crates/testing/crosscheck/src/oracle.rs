//! A real DuckDB, in a process of its own. It panics if that cannot be had.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::Answer;
use crate::answer::TIME_LIMIT;

pub struct Oracle {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// Replayed if DuckDB dies, or gives up on its database.
    scripts: Vec<String>,
}

/// Why DuckDB gave no answer, with its message.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Failure {
    /// The syntax is wrong, or there is no such table or function.
    Malformed(String),
    /// A column, a type or a value is wrong.
    Rejected(String),
    /// A crash, an internal error, or too little time or memory. The right answer is unknown.
    Broke(String),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reply {
    Answer(Answer),
    Failed(Failure),
}

impl Default for Oracle {
    fn default() -> Oracle {
        let here = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut process = Command::new(here.join("../../../scripts/python"))
            .arg(here.join("oracle.py"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("scripts/python runs");
        let replies = BufReader::new(process.stdout.take().expect("piped"));
        Oracle { process, replies, scripts: Vec::new() }
    }
}

impl Oracle {
    /// With the tables and views of an engine's folder. It copies the tables, because over
    /// Parquet DuckDB pushes casts into the scan, where they can fail for rows that are not wanted.
    pub fn on(folder: &Path) -> Oracle {
        Oracle::with_tables_as("TABLE", folder)
    }

    /// Reads the Parquet files themselves. The last digit of an average can depend on that.
    pub fn reading(folder: &Path) -> Oracle {
        Oracle::with_tables_as("VIEW", folder)
    }

    fn with_tables_as(kind: &str, folder: &Path) -> Oracle {
        let mut oracle = Oracle::default();
        for path in listing(folder) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let files = match path.extension() {
                Some(extension) if extension == "parquet" => path.clone(),
                _ if path.is_dir() && name != "views" => path.join("**/*.parquet"),
                _ => continue,
            };
            oracle.set_up(&format!(
                "CREATE {kind} \"{name}\" AS SELECT COLUMNS(lambda c: NOT starts_with(c, '__planwright')) \
                 FROM read_parquet('{}', union_by_name = true)",
                files.display()
            ));
        }
        // A view can only be made after those that it reads.
        let mut views = listing(&folder.join("views"));
        for _ in 0..views.len() {
            views.retain(|path| {
                let name = path.file_stem().unwrap_or_default().to_string_lossy();
                let sql = fs::read_to_string(path).expect("a view is text");
                oracle.try_set_up(&format!("CREATE VIEW \"{name}\" AS {sql}")).is_err()
            });
        }
        oracle
    }

    pub fn set_up(&mut self, script: &str) {
        self.try_set_up(script).unwrap_or_else(|error| panic!("DuckDB: {error:?}"));
    }

    fn try_set_up(&mut self, script: &str) -> Result<(), Failure> {
        self.request("script", script, TIME_LIMIT)?;
        self.scripts.push(script.to_owned());
        Ok(())
    }

    pub fn ask(&mut self, sql: &str) -> Result<Answer, Failure> {
        self.ask_within(sql, TIME_LIMIT)
    }

    pub fn ask_within(&mut self, sql: &str, limit: Duration) -> Result<Answer, Failure> {
        let reply = self.request("sql", sql, limit);
        if matches!(reply, Err(Failure::Broke(_))) {
            let scripts = std::mem::take(&mut self.scripts);
            *self = Oracle::default();
            scripts.iter().for_each(|script| self.set_up(script));
        }
        reply
    }

    /// A second chance at an answer, where a bug in DuckDB's optimizer breaks it down.
    pub fn ask_unoptimized(&mut self, sql: &str) -> Result<Answer, Failure> {
        self.request("script", "PRAGMA disable_optimizer", TIME_LIMIT)?;
        let reply = self.ask(sql);
        self.request("script", "PRAGMA enable_optimizer", TIME_LIMIT)?;
        reply
    }

    /// Ends the process as a crash would.
    pub fn crash(&mut self) {
        self.process.kill().expect("a process of our own");
    }

    fn request(&mut self, kind: &str, text: &str, limit: Duration) -> Result<Answer, Failure> {
        let mut exchange = || {
            let request = json!({kind: text, "seconds": limit.as_secs_f64()});
            writeln!(self.process.stdin.as_mut()?, "{request}").ok()?;
            let mut line = String::new();
            self.replies.read_line(&mut line).ok()?;
            serde_json::from_str(&line).ok()
        };
        match exchange() {
            Some(Reply::Answer(answer)) => Ok(answer),
            Some(Reply::Failed(failure)) => Err(failure),
            None => Err(Failure::Broke("its process ended".into())),
        }
    }
}

impl Drop for Oracle {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

pub(crate) fn listing(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let shown =
        entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']));
    let mut paths: Vec<PathBuf> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
