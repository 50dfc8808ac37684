//! Decodes the common columns: not nested, and PLAIN or coded by a dictionary.
//!
//! Unlike Arrow's reader, it leaves codes as they are. So a filter is evaluated once for each
//! entry of the dictionary, and only the rows that pass are looked up.

use std::sync::Arc;

use arrow::datatypes::DataType;
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::Result;

use super::hybrid::Hybrid;
use super::plain::{Form, Plain};
use super::step::{Coded, Dictionary, Piece, Step};
use super::{Chunk, malformed, miscounted};

pub struct Flat {
    pages: Box<dyn PageReader>,
    form: Form,
    ty: DataType,
    is_optional: bool,
    dictionary: Option<Arc<Dictionary>>,
    page: Option<DataPage>,
    /// The row that comes next.
    position: usize,
}

struct DataPage {
    rows_left: usize,
    /// One for a value, and zero for a NULL.
    levels: Option<Hybrid>,
    values: Values,
}

enum Values {
    Codes(Hybrid, Arc<Dictionary>),
    Plain(Bytes),
}

enum PieceBuilder {
    Coded(Coded),
    Plain(Plain),
}

impl Flat {
    /// `None` for a column of another kind.
    pub fn open(chunk: &Chunk) -> Result<Option<Flat>> {
        let ty = chunk.stored().field.data_type();
        let (leaf, encodings) = (chunk.leaf(0).column_descr(), chunk.leaf(0).encodings_mask());
        let others = [
            Encoding::DELTA_BINARY_PACKED,
            Encoding::DELTA_BYTE_ARRAY,
            Encoding::DELTA_LENGTH_BYTE_ARRAY,
            Encoding::BYTE_STREAM_SPLIT,
        ];
        let is_common = leaf.max_rep_level() == 0
            && leaf.max_def_level() <= 1
            && !others.into_iter().any(|it| encodings.is_set(it));
        let Some(form) = Form::of(leaf, ty).filter(|_| is_common) else { return Ok(None) };
        Ok(Some(Flat {
            pages: chunk.pages(0)?,
            form,
            ty: ty.clone(),
            is_optional: leaf.max_def_level() == 1,
            dictionary: None,
            page: None,
            position: 0,
        }))
    }

    /// `start` never goes down. `None` if a page has an encoding that the footer did not list.
    pub fn read(&mut self, start: usize, rows: usize) -> Result<Option<Step>> {
        let mut builders = Vec::new();
        while self.position < start + rows {
            let before = start.saturating_sub(self.position);
            let Some(page) = &mut self.page else {
                if self.next_page(before)? {
                    continue;
                }
                return Ok(None);
            };
            let count = match before {
                0 => page.rows_left.min(start + rows - self.position),
                _ if before >= page.rows_left => page.rows_left,
                _ => before.min(rows.max(1024)),
            };
            if before == 0 {
                page.read(count, &mut builders, self.form, rows)?;
            } else if before < page.rows_left {
                page.read(count, &mut Vec::new(), self.form, count)?;
            }
            (self.position, page.rows_left) = (self.position + count, page.rows_left - count);
            self.page.take_if(|page| page.rows_left == 0);
        }
        let finish = |piece| match piece {
            PieceBuilder::Coded(coded) => Ok(Piece::Coded(coded)),
            PieceBuilder::Plain(plain) => plain.finish(&self.ty).map(Piece::Plain),
        };
        Ok(Some(Step(builders.into_iter().map(finish).collect::<Result<_>>()?)))
    }

    /// Takes in the next page, or passes it over unread if it ends within `unwanted` rows.
    fn next_page(&mut self, unwanted: usize) -> Result<bool> {
        if unwanted > 0
            && let Some(next) = self.pages.peek_next_page()?.filter(|it| !it.is_dict)
            && let Some(rows) = next.num_levels.filter(|&rows| rows <= unwanted)
        {
            self.pages.skip_next_page()?;
            self.position += rows;
            return Ok(true);
        }
        let (mut body, rows, encoding, levels) =
            match self.pages.get_next_page()?.ok_or_else(miscounted)? {
                Page::DictionaryPage { buf, num_values, .. } => {
                    self.dictionary = Some(self.dictionary_in(&buf, num_values as usize)?);
                    return Ok(true);
                }
                Page::DataPage { def_level_encoding, .. }
                    if self.is_optional && def_level_encoding != Encoding::RLE =>
                {
                    return Ok(false);
                }
                Page::DataPage { mut buf, num_values, encoding, .. } => {
                    let length = if self.is_optional { buf.try_get_u32_le().ok() } else { Some(0) };
                    let levels = front(&mut buf, length.unwrap_or(u32::MAX))?;
                    (buf, num_values, encoding, levels)
                }
                Page::DataPageV2 {
                    mut buf,
                    num_values,
                    encoding,
                    rep_levels_byte_len,
                    def_levels_byte_len,
                    ..
                } => {
                    front(&mut buf, rep_levels_byte_len)?;
                    let levels = front(&mut buf, def_levels_byte_len)?;
                    (buf, num_values, encoding, levels)
                }
            };
        let values = match encoding {
            Encoding::PLAIN => Values::Plain(body),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let missing = || malformed("a page has codes, but no dictionary");
                // A page of NULLs may end before the width.
                let width = body.try_get_u8().unwrap_or(0);
                Values::Codes(
                    Hybrid::new(body, width)?,
                    self.dictionary.clone().ok_or_else(missing)?,
                )
            }
            _ => return Ok(false),
        };
        let levels = self.is_optional.then(|| Hybrid::new(levels, 1)).transpose()?;
        self.page = (rows > 0).then_some(DataPage { rows_left: rows as usize, levels, values });
        Ok(true)
    }

    fn dictionary_in(&self, mut page: &[u8], entries: usize) -> Result<Arc<Dictionary>> {
        if self.dictionary.is_some() || entries > page.len() / self.form.min_bytes() {
            return Err(malformed("a dictionary is malformed"));
        }
        let mut values = Plain::new(self.form, entries + 1);
        values.append(&mut page, entries)?;
        values.append_nulls(1);
        Ok(Arc::new(Dictionary::new(values.finish(&self.ty)?)))
    }
}

