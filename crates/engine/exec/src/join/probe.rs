//! Matches one batch against a build side.

use arrow::array::RecordBatch;
use datafusion_common::Result;
use planwright_hashing::{Matches, positions};

use super::build_side::BuildSide;
use super::pairs::{Candidates, Pairs};
use super::spec::{Join, Residual, Selection, Unpaired};
use crate::errors::external;
use crate::operator::columns_at;

pub(super) struct Prober<'a> {
    join: &'a Join,
    built: &'a BuildSide,
    batch: RecordBatch,
    candidates: Candidates,
    /// Found, but not yet looked at, from `done` on.
    waiting: Pairs,
    done: usize,
    /// Whether each row has found a match, if the join asks.
    pub matched: Vec<bool>,
    owes_unpaired_rows: bool,
}

impl<'a> Prober<'a> {
    /// A build side that comes in chunks hands `matched` from each to the next, up to the last.
    pub fn new(
        join: &'a Join,
        built: &'a BuildSide,
        batch: RecordBatch,
        mut matched: Vec<bool>,
        is_last: bool,
    ) -> Result<Prober<'a>> {
        let (index, asks) = (&built.index, join.emits.probe != Unpaired::None);
        matched.resize(if asks { batch.num_rows() } else { 0 }, false);
        let matches =
            index.find(&columns_at(batch.columns(), &join.probe_keys), batch.num_rows())?;
        let (candidates, waiting) = Default::default();
        let owes_unpaired_rows = asks && is_last;
        let mut it = Prober {
            join,
            built,
            batch,
            candidates,
            waiting,
            done: 0,
            matched,
            owes_unpaired_rows,
        };
        if !join.emits.pairs && join.residual.is_none() {
            it.note_keys(&matches);
        } else if index.is_unique() {
            it.waiting = Pairs::of_unique(matches, index);
        } else {
            it.candidates = Candidates::new(&matches, index, asks && !join.emits.pairs);
        }
        Ok(it)
    }

    /// A batch may be empty, so that no call takes long.
    pub fn next(&mut self) -> Result<Option<RecordBatch>> {
        let Prober { join, built, .. } = *self;
        if self.done == self.waiting.probe.len() {
            let settled = if join.emits.pairs { &[] } else { &self.matched[..] };
            match self.candidates.next(&built.index, join.run.batching.rows, settled) {
                Some(pairs) => (self.waiting, self.done) = (pairs, 0),
                None => return self.unpaired_rows(),
            }
        }
        let mut pairs = self.take_fitting();
        if !join.emits.pairs && join.emits.build != Unpaired::None {
            pairs.keep(&positions(pairs.build.iter(), |&row| !built.is_marked(row)));
        }
        if let Some(Residual { columns, condition }) = &join.residual {
            let input = columns.assemble(self.selection(&pairs, 0), &|_| true)?;
            let passed = condition.select(&input, &join.run.one_row_context()).map_err(external)?;
            pairs.keep(&passed.values().set_indices_u32().collect::<Vec<_>>());
        }
        if join.emits.build != Unpaired::None {
            pairs.build.iter().for_each(|&row| built.mark(row));
        }
        self.note_rows(&pairs.probe);
        Ok(Some(match join.emits.pairs && !pairs.probe.is_empty() {
            true => join.output.assemble(self.selection(&pairs, 0), &|_| true)?,
            false => RecordBatch::new_empty(join.output.schema.clone()),
        }))
    }

    fn selection<'b>(&'b self, pairs: &'b Pairs, first: usize) -> Selection<'b> {
        Selection {
            build: Some((&self.built.columns, &pairs.build[first..])),
            probe: Some((self.batch.columns(), &pairs.probe[first..])),
        }
    }

    /// A wide value may be in every pair, so their number alone does not bound a batch.
    fn take_fitting(&mut self) -> Pairs {
        let (join, selection) = (self.join, self.selection(&self.waiting, self.done));
        let made = join
            .residual
            .iter()
            .map(|it| &it.columns)
            .chain(join.emits.pairs.then_some(&join.output));
        let all = self.waiting.probe.len() - self.done;
        let count =
            made.map(|it| it.fitting(selection, join.run.context.max_bytes)).fold(all, usize::min);
        if count == self.waiting.probe.len() {
            return std::mem::take(&mut self.waiting);
        }
        let taken = self.done..self.done + count;
        self.done = taken.end;
        let Pairs { probe, build } = &self.waiting;
        Pairs { probe: probe[taken.clone()].to_vec(), build: build[taken].to_vec() }
    }

    /// Where equal keys are a match and no pair is given, the pairs need not be listed.
    fn note_keys(&mut self, matches: &Matches) {
        self.note_rows(&matches.rows);
        let (built, index) = (self.built, &self.built.index);
        for &key in matches.keys.iter().filter(|_| self.join.emits.build != Unpaired::None) {
            if !built.is_marked(index.row(index.span(key).start)) {
                index.span(key).for_each(|place| built.mark(index.row(place)));
            }
        }
    }

    fn note_rows(&mut self, rows: &[u32]) {
        if self.join.emits.probe != Unpaired::None {
            rows.iter().for_each(|&row| self.matched[row as usize] = true);
        }
    }

    fn unpaired_rows(&mut self) -> Result<Option<RecordBatch>> {
        if !std::mem::take(&mut self.owes_unpaired_rows) {
            return Ok(None);
        }
        let given = [false, true].map(|is_matched| self.join.emits.probe.includes(is_matched));
        let rows = positions(self.matched.iter(), |&is_matched| given[usize::from(is_matched)]);
        let selection = Selection { build: None, probe: Some((self.batch.columns(), &rows)) };
        self.join.output.assemble(selection, &|row| self.matched[row as usize]).map(Some)
    }
}
