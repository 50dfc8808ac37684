//! Real servers for the tests, through `scripts/postgres`. A test panics if it cannot have one.
//!
//! Internal to planwright.

pub mod soup;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

/// Runs until it is dropped, or the test process ends in any way.
pub struct Server {
    script: Child,
    pub port: u16,
    /// The password of the superuser, `postgres`. Only TCP asks for it.
    pub password: String,
    /// Holds the socket, `data/` and `log`.
    pub folder: PathBuf,
}

pub struct Database<'a> {
    pub server: &'a Server,
    pub name: String,
}

/// The folder of sample queries. Each file's first line says how tuning it must end.
pub fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("cases")
}

/// The major version of a server whose test names none. `scripts/test-versions` changes it.
pub fn version() -> u32 {
    std::env::var("PLANWRIGHT_PG_VERSION").map_or(17, |it| it.parse().expect("a major version"))
}

fn script() -> Command {
    Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../scripts/postgres"))
}

/// One of the server's programs, such as `psql` or `pgbouncer`, run as the server's user.
pub fn program(name: &str) -> Command {
    let mut command = script();
    command.args(["exec", name]);
    command
}

/// Python with the packages that `scripts/python` lists.
pub fn python() -> Command {
    Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../scripts/python"))
}

/// Polls until `holds`, and panics after a minute.
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Server {
    /// For tests that change nothing outside their own database.
    pub fn shared() -> &'static Server {
        static SHARED: LazyLock<Server> = LazyLock::new(|| Server::start(&[]));
        &SHARED
    }

    /// Each setting is `NAME=VALUE`.
    pub fn start(settings: &[&str]) -> Server {
        Server::serve(&[], settings)
    }

    /// An earlier major version, without pg_hint_plan.
    pub fn start_older() -> Server {
        Server::serve(&["--version", "15"], &[])
    }

    /// PostgreSQL 18 with pg_hint_plan, or [`version`] if that is later. Each setting is `NAME=VALUE`.
    pub fn start_newer(settings: &[&str]) -> Server {
        Server::serve(&["--version", &version().max(18).to_string()], settings)
    }

    /// PostgreSQL 15, 17, 18 or 19. Each setting is `NAME=VALUE`. Only 19 can be missing, since it
    /// comes from a suite that moves: the test then returns early. 19 loads pg_hint_plan if Debian
    /// has it, and has no HypoPG.
    pub fn of(version: u32, settings: &[&str]) -> Option<Server> {
        static HAS_19: LazyLock<bool> = LazyLock::new(|| {
            let install = script().args(["--version", "19", "install"]).status();
            let installed = install.is_ok_and(|status| status.success());
            if !installed {
                // `eprintln!` would be hidden with the output of a test that passes.
                let notice = "PostgreSQL 19 could not be fetched: SKIPPING the tests that need it.";
                let _ = writeln!(std::io::stderr(), "{notice}");
            }
            installed
        });
        (version != 19 || *HAS_19)
            .then(|| Server::serve(&["--version", &version.to_string()], settings))
    }

    /// PostgreSQL 19 with plan advice, its stash and pg_stat_statements, and without pg_hint_plan.
    pub fn with_advice(settings: &[&str]) -> Option<Server> {
        let modules = [
            "session_preload_libraries=",
            "shared_preload_libraries=pg_plan_advice,pg_stash_advice,pg_stat_statements",
        ];
        Server::of(19, &[&modules, settings].concat())
    }

    fn serve(flags: &[&str], settings: &[&str]) -> Server {
        let mut script = script()
            .args(flags)
            // A vacuum in the middle of a test would change its default plan.
            .args(["serve", "autovacuum=off"])
            .args(settings)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("scripts/postgres runs");
        let mut lines = BufReader::new(script.stdout.take().expect("piped")).lines();
        let mut line = || lines.next().and_then(Result::ok).expect("the test server starts");
        let (url, folder) = (line(), line().into());
        let parts: Vec<&str> = url.split([':', '@', '/']).collect();
        let [.., password, _host, port, _database] = parts[..] else { panic!("odd URL {url}") };
        Server { script, port: port.parse().expect("a port"), password: password.into(), folder }
    }

    /// A new database, after `setup` has run in it.
    pub fn database(&self, setup: &str) -> Database<'_> {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed));
        Database { server: self, name: "postgres".into() }.sql(&format!("CREATE DATABASE {name}"));
        let database = Database { server: self, name };
        database.sql(setup);
        database
    }

    /// A new database with the schema that the sample queries need.
    pub fn shop(&self) -> Database<'_> {
        self.database(include_str!("../cases/schema/shop.sql"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the script's input, which is its cue to stop the server.
        let _ = self.script.wait();
    }
}

impl Database<'_> {
    pub fn url(&self) -> String {
        self.url_as("postgres", &self.server.password)
    }

    pub fn url_as(&self, user: &str, password: &str) -> String {
        format!("postgresql://{user}:{password}@127.0.0.1:{}/{}", self.server.port, self.name)
    }

    /// Runs a script as the superuser, and returns what it printed, with `|` between columns.
    pub fn sql(&self, script: &str) -> String {
        psql(&self.url(), script)
    }
}

pub fn psql(url: &str, script: &str) -> String {
    let mut psql = program("psql")
        .args(["-XqAt", "-v", "ON_ERROR_STOP=1", url])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("psql runs");
    // If psql has already failed, its own message says more than the broken pipe.
    let _ = psql.stdin.take().expect("piped").write_all(script.as_bytes());
    let output = psql.wait_with_output().expect("psql ends");
    assert!(output.status.success(), "psql: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// For property tests: the same cases on every run. `PROPTEST_CASES` runs more.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}
