//! Statements on an open connection.

use std::sync::atomic::Ordering;
use std::time::Duration;

use planwright_postgres_client::{Column, Error, Rows, ServerMessage};

use super::*;

fn connect() -> Connection {
    open(&tcp(Server::shared(), "")).unwrap()
}

#[track_caller]
fn server_error<T: std::fmt::Debug>(outcome: Result<T, Error>) -> ServerMessage {
    match outcome {
        Err(Error::Server(message)) => *message,
        other => panic!("not a server error: {other:?}"),
    }
}

#[derive(Default)]
struct Tally {
    columns: Vec<Column>,
    rows: usize,
    bytes: usize,
    set_on_first_row: Arc<AtomicBool>,
}

impl Rows for Tally {
    fn begin(&mut self, columns: &[Column]) {
        self.columns = columns.to_vec();
    }

    fn row(&mut self, values: &[Option<&[u8]>]) {
        assert_eq!(values.len(), self.columns.len());
        self.rows += 1;
        self.bytes += values.iter().flatten().map(|value| value.len()).sum::<usize>();
        self.set_on_first_row.store(true, Ordering::Relaxed);
    }
}

#[test]
fn parameters_and_results_are_text_and_no_statement_is_left() {
    let mut connection = connect();
    let params = [Some("1".into()), None, Some(String::new()), Some("é'".into())];
    let rows = connection.query("SELECT $1::int + 1, $2, $3, $4", &params).unwrap();
    assert_eq!(rows, [[Some("2".into()), None, Some(String::new()), Some("é'".into())]]);
    assert!(connection.query("", &[]).unwrap().is_empty());
    assert_eq!(value(&mut connection, "SELECT count(*) FROM pg_prepared_statements"), "0");
    let pid = value(&mut connection, "SELECT pg_backend_pid()");
    assert_eq!(connection.announced_pid().to_string(), pid);
}

#[test]
fn many_rows_and_large_values_are_streamed() {
    let mut connection = connect();
    let mut tally = Tally::default();
    let sql = "SELECT 'abc' AS word, NULL::int FROM generate_series(1, 200000)";
    connection.stream(sql, &[], &mut tally).unwrap();
    assert_eq!((tally.rows, tally.bytes), (200_000, 600_000));
    assert_eq!(tally.columns[0], Column { name: "word".into(), type_oid: 25, modifier: -1 });

    let large = [Some("x".repeat(20_000_000))];
    assert!(connection.query("SELECT $1", &large).unwrap() == [large]);
}

#[test]
fn describing_runs_nothing_and_keeps_the_notices() {
    let sql = format!("SELECT 1 / 0 + $1::bigint AS {}", "n".repeat(70));
    let description = connect().describe(&sql).unwrap();
    assert_eq!(description.parameter_types, [20]);
    assert_eq!(description.columns, [Column { name: "n".repeat(63), type_oid: 20, modifier: -1 }]);
    assert!(description.notices[0].message.contains("will be truncated"));
}

#[test]
fn an_error_leaves_the_connection_usable() {
    let mut connection = connect();
    connection.batch("BEGIN; SELECT 1").unwrap();
    let error = server_error(connection.query("SELECT 'é', nope()", &[]));
    assert_eq!((error.code.as_str(), error.position), ("42883", Some(13)));
    assert!(error.hint.is_some() && connection.in_transaction());
    connection.batch("ROLLBACK").unwrap();
    assert!(!connection.in_transaction());
    assert_eq!(server_error(connection.query("SELECT 1; SELECT 2", &[])).code, "42601");
}

