//! The databases and files that the manual's commands speak of.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use planwright_testbed::{Database, Server};

use super::pages::{Page, checkout};
use crate::agent::mock::{Mock, finishes};
use crate::shop::{NEWEST, Shop, TWO_SAMPLES};

pub struct Stage<'a> {
    shop: Shop<'a>,
    copy: Database<'a>,
    model: Mock,
}

impl<'a> Stage<'a> {
    pub fn on(server: &'a Server) -> Stage<'a> {
        let shop = Shop::on(server, &format!("{TWO_SAMPLES}{NEWEST}"));
        let copy = Shop::on(server, "").db;
        for db in [&shop.db, &copy] {
            db.sql(include_str!("tables.sql"));
        }
        let calls = ["1", "2", "3"].map(|warehouse| NEWEST.replace("$1", warehouse) + ";");
        shop.db.sql(&format!("SET log_min_duration_statement = 0; {}", calls.concat()));
        fs::copy(server.folder.join("log"), shop.desk.path("postgresql.log")).unwrap();
        for folder in ["benchmarks", "crates", "examples", "scripts"] {
            symlink(checkout().join(folder), shop.desk.path(folder)).unwrap();
        }
        shop.desk.write("bench.toml", &Page::at("docs/bench.md").blocks("toml")[0].text);

        let stage = Stage { shop, copy, model: Mock::playing(vec![finishes()]) };
        let made = stage.run_in(&stage.shop.desk.path(""), include_str!("files.sh"));
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        stage
    }

    /// In a copy of the files, and with an empty hint table.
    pub fn run(&self, commands: &str) -> Output {
        self.shop.db.sql("TRUNCATE hint_plan.hints");
        let folder = tempfile::tempdir().unwrap();
        let mut copy = Command::new("cp");
        copy.arg("-a").arg(self.shop.desk.path(".")).arg(folder.path());
        assert!(copy.status().unwrap().success());
        self.run_in(folder.path(), commands)
    }

    fn run_in(&self, folder: &Path, commands: &str) -> Output {
        let ours = [
            ("postgresql://me@replica/shop", "$DB"),
            ("postgresql://me@primary/shop", "$DB"),
            ("postgresql://me@upgraded/shop", "$COPY_OF_DB"),
            ("postgresql://me@spare/shop", "$COPY_OF_DB"),
            ("\"$sandbox\"", "$COPY_OF_DB"),
            ("http://localhost:8080/v1", &self.model.url),
            ("http://127.0.0.1:7070", "$worker"),
        ];
        let commands =
            ours.iter().fold(commands.to_owned(), |text, (shown, ours)| text.replace(shown, ours));
        assert!(!commands.contains("://me@"), "the test has no such server in:\n{commands}");
        let binaries = Path::new(env!("CARGO_BIN_EXE_planwright")).parent().unwrap();
        Command::new("bash")
            .args(["-c", &format!("{}\n{commands}", include_str!("prelude.sh"))])
            .current_dir(folder)
            .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
            .env("DB", self.shop.db.url())
            .env("COPY_OF_DB", self.copy.url())
            .stdin(Stdio::null())
            .output()
            .unwrap()
    }
}
