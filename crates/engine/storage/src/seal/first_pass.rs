//! The first pass over a text: what its columns hold, and whether all its rows are data.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use planwright_types::Result;

use super::Job;
use super::candidates::Candidates;
use super::chunk::ReadSummary;
use super::digest::{Cells, CellsDigest};
use super::input::Input;
use super::profile::ColumnProfile;
use super::renames::Span;
use super::totals::Totals;

pub struct FirstPass {
    pub read: ReadSummary,
    pub columns: Vec<Candidates>,
    pub spans: Vec<Span>,
    pub totals: Totals,
    pub cells: Cells,
}

impl FirstPass {
    /// `profiles` are by name in lower case. The first rows get a digest at each of the `lengths`.
    pub fn of(
        input: &Input,
        job: &Job,
        profiles: &mut HashMap<String, ColumnProfile>,
        lengths: &BTreeSet<u64>,
    ) -> Result<FirstPass> {
        let (mut columns, mut spans, mut totals) = (Vec::new(), Vec::new(), Totals::default());
        let (file, units) = (Rc::from(input.name()), &job.options.units);
        let mut digest = CellsDigest::new(input, lengths);
        let read = input.read(job, &mut |chunk| {
            columns.resize_with(chunk.columns.len(), Candidates::default);
            spans.resize_with(chunk.columns.len(), Span::default);
            for (index, (candidates, span)) in columns.iter_mut().zip(&mut spans).enumerate() {
                candidates.take(&chunk, index, units);
                span.take(&chunk, index, digest.rows);
                let profile = profiles.entry(chunk.names[index].to_ascii_lowercase()).or_default();
                profile.take(&file, &chunk, index, candidates, units);
            }
            if !job.options.all_data {
                totals.take(&chunk, job.options);
            }
            digest.take(&chunk);
            Ok(())
        })?;
        columns.resize_with(read.names.len(), Candidates::default);
        Ok(FirstPass { cells: digest.finish(&read.names), read, columns, spans, totals })
    }
}
