//! Random text that is made of given fragments, for fuzzing whatever reads it.

use proptest::prelude::*;
use proptest::sample::select;

/// Fragments at which lexers, splitters and psql's commands go wrong.
#[rustfmt::skip]
pub const SQL: &[&str] = &[
    "SELECT", "a", "E", "é", "1", ".", " ", " ", "\n", "\n", "\r", "\t", ";", ";", "'", "'x'", "\"", "$", "$$",
    "$t$", "$1", "$2", "$99999999999999999999", "--", "-", "/*", "/*+", "*/", "/*+ A */", "*", "/", "+",
    "@", "(", ":", "\\", "\\g", "\\;", " \\\\ ", "\\set a 1", "\\timing", "\u{feff}", "\u{a0}",
    "-- name: n\n", "-- params: [1]\n", "-- params: [[", "null", "]", ",", "-- calls: 9",
];

pub fn soup(words: &'static [&str], max_words: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(words), 0..max_words).prop_map(|words| words.concat())
}
