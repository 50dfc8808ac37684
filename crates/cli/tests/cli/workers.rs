//! `worker` and `query --workers`, as processes of their own.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;

use planwright_testbed::python;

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
        let folder = if more.contains(&"--db") { &[][..] } else { &["--db", "db"] };
        let mut process =
            command(desk, &[&["worker", "--listen", "127.0.0.1:0"], folder, more].concat(), secret);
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
        fs::create_dir_all(desk.path(folder)).unwrap();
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
    desk.run(&["worker", "--db", "db", "--listen", "0.0.0.0:0"]).exits(2).says("no shared secret");
    let worker = Worker::start(&desk, &[], SECRET);
    for wrong in ["", "another-secret-that-is-long"] {
        let ended = start_query(&desk, &[&worker], "FROM t", wrong).end();
        assert!(!ended.exits(2).says("secret is missing or wrong").stderr.contains("-is-long"));
    }
    assert_eq!(start_query(&desk, &[&worker], "FROM t", SECRET).end().exits(0).stdout, "n\n1\n");
    let without = Worker::start(&desk, &[], "");
    let ended = start_query(&desk, &[&without], "FROM t", SECRET).end();
    ended.exits(2).says("does not have the shared secret");
    let with_password =
        ["query", "--db", "db", "--workers", "http://me:hunter2@127.0.0.1:1", "FROM t"];
    assert!(!desk.run(&with_password).exits(2).stderr.contains("hunter2"));
}

#[test]
fn a_worker_needs_a_folder_and_reads_no_other() {
    let desk = desk_with(&[("db", "n\n1\n")]);
    desk.run(&["worker"]).exits(2).says("--db");
    fs::create_dir(desk.path("empty")).unwrap();
    let worker = Worker::start(&desk, &["--db", "empty"], "");
    query(&desk, &[&worker], "FROM t").exits(2).says("there is no table");
}

#[test]
fn other_contents_are_refused_though_size_time_and_statistics_are_equal() {
    let sealed = desk_with(&[("db", "n\n1\n5\n9\n"), ("copy", "n\n1\n6\n9\n")]);
    let foreign = Desk::with("");
    for (folder, middle) in [("db", 5), ("copy", 6)] {
        fs::create_dir_all(foreign.path(&format!("{folder}/t"))).unwrap();
        let file = foreign.path(&format!("{folder}/t/1.parquet"));
        let sql = format!(
            "COPY (SELECT unnest([1, {middle}, 9]) n) TO '{}' (COMPRESSION uncompressed)",
            file.display()
        );
        let script = "import duckdb, sys; duckdb.sql(sys.argv[1])";
        assert!(python().args(["-c", script, &sql]).status().unwrap().success());
    }
    for desk in [sealed, foreign] {
        let file_in = |table| {
            let mut files = fs::read_dir(desk.path(table)).unwrap().map(|it| it.unwrap().path());
            files.find(|it| it.extension().is_some_and(|it| it == "parquet")).unwrap()
        };
        let (ours, other) = (file_in("db/t"), fs::read(file_in("copy/t")).unwrap());
        fs::remove_file(file_in("copy/t")).unwrap();
        let (copy, stamp) = (desk.path("copy/t").join(ours.file_name().unwrap()), ours.metadata());
        let stamp = stamp.unwrap();
        let replace = |bytes: &[u8]| {
            assert_eq!(bytes.len() as u64, stamp.len());
            let mut file = File::create(&copy).unwrap();
            file.write_all(bytes).and_then(|()| file.set_modified(stamp.modified()?)).unwrap();
        };
        replace(&fs::read(&ours).unwrap());
        let (worker, sql) = (Worker::start(&desk, &["--db", "copy"], ""), "SELECT sum(n) s FROM t");
        assert_eq!(query(&desk, &[&worker], sql).exits(0).stdout, "s\n15\n");
        replace(&other);
        query(&desk, &[&worker], sql).exits(2).says("tables or views differ");
    }
}

fn ask(desk: &Desk, url: &str, more: &[&str], secret: &str) -> Ended {
    let arguments = ["query", "--db", "db", "--format", "csv", "FROM t -- private", "--workers"];
    Running(command(desk, &[&arguments[..], &[url], more].concat(), secret)).end()
}

