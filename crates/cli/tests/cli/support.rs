//! A folder to work in, and ways to read what the binary printed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// The columns of each table agree, so [`MISJUDGED`] is estimated at one row a side.
pub const TABLES: &str = "
    CREATE TABLE a AS SELECT n AS id, 'k' || n AS k, n % 10 AS x, n % 10 AS y, n % 10 AS z, n % 10 AS w
        FROM generate_series(1, 5000) n;
    CREATE TABLE b AS SELECT * FROM a;
    ANALYZE a, b;";

/// A nested loop by default, and far faster as a hash join.
pub const MISJUDGED: &str = "SELECT a.id FROM a JOIN b ON a.k = b.k
    WHERE (a.x, a.y, a.z, a.w) = (1, 1, 1, 1) AND (b.x, b.y, b.z, b.w) = (1, 1, 1, 1)";

pub struct Desk {
    folder: TempDir,
}

pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub struct Running(pub Child);

impl Desk {
    /// With `q.sql`, which holds `workload`.
    pub fn with(workload: &str) -> Desk {
        let desk = Desk { folder: tempfile::tempdir().unwrap() };
        desk.write("q.sql", workload);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        self.start_with(&[], arguments)
    }

    pub fn start_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Running {
        let mut command = Command::new(env!("CARGO_BIN_EXE_planwright"));
        command.args(arguments).current_dir(&self.folder).env_clear().env("HOME", self.path(""));
        command.envs(variables.iter().copied());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Running(command.spawn().unwrap())
    }

    pub fn run(&self, arguments: &[&str]) -> Ended {
        self.start(arguments).end()
    }

    /// Puts a query's rows into the folder `db`, where `--output` does not write.
    #[cfg(feature = "engine")]
    pub fn add_parquet(&self, name: &str, sql: &str) {
        self.run(&["query", "--db", "db", sql, "--output", "added.parquet"]).exits(0);
        fs::rename(self.path("added.parquet"), self.path(name)).unwrap();
    }

    /// Tunes `q.sql` into the run folder `run`.
    pub fn start_tuning(&self, url: &str, more: &[&str]) -> Running {
        self.start(&[&["tune", "q.sql", "--db", url, "--out", "run", "--json"], more].concat())
    }

    pub fn tune(&self, url: &str, more: &[&str]) -> Ended {
        self.start_tuning(url, more).end()
    }

    /// As [`Desk::tune`], with no rewrite to share the budget or to win.
    pub fn steer(&self, url: &str, more: &[&str]) -> Ended {
        self.tune(url, &[&["--fixes", "steering"], more].concat())
    }

    pub fn any_file_holds(&self, text: &str) -> bool {
        fn search(path: &Path, text: &str) -> bool {
            match fs::read_dir(path) {
                Ok(mut entries) => entries.any(|entry| search(&entry.unwrap().path(), text)),
                Err(_) => fs::read_to_string(path).unwrap().contains(text),
            }
        }
        search(self.folder.path(), text)
    }
}

impl Running {
    pub fn press_ctrl_c(&self) {
        let kill = format!("kill -INT {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn end(self) -> Ended {
        let output = self.0.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ended {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ended {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ended {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ended {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn queries(&self) -> Vec<Value> {
        self.json()["queries"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn has_statuses(self, expected: &[&str]) -> Ended {
        let statuses: Vec<Value> = self.queries().iter().map(|q| q["status"].clone()).collect();
        assert_eq!(statuses, expected, "{}{}", self.stdout, self.stderr);
        self
    }
}

pub fn warns(query: &Value, code: &str) -> bool {
    query["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == code)
}
