//! Kills `export --apply`, `--undo` and `check --retire` at each step, through a proxy that holds
//! their messages to the server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use planwright_store::{Deployment, LockFile};
use planwright_testbed::{Database, wait_until};

use crate::shop::{NEWEST, Shop};
use crate::support::{Ended, Running};

const APPLY: &[&str] = &["export", "--as", "hint-table", "--apply", "--allow-single-sample"];
const OVERWRITE: &[&str] =
    &["export", "--as", "hint-table", "--apply", "--allow-single-sample", "--overwrite"];
const UNDO: &[&str] = &["export", "--as", "hint-table", "--apply", "--undo"];
const LOCK: &str = "planwright.lock";

/// What a step's message holds: the start of a connection, or a part of a write. Every other message
/// only reads, and the lock changes only between two connections, or after the last.
const STEPS: &[&str] = &["application_name\0", "READ WRITE;", "RETURNING 1", "COMMIT\0"];
const COMMIT: &[&str] = &["COMMIT\0"];

/// What becomes of a message that is held.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    Lost,
    /// The server gets it, and the client no answer.
    Unanswered,
    Delivered,
}

struct Trap {
    marks: &'static [&'static str],
    skip: usize,
    sprung: Sender<Sender<Fate>>,
}

type Traps = Arc<Mutex<Option<Trap>>>;

fn relay(mut client: TcpStream, port: u16, trap: &Traps) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut answers, mut back) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut back));
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let message = String::from_utf8_lossy(&buffer[..length]);
        let sprung = trap.lock().unwrap().take_if(|trap| {
            let is_step = trap.marks.iter().any(|mark| message.contains(mark));
            is_step && trap.skip.checked_sub(1).inspect(|left| trap.skip = *left).is_none()
        });
        let fate = sprung.map_or(Fate::Delivered, |trap| {
            let (decide, decided) = channel();
            trap.sprung.send(decide).unwrap();
            decided.recv().unwrap_or(Fate::Lost)
        });
        if fate != Fate::Delivered {
            drop(client.shutdown(Shutdown::Both));
        }
        if fate != Fate::Lost {
            server.write_all(&buffer[..length])?;
        }
    }
    server.shutdown(Shutdown::Write)
}

/// What such a message holds, and how many of them to let pass.
type Step = (&'static [&'static str], usize);

pub struct Proxy {
    pub url: String,
    trap: Traps,
}

impl Proxy {
    pub fn before(db: &Database) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (own, port) = (listener.local_addr().unwrap().port(), db.server.port);
        let (url, trap) =
            (db.url().replace(&format!(":{port}/"), &format!(":{own}/")), Traps::default());
        let shared = trap.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let trap = shared.clone();
                thread::spawn(move || relay(client, port, &trap));
            }
        });
        Proxy { url, trap }
    }

    /// Holds a command at a step. `None` if it ends before that.
    pub fn hold(
        &self,
        start: impl FnOnce() -> Running,
        (marks, skip): Step,
    ) -> Option<(Running, Sender<Fate>)> {
        let (sprung, held): (_, Receiver<Sender<Fate>>) = channel();
        *self.trap.lock().unwrap() = Some(Trap { marks, skip, sprung });
        let (mut running, mut decide) = (start(), None);
        wait_until("it is held, or ends", || {
            decide = held.try_recv().ok();
            decide.is_some() || running.0.try_wait().unwrap().is_some()
        });
        *self.trap.lock().unwrap() = None;
        Some((running, decide?))
    }
}

/// A tuned statement with a foreign row, behind the proxy.
struct Rig {
    shop: Shop<'static>,
    proxy: Proxy,
    /// The table before anything was deployed.
    original: String,
}

