//! Matches one batch against a build side.

use arrow::array::RecordBatch;
use datafusion_common::Result;
use planwright_hashing::{Hits, positions};

use super::built::Built;
use super::pairs::{Candidates, Pairs};
use super::shape::{Join, Lone, Picks, columns_at};
use crate::errors::external;

pub(super) struct Probing<'a> {
    join: &'a Join,
    built: &'a Built,
    batch: RecordBatch,
    candidates: Candidates,
    /// Found, but not yet looked at, from `done` on.
    waiting: Pairs,
    done: usize,
    /// Whether each row has found a match, if the join asks.
    pub matched: Vec<bool>,
    owes_lone_rows: bool,
}

impl<'a> Probing<'a> {
    /// A build side that comes in chunks hands `matched` from each to the next, up to the last.
    pub fn new(
        (join, built): (&'a Join, &'a Built),
        batch: RecordBatch,
        mut matched: Vec<bool>,
        is_last: bool,
    ) -> Result<Probing<'a>> {
        let (index, asks) = (&built.index, join.gives.probe != Lone::None);
        matched.resize(if asks { batch.num_rows() } else { 0 }, false);
        let hits = index.find(&columns_at(batch.columns(), &join.probe_keys), batch.num_rows())?;
        let (candidates, waiting) = (Candidates::none(), Pairs::default());
        let owes_lone_rows = asks && is_last;
        let mut it =
            Probing { join, built, batch, candidates, waiting, done: 0, matched, owes_lone_rows };
        if !join.gives.pairs && join.rest.is_none() {
            it.note_keys(&hits);
        } else if index.is_unique() {
            it.waiting = Pairs::of_unique(hits, index);
        } else {
            it.candidates = Candidates::new(&hits, index, asks && !join.gives.pairs);
        }
        Ok(it)
    }

    /// A batch may be empty, so that no call takes long.
    pub fn next(&mut self) -> Result<Option<RecordBatch>> {
        let Probing { join, built, .. } = *self;
        if self.done == self.waiting.probe.len() {
            let settled = if join.gives.pairs { &[] } else { &self.matched[..] };
            match self.candidates.next(&built.index, join.run.batching.rows, settled) {
                Some(pairs) => (self.waiting, self.done) = (pairs, 0),
                None => return self.lone_rows(),
            }
        }
        let mut pairs = self.take_fitting();
        if !join.gives.pairs && join.gives.build != Lone::None {
            pairs.keep(&positions(pairs.build.iter(), |&row| !built.is_marked(row)));
        }
        if let Some((columns, rest)) = &join.rest {
            let input = columns.assemble(self.picks(&pairs, 0), &|_| true)?;
            let passed = rest.select(&input, &join.run.one_row_context()).map_err(external)?;
            pairs.keep(&passed.values().set_indices_u32().collect::<Vec<_>>());
        }
        if join.gives.build != Lone::None {
            pairs.build.iter().for_each(|&row| built.mark(row));
        }
        self.note_rows(&pairs.probe);
        Ok(Some(match join.gives.pairs && !pairs.probe.is_empty() {
            true => join.output.assemble(self.picks(&pairs, 0), &|_| true)?,
            false => RecordBatch::new_empty(join.output.schema.clone()),
        }))
    }

    fn picks<'b>(&'b self, pairs: &'b Pairs, first: usize) -> Picks<'b> {
        Picks {
            build: Some((&self.built.columns, &pairs.build[first..])),
            probe: Some((self.batch.columns(), &pairs.probe[first..])),
        }
    }

    /// A wide value may be in every pair, so their number alone does not bound a batch.
    fn take_fitting(&mut self) -> Pairs {
        let (join, picks) = (self.join, self.picks(&self.waiting, self.done));
        let made = join.rest.iter().map(|it| &it.0).chain(join.gives.pairs.then_some(&join.output));
        let all = self.waiting.probe.len() - self.done;
        let count =
            made.map(|it| it.fitting(picks, join.run.context.max_bytes)).fold(all, usize::min);
        if count == self.waiting.probe.len() {
            return std::mem::take(&mut self.waiting);
        }
        let taken = self.done..self.done + count;
        self.done = taken.end;
        let Pairs { probe, build } = &self.waiting;
        Pairs { probe: probe[taken.clone()].to_vec(), build: build[taken].to_vec() }
    }

    /// Where equal keys are a match and no pair is given, the pairs need not be listed.
    fn note_keys(&mut self, hits: &Hits) {
        self.note_rows(&hits.rows);
        let (built, index) = (self.built, &self.built.index);
        for &key in hits.keys.iter().filter(|_| self.join.gives.build != Lone::None) {
            if !built.is_marked(index.row(index.span(key).start)) {
                index.span(key).for_each(|place| built.mark(index.row(place)));
            }
        }
    }

    fn note_rows(&mut self, rows: &[u32]) {
        if self.join.gives.probe != Lone::None {
            rows.iter().for_each(|&row| self.matched[row as usize] = true);
        }
    }

    fn lone_rows(&mut self) -> Result<Option<RecordBatch>> {
        if !std::mem::take(&mut self.owes_lone_rows) {
            return Ok(None);
        }
        let given = [false, true].map(|is_matched| self.join.gives.probe.includes(is_matched));
        let rows = positions(self.matched.iter(), |&is_matched| given[usize::from(is_matched)]);
        let picks = Picks { build: None, probe: Some((self.batch.columns(), &rows)) };
        self.join.output.assemble(picks, &|row| self.matched[row as usize]).map(Some)
    }
}
