//! A program whose split is known: 60% parsing, 30% solving and 10% printing.
//!
//! With `--helper`, it also starts a thread that nothing waits for.

use std::hint::black_box;

/// So that each part costs the same for each step, and only its caller tells them apart.
#[inline(never)]
fn work(steps: u64) -> u64 {
    (0..steps).fold(1, |state: u64, step| black_box(state.wrapping_mul(31) ^ step))
}

#[inline(never)]
fn parse() -> u64 {
    work(black_box(6_000_000)) + 1
}

#[inline(never)]
fn solve() -> u64 {
    work(black_box(3_000_000)) + 2
}

#[inline(never)]
fn print() -> u64 {
    work(black_box(1_000_000)) + 3
}

fn main() {
    if std::env::args().any(|argument| argument == "--helper") {
        let helper = std::thread::Builder::new().name("helper".into());
        helper.spawn(|| work(black_box(u64::MAX))).expect("a thread");
    }
    println!("{}", (0..60).fold(0, |sum, _| sum ^ parse() ^ solve() ^ print()));
}