impl Rig {
    fn new() -> Rig {
        let sql = NEWEST.replace("$1", "1");
        let shop = Shop::tuned(&sql);
        // The statement with its limit bound needs a second row.
        shop.db.sql(&format!("{} \\bind 20 \\g", sql.replace("20", "$1")));
        let id = shop.query_id(&sql);
        shop.db.sql(&format!("INSERT INTO hint_plan.hints VALUES (900, {id}, '', 'SeqScan(x)')"));

        let mut rig = Rig { proxy: Proxy::before(&shop.db), shop, original: String::new() };
        rig.original = rig.rows();
        rig
    }

    fn rows(&self) -> String {
        self.shop
            .db
            .sql("SELECT query_id, application_name, hints FROM hint_plan.hints ORDER BY 1, 2")
    }

    fn records(&self) -> Vec<Deployment> {
        LockFile::at(&self.shop.desk.path(LOCK)).read().unwrap().unwrap().deployments
    }

    fn start(&self, command: &[&str]) -> Running {
        self.shop.desk.start(&[command, &["--db", &self.proxy.url]].concat())
    }

    fn run(&self, command: &[&str]) -> Ended {
        self.start(command).end()
    }

    fn hold(&self, command: &[&str], step: Step) -> Option<(Running, Sender<Fate>)> {
        self.proxy.hold(|| self.start(command), step)
    }

    fn wait_for_a_waiter(&self) {
        let waiters = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        wait_until("a run waits", || self.shop.db.sql(waiters) == "1");
    }

    #[track_caller]
    fn assert_undone(&self, place: &str) {
        let ended = self.run(UNDO).exits(0);
        assert!(!ended.stderr.contains("warning"), "{place}: {}", ended.stderr);
        assert_eq!((self.rows(), self.records()), (self.original.clone(), vec![]), "{place}");
    }

    /// From the present state, kills the command at each step, with its message lost or not. Each time
    /// either a rerun, which `finish` makes and checks, or none comes before the undo.
    fn kill_at_each_step(&self, command: &[&str], finish: impl Fn(&str)) -> usize {
        let lock = self.shop.desk.read(LOCK);
        self.shop.db.sql("CREATE TABLE saved AS TABLE hint_plan.hints");
        for step in 0.. {
            for (fate, reruns) in
                [Fate::Lost, Fate::Unanswered].into_iter().flat_map(|it| [(it, true), (it, false)])
            {
                self.shop.desk.write(LOCK, &lock);
                self.shop
                    .db
                    .sql("DELETE FROM hint_plan.hints; INSERT INTO hint_plan.hints TABLE saved");
                let Some((mut running, decide)) = self.hold(command, (STEPS, step)) else {
                    return step;
                };
                running.0.kill().unwrap();
                assert_eq!(running.end().code, None);
                decide.send(fate).unwrap();
                let place = format!("step {step}, {fate:?}, rerun: {reruns}");
                if reruns {
                    finish(&place);
                }
                self.assert_undone(&place);
            }
        }
        unreachable!()
    }

    /// Applies, and requires both rows to hold the entry's hint under one finished record.
    #[track_caller]
    fn assert_applied(&self, place: &str) {
        self.run(OVERWRITE).exits(0);
        let (records, rows) = (self.records(), self.rows());
        let [record] = &records[..] else { panic!("{place}: {records:?}") };
        let own = rows.lines().filter(|row| row.ends_with(&format!("|{}", record.hint)));
        assert_eq!((record.pending, own.count(), rows.lines().count()), (false, 2, 2), "{place}");
    }

    fn with_a_new_hint_to_apply() -> Rig {
        let rig = Rig::new();
        rig.assert_applied("at first");
        rig.shop.forge(|entry| entry.hint.insert_str(0, "Set(geqo off) "));
        rig
    }
}

#[test]
fn a_first_apply_over_a_foreign_row() {
    let rig = Rig::new();
    assert!(rig.kill_at_each_step(OVERWRITE, |place| rig.assert_applied(place)) >= 9);
}

