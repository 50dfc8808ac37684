//! The pairs of rows whose keys are equal, a batch at a time.

use std::ops::Range;

use planwright_hashing::{JoinIndex, Matches};

const FIRST_QUOTA: u32 = 4;

#[derive(Default)]
pub(super) struct Pairs {
    pub probe: Vec<u32>,
    pub build: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Candidates {
    /// Each probing row, and the places in the index that it has yet to meet.
    open: Vec<(u32, Range<u32>)>,
    next: usize,
    /// How many each meets in this round. It is small where one match is enough.
    quota: u32,
}

impl Pairs {
    /// For an index with one row to a key.
    pub fn of_unique(mut matches: Matches, index: &JoinIndex) -> Pairs {
        matches.keys.iter_mut().for_each(|key| *key = index.row(*key));
        Pairs { probe: matches.rows, build: matches.keys }
    }

    pub fn keep(&mut self, positions: &[u32]) {
        for side in [&mut self.probe, &mut self.build] {
            *side = positions.iter().map(|&at| side[at as usize]).collect();
        }
    }
}

impl Candidates {
    pub fn new(matches: &Matches, index: &JoinIndex, one_is_enough: bool) -> Candidates {
        let open =
            matches.rows.iter().zip(&matches.keys).map(|(&row, &key)| (row, index.span(key)));
        let quota = if one_is_enough { FIRST_QUOTA } else { u32::MAX };
        Candidates { open: open.collect(), next: 0, quota }
    }

    /// At most `limit` pairs, none of them for a probing row that is `settled`.
    pub fn next(&mut self, index: &JoinIndex, limit: usize, settled: &[bool]) -> Option<Pairs> {
        let is_settled = |row: u32| settled.get(row as usize) == Some(&true);
        if self.next == self.open.len() {
            self.open.retain(|(row, places)| !places.is_empty() && !is_settled(*row));
            (self.next, self.quota) = (0, self.quota.saturating_mul(4));
        }
        self.open.first()?;
        let (mut probe, mut build) = (Vec::with_capacity(limit), Vec::with_capacity(limit));
        while let Some((row, places)) = self.open.get_mut(self.next).filter(|_| probe.len() < limit)
        {
            let due = if is_settled(*row) { 0 } else { self.quota.min(places.len() as u32) };
            let count = due.min((limit - probe.len()) as u32);
            for place in places.by_ref().take(count as usize) {
                probe.push(*row);
                build.push(index.row(place));
            }
            self.next += usize::from(count == due);
        }
        Some(Pairs { probe, build })
    }
}
