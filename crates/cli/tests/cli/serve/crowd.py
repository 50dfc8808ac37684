"""Clients that are slow, gone or mistaken. Usage: crowd.py URL CHECK...

A check that is starved hangs, until the alarm ends it.
"""

import signal
import socket
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any
from urllib.parse import urlsplit

import psycopg

URL = sys.argv[1]
ENDLESS = "SELECT count(*) FROM range(1000000000000000) t(n) WHERE n % 7 = 3"
Connection = psycopg.Connection[Any]


class Raw:
    """A client that reads only when it is told to."""

    def __init__(self) -> None:
        self.socket = socket.create_connection(("127.0.0.1", urlsplit(URL).port))
        self.input = self.socket.makefile("rb")
        self.send(b"", (3 << 16).to_bytes(4) + b"user\0me\0\0")
        self.until(b"Z")

    def send(self, tag: bytes, body: bytes = b"") -> None:
        self.socket.sendall(tag + (len(body) + 4).to_bytes(4) + body)

    def query(self, sql: str) -> None:
        self.send(b"Q", sql.encode() + b"\0")

    def until(self, last: bytes) -> list[tuple[bytes, bytes]]:
        """The messages up to one with that tag, or to the end of the connection."""
        messages = []
        while tag := self.input.read(1):
            messages.append((tag, self.input.read(int.from_bytes(self.input.read(4)) - 4)))
            if tag == last:
                break
        return messages

    def error(self) -> bytes:
        return dict(self.until(b"Z"))[b"E"]

    def close(self) -> None:
        self.input.close()
        self.socket.close()


def connect() -> Connection:
    return psycopg.connect(URL, autocommit=True)


def others_are_served() -> None:
    with connect() as db:
        assert db.execute("SELECT count(*) FROM t").fetchall() == [(3,)]


def until_the_turn_is_taken() -> None:
    with psycopg.connect(URL, autocommit=True, options="-c statement_timeout=300") as db:
        try:
            while True:
                db.execute("SELECT 1")
        except psycopg.errors.QueryCanceled as error:
            assert "timed out" in str(error)


def cancel(db: Connection, work: Future[Any]) -> None:
    while not work.done():
        db.cancel_safe()
        wait([work], timeout=0.05)
    assert isinstance(work.exception(), psycopg.errors.QueryCanceled), work.exception()


def cancelling() -> None:
    running, queued = connect(), connect()
    with ThreadPoolExecutor() as threads:
        first = threads.submit(running.execute, ENDLESS)
        until_the_turn_is_taken()
        cancel(queued, threads.submit(queued.execute, "SELECT 1"))
        assert not first.done()
        cancel(running, first)
    running.cancel_safe()
    assert running.execute("SELECT 1").fetchall() == queued.execute("SELECT 1").fetchall()


def vanishing() -> None:
    client = Raw()
    client.query(ENDLESS)
    until_the_turn_is_taken()
    client.send(b"X")
    client.close()
    others_are_served()


def stalling() -> None:
    """The rows are far more than a socket holds. The second time they pass the spill limit."""
    client, wide = Raw(), "SELECT n, repeat('x', 1000) FROM range({}) t(n)"
    client.query(wide.format(40_000))
    client.until(b"D")
    others_are_served()
    rows = [body for tag, body in client.until(b"Z") if tag == b"D"]
    assert [int(row[6:-1004]) for row in rows] == list(range(1, 40_000))

    client.query(wide.format(10**12))
    client.until(b"D")
    others_are_served()
    assert b"C53100" in client.error()


def idle_cursor() -> None:
    with psycopg.connect(URL) as db, db.cursor("idle") as cursor:
        cursor.execute("FROM range(100000)")
        assert cursor.fetchone() == (0,)
        others_are_served()
        assert cursor.fetchall() == [(n,) for n in range(1, 100_000)]

    # Its rows are being set aside when its client leaves.
    client = Raw()
    client.query(f"BEGIN; DECLARE c CURSOR FOR SELECT 1 UNION ALL {ENDLESS}")
    client.until(b"Z")
    for _ in range(3):
        until_the_turn_is_taken()
    client.close()
    others_are_served()


def bad_messages() -> None:
    for tag, body in (b"B", b"\0\0\0\0\0\1\0\0\0\x09x"), (b"P", b"s"), (b"E", b""), (b"?", b""):
        client = Raw()
        client.send(tag, body)
        assert b"SFATAL" in client.error() and not client.until(b"Z")
    client = Raw()
    client.send(b"Q", b"SELECT '\xff'\0")
    assert b"C22021" in client.error()
    client.query(" ; -- nothing")
    assert [tag for tag, _ in client.until(b"Z")] == [b"I", b"Z"]
    client.send(b"X")
    client.until(b"Z")
    with socket.create_connection(("127.0.0.1", urlsplit(URL).port)) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert b"C08P01" in browser.recv(1000)


def suspending() -> None:
    """An error passes over all up to Sync, and a portal gives its rows in parts."""
    client = Raw()
    for sql, tags in (b"FROM nope", b"12EZ"), (b"FROM range(3)", b"12DDsDCZ"):
        client.send(b"P", b"\0" + sql + b"\0\0\0")
        client.send(b"B", bytes(8))
        for _ in range(2):
            client.send(b"E", b"\0" + (2).to_bytes(4))
        client.send(b"S")
        assert b"".join(tag for tag, _ in client.until(b"Z")) == tags
    client.send(b"X")
    client.until(b"Z")


def too_many() -> None:
    first, _second = connect(), connect()
    try:
        connect()
        raise AssertionError("a third client got in")
    except psycopg.OperationalError as error:
        assert "has its 2 connections" in str(error)
    with ThreadPoolExecutor() as threads:
        cancel(first, threads.submit(first.execute, ENDLESS))
    first.close()
    while True:
        try:
            return others_are_served()
        except psycopg.OperationalError as error:
            assert "has its 2 connections" in str(error)
            time.sleep(0.02)


signal.alarm(120)
for check in sys.argv[2:]:
    globals()[check]()
