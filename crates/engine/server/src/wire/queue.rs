//! Turns, first come first served.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::fault::Result;
use super::locked;

const POLL: Duration = Duration::from_millis(20);

pub struct Queue {
    seats: usize,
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
pub struct Turn {
    queue: Arc<Queue>,
    seats: usize,
    ticket: u64,
    began_alone: bool,
    admitted: u64,
}

impl Queue {
    pub fn new(seats: usize) -> Arc<Queue> {
        Arc::new(Queue { seats: seats.max(1), state: Mutex::default(), changed: Condvar::new() })
    }

    /// Waits for a turn, for as long as `go_on` allows.
    pub fn enter(self: &Arc<Queue>, go_on: &dyn Fn() -> Result<()>) -> Result<Turn> {
        let mut state = locked(&self.state);
        state.tickets += 1;
        let ticket = state.tickets;
        self.wait(state, ticket, 1, go_on)
    }

    pub fn is_wanted(&self) -> bool {
        !locked(&self.state).waiting.is_empty()
    }

    fn wait(
        self: &Arc<Queue>,
        mut state: MutexGuard<'_, State>,
        ticket: u64,
        seats: usize,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Turn> {
        let place = state.waiting.partition_point(|&other| other < ticket);
        state.waiting.insert(place, ticket);
        let mut waited = go_on();
        while waited.is_ok() && (state.waiting[0] != ticket || state.taken + seats > self.seats) {
            (state, _) =
                self.changed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner);
            waited = go_on();
        }
        state.waiting.retain(|&other| other != ticket);
        self.changed.notify_all();
        waited?;
        let began_alone = state.taken == 0;
        state.taken += seats;
        state.admitted += 1;
        Ok(Turn { queue: self.clone(), seats, ticket, began_alone, admitted: state.admitted })
    }
}

impl Turn {
    pub fn was_shared(&self) -> bool {
        !self.began_alone || locked(&self.queue.state).admitted != self.admitted
    }

    /// Trades the turn for one that no other runs beside. It keeps its place in the queue.
    pub fn alone(mut self, go_on: &dyn Fn() -> Result<()>) -> Result<Turn> {
        let mut state = locked(&self.queue.state);
        state.taken -= std::mem::take(&mut self.seats);
        self.queue.wait(state, self.ticket, self.queue.seats, go_on)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        locked(&self.queue.state).taken -= self.seats;
        self.queue.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::super::fault::Fault;
    use super::*;

    fn until_waiting(queue: &Queue, count: usize) {
        while locked(&queue.state).waiting.len() != count {
            thread::yield_now();
        }
    }

    #[test]
    fn turns_come_in_order_of_arrival_and_one_alone_keeps_its_place() {
        let (queue, order) = (&Queue::new(2), &Mutex::new(Vec::new()));
        let [first, second] = [(); 2].map(|()| queue.enter(&|| Ok(())).unwrap());
        assert!(first.was_shared() && second.was_shared());
        assert!(queue.enter(&|| Err(Fault::stopping())).is_err() && !queue.is_wanted());
        thread::scope(|scope| {
            for later in 1..=5 {
                scope.spawn(move || {
                    let turn = queue.enter(&|| Ok(())).unwrap();
                    locked(order).push((turn.admitted, later));
                });
                until_waiting(queue, later);
            }
            scope.spawn(|| {
                let turn = second.alone(&|| Ok(())).unwrap();
                locked(order).push((turn.admitted, usize::from(turn.was_shared())));
            });
            until_waiting(queue, 6);
            drop(first);
        });
        locked(order).sort();
        assert_eq!(Vec::from_iter(locked(order).iter().map(|it| it.1)), [0, 1, 2, 3, 4, 5]);
    }
}
