//! `cases/spelling.sql` has a schema, then blocks of a statement and, after `=>`, a rewrite of it in
//! any spelling. Their merges are in `cases/spelling.golden`.

use std::fmt::Write;

use itertools::Itertools;
use planwright_base::lexer::tokens;
use planwright_postgres::Postgres;
use planwright_testbed::Server;

use super::*;
use crate::cases::connect;
use crate::context::Memory;

const CASES: &str = include_str!("../../cases/spelling.sql");

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    CASES.split("\n----\n").skip(1).map(|block| block.trim_end().split_once("\n=>\n").unwrap())
}

fn with_server(test: impl FnOnce(&mut Postgres)) {
    let db = Server::shared().database(CASES.split("\n----\n").next().unwrap());
    test(&mut connect(&db).0);
}

fn restored(server: &mut Postgres, original: &str, rewrite: &str) -> String {
    let memory = Memory::new(original, Vec::new());
    let restore = |cx: &Context| {
        restore(cx, original, &print::select(cx, &bind::statement(cx, rewrite).unwrap()))
    };
    Context::with(server, &memory, restore).unwrap()
}

#[test]
fn a_rewrite_keeps_the_user_s_spelling_and_every_comment() {
    with_server(|server| {
        let mut golden = String::new();
        for (original, rewrite) in cases() {
            let merged = restored(server, original, rewrite);
            let comments = |sql: &str| {
                let comments = tokens(sql).filter(|it| it.is_comment());
                comments.map(|it| it.text.to_owned()).sorted().collect_vec()
            };
            assert_eq!(comments(&merged), comments(&with_hint(original, "")), "{merged}");
            assert!(crate::mean_the_same(server, rewrite, &merged).unwrap(), "{merged}");
            let windows = restored(server, &original.replace('\n', "\r\n"), rewrite);
            assert!(
                !original.contains('\n') || windows == merged.replace('\n', "\r\n"),
                "{windows:?}"
            );
            writeln!(golden, "{original}\n=>\n{merged}\n----").unwrap();
        }
        expect_test::expect_file!["../../cases/spelling.golden"].assert_eq(&golden);
    });
}

#[test]
fn an_unchanged_statement_comes_back_as_it_was() {
    with_server(|server| {
        for sql in cases().flat_map(<[&str; 2]>::from).map(|it| with_hint(it, "")) {
            assert_eq!(restored(server, &sql, &sql), sql);
            let spread = tokens(&sql).map(|it| it.text).join("\n\t").replace(":\n\t:", "::");
            assert_eq!(restored(server, &spread, &spread), spread);
        }
    });
}

#[test]
fn a_huge_statement_is_restored_too() {
    with_server(|server| {
        let list = (0..3000).map(|n| format!("({n})")).join(",");
        let sql = |table: &str| format!("select id from {table} where id in ({list})");
        assert_eq!(restored(server, &sql("orders"), &sql("customers")), sql("customers"));
    });
}
