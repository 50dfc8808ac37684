//! The first pass over a text: what its columns hold, and whether all its rows are data.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use planwright_types::Result;

use super::Job;
use super::census::Census;
use super::chunk::Finished;
use super::digest::{Cells, CellsDigest};
use super::input::Input;
use super::readings::Readings;
use super::renames::Span;
use super::totals::Totals;

pub struct Survey {
    pub read: Finished,
    pub columns: Vec<Readings>,
    pub spans: Vec<Span>,
    pub totals: Totals,
    pub cells: Cells,
}

impl Survey {
    /// `censuses` are by name in lower case. The first rows get a digest at each of the `lengths`.
    pub fn of(
        input: &Input,
        job: &Job,
        censuses: &mut HashMap<String, Census>,
        lengths: &BTreeSet<u64>,
    ) -> Result<Survey> {
        let (mut columns, mut spans, mut totals) = (Vec::new(), Vec::new(), Totals::default());
        let (file, units) = (Rc::from(input.name()), &job.options.units);
        let mut digest = CellsDigest::new(input, lengths);
        let read = input.read(job, &mut |chunk| {
            columns.resize_with(chunk.columns.len(), Readings::default);
            spans.resize_with(chunk.columns.len(), Span::default);
            for (index, (readings, span)) in columns.iter_mut().zip(&mut spans).enumerate() {
                readings.take(&chunk, index, units);
                span.take(&chunk, index, digest.rows);
                let census = censuses.entry(chunk.names[index].to_ascii_lowercase()).or_default();
                census.take((&file, &chunk, index), readings, units);
            }
            if !job.options.all_data {
                totals.take(&chunk, job.options);
            }
            digest.take(&chunk);
            Ok(())
        })?;
        columns.resize_with(read.names.len(), Readings::default);
        Ok(Survey { cells: digest.finish(&read.names), read, columns, spans, totals })
    }
}
