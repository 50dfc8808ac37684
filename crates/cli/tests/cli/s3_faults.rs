//! Tables in S3, on a server that answers wrongly in one way for each bucket.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::{fs, thread};

use crate::support::{Desk, Ended};

/// Each bucket has two objects, listed on two pages. Each object has the numbers 1 to 100.
struct Storage {
    desk: Desk,
    endpoint: String,
}

impl Storage {
    fn start() -> Storage {
        let desk = Desk::with("");
        desk.write("a.csv", (1..=100).fold("n\n".to_owned(), |csv, n| format!("{csv}{n}\n")));
        desk.run(&["seal", "a.csv", "--db", "db", "--table", "sealed"]).exits(0);
        let object = fs::read(desk.path("db/sealed/seal-0000000001.parquet")).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || listener.incoming().for_each(|it| answer(it.unwrap(), &object)));
        Storage { desk, endpoint }
    }

    fn sum(&self, bucket: &str) -> Ended {
        self.desk.write("db/planwright.toml", format!("[tables.t]\nlocation = 's3://{bucket}/t'"));
        let arguments = ["query", "--db", "db", "--format", "csv", "SELECT sum(n) AS n FROM t"];
        self.desk.start_with(&[("AWS_ENDPOINT_URL", &self.endpoint)], &arguments).end()
    }
}

fn answer(mut client: TcpStream, object: &[u8]) {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(bucket) = request.first().and_then(|it| it.split(['/', '?']).nth(1)) else { return };
    let range = request.iter().find_map(|it| it.strip_prefix("range: bytes=")?.split_once('-'));
    let (head, body) = match range {
        Some((first, last)) => part(bucket, object, first.parse().unwrap(), last.parse().unwrap()),
        None => {
            let is_second = request[0].contains("continuation-token");
            ("200 OK".to_owned(), page(bucket, is_second, object.len()).into_bytes())
        }
    };
    let length = body.len();
    let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    // The client hangs up on some of these.
    let _ = client.write_all(&[head.as_bytes(), &body].concat());
}

fn page(bucket: &str, is_second: bool, size: usize) -> String {
    let entry = |key| {
        let time = "<LastModified>2026-01-01T00:00:00Z</LastModified>";
        format!("<Contents><Key>{key}</Key><Size>{size}</Size><ETag>\"e\"</ETag>{time}</Contents>")
    };
    let (a, b) = (entry("t/a.parquet"), entry("t/b.parquet"));
    let (more, last) = ("<IsTruncated>true</IsTruncated>", "<IsTruncated>false</IsTruncated>");
    let token = "<NextContinuationToken>2</NextContinuationToken>";
    let inside = match (bucket, is_second) {
        ("no-token", _) => format!("{more}{a}"),
        ("empty-token", _) => format!("{a}{more}<NextContinuationToken/>"),
        ("marker", _) => format!("{more}<NextMarker>t/a.parquet</NextMarker>{a}"),
        ("shallow", _) => format!("{a}<CommonPrefixes><Prefix>t/k=1/</Prefix></CommonPrefixes>"),
        ("empty-page", false) => format!("{more}{token}"),
        ("empty-page", true) => format!("{last}{a}{b}"),
        (_, false) => format!("{more}{token}<KeyCount>1</KeyCount>{a}"),
        ("late-no-token", _) => more.to_owned(),
        ("late-error", _) => return "<Error><Code>InternalError</Code></Error>".to_owned(),
        ("late-nothing", _) => return String::new(),
        ("torn", _) => return format!("<ListBucketResult>{last}"),
        ("miscounted", _) => format!("{last}<KeyCount>1</KeyCount>"),
        ("overlapping", _) => format!("{last}{a}{b}"),
        ("endless", _) => format!("{more}{token}"),
        ("neighbour", _) => format!("{last}{b}{}", entry("t2/a.parquet")),
        _ => format!("{last}{b}"),
    };
    format!("<?xml version=\"1.0\"?>\n<ListBucketResult>{inside}</ListBucketResult>")
}

fn part(bucket: &str, object: &[u8], mut first: usize, mut last: usize) -> (String, Vec<u8>) {
    let (mut object, mut tag, is_column) = (object.to_vec(), "e", first == "PAR1".len());
    match bucket {
        "no-ranges" => return ("200 OK\r\nETag: \"e\"".to_owned(), object),
        "other-range" if is_column => (first, last) = (first + 1, last + 1),
        "other-tag" if is_column => tag = "f",
        "other-size" if is_column => object.push(0),
        "flipped" => object[100] ^= 1,
        _ => {}
    }
    let range = format!("Content-Range: bytes {first}-{last}/{}", object.len());
    let sent = if bucket == "short" && is_column { first..last } else { first..last + 1 };
    (format!("206 Partial Content\r\nETag: \"{tag}\"\r\n{range}"), object[sent].to_vec())
}

#[test]
fn a_listing_is_whole_or_an_error() {
    let s3 = Storage::start();
    for bucket in ["paged", "empty-page", "neighbour"] {
        assert_eq!(s3.sum(bucket).exits(0).stdout, "n\n10100\n", "{bucket}");
    }
    for (buckets, cause) in [
        (&["no-token", "empty-token", "marker", "late-no-token"][..], "its listing is cut off"),
        (
            &["late-error", "late-nothing", "torn", "miscounted"],
            "the answer is not a whole listing",
        ),
        (&["overlapping", "endless"], "its listing repeats itself"),
        (&["shallow"], "its listing leaves out"),
    ] {
        for bucket in buckets {
            s3.sum(bucket).exits(2).says(&format!("cannot read s3://{bucket}/t: {cause}"));
        }
    }
}

#[test]
fn other_bytes_than_were_asked_for_are_an_error() {
    let s3 = Storage::start();
    for (bucket, cause) in [
        ("no-ranges", "non-partial response"),
        ("other-range", "Requested 4.."),
        ("other-tag", "was changed or removed"),
        ("other-size", "was changed or removed"),
        ("short", "bytes were asked for"),
        ("flipped", "does not match its checksum"),
    ] {
        assert_eq!(s3.sum(bucket).exits(2).says(cause).stdout, "");
    }
}
