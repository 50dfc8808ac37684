//! Servers that stall or break the protocol, played by a script.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::Ordering;
use std::time::Duration;

use planwright_postgres_client::Error;

use super::*;

fn message(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

fn welcome() -> Vec<u8> {
    [message(b'R', &[0; 4]), message(b'K', &[1; 8]), message(b'Z', b"I")].concat()
}

/// Answers each request of the first client with the next reply, and then says nothing more.
/// It hangs up on later clients, which are cancel requests.
fn scripted(replies: Vec<Vec<u8>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        for reply in replies {
            assert!(client.read(&mut [0; 4096]).unwrap() > 0);
            client.write_all(&reply).unwrap();
        }
        listener.incoming().for_each(drop);
    });
    format!("host=127.0.0.1 port={port} user=me password=pw sslmode=disable")
}

#[test]
fn something_else_on_the_port_is_recognised() {
    let http = b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec();
    for (reply, mode) in [(&http, "disable"), (&http, "prefer"), (&b"Sextra".to_vec(), "require")] {
        let db = format!("{} sslmode={mode}", scripted(vec![reply.clone()]));
        assert!(!refused(&db, "the port of a PostgreSQL server").transient);
    }
}

#[test]
fn a_server_cannot_skip_a_step_of_the_login() {
    let scram = message(b'R', b"\0\0\0\x0aSCRAM-SHA-256\0\0");
    refused(&scripted(vec![scram, welcome()]), "protocol");
    refused(&scripted(vec![message(b'Z', b"I")]), "protocol");
}

#[test]
fn opening_gives_up_on_a_timeout_or_an_interrupt() {
    assert!(refused(&format!("{} connect_timeout=1", scripted(vec![])), "timed out").transient);

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let target = Target::parse(&format!("host=127.0.0.1 port={port} connect_timeout=0")).unwrap();
    let interrupt = Arc::new(AtomicBool::new(false));
    let flag = interrupt.clone();
    let opening = std::thread::spawn(move || Connection::open(&target, flag).err());
    let _held_open = listener.accept().unwrap();
    interrupt.store(true, Ordering::Relaxed);
    let error = opening.join().unwrap().unwrap();
    assert!(error.problem.cause.contains("interrupted") && !error.transient);
}

#[test]
fn a_malformed_reply_loses_the_connection() {
    for reply in [
        message(b'D', b"\0\0"),
        [message(b'T', b"\0\0"), message(b'D', b"\0\x01\0\0\0\0")].concat(),
        message(b'T', b"\0\x01name"),
        message(b'E', b"Mno end"),
        message(b'?', b""),
        b"D\0\0\0\x03".to_vec(),
        b"D\xff\xff\xff\xff".to_vec(),
    ] {
        let outcome = open(&scripted(vec![welcome(), reply])).unwrap().query("SELECT", &[]);
        assert!(
            matches!(&outcome, Err(Error::Lost(why)) if why.contains("protocol")),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_server_that_ignores_cancels_is_given_up() {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut connection, interrupt) = open_interruptible(&scripted(vec![welcome()]));
            interrupt.store(true, Ordering::Relaxed);
            assert!(matches!(connection.batch("ROLLBACK"), Err(Error::Interrupted)));
            assert!(matches!(connection.batch("ROLLBACK"), Err(Error::Lost(_))));
        });
        let mut connection = open(&scripted(vec![welcome()])).unwrap();
        connection.set_timeout(Some(Duration::ZERO));
        let outcome = connection.query("SELECT", &[]);
        assert!(matches!(&outcome, Err(Error::Lost(why)) if why.contains("cancel")), "{outcome:?}");
    });
}
