//! Tables in S3, on a real server.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use object_store::ObjectStoreExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use tokio::runtime::Runtime;

use crate::support::{Desk, Ended, Running};

struct Storage {
    desk: Desk,
    server: Child,
    endpoint: String,
    key: String,
    secret: String,
    store: AmazonS3,
    runtime: Runtime,
}

impl Storage {
    fn start(config: &str) -> Storage {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/s3"));
        script.args(["serve", "lake"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = script.spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let [endpoint, key, secret] = [(); 3].map(|()| lines.next().unwrap().unwrap());
        let store = AmazonS3Builder::new().with_bucket_name("lake").with_endpoint(&endpoint);
        let store =
            store.with_allow_http(true).with_access_key_id(&key).with_secret_access_key(&secret);
        let desk = Desk::with("");
        fs::create_dir(desk.path("db")).unwrap();
        desk.write("db/planwright.toml", config);
        let (store, runtime) = (store.build().unwrap(), Runtime::new().unwrap());
        Storage { desk, server, endpoint, key, secret, store, runtime }
    }

    fn parquet(&self, sql: &str) -> Vec<u8> {
        self.desk.run(&["query", "--db", "db", sql, "--output", "made.parquet"]).exits(0);
        fs::read(self.desk.path("made.parquet")).unwrap()
    }

    fn put(&self, key: &str, bytes: Vec<u8>) {
        self.runtime.block_on(self.store.put(&key.into(), bytes.into())).unwrap();
    }

    /// Later variables override earlier ones.
    fn start_query(&self, sql: &str, more: &[(&str, &str)]) -> Running {
        let variables = [
            ("AWS_ENDPOINT_URL", &*self.endpoint),
            ("AWS_ACCESS_KEY_ID", &self.key),
            ("AWS_SECRET_ACCESS_KEY", &self.secret),
        ];
        let arguments = ["query", "--db", "db", "--format", "csv", "--threads", "1", sql];
        self.desk.start_with(&[&variables, more].concat(), &arguments)
    }

    fn query(&self, sql: &str) -> Ended {
        self.start_query(sql, &[]).end()
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

#[test]
fn objects_are_read_as_a_folder_s_files_are() {
    let s3 = Storage::start(
        "[tables.events]\nlocation = 's3://lake/raw/events'\n\
         [tables.one]\nlocation = 's3://lake/raw/events/day=2024-01-01/a.parquet'\n\
         [tables.none]\nlocation = 's3://lake/nothing/'\n\
         [tables.lost]\nlocation = 's3://no-such-bucket/x'\n",
    );
    let rows = s3.parquet("SELECT n, 'n' || n AS s FROM range(1000) t(n)");
    for key in ["day=2024-01-01/a", "day=2024-01-02/å b", "_temporary/c", ".d"] {
        s3.put(&format!("raw/events/{key}.parquet"), rows.clone());
    }
    s3.put("raw/events-old/e.parquet", rows.clone());
    s3.put("raw/events/_SUCCESS", Vec::new());
    let by_day = "SELECT day, sum(n) AS n, max(s) AS s FROM Events GROUP BY ALL ORDER BY 1";
    assert_eq!(
        s3.query(by_day).exits(0).stdout,
        "day,n,s\n2024-01-01,499500,n999\n2024-01-02,499500,n999\n"
    );
    assert_eq!(s3.query("FROM one LIMIT 1").exits(0).stdout, "n,s\n0,n0\n");
    assert_eq!(s3.query("SHOW TABLES").exits(0).stdout, "name\nevents\nlost\nnone\none\n");

    s3.query("FROM none").exits(2).says("no Parquet object at s3://lake/nothing");
    s3.query("FROM lost").exits(2).says("cannot read s3://no-such-bucket/x: NoSuchBucket");
    let with = |variables: &[(&str, &str)]| s3.start_query("FROM events", variables).end().exits(2);
    with(&[("AWS_SECRET_ACCESS_KEY", "mistyped")]).says("SignatureDoesNotMatch");
    with(&[("AWS_SECRET_ACCESS_KEY", "")]).says("only one of");
    with(&[("AWS_SESSION_TOKEN", "two\nlines")]).says("AWS_SESSION_TOKEN holds white space");
    with(&[("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")]).says("AccessDenied");

    s3.put("raw/events/cut.parquet", rows[..rows.len() - 9].to_vec());
    s3.query("FROM events").exits(2).says("events/cut.parquet is damaged");
    s3.desk.write("a.csv", "n\n1\n");
    s3.desk.run(&["seal", "a.csv", "--db", "db", "--table", "one"]).exits(2).says("only reads");
    s3.desk.write("db/one.parquet", rows);
    s3.query("FROM one").exits(2).says("could mean one.parquet or s3://lake/");
    s3.desk.write("db/planwright.toml", "[tables.t]\nlocation = 's3://me:hunter2@lake/x'");
    assert!(!s3.query("SELECT 1").exits(2).says("line 2").stderr.contains("hunter2"));
}

#[test]
fn an_object_that_is_replaced_under_a_query_fails_it() {
    let s3 = Storage::start("[tables.t]\nlocation = 's3://lake/t'");
    // Of the same size and layout, so that nothing but the version tells them apart.
    let [old, new] =
        ["old", "new"].map(|word| s3.parquet(&format!("SELECT '{word}' AS s FROM range(1200000)")));
    assert_eq!(old.len(), new.len());
    s3.put("t/a.parquet", old);
    // With its output unread, the query stops well before its last row group.
    let mut running = s3.start_query("FROM t", &[]);
    let mut lines = BufReader::new(running.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.nth(1).unwrap(), "old");
    s3.put("t/a.parquet", new);
    assert!(lines.all(|line| line == "old"));
    running.end().exits(2).says("s3://lake/t/a.parquet was changed or removed");
    assert_eq!(s3.query("FROM t LIMIT 1").exits(0).stdout, "s\nnew\n");
}
