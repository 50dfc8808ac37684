//! Which requests go through the environment's proxy.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use planwright_testbed::Server;

use super::mock::{Mock, finishes};
use crate::support::{Desk, Ended};

/// The URL of a server that refuses everything, and the first line of each request.
fn refuser() -> (String, Receiver<String>) {
    let (listener, (sender, lines)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = head.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.into_iter().next().unwrap_or_default());
            let _ = stream.write_all(b"HTTP/1.1 403 No\r\ncontent-length: 0\r\n\r\n");
        }
    });
    (url, lines)
}

fn every_variable(proxy: &str) -> [(&str, &str); 6] {
    ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]
        .map(|name| (name, proxy))
}

fn tune(model_url: &str, variables: &[(&str, &str)]) -> Ended {
    let (db, desk) = (Server::shared().database(""), Desk::with("SELECT 1"));
    let arguments = ["tune", "q.sql", "--db", &db.url(), "--model", "m", "--model-url", model_url];
    desk.start_with(variables, &arguments).end()
}

#[test]
fn a_model_on_this_machine_is_reached_without_the_proxy() {
    let ((proxy, proxied), mock) = (refuser(), Mock::playing(vec![finishes()]));
    tune(&mock.url, &every_variable(&proxy)).exits(0);
    assert_eq!((mock.requests().len(), proxied.try_iter().count()), (1, 0));
}

#[test]
fn another_model_is_reached_through_its_schemes_proxy() {
    let [(plain, by_plain), (secure, by_secure)] = [refuser(), refuser()];
    tune("http://model.invalid/v1", &[("http_proxy", &plain), ("HTTPS_PROXY", &secure)]).exits(3);
    assert_eq!(by_plain.try_recv().unwrap(), "CONNECT model.invalid:80 HTTP/1.1");
    assert_eq!(by_secure.try_iter().count(), 0);
}

#[cfg(feature = "engine")]
#[test]
fn storage_on_this_machine_is_reached_without_the_proxy() {
    let ([(proxy, proxied), (storage, asked)], desk) = ([refuser(), refuser()], Desk::with(""));
    desk.write("planwright.toml", "[tables.t]\nlocation = 's3://lake/t'");
    let variables = [&every_variable(&proxy)[..], &[("AWS_ENDPOINT_URL", &storage)]].concat();
    desk.start_with(&variables, &["query", "--db", ".", "FROM t"]).end().says("403");
    assert!(asked.try_recv().unwrap().contains("/lake"));
    assert_eq!(proxied.try_iter().count(), 0);
}