#[test]
fn what_the_protocol_cannot_carry_is_refused() {
    let mut connection = connect();
    assert_eq!(server_error(connection.batch("SELECT\0")).code, "22021");
    assert_eq!(server_error(connection.describe("SELECT\0")).code, "22021");
    assert_eq!(server_error(connection.query("SELECT $1", &[Some("\0".into())])).code, "22021");
    assert_eq!(server_error(connection.query("SELECT", &vec![None; 65536])).code, "54023");
    let list: Vec<String> = (1..=65535).map(|number| format!("${number}::int")).collect();
    let sql = format!("SELECT cardinality(ARRAY[{}])", list.join(","));
    assert_eq!(connection.query(&sql, &vec![None; 65535]).unwrap(), [[Some("65535".into())]]);
}

#[test]
fn copy_fails_and_the_next_reply_is_the_right_one() {
    let mut connection = connect();
    connection.batch("CREATE TEMP TABLE t (a int); CREATE TEMP VIEW v AS SELECT 1").unwrap();
    for sql in ["COPY t FROM STDIN", "COPY v FROM STDIN", "COPY (SELECT 1) TO STDOUT"] {
        assert!(server_error(connection.query(sql, &[])).message.to_uppercase().contains("COPY"));
        assert_eq!(value(&mut connection, "SELECT 7"), "7");
    }
    assert_eq!(server_error(connection.batch("COPY t FROM STDIN")).code, "57014");
    assert_eq!(value(&mut connection, "SELECT 8"), "8");
}

/// Interrupts a sleeping statement, and checks that clean-up still works.
pub fn interrupt_a_statement(server: &Server, db: &str) {
    let (mut connection, interrupt) = open_interruptible(db);
    let pid = connection.announced_pid();
    let waiting = format!("SELECT wait_event FROM pg_stat_activity WHERE pid = {pid}");
    connection.batch("BEGIN").unwrap();
    // It swallows the first cancel.
    let stubborn = "DO $$ BEGIN PERFORM pg_sleep(600);
                    EXCEPTION WHEN query_canceled THEN PERFORM pg_sleep(600); END $$";
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("it sleeps", || psql(&socket(server), &waiting) == "PgSleep");
            interrupt.store(true, Ordering::Relaxed);
        });
        assert!(matches!(connection.query(stubborn, &[]), Err(Error::Interrupted)));
    });
    assert!(matches!(connection.describe("SELECT 1"), Err(Error::Interrupted)));
    connection.batch("ROLLBACK").unwrap();
    assert!(!connection.in_transaction());
}

#[test]
fn an_interrupt_cancels_over_tcp_and_over_a_socket() {
    let server = Server::shared();
    interrupt_a_statement(server, &tcp(server, ""));
    interrupt_a_statement(server, &socket(server));
}

#[test]
fn an_interrupt_is_noticed_while_rows_flow() {
    let (mut connection, interrupt) = open_interruptible(&tcp(Server::shared(), ""));
    let mut tally = Tally { set_on_first_row: interrupt.clone(), ..Tally::default() };
    let outcome = connection.stream("SELECT generate_series(1, 1e12::bigint)", &[], &mut tally);
    assert!(matches!(outcome, Err(Error::Interrupted)));
    interrupt.store(false, Ordering::Relaxed);
    assert_eq!(value(&mut connection, "SELECT 7"), "7");
}

#[test]
fn an_overdue_statement_is_cancelled() {
    let mut connection = connect();
    connection.set_timeout(Some(Duration::from_millis(50)));
    assert_eq!(server_error(connection.query("SELECT pg_sleep(600)", &[])).code, "57014");
    connection.set_timeout(Some(Duration::MAX));
    assert_eq!(value(&mut connection, "SELECT 7"), "7");
}

#[test]
fn a_terminated_session_is_lost_with_the_servers_words() {
    let mut connection = connect();
    let terminate = format!("SELECT pg_terminate_backend({}, 60000)", connection.announced_pid());
    assert_eq!(value(&mut connect(), &terminate), "t");
    for _ in 0..2 {
        let outcome = connection.query("SELECT 1", &[]);
        assert!(
            matches!(&outcome, Err(Error::Lost(why)) if why.contains("administrator")),
            "{outcome:?}"
        );
    }
}