fn front(bytes: &mut Bytes, length: u32) -> Result<Bytes> {
    if length as usize > bytes.len() {
        return Err(malformed("a page ends within its levels"));
    }
    Ok(bytes.split_to(length as usize))
}

impl DataPage {
    /// Adds the next rows to the last piece, or to a new one with room for `room`.
    fn read(
        &mut self,
        rows: usize,
        pieces: &mut Vec<PieceBuilder>,
        form: Form,
        room: usize,
    ) -> Result<()> {
        let levels = self.levels_with_nulls(rows)?;
        match (&mut self.values, pieces.last_mut()) {
            (Values::Codes(source, _), Some(PieceBuilder::Coded(coded))) => {
                append_codes(source, levels.as_deref(), rows, coded)
            }
            (Values::Plain(source), Some(PieceBuilder::Plain(plain))) => {
                append_values(source, levels.as_deref(), rows, plain)
            }
            (Values::Codes(source, dictionary), _) => {
                let codes = Vec::with_capacity(room);
                let mut coded = Coded { dictionary: dictionary.clone(), codes, has_nulls: false };
                append_codes(source, levels.as_deref(), rows, &mut coded)?;
                pieces.push(PieceBuilder::Coded(coded));
                Ok(())
            }
            (Values::Plain(source), _) => {
                let mut plain = Plain::new(form, room);
                append_values(source, levels.as_deref(), rows, &mut plain)?;
                pieces.push(PieceBuilder::Plain(plain));
                Ok(())
            }
        }
    }

    /// The next rows' levels, unless none of them is NULL.
    fn levels_with_nulls(&mut self, rows: usize) -> Result<Option<Vec<u32>>> {
        let Some(source) = &mut self.levels else { return Ok(None) };
        if source.skip_if_all(1, rows)? {
            return Ok(None);
        }
        let mut levels = vec![0; rows];
        source.read(&mut levels)?;
        if any_from(&levels, 2) {
            return Err(malformed("a level is out of range"));
        }
        Ok(levels.contains(&0).then_some(levels))
    }
}

fn any_from(numbers: &[u32], limit: u32) -> bool {
    numbers.iter().fold(false, |any, &number| any | (number >= limit))
}

fn append_codes(
    source: &mut Hybrid,
    levels: Option<&[u32]>,
    rows: usize,
    coded: &mut Coded,
) -> Result<()> {
    let (first, null) = (coded.codes.len(), coded.dictionary.null_code());
    coded.codes.resize(first + rows, 0);
    let codes = &mut coded.codes[first..];
    let mut values = levels.map_or(rows, |levels| levels.iter().filter(|&&it| it == 1).count());
    source.read(&mut codes[..values])?;
    if any_from(&codes[..values], null) {
        return Err(malformed("a code is not in the dictionary"));
    }
    // From the back, each code moves to its row before another overwrites it.
    for (row, &level) in levels.unwrap_or_default().iter().enumerate().rev() {
        values = values.wrapping_sub(level as usize);
        let code = codes[values];
        codes[row] = if level == 1 { code } else { null };
    }
    coded.has_nulls |= levels.is_some();
    Ok(())
}

fn append_values(
    source: &mut Bytes,
    levels: Option<&[u32]>,
    rows: usize,
    plain: &mut Plain,
) -> Result<()> {
    let mut rest = &source[..];
    if levels.is_none() {
        plain.append(&mut rest, rows)?;
    }
    for run in levels.unwrap_or_default().chunk_by(|a, b| a == b) {
        match run[0] {
            0 => plain.append_nulls(run.len()),
            _ => plain.append(&mut rest, run.len())?,
        }
    }
    let read = source.len() - rest.len();
    source.advance(read);
    Ok(())
}
