//! A number of bytes that all clients share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Quota {
    left: AtomicU64,
}

/// Given back when it is dropped.
pub struct Reservation {
    quota: Arc<Quota>,
    bytes: u64,
}

impl Quota {
    pub fn new(bytes: u64) -> Arc<Quota> {
        Arc::new(Quota { left: bytes.into() })
    }

    pub fn empty_reservation(self: &Arc<Quota>) -> Reservation {
        Reservation { quota: self.clone(), bytes: 0 }
    }

    pub fn take(self: &Arc<Quota>, bytes: usize) -> Option<Reservation> {
        let mut reservation = self.empty_reservation();
        reservation.grow(bytes).then_some(reservation)
    }
}

impl Reservation {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    #[must_use]
    pub fn grow(&mut self, more: usize) -> bool {
        let take = |left: u64| left.checked_sub(more as u64);
        let taken = self.quota.left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take);
        taken.map(|_| self.bytes += more as u64).is_ok()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.quota.left.fetch_add(self.bytes, Ordering::Relaxed);
    }
}
