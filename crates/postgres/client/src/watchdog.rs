//! Cancels a call that is interrupted or overdue, and bounds the wait for its end.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use postgres_protocol::message::frontend;

use super::dial::{self, Address, Deadline};
use super::tls::{self, Tls};

/// A cancel is lost if it lands between two steps of a request, so it is repeated.
const BETWEEN_CANCELS: Duration = Duration::from_millis(500);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
/// How long clean-up may go on undisturbed after an interrupt.
pub const CLEAN_UP_TIME: Duration = Duration::from_secs(3);

/// What it takes to reach the same server again and name the session.
pub struct Canceller {
    pub address: Address,
    pub tls: Option<Tls>,
    pub pid: i32,
    pub secret: i32,
}

impl Canceller {
    fn send(&self) -> io::Result<()> {
        let deadline = Deadline::after(Some(CANCEL_TIMEOUT), None);
        let mut wire = dial::connect(&self.address, None, &deadline)?;
        if let Some(tls) = &self.tls {
            if !tls.direct && !tls::is_offered(&mut wire, &deadline)? {
                return Err(io::Error::other("the server no longer offers TLS"));
            }
            tls.handshake(&mut wire, &deadline)?;
        }
        frontend::cancel_request(self.pid, self.secret, &mut wire.output);
        // The server hangs up once it has acted. Going on sooner could cancel the next statement.
        while deadline.pump(&mut wire).is_ok() {
            wire.take_raw();
        }
        Ok(())
    }
}

pub struct Watchdog<'a> {
    canceller: &'a Canceller,
    interrupt: &'a AtomicBool,
    /// How long the call may go on once it is interrupted.
    grace: Duration,
    interrupted_at: Option<Instant>,
    overdue_at: Option<Instant>,
    first_cancel: Option<Instant>,
    last_cancel: Option<Instant>,
}

impl<'a> Watchdog<'a> {
    pub fn start(
        canceller: &'a Canceller,
        interrupt: &'a AtomicBool,
        grace: Duration,
        timeout: Option<Duration>,
    ) -> Watchdog<'a> {
        Watchdog {
            canceller,
            interrupt,
            grace,
            interrupted_at: None,
            overdue_at: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            first_cancel: None,
            last_cancel: None,
        }
    }

    /// Whether an interrupt has cut the call short.
    pub fn interrupted(&self) -> bool {
        self.first_cancel.is_some() && self.past_grace()
    }

    fn past_grace(&self) -> bool {
        self.interrupted_at.is_some_and(|at| at.elapsed() >= self.grace)
    }

    /// Cancels if it is time to, and fails once cancelling has proved useless.
    pub fn check(&mut self) -> io::Result<()> {
        let now = Instant::now();
        if self.interrupt.load(Ordering::Relaxed) {
            self.interrupted_at.get_or_insert(now);
        }
        if !self.past_grace() && self.overdue_at.is_none_or(|at| now < at) {
            return Ok(());
        }
        if self.last_cancel.is_some_and(|at| now - at < BETWEEN_CANCELS) {
            return Ok(());
        }
        if now - *self.first_cancel.get_or_insert(now) >= GIVE_UP_AFTER {
            let reason = "the server did not answer a request to cancel the statement";
            return Err(io::Error::new(ErrorKind::TimedOut, reason));
        }
        // A cancel that cannot be delivered is treated like one that had no effect.
        let _ = self.canceller.send();
        self.last_cancel = Some(Instant::now());
        Ok(())
    }
}
