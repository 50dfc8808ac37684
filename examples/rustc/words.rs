//! Makes up words, and prints the five most frequent.

use std::cmp::Reverse;
use std::collections::HashMap;

fn main() {
    let words: usize = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a count");
    let mut state = 1_u64;
    let mut letter = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        char::from(b'a' + (state >> 60) as u8)
    };
    let mut counts: HashMap<String, u32> = HashMap::new();
    for _ in 0..words {
        *counts.entry((0..4).map(|_| letter()).collect()).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().map(|(word, n)| (Reverse(n), word)).collect();
    counts.sort();
    counts.iter().take(5).for_each(|(Reverse(n), word)| println!("{word} {n}"));
}
