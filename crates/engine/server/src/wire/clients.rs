//! The connections, as other threads see them: what can stop their work.

use std::collections::HashMap;
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use planwright_base::locked;
use planwright_exec::Cancel;
use subtle::ConstantTimeEq;

use super::error::{PgError, Result};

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
    activity: Mutex<Activity>,
}

#[derive(Default)]
struct Activity {
    is_busy: bool,
    deadline: Option<Instant>,
    interruption: Option<PgError>,
}

/// Leaves the list when it is dropped.
pub struct Registration<'a> {
    clients: &'a Clients,
    pub client: Arc<Client>,
}

impl Clients {
    pub fn add(&self, socket: Arc<TcpStream>, limit: usize) -> Option<Registration<'_>> {
        let mut all = locked(&self.0);
        if all.len() >= limit {
            return None;
        }
        let mut ids = std::iter::repeat_with(|| rand::random_range(1..i32::MAX));
        let id = ids.find(|id| !all.contains_key(id))?;
        let (has_session, interrupted, activity) = Default::default();
        let client = Arc::new(Client {
            id,
            secret: rand::random(),
            socket,
            has_session,
            interrupted,
            activity,
        });
        all.insert(id, client.clone());
        Some(Registration { clients: self, client })
    }

    /// False if there are `limit` already.
    pub fn begin_session(&self, client: &Client, limit: usize) -> bool {
        let all = locked(&self.0);
        let sessions = all.values().filter(|it| it.has_session.load(Ordering::Relaxed)).count();
        client.has_session.store(sessions < limit, Ordering::Relaxed);
        sessions < limit
    }

    pub fn cancel(&self, id: i32, secret: i32) {
        let all = locked(&self.0);
        let Some(client) = all.get(&id).filter(|it| it.secret.ct_eq(&secret).into()) else {
            return;
        };
        let mut activity = locked(&client.activity);
        if activity.is_busy {
            let cancelled = PgError::new("57014", "the statement was cancelled", "run it again");
            client.interrupt(&mut activity, cancelled);
        }
    }

    /// Stops the statements that are out of time, or whose clients have left.
    pub fn watch(&self) {
        for client in locked(&self.0).values() {
            let mut activity = locked(&client.activity);
            if activity.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                let late =
                    PgError::new("57014", "the statement timed out", "raise statement_timeout");
                client.interrupt(&mut activity, late);
            } else if activity.is_busy && client.has_left() {
                let left =
                    PgError::fatal("08006", "the client closed the connection", "connect again");
                client.interrupt(&mut activity, left);
            }
        }
    }

    pub fn stop_all(&self) {
        for client in locked(&self.0).values() {
            client.interrupt(&mut locked(&client.activity), PgError::stopping());
        }
    }
}

impl Client {
    /// What stops this client's queries.
    pub fn cancel_token(&self) -> Cancel {
        self.interrupted.clone().into()
    }

    /// An error if the work must stop.
    pub fn check_interrupt(&self) -> Result<()> {
        if !self.interrupted.load(Ordering::Relaxed) {
            return Ok(());
        }
        locked(&self.activity).interruption.clone().map_or(Ok(()), Err)
    }

    /// The time runs from a statement's first message.
    pub fn begin_statement(&self, timeout: Option<Duration>) {
        let mut activity = locked(&self.activity);
        activity.is_busy = true;
        activity.deadline = activity.deadline.or_else(|| Instant::now().checked_add(timeout?));
    }

    /// Ends a statement. A cancel that comes too late for it must not hit the next.
    pub fn end_statement(&self) {
        let mut activity = locked(&self.activity);
        let interruption = activity.interruption.take().filter(|error| error.is_fatal);
        self.interrupted.store(interruption.is_some(), Ordering::Relaxed);
        *activity = Activity { interruption, ..Activity::default() };
    }

    /// For work between statements, which a cancel or a hang-up must stop too.
    pub fn interruptibly(&self, task: impl FnOnce()) {
        let was_busy = std::mem::replace(&mut locked(&self.activity).is_busy, true);
        task();
        if !was_busy {
            self.end_statement();
        }
    }

    fn interrupt(&self, activity: &mut Activity, why: PgError) {
        if why.is_fatal || activity.interruption.is_none() {
            activity.interruption = Some(why);
        }
        self.interrupted.store(true, Ordering::Relaxed);
    }

    fn has_left(&self) -> bool {
        poll(&mut [PollFd::new(self.socket.as_fd(), CLOSED)], PollTimeout::ZERO) == Ok(1)
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        locked(&self.clients.0).remove(&self.client.id);
    }
}