#[test]
fn off_loopback_both_sides_need_tls_and_the_certificate_is_verified() {
    let desk = desk_with(&[("db", "n\n1\n")]);
    let open = command(&desk, &["worker", "--db", "db", "--listen", "0.0.0.0:0"], SECRET);
    Running(open).end().exits(2).says("needs TLS");
    ask(&desk, "http://0.0.0.0:1", &[], SECRET).exits(2).says("needs TLS");
    ask(&desk, "https://0.0.0.0:1", &[], "").exits(2).says("needs a shared secret");

    for name in ["cert", "other"] {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=workers \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 \
             -keyout {name}.key -out {name}.pem"
        );
        let mut openssl = Command::new("openssl");
        openssl.args(request.split(' ')).current_dir(desk.path(""));
        assert!(openssl.output().unwrap().status.success());
    }
    let worker = Worker::start(&desk, &["--tls-cert", "cert.pem", "--tls-key", "cert.key"], SECRET);
    let (url, trust) = (&worker.url, ["--workers-ca", "cert.pem"]);
    assert_eq!(ask(&desk, url, &trust, SECRET).exits(0).stdout, "n\n1\n");
    ask(&desk, url, &trust, "another-secret-that-is-long").exits(2).says("missing or wrong");
    ask(&desk, url, &[], SECRET).exits(2).says("cannot be trusted");
    ask(&desk, url, &["--workers-ca", "other.pem"], SECRET).exits(2).says("cannot be trusted");
    let misnamed = url.replace("127.0.0.1", "localhost");
    ask(&desk, &misnamed, &trust, SECRET).exits(2).says("cannot be trusted");
    ask(&desk, &url.replace("https", "http"), &[], SECRET).exits(2).says("https://");
}

/// Runs a query through a relay. Gives what the query sent, and what the worker did.
fn overheard(desk: &Desk, worker: &str) -> [Vec<u8>; 2] {
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", relay.local_addr().unwrap());
    let pass = |mut from: &TcpStream, mut to: &TcpStream| {
        let (mut all, mut buffer) = (Vec::new(), [0; 4096]);
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            all.extend(&buffer[..count]);
            let _ = to.write_all(&buffer[..count]);
        }
        let _ = to.shutdown(Shutdown::Write);
        all
    };
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(ask(desk, &url, &[], SECRET).exits(0).stdout, "n\n1\n"));
        let (query, worker) = (relay.accept().unwrap().0, TcpStream::connect(worker).unwrap());
        thread::scope(|scope| {
            let answered = scope.spawn(|| pass(&worker, &query));
            [pass(&query, &worker), answered.join().unwrap()]
        })
    })
}

/// Gives all that the other end says to a recording.
fn replay(mut socket: TcpStream, recording: &[u8]) -> Vec<u8> {
    let mut heard = Vec::new();
    // The other end may hang up at any point.
    let _ = socket.write_all(recording).and_then(|()| socket.shutdown(Shutdown::Write));
    let _ = io::copy(&mut socket, &mut heard);
    heard
}

#[test]
fn the_secret_is_never_sent_and_a_recording_passes_for_neither_side() {
    let desk = desk_with(&[("db", "n\n1\n")]);
    let worker = Worker::start(&desk, &[], SECRET);
    let address = worker.url.trim_start_matches("http://");
    let holds =
        |bytes: &[u8], text: &str| bytes.windows(text.len()).any(|it| it == text.as_bytes());
    let [asked, answered] = overheard(&desk, address);
    assert!(holds(&asked, "private") && !holds(&asked, SECRET) && !holds(&answered, SECRET));

    // Its greeting, a nonce, that it has a secret, and that the signature is wrong.
    let heard = replay(TcpStream::connect(address).unwrap(), &asked);
    assert_eq!(heard["planwright worker 1\n".len() + 32..], [1, 0]);

    let impostor = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", impostor.local_addr().unwrap());
    let heard = thread::spawn(move || replay(impostor.accept().unwrap().0, &answered));
    let ended = ask(&desk, &url, &[], SECRET).exits(2).says("does not have the shared secret");
    assert!(ended.stdout.is_empty() && !holds(&heard.join().unwrap(), "private"));
}

#[test]
fn a_worker_with_other_time_zone_rules_refuses() {
    let desk = desk_with(&[("db", "n\n1\n")]);
    let worker = Worker::start(&desk, &[], "");
    desk.write("tzdata.zi", "# version 2999a\n");
    let arguments = ["query", "--db", "db", "--workers", &worker.url, "FROM t"];
    let ended = desk.start_with(&[("TZDIR", ".")], &arguments).end();
    ended.exits(2).says("the query's are 2999a");
}
