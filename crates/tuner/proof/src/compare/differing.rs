//! Finds the first rows in which two results differ. The rows go to disk, and are paired there.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use extsort::{PushExternalSorter, Sortable};
use itertools::{Itertools, process_results};
use planwright_base::cut_to;
use planwright_model::backend::{BackendError, RowSink};
use planwright_model::digest::{Row, RowOrder, encode};

use super::cannot_spill;
use super::floats::{Record, external_sorter, take};

/// For each side.
const MAX_SHOWN_ROWS: usize = 5;
const MAX_VALUE_CHARACTERS: usize = 1000;

/// A row's values, with long ones cut. `None` is NULL.
pub type Values = Vec<Option<String>>;

/// Each array has the first result's figure, then the second's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Differing {
    /// How many of a result's rows the other lacks.
    pub unmatched: [u64; 2],
    /// The earliest of those.
    pub rows: Vec<UnevenRow>,
    /// Only if all rows are matched.
    pub misplaced: Option<MisplacedRow>,
}

/// A row that one result has more often than the other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnevenRow {
    pub values: Values,
    pub counts: [u64; 2],
}

/// The first position, counted from 1, at which the results are sorted differently.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MisplacedRow {
    pub position: u64,
    pub values: [Values; 2],
}

/// A row, and where its values are in the file. Earlier rows have lower offsets.
struct Filed {
    record: Record,
    offset: u64,
}

impl Sortable for Filed {
    fn encode<W: Write>(&self, out: &mut W) -> io::Result<()> {
        self.record.encode(out)?;
        out.write_all(&self.offset.to_le_bytes())
    }

    fn decode<R: Read>(input: &mut R) -> io::Result<Filed> {
        Ok(Filed { record: Record::decode(input)?, offset: u64::from_le_bytes(take(input)?) })
    }
}

type Sorter = PushExternalSorter<Filed, fn(&Filed, &Filed) -> Ordering>;

struct Spill {
    float_columns: Vec<bool>,
    sorter: Sorter,
    /// For each row in turn: a record of its sort keys, then its values.
    file: BufWriter<File>,
    bytes: u64,
}

impl Spill {
    fn new(float_columns: &[bool]) -> io::Result<Spill> {
        let floats = float_columns.iter().filter(|&&is_float| is_float).count();
        let order: fn(&Filed, &Filed) -> Ordering = |a, b| a.record.order(&b.record);
        Ok(Spill {
            float_columns: float_columns.to_vec(),
            sorter: external_sorter(floats).pushed_by(order),
            file: BufWriter::new(tempfile::tempfile()?),
            bytes: 0,
        })
    }

    fn add(&mut self, row: &Row, order: &RowOrder) -> io::Result<()> {
        let values = || row.iter().copied().zip(self.float_columns.iter().copied());
        self.sorter.push(Filed { record: Record::new(0, values()), offset: self.bytes })?;
        let keys = values().enumerate().filter(|(column, _)| order.fixes(*column));
        let mut entry = Vec::new();
        Record::new(0, keys.map(|(_, value)| value)).encode(&mut entry)?;
        for value in row {
            let shown = value.map(|it| cut_to(&String::from_utf8_lossy(it), MAX_VALUE_CHARACTERS));
            encode(shown.as_deref().map(str::as_bytes), &mut entry);
        }
        self.bytes += entry.len() as u64;
        self.file.write_all(&entry)
    }
}

pub struct SpilledRows {
    order: RowOrder,
    spill: io::Result<Spill>,
}

impl SpilledRows {
    pub fn new(order: &RowOrder) -> SpilledRows {
        SpilledRows { order: order.clone(), spill: Spill::new(&[]) }
    }

    pub fn differing(self, other: SpilledRows) -> Result<Differing, BackendError> {
        self.spill.and_then(|spill| pair([spill, other.spill?])).map_err(cannot_spill)
    }
}

impl RowSink for SpilledRows {
    fn begin(&mut self, float_columns: &[bool]) {
        self.spill = Spill::new(float_columns);
    }

    fn row(&mut self, row: &Row) {
        if let Ok(spill) = &mut self.spill
            && let Err(error) = spill.add(row, &self.order)
        {
            self.spill = Err(error);
        }
    }
}

fn pair([first, second]: [Spill; 2]) -> io::Result<Differing> {
    let widths = [first.float_columns.len(), second.float_columns.len()];
    let mut files =
        [BufReader::new(first.file.into_inner()?), BufReader::new(second.file.into_inner()?)];
    let marked = |side: usize| move |filed: io::Result<Filed>| filed.map(|it| (side, it));
    let merged = (first.sorter.done()?.map(marked(0))).merge_by(
        second.sorter.done()?.map(marked(1)),
        |a, b| match (a, b) {
            (Ok((_, a)), Ok((_, b))) => a.record.order(&b.record).is_le(),
            _ => a.is_err(),
        },
    );
    let (unmatched, earliest) = process_results(merged, |rows| count_unmatched(rows))?;
    let mut found = Differing { unmatched, ..Differing::default() };
    for (side, rows) in earliest.into_iter().enumerate() {
        for (offset, counts) in rows {
            files[side].seek(SeekFrom::Start(offset))?;
            found.rows.push(UnevenRow { values: read(&mut files[side], widths[side])?.1, counts });
        }
    }
    if unmatched == [0; 2] {
        found.misplaced = first_misplaced(files, widths)?;
    }
    Ok(found)
}

