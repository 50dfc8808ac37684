//! DuckDB and stock DataFusion, in a process of their own that times them.

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::json;

pub(crate) struct Rivals {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Rivals {
    pub fn start(folder: &Path, threads: usize) -> Result<Rivals, Box<dyn Error>> {
        let here = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut command = Command::new(here.join("../../../scripts/python"));
        command.arg("--rivals").arg(here.join("rival.py")).arg(folder).arg(threads.to_string());
        command.env("TOKIO_WORKER_THREADS", threads.to_string());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(process.stdout.take().ok_or("no pipe")?);
        Ok(Rivals { process, replies })
    }

    /// Seconds, or why the engine gave no right answer.
    pub fn time(
        &mut self,
        engine: &str,
        sql: &str,
        check: bool,
    ) -> Result<Result<f64, String>, Box<dyn Error>> {
        let request = json!({"engine": engine, "sql": sql, "check": check});
        writeln!(self.process.stdin.as_mut().ok_or("no pipe")?, "{request}")?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        Ok(serde_json::from_str(&line).map_err(|_| format!("{engine} ended"))?)
    }
}

impl Drop for Rivals {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}
