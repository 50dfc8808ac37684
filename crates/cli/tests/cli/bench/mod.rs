//! `bench` and `profile`. Where a verdict matters, the programs print their own times, so that no
//! test depends on the machine's speed.

mod commands;
mod hyperfine;
mod matrix;
mod profile;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Desk, Ended};

/// One field of each of a list's objects.
fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

impl Ended {
    fn of_results(&self, field: &str) -> Vec<Value> {
        each(&self.json()["results"], field)
    }

    #[track_caller]
    fn has_results(self, statuses: &[&str]) -> Ended {
        assert_eq!(self.of_results("status"), statuses, "{}{}", self.stdout, self.stderr);
        self
    }
}

#[track_caller]
fn eventually(what: &str, has_happened: impl Fn() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < Duration::from_secs(30), "never: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Of the process whose id is in the file. A zombie has ended.
fn has_ended(desk: &Desk, file: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", desk.read(file).trim()));
    stat.ok().is_none_or(|stat| stat.contains(") Z "))
}
