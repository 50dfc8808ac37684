//! `worker` and `query --workers`, as processes of their own.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use crate::support::{Desk, Ended, Running};

const SECRET: &str = "a-secret-that-is-long-enough";

struct Worker {
    process: Child,
    url: String,
}

fn command(desk: &Desk, arguments: &[&str], secret: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planwright"));
    command.args(arguments).current_dir(desk.path("")).env("PLANWRIGHT_WORKER_SECRET", secret);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

impl Worker {
    fn start(desk: &Desk, more: &[&str], secret: &str) -> Worker {
        let mut process =
            command(desk, &[&["worker", "--listen", "127.0.0.1:0"], more].concat(), secret);
        let mut line = String::new();
        BufReader::new(process.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        Worker { url: line.trim().strip_prefix("listening on ").expect(&line).to_owned(), process }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn start_query(desk: &Desk, workers: &[&Worker], sql: &str, secret: &str) -> Running {
    let urls = workers.iter().map(|it| it.url.as_str()).collect::<Vec<_>>().join(",");
    Running(command(
        desk,
        &["query", "--db", "db", "--format", "csv", "--workers", &urls, sql],
        secret,
    ))
}

fn query(desk: &Desk, workers: &[&Worker], sql: &str) -> Ended {
    start_query(desk, workers, sql, "").end()
}

fn desk_with(folders: &[(&str, &str)]) -> Desk {
    let desk = Desk::with("");
    for (folder, rows) in folders {
        desk.write("t.csv", rows);
        std::fs::create_dir_all(desk.path(folder)).unwrap();
        desk.run(&["seal", "t.csv", "--db", folder, "--table", "t"]).exits(0);
    }
    desk
}

#[test]
fn workers_share_a_table_and_keep_the_checks() {
    let desk = desk_with(&[("db", "n\n1\n2\n"), ("db", "n\n9223372036854775807\n")]);
    let workers = [(); 2].map(|()| Worker::start(&desk, &[], ""));
    for workers in [&[&workers[0], &workers[1]][..], &[&workers[0]]] {
        let sum = query(&desk, workers, "SELECT sum(n) AS s FROM t").exits(0);
        assert_eq!(sum.stdout, "s\n9223372036854775810\n");
        query(&desk, workers, "SELECT max(n + 1) FROM t")
            .exits(2)
            .says("the worker http://")
            .says("overflows BIGINT");
    }
}

#[test]
fn a_worker_keeps_its_own_budget() {
    let desk = desk_with(&[("db", "n\n1\n")]);
    let worker = Worker::start(&desk, &["--memory", "16MB", "--no-spill"], "");
    let sql = "SELECT max(c) FROM (SELECT count(*) AS c FROM range(9000000) t(n) GROUP BY n)";
    query(&desk, &[&worker], sql).exits(3).says(&worker.url).says("a budget of 16.0 MB");
}

#[test]
fn a_worker_with_other_files_refuses() {
    let desk = desk_with(&[("db", "n\n1\n2\n"), ("stale", "n\n1\n")]);
    let worker = Worker::start(&desk, &["--db", "stale"], "");
    assert_eq!(
        query(&desk, &[&worker], "FROM t")
            .exits(2)
            .says("tables or views differ")
            .stdout
            .lines()
            .nth(1),
        None
    );
}

#[test]
fn a_worker_that_dies_gives_an_error_and_no_answer() {
    let desk = desk_with(&[("db", "n\n1\n")]);
    let [healthy, doomed] = [(); 2].map(|()| Worker::start(&desk, &[], ""));
    let mut running = start_query(&desk, &[&doomed, &healthy], "FROM range(1000000000000)", "");
    running.0.stdout.as_mut().unwrap().read_exact(&mut [0; 1000]).unwrap();
    let url = doomed.url.clone();
    drop(doomed);
    running.end().exits(3).says(&format!("the worker {url} broke off"));

    let arguments = ["query", "--db", "db", "--workers", &url, "FROM t"];
    desk.run(&arguments).exits(3).says("cannot be reached");
    query(&desk, &[&healthy], "FROM t").exits(0);
}

#[test]
fn a_secret_is_demanded_off_loopback_and_checked() {
    let desk = desk_with(&[("db", "n\n1\n")]);
    desk.run(&["worker", "--listen", "0.0.0.0:0"]).exits(2).says("no shared secret");
    let worker = Worker::start(&desk, &[], SECRET);
    for wrong in ["", "another-secret-that-is-long"] {
        let ended = start_query(&desk, &[&worker], "FROM t", wrong).end();
        assert!(!ended.exits(2).says("secret is missing or wrong").stderr.contains("-is-long"));
    }
    assert_eq!(start_query(&desk, &[&worker], "FROM t", SECRET).end().exits(0).stdout, "n\n1\n");
    let with_password =
        ["query", "--db", "db", "--workers", "http://me:hunter2@127.0.0.1:1", "FROM t"];
    assert!(!desk.run(&with_password).exits(2).stderr.contains("hunter2"));
}
