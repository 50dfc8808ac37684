//! Numbers distinct keys, from zero up.
//!
//! A batch is looked up by 32 bits of hash alone, and then checked lane by lane. Neither loop
//! waits for memory that the other reads. The rare row that fails the check is looked up again.

use std::hint::black_box;

use crate::layout::{Keys, Lane};
use crate::{MISSING, text};

/// A table with more slots than this is taken not to be in the processor's cache.
const CACHED_SLOTS: usize = 1 << 16;
const PREFETCH_ROWS: usize = 1024;

pub struct KeyTable {
    /// Zero, or the upper half of a hash over its key's number plus one.
    slots: Vec<u64>,
    lanes: usize,
    len: usize,
    /// Each key's words together.
    words: Vec<u64>,
    pub(crate) text: Vec<u8>,
    pub(crate) nulls: Vec<Vec<u64>>,
    /// The lower half of each key's hash.
    low_hashes: Vec<u32>,
}

impl KeyTable {
    pub fn new(lanes: usize) -> KeyTable {
        let (words, text, nulls, low_hashes) = Default::default();
        KeyTable { slots: vec![0; 16], lanes, len: 0, words, text, nulls, low_hashes }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        let nulls: usize = self.nulls.iter().map(Vec::capacity).sum();
        8 * (self.slots.len() + self.words.capacity() + nulls)
            + 4 * self.low_hashes.capacity()
            + self.text.capacity()
    }

    pub fn low_hashes(&self) -> &[u32] {
        &self.low_hashes
    }

    #[inline]
    pub(crate) fn key(&self, number: u32) -> &[u64] {
        &self.words[number as usize * self.lanes..][..self.lanes]
    }

    /// The number of each row's key. New keys get the next numbers.
    pub fn insert(&mut self, keys: &Keys) -> Vec<u32> {
        self.make_room(keys.hashes.len());
        let (mut numbers, mut fresh) = (Vec::with_capacity(keys.hashes.len()), Vec::new());
        let (first, shift, mask) = (self.len as u32, self.shift(), self.slots.len() - 1);
        for hashes in keys.hashes.chunks(PREFETCH_ROWS) {
            self.prefetch(hashes);
            let (slots, start) = (&mut self.slots[..=mask], numbers.len());
            numbers.extend(hashes.iter().enumerate().map(|(row, &hash)| {
                let mut at = (hash >> shift) as usize;
                loop {
                    let slot = slots[at & mask];
                    if slot == 0 {
                        fresh.push((start + row) as u32);
                        let number = first + fresh.len() as u32 - 1;
                        slots[at & mask] = slot_of(hash, number);
                        return number;
                    }
                    if (slot ^ hash) >> 32 == 0 {
                        return number_in(slot);
                    }
                    at = at.wrapping_add(1);
                }
            }));
        }
        self.append(keys, &fresh);
        for row in self.mismatches(keys, &numbers) {
            numbers[row] = self.search(keys, row).unwrap_or_else(|free| {
                self.slots[free] = slot_of(keys.hashes[row], self.len as u32);
                self.append(keys, &[row as u32]);
                self.len as u32 - 1
            });
        }
        numbers
    }