/// A side's unmatched rows that come first in its result, each with its offset and its counts.
type Earliest = Vec<(u64, [u64; 2])>;

/// Takes both sides' rows, sorted together.
fn count_unmatched(rows: impl Iterator<Item = (usize, Filed)>) -> ([u64; 2], [Earliest; 2]) {
    let (mut rows, mut unmatched, mut earliest) = (rows.peekable(), [0; 2], [vec![], vec![]]);
    while let Some((side, first)) = rows.next() {
        let (mut counts, mut offsets) = ([0_u64; 2], [u64::MAX; 2]);
        (counts[side], offsets[side]) = (1, first.offset);
        while let Some((side, row)) = rows.next_if(|it| it.1.record.is_close_to(&first.record)) {
            counts[side] += 1;
            offsets[side] = offsets[side].min(row.offset);
        }
        if counts[0] != counts[1] {
            let side = usize::from(counts[1] > counts[0]);
            unmatched[side] += counts[0].abs_diff(counts[1]);
            earliest[side].push((offsets[side], counts));
            earliest[side].sort_unstable();
            earliest[side].truncate(MAX_SHOWN_ROWS);
        }
    }
    (unmatched, earliest)
}

/// The files have equally many rows.
fn first_misplaced(
    [mut first, mut second]: [BufReader<File>; 2],
    widths: [usize; 2],
) -> io::Result<Option<MisplacedRow>> {
    first.rewind()?;
    second.rewind()?;
    let mut position = 0;
    while !first.fill_buf()?.is_empty() {
        position += 1;
        let (one, other) = (read(&mut first, widths[0])?, read(&mut second, widths[1])?);
        if !one.0.is_close_to(&other.0) {
            return Ok(Some(MisplacedRow { position, values: [one.1, other.1] }));
        }
    }
    Ok(None)
}

fn read(file: &mut impl Read, width: usize) -> io::Result<(Record, Values)> {
    let keys = Record::decode(file)?;
    let values = (0..width).map(|_| match u32::from_le_bytes(take(file)?) {
        u32::MAX => Ok(None),
        length => io::read_to_string(file.take(length.into())).map(Some),
    });
    Ok((keys, values.try_collect()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: RowOrder = RowOrder::Columns(Vec::new());

    /// Each word is a row `text,float`. An empty float is NULL.
    fn differing(order: RowOrder, first: &str, second: &str) -> Differing {
        let [first, second] = [first, second].map(|rows| {
            let mut sink = SpilledRows::new(&order);
            sink.begin(&[false, true]);
            for row in rows.split_whitespace() {
                let values =
                    row.split(',').map(|it| Some(it.as_bytes()).filter(|it| !it.is_empty()));
                sink.row(&values.collect_vec());
            }
            sink
        });
        first.differing(second).unwrap()
    }

    fn shown(values: &Values) -> String {
        values.iter().map(|it| it.as_deref().unwrap_or("NULL")).join(",")
    }

    fn rows(found: &Differing) -> String {
        found.rows.iter().map(|row| format!("{} {:?}", shown(&row.values), row.counts)).join("; ")
    }

    #[test]
    fn each_side_shows_its_rows_in_its_own_order_with_their_counts() {
        let found = differing(ANY, "z,1 a,1 b, a,1 a,1 c,0.3", "c,0.30000000000000004 a,1 y,2 y,2");
        assert_eq!(found.unmatched, [4, 2]);
        assert_eq!(rows(&found), "z,1 [1, 0]; a,1 [3, 1]; b,NULL [1, 0]; y,2 [0, 2]");
        assert_eq!(rows(&differing(ANY, "", "a,1")), "a,1 [0, 1]");
    }

    #[test]
    fn rows_that_tie_are_not_misplaced() {
        let by_float = || RowOrder::Columns(vec![1]);
        assert_eq!(differing(by_float(), "a,1 b,1 c,2", "b,1 a,1 c,2"), Differing::default());
        let found = differing(by_float(), "a,1 b,1 c,2", "b,1 c,2 a,1").misplaced.unwrap();
        assert_eq!(found.position, 2);
        assert_eq!(found.values.each_ref().map(shown), ["b,1", "c,2"]);
    }

    #[test]
    fn a_result_that_spills_shows_only_its_earliest_rows() {
        let numbered =
            |step: usize| (0..90_000).rev().step_by(step).map(|n| format!("a,{n}")).join(" ");
        let found = differing(ANY, &numbered(1), &numbered(2));
        assert_eq!((found.unmatched, found.rows.len()), ([45_000, 0], MAX_SHOWN_ROWS));
        assert!(rows(&found).starts_with("a,89998 [1, 0]; a,89996 [1, 0]"));
    }
}
