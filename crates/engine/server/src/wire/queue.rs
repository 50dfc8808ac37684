//! A fair semaphore: permits are given in order of arrival.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use planwright_base::locked;

use super::error::Result;

const POLL: Duration = Duration::from_millis(20);

pub struct Queue {
    slots: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    taken: usize,
    waiting: VecDeque<u64>,
    tickets: u64,
    admitted: u64,
}

/// Ends when it is dropped.
pub struct Permit {
    queue: Arc<Queue>,
    slots: usize,
    ticket: u64,
    began_alone: bool,
    admitted: u64,
}

impl Queue {
    pub fn new(slots: usize) -> Arc<Queue> {
        Arc::new(Queue { slots: slots.max(1), state: Mutex::default(), changed: Condvar::new() })
    }

    /// Waits for a permit, for as long as `check_interrupt` allows.
    pub fn acquire(self: &Arc<Queue>, check_interrupt: &dyn Fn() -> Result<()>) -> Result<Permit> {
        let mut state = locked(&self.state);
        state.tickets += 1;
        let ticket = state.tickets;
        self.wait(state, ticket, 1, check_interrupt)
    }

    pub fn has_waiters(&self) -> bool {
        !locked(&self.state).waiting.is_empty()
    }

    fn wait(
        self: &Arc<Queue>,
        mut state: MutexGuard<'_, State>,
        ticket: u64,
        slots: usize,
        check_interrupt: &dyn Fn() -> Result<()>,
    ) -> Result<Permit> {
        let place = state.waiting.partition_point(|&other| other < ticket);
        state.waiting.insert(place, ticket);
        let mut waited = check_interrupt();
        while waited.is_ok() && (state.waiting[0] != ticket || state.taken + slots > self.slots) {
            (state, _) =
                self.changed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner);
            waited = check_interrupt();
        }
        state.waiting.retain(|&other| other != ticket);
        self.changed.notify_all();
        waited?;
        let began_alone = state.taken == 0;
        state.taken += slots;
        state.admitted += 1;
        Ok(Permit { queue: self.clone(), slots, ticket, began_alone, admitted: state.admitted })
    }
}

impl Permit {
    pub fn was_shared(&self) -> bool {
        !self.began_alone || locked(&self.queue.state).admitted != self.admitted
    }

    /// Trades the permit for one that no other runs beside. It keeps its place in the queue.
    pub fn exclusive(mut self, check_interrupt: &dyn Fn() -> Result<()>) -> Result<Permit> {
        let mut state = locked(&self.queue.state);
        state.taken -= std::mem::take(&mut self.slots);
        self.queue.wait(state, self.ticket, self.queue.slots, check_interrupt)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        locked(&self.queue.state).taken -= self.slots;
        self.queue.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::super::error::PgError;
    use super::*;

    fn until_waiting(queue: &Queue, count: usize) {
        while locked(&queue.state).waiting.len() != count {
            thread::yield_now();
        }
    }

    #[test]
    fn permits_come_in_order_of_arrival_and_an_exclusive_one_keeps_its_place() {
        let (queue, order) = (&Queue::new(2), &Mutex::new(Vec::new()));
        let [first, second] = [(); 2].map(|()| queue.acquire(&|| Ok(())).unwrap());
        assert!(first.was_shared() && second.was_shared());
        assert!(queue.acquire(&|| Err(PgError::stopping())).is_err() && !queue.has_waiters());
        thread::scope(|scope| {
            for later in 1..=5 {
                scope.spawn(move || {
                    let permit = queue.acquire(&|| Ok(())).unwrap();
                    locked(order).push((permit.admitted, later));
                });
                until_waiting(queue, later);
            }
            scope.spawn(|| {
                let permit = second.exclusive(&|| Ok(())).unwrap();
                locked(order).push((permit.admitted, usize::from(permit.was_shared())));
            });
            until_waiting(queue, 6);
            drop(first);
        });
        locked(order).sort();
        assert_eq!(Vec::from_iter(locked(order).iter().map(|it| it.1)), [0, 1, 2, 3, 4, 5]);
    }
}