    /// The number of each row's key, or `MISSING`.
    pub fn find(&self, keys: &Keys) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(keys.hashes.len());
        let (shift, mask) = (self.shift(), self.slots.len() - 1);
        let slots = &self.slots[..=mask];
        for hashes in keys.hashes.chunks(PREFETCH_ROWS) {
            self.prefetch(hashes);
            numbers.extend(hashes.iter().map(|&hash| {
                let mut at = (hash >> shift) as usize;
                loop {
                    let slot = slots[at & mask];
                    if (slot == 0) | ((slot ^ hash) >> 32 == 0) {
                        return number_in(slot);
                    }
                    at = at.wrapping_add(1);
                }
            }));
        }
        for row in self.mismatches(keys, &numbers) {
            numbers[row] = self.search(keys, row).unwrap_or(MISSING);
        }
        numbers
    }

    fn shift(&self) -> u32 {
        64 - self.slots.len().ilog2()
    }

    /// Without a branch between them, the processor waits for many slots at once.
    fn prefetch(&self, hashes: &[u64]) {
        if self.slots.len() > CACHED_SLOTS {
            let shift = self.shift();
            black_box(
                hashes.iter().fold(0, |all, hash| all ^ self.slots[(hash >> shift) as usize]),
            );
        }
    }

    /// Comparing texts has branches, between which the processor would wait for one key at a time.
    fn prefetch_keys(&self, keys: &Keys, numbers: &[u32]) {
        let texts = keys.lanes.iter().enumerate().filter(|(_, lane)| lane.text.is_some());
        for (at, _) in texts.filter(|_| self.len > CACHED_SLOTS / 4) {
            let first_and_last = |&number: &u32| {
                let word =
                    self.words.get((number as usize).wrapping_mul(self.lanes).wrapping_add(at));
                let place = text::place(word.copied().unwrap_or(0));
                let byte = |at: usize| self.text.get(at).copied().unwrap_or(0);
                byte(place.start) ^ byte(place.end)
            };
            black_box(numbers.iter().map(first_and_last).fold(0, |all, byte| all ^ byte));
        }
    }

    fn make_room(&mut self, more: usize) {
        let needed = ((self.len + more) * 8 / 5 + 1).next_power_of_two();
        if needed <= self.slots.len() {
            return;
        }
        let old = std::mem::replace(&mut self.slots, vec![0; needed]);
        let shift = self.shift();
        for slot in old.into_iter().filter(|&slot| slot != 0) {
            let mut at = (slot >> shift) as usize;
            while self.slots[at] != 0 {
                at = (at + 1) & (needed - 1);
            }
            self.slots[at] = slot;
        }
    }

    fn append(&mut self, keys: &Keys, rows: &[u32]) {
        let (first, lanes) = (self.len, self.lanes);
        self.len += rows.len();
        self.words.resize(self.len * lanes, 0);
        for (at, lane) in keys.lanes.iter().enumerate() {
            let stored = self.words[first * lanes..].chunks_exact_mut(lanes).zip(rows);
            for (key, &row) in stored {
                key[at] = lane.words[row as usize];
                if let Some(bytes) = lane.text.as_deref().filter(|_| text::is_long(key[at])) {
                    let word = key[at];
                    let start = u32::try_from(self.text.len()).expect("a table within MAX_BYTES");
                    key[at] = text::long(start, text::length(word));
                    text::write(word, bytes, &mut self.text);
                }
            }
        }
        self.nulls.resize_with(self.nulls.len().max(keys.nulls.len()), || vec![0; first]);
        for (at, stored) in self.nulls.iter_mut().enumerate() {
            stored.extend(rows.iter().map(|&row| keys.null_bits(at, row as usize)));
        }
        self.low_hashes.extend(rows.iter().map(|&row| keys.hashes[row as usize] as u32));
    }

    /// The rows whose keys are not those that their numbers stand for.
    fn mismatches(&self, keys: &Keys, numbers: &[u32]) -> Vec<usize> {
        let mut rows = Vec::new();
        self.prefetch_keys(keys, numbers);
        for (at, lane) in keys.lanes.iter().enumerate().filter(|_| self.len > 0) {
            let (stored, lanes) = (&self.words[at..], self.lanes);
            let found = numbers.iter().zip(lane.words.iter()).enumerate();
            // `MISSING` is past the end.
            let pairs = found.filter_map(|(row, (&number, &word))| {
                Some((row, *stored.get((number as usize).wrapping_mul(lanes))?, word))
            });
            match lane.text.as_deref() {
                None => pairs.filter(|(_, a, b)| a != b).for_each(|(row, ..)| rows.push(row)),
                Some(bytes) => pairs
                    .filter(|&(_, a, b)| !text::are_equal((a, &self.text), (b, bytes)))
                    .for_each(|(row, ..)| rows.push(row)),
            }
        }
        if !(self.nulls.is_empty() && keys.nulls.is_empty()) {
            let differs = |&row: &usize| {
                numbers[row] != MISSING && !self.has_same_nulls(numbers[row], keys, row)
            };
            rows.extend((0..numbers.len()).filter(differs));
        }
        rows
    }

    fn has_same_nulls(&self, number: u32, keys: &Keys, row: usize) -> bool {
        let stored = |at: usize| self.nulls.get(at).map_or(0, |lane| lane[number as usize]);
        (0..self.nulls.len().max(keys.nulls.len())).all(|at| stored(at) == keys.null_bits(at, row))
    }

    /// The key's number, or the free slot in which it belongs.
    #[cold]
    fn search(&self, keys: &Keys, row: usize) -> Result<u32, usize> {
        let is_equal = |(&stored, lane): (&u64, &Lane)| match lane.text.as_deref() {
            None => stored == lane.words[row],
            Some(bytes) => text::are_equal((stored, &self.text), (lane.words[row], bytes)),
        };
        let mut at = (keys.hashes[row] >> self.shift()) as usize;
        while self.slots[at] != 0 {
            let number = number_in(self.slots[at]);
            if self.key(number).iter().zip(&keys.lanes).all(is_equal)
                && self.has_same_nulls(number, keys, row)
            {
                return Ok(number);
            }
            at = (at + 1) % self.slots.len();
        }
        Err(at)
    }
}

impl Keys {
    fn null_bits(&self, lane: usize, row: usize) -> u64 {
        self.nulls.get(lane).map_or(0, |lane| lane[row])
    }
}

#[inline]
fn slot_of(hash: u64, number: u32) -> u64 {
    hash >> 32 << 32 | (u64::from(number) + 1)
}

/// `MISSING` for a free slot.
#[inline]
fn number_in(slot: u64) -> u32 {
    (slot as u32).wrapping_sub(1)
}
