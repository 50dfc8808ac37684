//! The connections, as other threads see them: what can stop their work.

use std::collections::HashMap;
use std::net::TcpStream;
use std::ops::Deref;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use planwright_exec::Cancel;
use subtle::ConstantTimeEq;

use super::fault::{Fault, Result};
use super::locked;

/// Linux tells that the peer has closed even while its last message is unread.
#[cfg(target_os = "linux")]
const CLOSED: PollFlags = PollFlags::from_bits_retain(nix::libc::POLLRDHUP);
#[cfg(not(target_os = "linux"))]
const CLOSED: PollFlags = PollFlags::POLLHUP;

#[derive(Default)]
pub struct Clients(Mutex<HashMap<i32, Arc<Client>>>);

pub struct Client {
    pub id: i32,
    pub secret: i32,
    socket: Arc<TcpStream>,
    has_session: AtomicBool,
    interrupted: Arc<AtomicBool>,
    work: Mutex<Work>,
}

#[derive(Default)]
struct Work {
    is_busy: bool,
    deadline: Option<Instant>,
    interruption: Option<Fault>,
}

/// Leaves the list when it is dropped.
pub struct Member<'a> {
    clients: &'a Clients,
    client: Arc<Client>,
}

impl Clients {
    pub fn add(&self, socket: Arc<TcpStream>, most: usize) -> Option<Member<'_>> {
        let mut all = locked(&self.0);
        if all.len() >= most {
            return None;
        }
        let mut ids = std::iter::repeat_with(|| rand::random_range(1..i32::MAX));
        let id = ids.find(|id| !all.contains_key(id))?;
        let (has_session, interrupted, work) = Default::default();
        let client =
            Arc::new(Client { id, secret: rand::random(), socket, has_session, interrupted, work });
        all.insert(id, client.clone());
        Some(Member { clients: self, client })
    }

    /// False if there are `most` already.
    pub fn begin_session(&self, client: &Client, most: usize) -> bool {
        let all = locked(&self.0);
        let sessions = all.values().filter(|it| it.has_session.load(Ordering::Relaxed)).count();
        client.has_session.store(sessions < most, Ordering::Relaxed);
        sessions < most
    }

    pub fn cancel(&self, id: i32, secret: i32) {
        let all = locked(&self.0);
        let Some(client) = all.get(&id).filter(|it| it.secret.ct_eq(&secret).into()) else {
            return;
        };
        let mut work = locked(&client.work);
        if work.is_busy {
            let cancelled = Fault::new("57014", "the statement was cancelled", "run it again");
            client.interrupt(&mut work, cancelled);
        }
    }

    /// Stops the statements that are out of time, or whose clients have left.
    pub fn watch(&self) {
        for client in locked(&self.0).values() {
            let mut work = locked(&client.work);
            if work.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                let late =
                    Fault::new("57014", "the statement timed out", "raise statement_timeout");
                client.interrupt(&mut work, late);
            } else if work.is_busy && client.has_left() {
                let left =
                    Fault::fatal("08006", "the client closed the connection", "connect again");
                client.interrupt(&mut work, left);
            }
        }
    }

    pub fn stop_all(&self) {
        for client in locked(&self.0).values() {
            client.interrupt(&mut locked(&client.work), Fault::stopping());
        }
    }
}

impl Client {
    /// What stops this client's queries.
    pub fn switch(&self) -> Cancel {
        self.interrupted.clone().into()
    }

    /// An error if the work must stop.
    pub fn go_on(&self) -> Result<()> {
        if !self.interrupted.load(Ordering::Relaxed) {
            return Ok(());
        }
        locked(&self.work).interruption.clone().map_or(Ok(()), Err)
    }

    /// The time runs from a statement's first message.
    pub fn work(&self, timeout: Option<Duration>) {
        let mut work = locked(&self.work);
        work.is_busy = true;
        work.deadline = work.deadline.or_else(|| Instant::now().checked_add(timeout?));
    }

    /// Ends a statement. A cancel that comes too late for it must not hit the next.
    pub fn rest(&self) {
        let mut work = locked(&self.work);
        let interruption = work.interruption.take().filter(|fault| fault.is_fatal);
        self.interrupted.store(interruption.is_some(), Ordering::Relaxed);
        *work = Work { interruption, ..Work::default() };
    }

    /// For work between statements, which a cancel or a hang-up must stop too.
    pub fn watched(&self, task: impl FnOnce()) {
        let was_busy = std::mem::replace(&mut locked(&self.work).is_busy, true);
        task();
        if !was_busy {
            self.rest();
        }
    }

    fn interrupt(&self, work: &mut Work, why: Fault) {
        if why.is_fatal || work.interruption.is_none() {
            work.interruption = Some(why);
        }
        self.interrupted.store(true, Ordering::Relaxed);
    }

    fn has_left(&self) -> bool {
        poll(&mut [PollFd::new(self.socket.as_fd(), CLOSED)], PollTimeout::ZERO) == Ok(1)
    }
}

impl Deref for Member<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        locked(&self.clients.0).remove(&self.client.id);
    }
}