#[test]
fn a_second_apply_with_another_hint() {
    let rig = Rig::with_a_new_hint_to_apply();
    let finish = |place: &str| {
        rig.run(APPLY).exits(0);
        let records = rig.records();
        assert!(records.len() == 1 && !records[0].pending, "{place}: {records:?}");
        assert_eq!(rig.rows().matches("Set(geqo off)").count(), 2, "{place}");
    };
    assert!(rig.kill_at_each_step(APPLY, finish) >= 9);
}

#[test]
fn an_apply_that_is_not_confirmed_and_takes_its_rows_out() {
    let mut rig = Rig::with_a_new_hint_to_apply();
    let shadow = |rig: &Rig| {
        rig.shop.db.sql(
            "INSERT INTO hint_plan.hints SELECT 901, query_id, 'planwright', 'IndexScan(orders orders_pkey)'
             FROM hint_plan.hints WHERE id = 900 RETURNING query_id, application_name, hints",
        )
    };
    rig.original = format!("{}\n{}", rig.original, shadow(&rig));
    let finish = |_: &str| drop(rig.run(APPLY).exits(3).says("did not get its plan"));
    assert!(rig.kill_at_each_step(APPLY, finish) >= 14);
}

#[test]
fn an_undo() {
    let rig = Rig::new();
    rig.assert_applied("at first");
    assert!(rig.kill_at_each_step(UNDO, |place| rig.assert_applied(place)) >= 8);
}

#[test]
fn a_retirement() {
    let rig = Rig::new();
    rig.assert_applied("at first");
    // The default no longer needs help, and the hint changes nothing.
    rig.shop.db.sql("CREATE INDEX ON orders (warehouse_id, id)");
    rig.shop.forge(|entry| entry.hint = "Set(geqo off)".into());
    let retire = ["check", "--retire"];
    let finish = |place: &str| {
        rig.run(&retire).exits(1);
        assert_eq!(rig.rows(), rig.original, "{place}");
        assert!(!rig.shop.desk.read(LOCK).contains("[["), "{place}");
    };
    assert!(rig.kill_at_each_step(&retire, finish) >= 8);
}

#[test]
fn a_commit_whose_answer_is_lost_is_said_to_be_unknown() {
    let rig = Rig::new();
    for fate in [Fate::Lost, Fate::Unanswered] {
        let (running, decide) = rig.hold(OVERWRITE, (COMMIT, 0)).unwrap();
        decide.send(fate).unwrap();
        running.end().exits(3).says("it is not known whether the change was committed");
        rig.run(&["check", "--json"]).exits(1).has_statuses(&["not_applied"]).says("cut short");
        rig.assert_undone(&format!("{fate:?}"));
    }
}

#[test]
fn an_undo_waits_for_the_commit_of_a_killed_apply() {
    let rig = Rig::new();
    let (mut killed, decide) = rig.hold(OVERWRITE, (COMMIT, 0)).unwrap();
    killed.0.kill().unwrap();
    killed.end();
    let sessions = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
                    WHERE locktype = 'advisory' AND datname = current_database()";
    wait_until("its turn has ended", || rig.shop.db.sql(sessions) == "0");
    let undo = rig.start(UNDO);
    rig.wait_for_a_waiter();
    decide.send(Fate::Unanswered).unwrap();
    undo.end().exits(0);
    assert_eq!((rig.rows(), rig.records()), (rig.original.clone(), vec![]));
}

#[test]
fn two_applies_take_turns() {
    let rig = Rig::new();
    // The first has recorded its intent, and written nothing yet.
    let (first, decide) = rig.hold(OVERWRITE, (&["READ WRITE;"], 0)).unwrap();
    let second = rig.start(OVERWRITE);
    rig.wait_for_a_waiter();
    decide.send(Fate::Delivered).unwrap();
    assert!(first.end().exits(0).stdout.contains("Changed 2 rows"));
    assert!(second.end().exits(0).stdout.contains("Changed 0 rows"));
    assert_eq!(rig.records().len(), 1);
    rig.assert_undone("after both");
}
