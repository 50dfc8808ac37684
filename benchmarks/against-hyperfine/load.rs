//! What the comparison runs: `load work STEPS`, `load spike MIB` or `load noise`.

use std::hint::black_box;
use std::time::{Duration, Instant};

fn next(state: u64) -> u64 {
    black_box(state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407))
}

/// Twice as many threads as cores are all busy, then all idle, for 50 to 500 ms at a time.
fn noise() {
    let threads = 2 * std::thread::available_parallelism().map_or(1, usize::from);
    let mut state = 1;
    let mut spell = || {
        state = next(state);
        Duration::from_millis(50 + (state >> 33) % 450)
    };
    loop {
        let until = Instant::now() + spell();
        std::thread::scope(|scope| {
            (0..threads).for_each(|_| drop(scope.spawn(|| while Instant::now() < until {})));
        });
        std::thread::sleep(spell());
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let amount = || arguments[2].parse::<usize>().expect("a number");
    match arguments[1].as_str() {
        "work" => _ = (0..amount()).fold(1, |state, _| next(state)),
        "spike" => _ = black_box(vec![1_u8; amount() << 20]),
        _ => noise(),
    }
    println!("done");
}
