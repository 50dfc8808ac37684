//! Keeps a few varied sets of values out of any number of calls, in bounded memory.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::hash_of;

const WRITTEN: usize = 5;
const WRITTEN_FOR_FREQUENCY: usize = 2;
const COUNTED: usize = 16;
const DRAWN: usize = 8;
/// Larger values are kept for the slowest call alone.
const MAX_SAMPLE_BYTES: usize = 64 << 10;

/// JSON texts.
pub type Values = Vec<String>;

#[derive(Default)]
pub struct Samples {
    slowest: Option<(f64, Values)>,
    /// A newcomer takes over the lowest count, so what is frequent stays whenever it starts.
    counted: Vec<Counted>,
    /// Those with the lowest hashes: a fair draw among the distinct ones.
    drawn: Vec<(u64, Values)>,
    pub bytes: usize,
}

struct Counted {
    hash: u64,
    values: Values,
    calls: u64,
    inherited: u64,
}

fn size(values: &Values) -> usize {
    values.iter().map(|value| value.len() + 2 * size_of::<String>()).sum()
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.slowest.is_none()
    }

    pub fn add(&mut self, values: Values, ms: f64) {
        let (hash, bytes) = (hash_of(&values), size(&values));
        if self.slowest.as_ref().is_none_or(|(slowest, _)| ms > *slowest) {
            self.bytes += bytes;
            self.bytes -= self.slowest.replace((ms, values.clone())).map_or(0, |it| size(&it.1));
        }
        if bytes > MAX_SAMPLE_BYTES {
            return;
        }
        if let Err(place @ ..DRAWN) = self.drawn.binary_search_by_key(&hash, |it| it.0) {
            self.drawn.insert(place, (hash, values.clone()));
            self.bytes += bytes;
            self.bytes -= self.drawn.get(DRAWN).map_or(0, |it| size(&it.1));
            self.drawn.truncate(DRAWN);
        }
        if let Some(known) = self.counted.iter_mut().find(|it| it.hash == hash) {
            known.calls += 1;
            return;
        }
        let mut inherited = 0;
        if self.counted.len() == COUNTED
            && let Some(lowest) =
                self.counted.iter().position_min_by_key(|it| it.calls + it.inherited)
        {
            let gone = self.counted.swap_remove(lowest);
            inherited = gone.calls + gone.inherited;
            self.bytes -= size(&gone.values);
        }
        self.bytes += bytes;
        self.counted.push(Counted { hash, values, calls: 1, inherited });
    }

    /// The most frequent, then the slowest, then those that add the most new values. `written`
    /// gives the part of a candidate that would be written, or refuses it.
    pub fn choose(mut self, written: impl Fn(&Values) -> Option<Values>) -> Vec<Values> {
        self.counted.sort_by_key(|it| (Reverse(it.calls), it.hash));
        let frequent = self.counted.iter().filter(|it| it.calls > 1).take(WRITTEN_FOR_FREQUENCY);
        let first = frequent.map(|it| &it.values).chain(self.slowest.iter().map(|it| &it.1));
        let mut chosen: Vec<Values> = first.filter_map(&written).unique().collect();
        let others =
            self.drawn.iter().map(|it| &it.1).chain(self.counted.iter().map(|it| &it.values));
        let mut others: Vec<Values> = others.filter_map(&written).collect();
        while chosen.len() < WRITTEN {
            others.retain(|values| !chosen.contains(values));
            let novelty = |values: &Values| {
                (0..values.len()).filter(|&at| chosen.iter().all(|it| it[at] != values[at])).count()
            };
            let Some(best) = others.iter().position_min_by_key(|it| Reverse(novelty(it))) else {
                break;
            };
            chosen.push(others.remove(best));
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_frequent_and_the_slowest_survive_many_others() {
        let mut samples = Samples::default();
        for n in 0..5000 {
            let value = if n > 2000 && n % 4 == 0 { "hot".to_owned() } else { n.to_string() };
            samples.add(vec![value], if n == 17 { 9.0 } else { 1.0 });
        }
        assert!(samples.bytes < (1 + COUNTED + DRAWN) * 60);
        let chosen = samples.choose(|values| Some(values.clone())).concat();
        assert_eq!(
            (&chosen[..2], chosen.iter().unique().count()),
            (&["hot".into(), "17".into()][..], 5)
        );
    }
}
